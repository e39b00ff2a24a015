package httpapi

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/simidx/simidx/index"
	"github.com/simidx/simidx/internal/parallel"
)

const defaultMaxSubmission = 1 << 20

// MiddlewareOptions say what [Deduplicate] takes for a duplicate.
type MiddlewareOptions struct {
	// Document says what a request submits, from its body or from the request, whose
	// body it may read too. It must take the scope from the caller's credentials, and
	// not from what the caller can choose. With no id the document gets a random one.
	// With neither id nor text the request passes unchecked. An error is shown to the
	// client, with status 400.
	Document func(r *http.Request, body []byte) (index.Document, error)
	// Admit has the threshold, and says whether a document may be edited.
	Admit index.AdmitOptions
	// MaxBody is the most bytes in a body. The default is 1 MiB.
	MaxBody int64
	// OnError is as in [Options].
	OnError func(error)
}

// Deduplicate returns middleware that admits what each POST, PUT or PATCH submits
// before the next handler runs. A near-duplicate of a document in the caller's scope
// gets status 409 and the match. A retry with the same id and text passes again.
//
// The index is put back as it was if the handler panics, or answers with a status
// of 400 or above, 307 or 308, or not at all to a client that has left. Until then,
// a retry or a near-duplicate waits to see, so use one middleware for all routes.
//
// Documents are stored under [ScopedID], so that each scope has its own ids.
func Deduplicate(x *index.Index, options MiddlewareOptions) (func(http.Handler) http.Handler, error) {
	if threshold := options.Admit.Threshold; x == nil || options.Document == nil || options.MaxBody < 0 || !(threshold >= 0 && threshold <= 1) {
		return nil, invalid("the middleware needs an index, a Document function, a threshold between 0 and 1, and a MaxBody that is not negative")
	}
	options.MaxBody, options.OnError = cmp.Or(options.MaxBody, defaultMaxSubmission), orLogged(options.OnError)
	g := &gate{x: x, MiddlewareOptions: options, undecided: map[string]chan struct{}{}}
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method != http.MethodPost && r.Method != http.MethodPut && r.Method != http.MethodPatch {
				next.ServeHTTP(w, r)
			} else if f := g.serve(w, r, next); f != nil {
				f.writeHeader(w)
				_ = encode(w, f)
			}
		})
	}, nil
}

// ScopedID returns the id under which [Deduplicate] stores a scope's document:
// SCOPE:ID, with the scope escaped as in a URL's query. With no scope it is the id
// itself, unless that has a colon. No two scopes share one.
func ScopedID(scope, id string) string {
	if scope == "" && !strings.Contains(id, ":") {
		return id
	}
	return url.QueryEscape(scope) + ":" + id
}

type submissionKey struct{}

// Submitted returns the document that [Deduplicate] admitted for a request, under
// the id that its scope knows it by.
func Submitted(r *http.Request) (document index.Document, ok bool) {
	document, ok = r.Context().Value(submissionKey{}).(index.Document)
	return document, ok
}

type gate struct {
	x *index.Index
	MiddlewareOptions

	mu        sync.Mutex
	undecided map[string]chan struct{} // by stored id; closed when its request is over
}

func (g *gate) failed(err error) *failure { return &failure{Error: public(err, g.OnError)} }

func (g *gate) serve(w http.ResponseWriter, r *http.Request, next http.Handler) *failure {
	body, err := io.ReadAll(http.MaxBytesReader(w, cmp.Or(r.Body, io.ReadCloser(http.NoBody)), g.MaxBody))
	if err != nil {
		return g.failed(unreadable(err))
	}
	rewound := func(ctx context.Context) *http.Request {
		again := r.WithContext(ctx)
		again.Body = io.NopCloser(bytes.NewReader(body))
		return again
	}
	ctx := r.Context()
	submitted, err := g.Document(rewound(ctx), body)
	if err != nil {
		return g.failed(invalid("%v", err))
	} else if submitted.ID == "" && submitted.Text == "" {
		next.ServeHTTP(w, rewound(ctx))
		return nil
	} else if submitted.ID == "" {
		submitted.ID = rand.Text()
	}

	a := &admission{gate: g, document: submitted}
	a.document.ID = ScopedID(submitted.Scope, submitted.ID)
	defer a.settle(ctx) // also on a panic, which goes on its way
	if match, err := a.admit(ctx); errors.Is(err, index.ErrExists) {
		return g.failed(&Error{codeExists, fmt.Sprintf("the id %q is taken by another text", submitted.ID)})
	} else if err != nil {
		return g.failed(err)
	} else if match != nil {
		id := strings.TrimPrefix(match.ID, url.QueryEscape(submitted.Scope)+":")
		return &failure{Error: &Error{codeDuplicate, fmt.Sprintf("a near-duplicate of %q", id)}, Match: &matchInfo{id, match.Jaccard, match.Identical}}
	} else if err := ctx.Err(); err != nil {
		return g.failed(err)
	}
	watched := &statusWriter{ResponseWriter: w}
	next.ServeHTTP(watched, rewound(context.WithValue(ctx, submissionKey{}, submitted)))
	switch watched.status {
	case 0:
		a.succeeded = ctx.Err() == nil
	case http.StatusTemporaryRedirect, http.StatusPermanentRedirect: // it will be submitted again
	default:
		a.succeeded = watched.status < http.StatusBadRequest
	}
	return nil
}

// lock waits until no other request is at work on an id.
func (g *gate) lock(ctx context.Context, id string) (unlock func(), err error) {
	for ctx.Err() == nil {
		g.mu.Lock()
		over, taken := g.undecided[id]
		if !taken {
			over = make(chan struct{})
			g.undecided[id] = over
		}
		g.mu.Unlock()
		if !taken {
			return func() {
				g.mu.Lock()
				defer g.mu.Unlock()
				delete(g.undecided, id)
				close(over)
			}, nil
		}
		parallel.Receive(ctx, over)
	}
	return nil, ctx.Err()
}

// An admission is one document's stay in the index while its handler runs.
type admission struct {
	*gate
	document index.Document
	previous *index.Document // under the same id
	unlock   func()          // set while the id is locked

	written, unchanged, succeeded bool
}

// detached returns a context for a write whose outcome must be known, whatever the client does.
func detached(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), DefaultTimeout)
}

// stored returns the document with an id, or nil.
func (g *gate) stored(ctx context.Context, id string) (*index.Document, error) {
	document, err := g.x.Get(ctx, id)
	if errors.Is(err, index.ErrNotFound) {
		return nil, nil
	}
	return &document, err
}

// admit returns a match only once that one's own handler has succeeded.
func (a *admission) admit(ctx context.Context) (match *index.Match, err error) {
	for {
		if a.unlock, err = a.lock(ctx, a.document.ID); err != nil {
			return nil, err
		}
		if match, err = a.try(ctx); match == nil {
			return nil, err
		}
		a.unlock() // nobody waits for one id while holding another
		a.unlock = nil
		unlock, err := a.lock(ctx, match.ID)
		if err != nil {
			return nil, err
		}
		now, err := a.stored(ctx, match.ID)
		if unlock(); err != nil || now != nil && now.Text == match.Text {
			return match, err
		}
	}
}

func (a *admission) try(ctx context.Context) (match *index.Match, err error) {
	if a.previous, err = a.stored(ctx, a.document.ID); err != nil {
		return nil, err
	} else if a.previous != nil && a.previous.Scope != a.document.Scope {
		return nil, index.ErrExists // stored by other means, and not this caller's to replace
	}
	ctx, cancel := detached(ctx)
	defer cancel()
	outcome, err := a.x.Admit(ctx, a.document, a.Admit)
	a.unchanged = outcome.Status == index.Unchanged
	// A write that failed may have happened.
	a.written = outcome.Kept() && !a.unchanged || err != nil && !errors.Is(err, index.ErrExists) && !errors.Is(err, index.ErrInvalid)
	return outcome.Match, err
}

func (a *admission) settle(ctx context.Context) {
	if a.unlock == nil {
		return
	}
	defer a.unlock()
	ctx, cancel := detached(ctx)
	defer cancel()
	var err error
	if a.written && !a.succeeded {
		err = a.undo(ctx)
	} else if a.unchanged && a.succeeded {
		// Another process may have stored it, failed, and taken it back.
		err = a.x.Add(ctx, a.document)
	}
	if err != nil && !errors.Is(err, index.ErrExists) && !errors.Is(err, index.ErrNotFound) {
		a.OnError(fmt.Errorf("document %q may not agree with its handler's answer: %w", a.document.ID, err))
	}
}

func (a *admission) undo(ctx context.Context) error {
	now, err := a.stored(ctx, a.document.ID)
	if err != nil || now == nil || now.Text != a.document.Text || now.Scope != a.document.Scope {
		return err // someone else has had a later word
	} else if a.previous != nil {
		return a.x.Put(ctx, *a.previous)
	}
	return a.x.Delete(ctx, a.document.ID)
}

// A statusWriter notes a response's final status, which is 0 until it has one.
type statusWriter struct {
	http.ResponseWriter
	status int
}

func (w *statusWriter) WriteHeader(status int) {
	if w.status == 0 && status >= http.StatusOK {
		w.status = status
	}
	w.ResponseWriter.WriteHeader(status)
}

func (w *statusWriter) Write(data []byte) (int, error) {
	w.status = cmp.Or(w.status, http.StatusOK)
	return w.ResponseWriter.Write(data)
}

func (w *statusWriter) Flush() {
	w.status = cmp.Or(w.status, http.StatusOK)
	_ = http.NewResponseController(w.ResponseWriter).Flush()
}

func (w *statusWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
