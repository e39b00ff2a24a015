package httpapi

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/simidx/simidx/index"
	"github.com/simidx/simidx/internal/testkit"
	"github.com/simidx/simidx/storage"
	"github.com/simidx/simidx/storage/embedded"
)

// These requests go straight to the handler, and touch no network.
func TestAccess(t *testing.T) {
	x := openIndex(t, index.Options{})
	const local, remote = "127.0.0.1:50000", "192.0.2.1:50000"
	open, locked := Options{}, Options{Token: "secret"}
	own := Options{Authorize: func(r *http.Request) bool { return r.Header.Get("Cookie") == "staff" }}
	for _, c := range []struct {
		options            Options
		from, host, header string
		want               int
	}{
		{open, local, "localhost:7878", "", 200},
		{open, "[::1]:50000", "[::1]:7878", "", 200},
		{open, local, "127.0.0.1", "Sec-Fetch-Site: none", 200},
		{open, local, "localhost:7878", "Origin: http://localhost:3000", 403},
		{open, local, "localhost:7878", "Origin: null", 403},
		{open, local, "localhost:7878", "Sec-Fetch-Site: cross-site", 403},
		{open, local, "localhost:7878", "Sec-Fetch-Site: same-site", 403},
		{open, local, "rebound.example:7878", "Origin: http://rebound.example:7878", 403},
		{open, local, "localhost.rebound.example", "Sec-Fetch-Site: same-origin", 403},
		{open, remote, "localhost", "", 403},
		{open, local, "localhost", "X-Forwarded-For: 192.0.2.1", 403},
		{locked, remote, "index.example", "Authorization: Bearer secret", 200},
		{locked, local, "localhost", "", 401},
		{locked, local, "localhost", "Authorization: Bearer secre", 401},
		{locked, local, "localhost", "Authorization: Basic secret", 401},
		{own, remote, "app.example", "Cookie: staff", 200},
		{own, local, "localhost", "Authorization: Bearer ", 401},
		{own, remote, "app.example", "Cookie: staff\nOrigin: https://other.example", 403},
	} {
		h, err := NewHandler(x, c.options)
		testkit.Must(t, err)
		for _, r := range []*http.Request{
			httptest.NewRequest("GET", "/stats", nil), httptest.NewRequest("GET", "/metrics", nil),
			httptest.NewRequest("POST", "/add", strings.NewReader(documentLine(fmt.Sprint(c.want), "x"))),
		} {
			r.RemoteAddr, r.Host = c.from, c.host
			r.Header.Set("Content-Type", "application/json; charset=utf-8")
			for line := range strings.SplitSeq(c.header, "\n") {
				name, value, _ := strings.Cut(line, ": ")
				r.Header.Set(name, value)
			}
			w := httptest.NewRecorder()
			if h.ServeHTTP(w, r); w.Code != c.want || w.Header().Get("Access-Control-Allow-Origin") != "" {
				t.Errorf("%s from %s to %s with %q: %d, want %d", r.URL, c.from, c.host, c.header, w.Code, c.want)
			}
		}
	}
	expectDocuments(t, x, 1)
}

// A faultyStore lets a test hold up or fail the syncs of an embedded store.
type faultyStore struct {
	storage.Store
	beforeSync func(context.Context) error
}

func (f faultyStore) Sync(ctx context.Context) error {
	if err := f.beforeSync(ctx); err != nil {
		return err
	}
	return f.Store.Sync(ctx)
}

func openFaulty(t *testing.T, beforeSync func(context.Context) error) *index.Index {
	return openIndex(t, index.Options{Backend: func(ctx context.Context, config storage.Config) (storage.Store, error) {
		store, err := embedded.Open(ctx, config)
		return faultyStore{store, beforeSync}, err
	}})
}

func TestInternalErrorsStayInside(t *testing.T) {
	const secret = "postgres://me:hunter2@db"
	file := filepath.Join(t.TempDir(), "hunter2")
	testkit.Must(t, os.WriteFile(file, nil, 0o666))
	var logged atomic.Int32
	x := openFaulty(t, func(context.Context) error { return errors.New(secret) })
	s := newSiteOn(t, x, Options{BackupDir: file, OnError: func(err error) {
		if strings.Contains(err.Error(), "hunter2") {
			logged.Add(1)
		}
	}}, false)
	for _, c := range [][2]string{{"add", documentLine("1", "a")}, {"stream/add", documentLine("2", "b")}, {"stream/add", documentLine("1", "clash")}, {"backup", "{}"}} {
		if got := s.post(c[0], c[1]).expect(t, 500, `"internal"`); strings.Contains(got.body, "hunter2") {
			t.Errorf("%s leaks: %s", c[0], got.body)
		}
	}
	if logged.Load() != 4 {
		t.Errorf("%d of 4 causes were logged", logged.Load())
	}
	if got := s.get("health").expect(t, 503); strings.Contains(got.body, "hunter2") {
		t.Errorf("health leaks: %s", got.body)
	}
}

func TestTooManyRequests(t *testing.T) {
	t.Parallel()
	s := newSite(t, Options{MaxRequests: 1})
	holder := s.converse("stream/query")
	if got := s.post("query", `{"text":"x"}`).expect(t, 503, `"busy"`); got.header.Get("Retry-After") == "" {
		t.Error("no Retry-After")
	}
	s.get("health").expect(t, 200)
	time.AfterFunc(100*time.Millisecond, func() { _ = holder.input.Close() })
	_, err := s.client().Query(t.Context(), "x", index.QueryOptions{}) // it tries again
	testkit.Must(t, err)
}

func TestTooManyBytes(t *testing.T) {
	t.Parallel()
	const memory = 4 << 20
	s := newSite(t, Options{Memory: memory})
	large := documentLine("1", strings.Repeat("x ", memory/bodyShare/2-20))
	var slow []io.Closer
	for i := range 3 {
		s.begin("add", len(large)) // what is only announced takes no room
		conn := s.begin("add", len(large))
		fmt.Fprint(conn, large[:len(large)-1])
		eventually(t, "the body to be read", func() bool { return s.handler.limits.waiting.used.Load() > int64(i+1)*memory/13 })
		slow = append(slow, conn)
	}
	conn := s.begin("add", len(large))
	fmt.Fprint(conn, large[:len(large)-1])
	eventually(t, "the pool to fill", func() bool { return s.handler.limits.waiting.used.Load() > 4*memory/13 })
	s.post("add", large).expect(t, 503, `"busy"`)
	s.post("add", documentLine("small", "x")).expect(t, 200)
	for _, conn := range slow {
		_ = conn.Close()
	}
	testkit.Must(t, s.client().Add(t.Context(), index.Document{ID: "1", Text: large[20:]}))
}

func TestTooManyHits(t *testing.T) {
	s := newSite(t, Options{Memory: leastMemory})
	var lines strings.Builder
	for i := range s.handler.limits.hits + 1 {
		lines.WriteString(documentLine(fmt.Sprint(i), "the same"))
	}
	s.post("stream/add", lines.String()).expect(t, 200, `"done":true`)
	s.post("query", `{"text":"the same","top":0}`).expect(t, 413, "257 documents match")
	s.post("query", `{"text":"the same","top":256}`).expect(t, 200)
}

func TestSlowClientsAreDropped(t *testing.T) {
	t.Parallel()
	s := newSite(t, Options{Timeout: 300 * time.Millisecond, Memory: 32 << 20})
	for _, route := range []string{"add", "stream/add"} {
		conn := s.begin(route, 100_000)
		go func() {
			for _, err := conn.Write([]byte("{")); err == nil; _, err = conn.Write([]byte(" ")) {
				time.Sleep(20 * time.Millisecond)
			}
		}()
		receive(t, conn).expect(t, 408, `"stalled"`)
	}
	receive(t, s.begin("add", 2<<20)).expect(t, 413)
	receive(t, s.begin("nowhere", 100)).expect(t, 404)

	testkit.Must(t, s.x.Add(t.Context(), index.Document{ID: "big", Text: strings.Repeat("x", 500_000)}))
	lines := strings.Repeat(`{"id":"big"}`+"\n", 200)
	fmt.Fprint(s.begin("stream/get", len(lines)), lines) // and never reads
	eventually(t, "the stream to start", func() bool { return s.handler.limits.waiting.used.Load() > 0 })
	eventually(t, "the stream to be dropped", func() bool { return s.active() == 0 })
}

func TestStalledStorageTimesOut(t *testing.T) {
	t.Parallel()
	s := newSite(t, Options{Timeout: 300 * time.Millisecond})
	testkit.Must(t, s.x.Transaction(t.Context(), func(*index.Index) error { // other writers wait meanwhile
		s.post("add", documentLine("1", "a")).expect(t, 504, `"timeout"`)
		s.post("stream/add", documentLine("2", "b")).expect(t, 504, `"line":1`)
		s.get("health").expect(t, 200)
		return nil
	}))
}

func TestShutdownFinishesWhatItAccepted(t *testing.T) {
	t.Parallel()
	s := newSite(t, Options{})
	body := documentLine("single", "a")
	single := s.begin("add", len(body))
	finite, endless := s.converse("stream/add"), s.converse("stream/add")
	eventually(t, "three requests", func() bool { return s.active() == 3 })
	grace, endGrace := context.WithCancel(t.Context())
	stopped := make(chan struct{})
	go func() {
		s.handler.Shutdown(grace)
		close(stopped)
	}()
	eventually(t, "health to fail", func() bool { return s.get("health").status == 503 })
	s.post("add", documentLine("late", "b")).expect(t, 503, "shutting down")

	finite.say(documentLine("finite", "c"))
	testkit.Must(t, finite.input.Close())
	finite.hear(`"stored"`)
	finite.hear(`"done":true`)
	endless.say(documentLine("endless", "d"))
	endless.hear(`"stored"`)
	endGrace()
	endless.hear(`"line":2`, `"unavailable"`)
	endless.hearBreak()
	select {
	case <-stopped:
		t.Fatal("Shutdown left a request behind")
	default:
	}
	fmt.Fprint(single, body)
	receive(t, single).expect(t, 200)
	<-stopped
	s.expectDocuments(3)
}
