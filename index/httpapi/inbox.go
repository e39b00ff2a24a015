package httpapi

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"sync"
	"time"
)

// An inbox cuts the body of a stream into lines, each of which must arrive in time.
type inbox struct {
	c *call

	reading  sync.Mutex // held in next, which a stream may call on a goroutine of its own
	buffered *bufio.Reader
	long     lease // for a line that outgrows the buffer
	number   int   // of the line last returned, or being read
	due      time.Time

	mu      sync.Mutex
	stopped error // why no more lines are read
	blocked bool  // in a read of the body
}

const inboxBytes = 32 << 10

func newInbox(c *call) *inbox {
	in := &inbox{c: c, long: lease{pool: &c.limits.waiting}}
	in.buffered = bufio.NewReaderSize(in, inboxBytes)
	return in
}

// next returns the next line that is not blank, valid until the following call, and
// its number. After the last one it returns io.EOF.
func (in *inbox) next(ctx context.Context) (line []byte, number int, err error) {
	in.reading.Lock()
	defer in.reading.Unlock()
	if err := ctx.Err(); err != nil {
		return nil, in.number + 1, err
	}
	for err == nil && len(bytes.TrimSpace(line)) == 0 {
		in.long.release()
		in.number++
		line, err = in.readLine(ctx)
	}
	return line, in.number, err
}

func (in *inbox) readLine(ctx context.Context) (line []byte, err error) {
	if err := in.whyStopped(); err != nil {
		return nil, err
	}
	in.due = in.c.deadline()
	for {
		piece, err := in.buffered.ReadSlice('\n')
		full := errors.Is(err, bufio.ErrBufferFull)
		if int64(len(line)+len(bytes.TrimSuffix(piece, []byte{'\n'}))) > in.c.limits.body {
			return nil, tooLarge(in.c.limits.body)
		}
		if line == nil && !full {
			line = piece
		} else if err := in.long.grow(ctx, bodyCost*int64(len(piece)), in.c.patience); err != nil {
			return nil, err
		} else {
			line = append(line, piece...)
		}
		switch {
		case full:
		case err == nil, errors.Is(err, io.EOF) && len(line) > 0:
			return line, nil
		case errors.Is(err, io.EOF):
			return nil, io.EOF
		case in.whyStopped() != nil:
			return nil, in.whyStopped()
		default:
			return nil, unreadable(err)
		}
	}
}

// ready reports whether next has a line that it need not wait for.
func (in *inbox) ready() bool {
	ahead, _ := in.buffered.Peek(in.buffered.Buffered())
	return bytes.IndexByte(bytes.TrimLeft(ahead, " \t\r\n"), '\n') >= 0
}

// Read reads the body. It has a deadline only meanwhile, since one that passes
// while the server is the slow one would end the request.
func (in *inbox) Read(p []byte) (int, error) {
	c := in.c
	if c.bodyRead {
		return 0, io.EOF
	}
	in.mu.Lock()
	stopped := in.stopped
	if in.blocked = stopped == nil; in.blocked {
		_ = c.connection.SetReadDeadline(in.due)
	}
	in.mu.Unlock()
	if stopped != nil {
		return 0, stopped
	}
	n, err := c.r.Body.Read(p)
	in.mu.Lock()
	defer in.mu.Unlock()
	in.blocked, c.bodyRead = false, errors.Is(err, io.EOF)
	_ = c.connection.SetReadDeadline(time.Time{})
	return n, err
}

func (in *inbox) whyStopped() error {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.stopped
}

// stop makes next fail, soon also if it is waiting for the client.
func (in *inbox) stop(why error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.stopped == nil {
		if in.stopped = why; in.blocked {
			_ = in.c.connection.SetReadDeadline(time.Now().Add(linger))
		}
	}
}

// close discards what still arrives, for a client that reads only once it has sent
// everything. Afterwards nobody touches the request.
func (in *inbox) close() {
	in.stop(io.ErrClosedPipe)
	in.reading.Lock()
	defer in.reading.Unlock()
	in.long.release()
	c := in.c
	for last := c.deadline(); !c.bodyRead; {
		_ = c.connection.SetReadDeadline(time.Now().Add(linger))
		if _, err := io.CopyN(io.Discard, c.r.Body, inboxBytes); err != nil || time.Now().After(last) || c.streamsOpen.Err() != nil {
			return
		}
	}
}
