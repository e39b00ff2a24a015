package index

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/simidx/simidx/internal/parallel"
)

// Add stores documents, all or none. One whose id is stored with the same text
// and scope is left as it is; with another, the call fails with [ErrExists].
func (x *Index) Add(ctx context.Context, documents ...Document) error {
	_, err := x.write(ctx, &rule{ids: Unique}, documents)
	return err
}

// Put stores documents, all or none, each in place of any with its id.
func (x *Index) Put(ctx context.Context, documents ...Document) error {
	_, err := x.write(ctx, &rule{ids: Overwrite}, documents)
	return err
}

// Delete removes documents, all or none. An id that is not stored fails the call
// with [ErrNotFound].
func (x *Index) Delete(ctx context.Context, ids ...string) error {
	var documents []Document
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		documents = append(documents, Document{ID: id})
	}
	_, err := x.write(ctx, &rule{remove: true}, documents)
	return err
}

// AdmitOptions say what [Index.Admit] takes for a duplicate.
type AdmitOptions struct {
	// Threshold is [DefaultThreshold] if zero.
	Threshold float64
	// Replace admits an edit of a stored document: the text under the same id is
	// no match, and is replaced if the new one gets in. Without it that is [ErrExists].
	Replace bool
	// Exhaustive compares with every stored document.
	Exhaustive bool
}

// Admit stores a document unless a near-duplicate is stored, as one atomic step:
// of any number of near-duplicates given at once, exactly one is kept. A retry
// with the same id and text is kept again, as [Unchanged].
func (x *Index) Admit(ctx context.Context, document Document, options AdmitOptions) (Outcome, error) {
	if err := checkThreshold(options.Threshold); err != nil {
		return Outcome{}, err
	}
	r := &rule{reach: new(reachFor(cmp.Or(options.Threshold, DefaultThreshold), options.Exhaustive).bounded())}
	if options.Replace {
		r.ids = Overwrite
	}
	items, err := x.write(ctx, r, []Document{document})
	if err != nil {
		return Outcome{}, err
	}
	return items[0].outcome, nil
}

// A request is one call's part of a batch.
type request struct {
	ctx   context.Context
	items []item
	err   error
	done  chan struct{}
}

// A writeQueue gathers the requests that arrive during one commit into the next,
// so that concurrent callers share round trips and disk syncs.
type writeQueue struct {
	mu      sync.Mutex
	waiting []*request
	running bool
	loop    loop
}

func (x *Index) write(ctx context.Context, rule *rule, documents []Document) ([]item, error) {
	if x.options.ReadOnly {
		return nil, ErrReadOnly
	}
	r := &request{ctx: ctx, items: make([]item, len(documents)), done: make(chan struct{})}
	err := parallel.For(ctx, x.options.Workers, len(documents), func(_, i int) error {
		it := &r.items[i]
		it.Document, it.rule, it.request = documents[i], rule, r
		it.Meta = maps.Clone(it.Meta) // a cancelled call returns before its batch is done
		if err := checkDocument(&it.Document); err != nil {
			return err
		}
		return promptly(ctx, len(it.Text), func() error {
			if rule.reach == nil {
				x.derive(&it.Document, &it.entry)
			} else {
				x.analyse(&it.subject, nil)
			}
			return nil
		})
	})
	if err != nil {
		return nil, err
	}

	q := &x.writes
	q.mu.Lock()
	if q.waiting = append(q.waiting, r); !q.running {
		q.running = true
		go x.drainWrites()
	}
	q.mu.Unlock()
	select {
	case <-r.done:
		return r.items, r.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (x *Index) drainWrites() {
	q := &x.writes
	for {
		q.mu.Lock()
		requests := slices.DeleteFunc(q.waiting, func(r *request) bool { return r.ctx.Err() != nil })
		q.waiting, q.running = nil, len(requests) > 0
		q.mu.Unlock()
		if len(requests) == 0 {
			return
		}
		x.commitRequests(requests)
	}
}

func (x *Index) commitRequests(requests []*request) {
	// The batch goes on as long as anyone waits for it.
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	var waiting atomic.Int64
	waiting.Store(int64(len(requests)))
	items := requests[0].items
	for i, r := range requests {
		defer context.AfterFunc(r.ctx, func() {
			if waiting.Add(-1) == 0 {
				cancel()
			}
		})()
		if i > 0 {
			items = append(items, r.items...)
		}
	}

	l := &x.writes.loop
	l.x = x
	_, err := l.run(ctx, items)
	if err == nil {
		err = x.sync(ctx)
	}
	for _, r := range requests {
		r.items, items = items[:len(r.items)], items[len(r.items):]
		if err != nil {
			r.err = cmp.Or(r.ctx.Err(), err)
		}
		close(r.done)
	}
}
