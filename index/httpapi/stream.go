package httpapi

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/simidx/simidx/index"
)

// A stream is a call whose request and response are JSON Lines, both flowing at once.
type stream struct {
	*call
	in       *inbox
	out      *outbox
	answered int
	counter  prometheus.Counter
}

// A streamOperation answers every line of a stream, or returns the first that it has not.
type streamOperation func(s *stream, ctx context.Context) (line int, err error)

type lineAnswer struct {
	Line   int    `json:"line"`
	Result answer `json:"result"`
}

func (lineAnswer) size() int { return 0 }

type streamEnd struct {
	Done  bool `json:"done"`
	Lines int  `json:"lines"`
}

func (streamEnd) size() int { return 0 }

func streamed(op streamOperation) func(*call) error {
	return func(c *call) error {
		if err := c.connection.EnableFullDuplex(); err != nil {
			return fmt.Errorf("a stream needs a ResponseWriter that is full duplex, or has an Unwrap method: %w", err)
		}
		_ = c.connection.SetWriteDeadline(time.Time{})
		if strings.EqualFold(c.r.Header.Get("Expect"), "100-continue") {
			c.w.WriteHeader(http.StatusContinue)
		}
		if c.r.ProtoMajor == 1 {
			c.w.Header().Set("Connection", "close")
		}
		c.patience = c.options.Timeout / 2
		s := &stream{call: c, in: newInbox(c), out: newOutbox(c), counter: c.metrics.lines.WithLabelValues(strings.TrimPrefix(c.r.URL.Path, "/"))}
		if c.r.ContentLength < 0 {
			s.out.start() // a live client may wait for the header before it sends
		}
		defer context.AfterFunc(c.streamsOpen, func() { s.in.stop(errShuttingDown) })()
		// A read that times out ends the request's context, and the lines before it
		// are still owed their answers.
		ctx, cancel := context.WithCancel(context.WithoutCancel(c.r.Context()))
		line, err := op(s, ctx)
		cancel()
		s.finish(line, err)
		return nil
	}
}

func (s *stream) finish(line int, err error) {
	if err == nil {
		_ = encode(s.out, streamEnd{true, s.answered})
		s.in.close()
		s.out.close()
		_ = s.connection.SetWriteDeadline(s.deadline())
		return
	}
	cause := public(err, s.options.OnError)
	f := failure{Line: line, Error: &Error{cause.Code, fmt.Sprintf("line %d: %s", line, cause.Message)}}
	if !s.out.started {
		s.status = f.writeHeader(s.w)
		_ = encode(s.call, f)
		_ = s.connection.Flush()
		s.in.close()
		_ = s.connection.SetWriteDeadline(s.deadline())
		return
	}
	s.status = codes[cause.Code].status
	_ = encode(s.out, f)
	s.in.close()
	s.out.close()
	// The status said 200. With the deadline past, the response never gets its
	// proper end, so that even a client that reads no line sees a failure.
	_ = s.connection.SetWriteDeadline(time.Unix(1, 0))
}

func (s *stream) answer(line int, result answer) error {
	s.answered++
	s.counter.Inc()
	return encode(s.out, lineAnswer{line, result})
}

// endOrFailure turns the end of the input into success.
func endOrFailure(line int, err error) (int, error) {
	if errors.Is(err, io.EOF) {
		return 0, nil
	}
	return line, err
}

func lineByLine(op operation) streamOperation {
	return func(s *stream, ctx context.Context) (int, error) {
		for {
			request, line, err := s.in.next(ctx)
			if err != nil {
				return endOrFailure(line, err)
			}
			result, err := s.run(ctx, op, request)
			if err == nil {
				err = s.answer(line, result)
			}
			if s.waiting.release(); err != nil {
				return line, err
			}
		}
	}
}

// delete removes together the ids that have arrived together, to share a disk sync.
func (s *stream) delete(ctx context.Context) (int, error) {
	for {
		var ids []string
		var lines []int
		var last int
		var ended error
		for ended == nil && (len(ids) == 0 || s.in.ready()) {
			var request []byte
			var id string
			if request, last, ended = s.in.next(ctx); ended == nil {
				id, ended = decodeID(request)
			}
			if ended == nil {
				ids, lines = append(ids, id), append(lines, last)
			}
		}
		stored, err := s.deleteStored(ctx, ids)
		if err != nil {
			return lines[0], err
		}
		for i, id := range ids {
			status := codeNotFound
			if stored[id] {
				status, stored[id] = statusDeleted, false
			}
			if err := s.answer(lines[i], receipt{id, status}); err != nil {
				return lines[i], err
			}
		}
		if ended != nil {
			return endOrFailure(last, ended)
		}
	}
}

// deleteStored removes those of the ids that are stored, and says which they were.
func (s *stream) deleteStored(ctx context.Context, ids []string) (map[string]bool, error) {
	ctx, cancel := context.WithTimeout(ctx, s.options.Timeout)
	defer cancel()
	defer s.working.release()
	for stored := map[string]bool{}; ; clear(stored) {
		var found []string
		for _, id := range ids {
			if _, err := s.lookUp(ctx, id); err == nil {
				found, stored[id] = append(found, id), true
			} else if !errors.Is(err, index.ErrNotFound) {
				return nil, err
			}
		}
		if s.working.release(); len(found) == 0 {
			return stored, nil
		} else if err := s.x.Delete(ctx, found...); !errors.Is(err, index.ErrNotFound) { // else another client was first
			return stored, err
		}
	}
}
