package httpapi

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/simidx/simidx/index"
)

// A call is one request on its way through the handler.
type call struct {
	*Handler
	w          http.ResponseWriter
	r          *http.Request
	connection *http.ResponseController
	parameters index.AdmitOptions // from the URL

	waiting, working lease
	patience         time.Duration // for room in the pool of waiting bytes

	entered, bodyRead bool
	status            int
}

// linger is how long a request that has been refused may go on arriving. To close
// at once would reset the connection, and could lose the answer.
const linger = time.Second

func (h *Handler) newCall(w http.ResponseWriter, r *http.Request) *call {
	return &call{
		Handler: h, w: w, r: r, connection: http.NewResponseController(w),
		waiting: lease{pool: &h.limits.waiting}, working: lease{pool: &h.limits.working},
		patience: min(time.Second, h.options.Timeout), bodyRead: r.ContentLength == 0, status: http.StatusOK,
	}
}

func (c *call) release() {
	c.waiting.release()
	c.working.release()
	if c.entered {
		c.leave()
	}
}

func (c *call) deadline() time.Time { return time.Now().Add(c.options.Timeout) }

func (c *call) readParameters(known []string) error {
	if c.r.URL.RawQuery == "" {
		return nil
	}
	values, err := url.ParseQuery(c.r.URL.RawQuery)
	if err != nil {
		return invalid("the URL's parameters are unreadable: %v", err)
	}
	o := &c.parameters
	for name, given := range values {
		want := "true or false"
		switch {
		case !slices.Contains(known, name):
			return invalid("unknown parameter %q in the URL: this route takes %s", name, listOrNone(known))
		case len(given) > 1:
			return invalid("the URL gives %s twice", name)
		case name == "replace":
			o.Replace, err = strconv.ParseBool(given[0])
		case name == "exhaustive":
			o.Exhaustive, err = strconv.ParseBool(given[0])
		case name == "threshold":
			want = "above 0 and at most 1"
			if o.Threshold, err = strconv.ParseFloat(given[0], 64); !(o.Threshold > 0 && o.Threshold <= 1) {
				err = strconv.ErrRange
			}
		}
		if err != nil {
			return invalid("%s=%q must be %s", name, given[0], want)
		}
	}
	return nil
}

// An operation answers one request, or one line of a stream. It keeps no part of request.
type operation func(c *call, ctx context.Context, request []byte) (answer, error)

// An answer is a value to send as JSON.
type answer interface {
	// size is the bytes that it holds until it is sent, if they can be many.
	size() int
}

const smallBody = 16 << 10

var smallBodies = sync.Pool{New: func() any { return new([smallBody]byte) }}

func singly(op operation) func(*call) error {
	return func(c *call) error {
		buffer := smallBodies.Get().(*[smallBody]byte)
		defer smallBodies.Put(buffer)
		body, err := c.readBody(buffer[:0])
		if err != nil {
			return err
		}
		result, err := c.run(c.r.Context(), op, body)
		if err == nil {
			c.reply(result)
		}
		return err
	}
}

// readBody appends the body to buffer. Memory is taken as bytes arrive, and not
// for those that are only announced.
func (c *call) readBody(buffer []byte) ([]byte, error) {
	if c.r.ContentLength > c.limits.body {
		return nil, tooLarge(c.limits.body)
	} else if c.bodyRead {
		return buffer, nil
	}
	_ = c.connection.SetReadDeadline(c.deadline()) // a writer that has none leaves it to the server
	for !c.bodyRead {
		if len(buffer) == cap(buffer) {
			more := min(int64(len(buffer)), c.limits.body+1-int64(len(buffer)))
			if err := c.waiting.grow(c.r.Context(), bodyCost*more, c.patience); err != nil {
				return nil, err
			}
			buffer = append(make([]byte, 0, len(buffer)+int(more)), buffer...)
		}
		n, err := c.r.Body.Read(buffer[len(buffer):cap(buffer)])
		buffer, c.bodyRead = buffer[:len(buffer)+n], errors.Is(err, io.EOF)
		if int64(len(buffer)) > c.limits.body {
			return nil, tooLarge(c.limits.body)
		} else if err != nil && !c.bodyRead {
			return nil, unreadable(err)
		}
	}
	return buffer, nil
}

func tooLarge(limit int64) error {
	return &Error{codeTooLarge, fmt.Sprintf("the request is over the server's limit of %d bytes", limit)}
}

// unreadable explains why a body stopped arriving.
func unreadable(err error) error {
	if limit, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return tooLarge(limit.Limit)
	} else if errors.Is(err, os.ErrDeadlineExceeded) {
		return &Error{codeStalled, "the request did not arrive within the server's time-out"}
	}
	return invalid("the request was cut short")
}

// run does an operation in time, and trades the request's memory for the answer's.
func (c *call) run(ctx context.Context, op operation, request []byte) (answer, error) {
	timed, cancel := context.WithTimeout(ctx, c.options.Timeout)
	defer cancel()
	defer c.working.release()
	result, err := op(c, timed, request)
	c.waiting.release()
	if err == nil && result != nil && result.size() > smallBody {
		err = c.waiting.grow(ctx, min(int64(result.size()), c.limits.waiting.size/2), c.patience)
	}
	return result, err
}

// reserve waits for n bytes to work in, in place of any that the call has.
func (c *call) reserve(ctx context.Context, n int64) error {
	c.working.release()
	return c.working.grow(ctx, n, c.options.Timeout/2)
}

func (c *call) reserveForRead(ctx context.Context, textBytes int) error {
	return c.reserve(ctx, max(c.limits.leastRead, workCost*int64(textBytes)))
}

// Write sends part of the response. A client may read a long one slowly, but not stop.
func (c *call) Write(data []byte) (written int, err error) {
	for piece := range slices.Chunk(data, 64<<10) {
		_ = c.connection.SetWriteDeadline(c.deadline())
		n, err := c.w.Write(piece)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}

func (c *call) reply(result answer) {
	c.abandonBody()
	c.w.Header().Set("Content-Type", jsonType)
	if result.size() > smallBody {
		_ = encode(c, result) // a client that has gone cannot be told
		return
	}
	// In one piece and with its length, it takes the fewest system calls on both sides.
	room := smallBodies.Get().(*[smallBody]byte)
	defer smallBodies.Put(room)
	whole := bytes.NewBuffer(room[:0])
	if err := encode(whole, result); err != nil {
		c.refuse(err)
		return
	}
	c.w.Header().Set("Content-Length", strconv.Itoa(whole.Len()))
	_, _ = c.Write(whole.Bytes())
}

func (c *call) refuse(err error) {
	c.abandonBody()
	f := failure{Error: public(err, c.options.OnError)}
	c.status = f.writeHeader(c.w)
	_ = encode(c, f)
}

// abandonBody keeps net/http from waiting for the rest of a body that nobody wants.
func (c *call) abandonBody() {
	if !c.bodyRead && c.r.ProtoMajor == 1 {
		c.w.Header().Set("Connection", "close")
		_ = c.connection.SetReadDeadline(time.Now().Add(linger))
	}
}
