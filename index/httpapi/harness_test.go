package httpapi

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/simidx/simidx/index"
	"github.com/simidx/simidx/internal/testkit"
)

var words = testkit.Words

func openIndex(t *testing.T, options index.Options) *index.Index {
	t.Helper()
	options.Shingle = "word:1"
	x, err := index.Open(t.Context(), filepath.Join(t.TempDir(), "index"), options)
	testkit.Must(t, err)
	t.Cleanup(func() { _ = x.Close() })
	return x
}

// A site is a handler mounted under a prefix on a loopback server.
type site struct {
	t       *testing.T
	x       *index.Index
	handler *Handler
	server  *httptest.Server
	token   string
}

const prefix = "/apps/similar"

func newSite(t *testing.T, options Options) *site {
	return newSiteOn(t, openIndex(t, index.Options{}), options, false)
}

func newSiteOn(t *testing.T, x *index.Index, options Options, http2 bool) *site {
	t.Helper()
	if options.OnError == nil {
		options.OnError = func(err error) { t.Errorf("internal error: %v", err) }
	}
	handler, err := NewHandler(x, options)
	testkit.Must(t, err)
	mux := http.NewServeMux()
	mux.Handle(prefix+"/", http.StripPrefix(prefix, handler))
	server := httptest.NewUnstartedServer(mux)
	if server.EnableHTTP2 = http2; http2 {
		server.StartTLS()
	} else {
		server.Start()
	}
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
		handler.Shutdown(t.Context())
		if l := &handler.limits; l.waiting.used.Load() != 0 || l.scans.used.Load() != 0 {
			t.Errorf("leases were not given back: %d waiting, %d scans", l.waiting.used.Load(), l.scans.used.Load())
		}
		eventually(t, "working bytes to be given back", func() bool { return handler.limits.working.used.Load() == 0 })
	})
	return &site{t, x, handler, server, options.Token}
}

// overBothProtocols runs a test with HTTP/1.1 and with HTTP/2, whose deadlines differ.
func overBothProtocols(t *testing.T, options Options, test func(*testing.T, *site)) {
	t.Parallel()
	for name, http2 := range map[string]bool{"http1": false, "http2": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newSiteOn(t, openIndex(t, index.Options{}), options, http2))
		})
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

func (s *site) active() int {
	s.handler.mu.Lock()
	defer s.handler.mu.Unlock()
	return s.handler.active
}

func (s *site) client() *Client {
	client, err := NewClient(s.server.URL+prefix, ClientOptions{Token: s.token, Transport: s.server.Client().Transport})
	testkit.Must(s.t, err)
	return client
}

func (s *site) request(method, route string, body io.Reader) *http.Request {
	r, err := http.NewRequestWithContext(s.t.Context(), method, s.server.URL+prefix+"/"+route, body)
	testkit.Must(s.t, err)
	r.Header.Set("Content-Type", jsonType)
	if s.token != "" {
		r.Header.Set("Authorization", "Bearer "+s.token)
	}
	return r
}

type response struct {
	status int
	header http.Header
	body   string
	broken bool // the transfer did not end properly
}

func send(t *testing.T, server *httptest.Server, r *http.Request) response {
	t.Helper()
	got, err := server.Client().Do(r)
	if err != nil {
		return response{body: err.Error(), broken: true}
	}
	defer got.Body.Close()
	body, err := io.ReadAll(got.Body)
	return response{got.StatusCode, got.Header, string(body), err != nil}
}

func (s *site) post(route, body string) response {
	return send(s.t, s.server, s.request(http.MethodPost, route, strings.NewReader(body)))
}

func (s *site) get(route string) response {
	return send(s.t, s.server, s.request(http.MethodGet, route, nil))
}

func (r response) expect(t *testing.T, status int, parts ...string) response {
	t.Helper()
	if r.status != status {
		t.Errorf("status %d, want %d: %.500s", r.status, status, r.body)
	}
	for _, part := range parts {
		if !strings.Contains(r.body, part) {
			t.Errorf("no %s in %.500s", part, r.body)
		}
	}
	return r
}

func (s *site) expectDocuments(want int) {
	s.t.Helper()
	expectDocuments(s.t, s.x, want)
}

func expectDocuments(t *testing.T, x *index.Index, want int) {
	t.Helper()
	stats, err := x.Stats(t.Context())
	if testkit.Must(t, err); stats.Documents != want {
		t.Errorf("%d documents, want %d", stats.Documents, want)
	}
}

func documentLine(id, text string) string {
	line, _ := json.Marshal(map[string]string{"id": id, "text": text})
	return string(line) + "\n"
}

// A conversation is a stream that the test writes and reads line by line.
type conversation struct {
	t       *testing.T
	input   *io.PipeWriter
	answers *bufio.Reader
}

func (s *site) converse(route string) conversation {
	s.t.Helper()
	body, input := io.Pipe()
	got, err := s.server.Client().Do(s.request(http.MethodPost, route, body)) //nolint:bodyclose // in the cleanup
	testkit.Must(s.t, err)
	s.t.Cleanup(func() { _, _ = input.Close(), got.Body.Close() })
	return conversation{s.t, input, bufio.NewReader(got.Body)}
}

func (c conversation) say(line string) {
	c.t.Helper()
	_, err := io.WriteString(c.input, line)
	testkit.Must(c.t, err)
}

func (c conversation) hear(parts ...string) {
	c.t.Helper()
	line, err := c.answers.ReadString('\n')
	testkit.Must(c.t, err)
	response{body: line}.expect(c.t, 0, parts...)
}

func (c conversation) hearBreak() {
	c.t.Helper()
	_ = c.input.Close()
	if rest, err := io.ReadAll(c.answers); err == nil || len(rest) > 0 {
		c.t.Errorf("after an error the stream gave %q and %v, want a broken transfer", rest, err)
	}
}

// begin sends the head of a request with a body of the given length.
func (s *site) begin(route string, length int) net.Conn {
	s.t.Helper()
	conn, err := net.Dial("tcp", s.server.Listener.Addr().String())
	testkit.Must(s.t, err)
	s.t.Cleanup(func() { _ = conn.Close() })
	testkit.Must(s.t, conn.SetDeadline(time.Now().Add(time.Minute)))
	fmt.Fprintf(conn, "POST %s/%s HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n", prefix, route, length)
	return conn
}

func receive(t *testing.T, conn net.Conn) response {
	t.Helper()
	got, err := http.ReadResponse(bufio.NewReader(conn), nil)
	testkit.Must(t, err)
	defer got.Body.Close()
	body, err := io.ReadAll(got.Body)
	return response{got.StatusCode, got.Header, string(body), err != nil}
}
