package httpapi

import (
	"context"
	"net/http"
	"sync"
	"time"
)

// An outbox sends a stream's answers as they come, as many at a time as are ready.
// It keeps a backlog while memory allows, since many clients send a whole request
// before they read.
type outbox struct {
	c *call

	mu      sync.Mutex
	changed sync.Cond
	pending []byte
	backlog lease // for what pending has beyond outboxBytes
	closed  bool
	err     error // of the connection

	started bool // the header has been sent
	done    chan struct{}
}

const (
	outboxBytes  = 16 << 10
	backlogShare = 4 // one stream's part of the pool of waiting bytes
)

func newOutbox(c *call) *outbox {
	out := &outbox{c: c, backlog: lease{pool: &c.limits.waiting}, done: make(chan struct{})}
	out.changed.L = &out.mu
	return out
}

// start sends the header, and from then on whatever is written.
func (out *outbox) start() {
	if out.started {
		return
	}
	out.started = true
	out.c.w.Header().Set("Content-Type", linesType)
	out.c.w.WriteHeader(http.StatusOK)
	go out.send()
}

func (out *outbox) send() {
	defer close(out.done)
	c := out.c
	for err := out.flush(); ; {
		out.mu.Lock()
		for out.err = err; err == nil && len(out.pending) == 0 && !out.closed; {
			out.changed.Wait()
		}
		data, held := out.pending, out.backlog
		out.pending, out.backlog.held = nil, 0
		out.changed.Broadcast()
		out.mu.Unlock()
		if err != nil || len(data) == 0 {
			held.release()
			return
		}
		if _, err = c.Write(data); err == nil {
			err = out.flush()
		}
		held.release()
	}
}

func (out *outbox) flush() error {
	connection := out.c.connection
	_ = connection.SetWriteDeadline(out.c.deadline())
	if err := connection.Flush(); err != nil {
		return err
	}
	_ = connection.SetWriteDeadline(time.Time{}) // in HTTP/2 it would end an idle stream
	return nil
}

// Write queues data. It waits while there is a backlog and no room for more.
func (out *outbox) Write(data []byte) (int, error) {
	out.start()
	out.mu.Lock()
	defer out.mu.Unlock()
	for out.err == nil && len(out.pending) > 0 && !out.makeRoom(len(data)) {
		out.changed.Wait()
	}
	if out.err != nil {
		return 0, &Error{codeStalled, "the answers are not being read"}
	}
	out.pending = append(out.pending, data...)
	out.changed.Broadcast()
	return len(data), nil
}

func (out *outbox) makeRoom(more int) bool {
	const growth = 2 // of the slice, as it is copied
	pool := out.backlog.pool
	need := growth*int64(len(out.pending)+more-outboxBytes) - out.backlog.held
	if need <= 0 {
		return true
	}
	// Half of the pool stays for requests, however many streams go unread.
	fits := out.backlog.held+need <= pool.size/backlogShare && pool.used.Load()+need <= pool.size/2
	return fits && out.backlog.grow(context.Background(), need, 0) == nil
}

// close returns when all is sent, or cannot be.
func (out *outbox) close() {
	out.mu.Lock()
	out.closed = true
	out.changed.Broadcast()
	out.mu.Unlock()
	<-out.done
}
