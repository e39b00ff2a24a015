package httpapi

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/simidx/simidx/index"
	"github.com/simidx/simidx/internal/testkit"
)

// A desk takes submissions through the middleware, each with a handler of its own.
type desk struct {
	t     *testing.T
	x     *index.Index
	guard func(http.Handler) http.Handler
}

func newDesk(t *testing.T, admit index.AdmitOptions) *desk {
	x := openIndex(t, index.Options{})
	guard, err := Deduplicate(x, MiddlewareOptions{
		Admit: admit, MaxBody: 1000, OnError: func(err error) { t.Error(err) },
		Document: func(r *http.Request, _ []byte) (index.Document, error) {
			text, err := io.ReadAll(r.Body)
			if string(text) == "bad" {
				err = errors.New("no title")
			}
			return index.Document{ID: r.Header.Get("Id"), Scope: r.Header.Get("Tenant"), Text: string(text)}, err
		},
	})
	testkit.Must(t, err)
	return &desk{t, x, guard}
}

func answering(status int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }
}

func (d *desk) submitIn(ctx context.Context, scope, id, text string, next http.HandlerFunc) response {
	r, w := httptest.NewRequestWithContext(ctx, "POST", "/", strings.NewReader(text)), httptest.NewRecorder()
	r.Header.Set("Tenant", scope)
	r.Header.Set("Id", id)
	d.guard(next).ServeHTTP(w, r)
	return response{status: w.Code, body: w.Body.String()}
}

func (d *desk) submit(scope, id, text string, next http.HandlerFunc) response {
	return d.submitIn(d.t.Context(), scope, id, text, next)
}

func (d *desk) expectText(id, want string) {
	d.t.Helper()
	if got, _ := d.x.Get(d.t.Context(), id); got.Text != want {
		d.t.Errorf("%q has the text %q, want %q", id, got.Text, want)
	}
}

func TestMiddlewareRefusesDuplicatesWithinAScope(t *testing.T) {
	d, created := newDesk(t, index.AdmitOptions{}), answering(201)
	echo := func(w http.ResponseWriter, r *http.Request) {
		document, _ := Submitted(r)
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, "%s|%s", document.ID, body)
	}
	d.submit("acme", "1", words(1, 10), echo).expect(t, 200, "1|"+words(1, 10))
	d.submit("acme", "2", words(1, 8), created).expect(t, 409, `"code":"duplicate"`, `"match":{"id":"1","jaccard":0.8,"identical":false}`)
	d.submit("acme", "1", words(1, 10), created).expect(t, 201)
	d.submit("acme", "1", "another text", created).expect(t, 409, `"code":"id_taken"`)
	id, _, _ := strings.Cut(d.submit("", "", "no id", echo).body, "|")
	d.submit("", "", "no id", created).expect(t, 409, `"match":{"id":"`+id+`"`)
	d.submit("", "", "", created).expect(t, 201)
	d.submit("", "", "bad", created).expect(t, 400, "no title")
	d.submit("", "", "caf\xe9", created).expect(t, 400, "UTF-8")
	d.submit("", "", words(1, 500), created).expect(t, 413)
	expectDocuments(t, d.x, 2)
}

func TestMiddlewareKeepsScopesApart(t *testing.T) {
	d := newDesk(t, index.AdmitOptions{Replace: true})
	callers := [][2]string{{"a", "1"}, {"b", "1"}, {"", "1"}, {"", "a:1"}, {"a:b", "1"}, {"a", "b:1"}, {"a%3Ab", "1"}, {"", ":a:1"}}
	for i, c := range callers {
		d.submit(c[0], c[1], fmt.Sprint("text", i), answering(201)).expect(t, 201)
	}
	for i, c := range callers {
		d.submit(c[0], "copy", fmt.Sprint("text", i), answering(201)).expect(t, 409, `"match":{"id":"`+c[1]+`"`)
	}
	d.submit("c", "1", "text0", answering(201)).expect(t, 201)

	testkit.Must(t, d.x.Add(t.Context(), index.Document{ID: "d:1", Scope: "private", Text: "added by other means"}))
	if got := d.submit("d", "1", "added by other means", answering(201)).expect(t, 409); strings.Contains(got.body, "match") || strings.Contains(got.body, "private") {
		t.Errorf("it tells of another scope: %s", got.body)
	}
	d.expectText("d:1", "added by other means")
}

func TestMiddlewarePutsThingsBack(t *testing.T) {
	d := newDesk(t, index.AdmitOptions{Replace: true})
	d.submit("", "old", words(1, 10), answering(303)).expect(t, 303)
	before, err := d.x.Get(t.Context(), "old")
	testkit.Must(t, err)
	var leave context.CancelFunc
	for name, failing := range map[string]http.HandlerFunc{
		"500": answering(500), "422": answering(422), "307": answering(307),
		"panic": func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(200)
			panic("panic")
		},
		"client left": func(http.ResponseWriter, *http.Request) { leave() },
	} {
		for _, c := range [][2]string{{"new", "a new text"}, {"old", words(1, 10)}, {"old", words(1, 11)}} {
			func() {
				defer func() {
					if cause := recover(); (cause != nil) != (name == "panic") {
						t.Errorf("%s: recovered %v", name, cause)
					}
				}()
				var ctx context.Context
				ctx, leave = context.WithCancel(t.Context())
				defer leave()
				d.submitIn(ctx, "", c[0], c[1], failing)
			}()
			after, err := d.x.Get(t.Context(), "old")
			testkit.Must(t, err)
			sameJSON(t, after, before)
			expectDocuments(t, d.x, 1)
		}
	}
	ctx, leave := context.WithCancel(t.Context())
	d.submitIn(ctx, "", "done", "saved, though nobody hears it", func(w http.ResponseWriter, _ *http.Request) {
		leave()
		w.WriteHeader(201)
	})
	d.expectText("done", "saved, though nobody hears it")
}

func TestMiddlewareWaitsForTheFirstOfARace(t *testing.T) {
	for _, c := range []struct {
		secondID          string
		first, wantSecond int
		stays             string
	}{{"first", 500, 201, "first"}, {"first", 201, 201, "first"}, {"second", 500, 201, "second"}, {"second", 201, 409, "first"}} {
		d, second := newDesk(t, index.AdmitOptions{}), make(chan response)
		d.submit("", "first", "the text", func(w http.ResponseWriter, _ *http.Request) {
			go func() { second <- d.submit("", c.secondID, "the text", answering(201)) }()
			time.Sleep(50 * time.Millisecond)
			w.WriteHeader(c.first)
		})
		(<-second).expect(t, c.wantSecond)
		d.expectText(c.stays, "the text")
		expectDocuments(t, d.x, 1)
	}
}

func TestMiddlewareLetsOneOfManyThrough(t *testing.T) {
	d := newDesk(t, index.AdmitOptions{})
	var handled, created atomic.Int32
	var racers sync.WaitGroup
	for i := range 24 {
		racers.Go(func() {
			d.submit("", "", words(1, 100+i%3), func(w http.ResponseWriter, _ *http.Request) {
				if handled.Add(1) <= 5 {
					w.WriteHeader(500)
				} else {
					created.Add(1)
				}
			})
		})
	}
	if racers.Wait(); created.Load() != 1 {
		t.Errorf("%d were created", created.Load())
	}
	expectDocuments(t, d.x, 1)
}
