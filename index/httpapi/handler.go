// Package httpapi puts an index behind HTTP.
//
// A [Handler] serves the JSON API of `simidx serve` inside any Go program, and a
// [Client] calls it. [Deduplicate] is middleware that guards a program's own routes
// against near-duplicate submissions. The handler describes its routes at
// /openapi.json.
package httpapi

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/simidx/simidx/index"
)

// Defaults for the zero values in [Options].
const (
	DefaultMemory  = 256 << 20
	DefaultTimeout = 30 * time.Second
)

// Options say who may use a [Handler], and how much. The zero value is safe: it
// serves only programs on this machine, and no web page.
type Options struct {
	// Token lets in, from any machine, only requests with "Authorization: Bearer TOKEN".
	Token string
	// Authorize is the application's own check of a request's credentials. Without
	// a token it decides alone; with one, either will do.
	Authorize func(*http.Request) bool

	// Memory is about the most bytes that requests in flight hold, beside the index's own.
	Memory int64
	// MaxBody is the most bytes in a request, or in a line of a stream. It is 1/32
	// of Memory by default, and at most that.
	MaxBody int64
	// MaxRequests is the most requests and streams at once. By default it follows Memory.
	MaxRequests int
	// Timeout bounds each of: the arrival of a body or a line, the work on it, and
	// a wait for the client to read. It replaces the server's read and write time-outs.
	Timeout time.Duration

	// BackupDir enables POST /backup, which copies the index into a new folder there.
	BackupDir string
	// OnError gets the internal errors, of which clients learn no detail. By
	// default they go to the default logger of log/slog.
	OnError func(error)
}

// A Handler serves an index. To mount it under a prefix, use [http.StripPrefix].
type Handler struct {
	x       *index.Index
	options Options
	access  access
	limits  limits
	routes  map[string]route
	metrics *metrics

	backingUp sync.Mutex

	mu       sync.Mutex
	active   int
	draining bool
	idle     chan struct{} // closed once draining, with nothing active

	streamsOpen  context.Context // ends when streams must stop reading
	closeStreams context.CancelFunc
}

type route struct {
	method     string
	parameters []string // that the URL may have
	serve      func(*call) error
	// A probe is answered however busy the handler is.
	probe bool
}

// Check returns the error that [NewHandler] would.
func (o Options) Check() error {
	memory := cmp.Or(o.Memory, DefaultMemory)
	if o.MaxBody < 0 || o.MaxRequests < 0 || o.Timeout < 0 || memory < leastMemory {
		return invalid("a handler needs at least %s of memory, and limits that are not negative", humanize.IBytes(leastMemory))
	} else if o.MaxBody > memory/bodyShare {
		return invalid("a body of %s does not fit in the memory, which allows %s: lower the one or raise the other", humanize.IBytes(uint64(o.MaxBody)), humanize.IBytes(uint64(memory/bodyShare)))
	}
	return checkToken(o.Token)
}

// NewHandler returns a handler for an index, which stays the caller's to close.
func NewHandler(x *index.Index, options Options) (*Handler, error) {
	if x == nil {
		return nil, invalid("a handler needs an index")
	} else if err := options.Check(); err != nil {
		return nil, err
	}
	options.Timeout = cmp.Or(options.Timeout, DefaultTimeout)
	options.OnError = orLogged(options.OnError)
	h := &Handler{x: x, options: options, idle: make(chan struct{})}
	h.access.init(options)
	h.limits.init(options)
	h.streamsOpen, h.closeStreams = context.WithCancel(context.Background())
	h.routes, h.metrics = routes(), newMetrics(h)
	return h, nil
}

func orLogged(onError func(error)) func(error) {
	if onError != nil {
		return onError
	}
	return func(err error) { slog.Error("simidx", "error", err) }
}

func routes() map[string]route {
	post := func(serve func(*call) error, parameters ...string) route {
		return route{method: http.MethodPost, serve: serve, parameters: parameters}
	}
	return map[string]route{
		"add":     post(singly((*call).add), "replace"),
		"admit":   post(singly((*call).admit), "replace", "threshold", "exhaustive"),
		"get":     post(singly((*call).get)),
		"delete":  post(singly((*call).delete)),
		"query":   post(singly((*call).query)),
		"compare": post(singly((*call).compare)),

		"stream/add":     post(streamed((*stream).add), "replace"),
		"stream/admit":   post(streamed((*stream).admit), "replace", "threshold", "exhaustive"),
		"stream/get":     post(streamed(lineByLine((*call).getOrNull))),
		"stream/delete":  post(streamed((*stream).delete)),
		"stream/query":   post(streamed(lineByLine((*call).query))),
		"stream/compare": post(streamed(lineByLine((*call).compare))),

		"backup":       post((*call).backup),
		"stats":        {method: http.MethodGet, serve: (*call).stats},
		"openapi.json": {method: http.MethodGet, serve: (*call).describe},
		"health":       {method: http.MethodGet, serve: (*call).health, probe: true},
		"metrics":      {method: http.MethodGet, serve: (*call).scrape, probe: true},
	}
}

// apiHeader tells a client that an answer is ours, and not a proxy's or another service's.
const apiHeader, apiVersion = "Simidx-Api", "1"

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	started := time.Now()
	header := w.Header()
	header.Set(apiHeader, apiVersion)
	header.Set("X-Content-Type-Options", "nosniff")
	if r.Method != http.MethodPost {
		header.Set("Cache-Control", "no-store")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
	}
	c := h.newCall(w, r)
	defer c.release()
	name := strings.TrimPrefix(r.URL.Path, "/")
	if _, known := h.routes[name]; !known {
		name = "unknown" // a label must not be the client's to choose
	}
	if err := h.dispatch(c, name); err != nil {
		c.refuse(err)
	}
	h.metrics.observe(name, c.status, time.Since(started))
}

func (h *Handler) dispatch(c *call, name string) error {
	r := c.r
	if err := h.access.check(r, name == "health"); err != nil {
		return err
	}
	route, known := h.routes[name]
	if !known {
		return &Error{Code: codeNoRoute, Message: "no such route: openapi.json lists them, and a handler under a prefix needs http.StripPrefix"}
	} else if r.Method != route.method && (r.Method != http.MethodHead || route.method != http.MethodGet) {
		c.w.Header().Set("Allow", route.method)
		return &Error{Code: codeMethod, Message: fmt.Sprintf("/%s takes %s", name, route.method)}
	}
	if err := cmp.Or(checkMediaType(r), c.readParameters(route.parameters)); err != nil {
		return err
	}
	if err := h.enter(route.probe); err != nil {
		return err
	}
	c.entered = true
	return route.serve(c)
}

func (h *Handler) enter(probe bool) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.draining {
		return errShuttingDown
	} else if h.active >= h.limits.requests && !probe {
		return errBusy
	}
	h.active++
	return nil
}

func (h *Handler) leave() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.active--; h.draining && h.active == 0 {
		close(h.idle)
	}
}

// Shutdown refuses new requests, and returns when those it had accepted are
// answered, so that the index can be closed. Streams go on until ctx ends. Then
// each answers the lines that it has read, and names the first that it has not.
func (h *Handler) Shutdown(ctx context.Context) {
	h.mu.Lock()
	if !h.draining && h.active == 0 {
		close(h.idle)
	}
	h.draining = true
	h.mu.Unlock()
	defer context.AfterFunc(ctx, h.closeStreams)()
	<-h.idle
}
