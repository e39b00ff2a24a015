package httpapi

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/simidx/simidx/index"
)

func (s *stream) add(ctx context.Context) (int, error) {
	return s.ingest(ctx, index.IngestOptions{NoCheck: true}, func(o index.Outcome) answer { return receipt{o.ID, statusStored} })
}

func (s *stream) admit(ctx context.Context) (int, error) {
	options := index.IngestOptions{Threshold: s.parameters.Threshold, Exhaustive: s.parameters.Exhaustive}
	return s.ingest(ctx, options, func(o index.Outcome) answer { return verdictOn(o) })
}

// ingest stores a stream's documents, and answers each once it is on disk.
func (s *stream) ingest(ctx context.Context, options index.IngestOptions, answerTo func(index.Outcome) answer) (int, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	w := newWindow(s.call, func() { cancel(context.DeadlineExceeded) })
	defer w.close()
	if s.parameters.Replace {
		options.IDs = index.Overwrite
	}
	options.OnDurable = func(outcome index.Outcome) error { return s.answer(w.pop(), answerTo(outcome)) }
	documents := func(yield func(index.Document, error) bool) {
		for {
			var document index.Document
			request, line, err := s.in.next(ctx)
			if errors.Is(err, io.EOF) {
				return
			} else if err == nil {
				err = w.push(ctx, line, writeCost(request))
			}
			if err == nil {
				document, err = decodeDocument(request)
			} else {
				w.stoppedAt(line)
			}
			if !yield(document, err) || err != nil {
				return
			}
		}
	}
	for _, err := range s.x.Ingest(ctx, documents, options) {
		if errors.Is(err, context.Canceled) {
			return w.oldest(), context.Cause(ctx)
		} else if err != nil {
			return w.oldest(), err
		}
	}
	return 0, nil
}

// A window is the lines of a stream that are read and not yet on disk. Its size is
// what slows a client down to the pace of the disk.
type window struct {
	c    *call
	room pool

	mu       sync.Mutex
	lines    []openLine
	next     int // the line to blame when none is open
	closed   bool
	watchdog *time.Timer // runs while a line is open
}

type openLine struct {
	number      int
	own, shared lease
}

func (l *openLine) release() {
	l.own.release()
	l.shared.release()
}

// windowShare is one stream's part of the pool of working bytes.
const windowShare = 4

func newWindow(c *call, onStall func()) *window {
	w := &window{c: c, next: 1, watchdog: time.AfterFunc(time.Hour, onStall)}
	w.watchdog.Stop()
	w.room.init(c.limits.working.size / windowShare)
	return w
}

func (w *window) push(ctx context.Context, number int, cost int64) error {
	line := openLine{number, lease{pool: &w.room}, lease{pool: &w.c.limits.working}}
	err := line.own.grow(ctx, cost, 2*w.c.options.Timeout)
	if err == nil {
		err = line.shared.grow(ctx, cost, w.c.options.Timeout)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if err == nil && w.closed {
		err = io.ErrClosedPipe
	}
	if err != nil {
		line.release()
		return err
	}
	if w.lines = append(w.lines, line); len(w.lines) == 1 {
		w.watchdog.Reset(w.c.options.Timeout)
	}
	return nil
}

func (w *window) pop() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	line := w.lines[0]
	line.release()
	if w.lines = w.lines[1:]; len(w.lines) == 0 {
		w.watchdog.Stop()
	} else {
		w.watchdog.Reset(w.c.options.Timeout)
	}
	return line.number
}

func (w *window) stoppedAt(line int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.next = line
}

// oldest returns the first line that has no answer.
func (w *window) oldest() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.lines) > 0 {
		return w.lines[0].number
	}
	return w.next
}

func (w *window) close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.closed = true
	w.watchdog.Stop()
	for i := range w.lines {
		w.lines[i].release()
	}
}
