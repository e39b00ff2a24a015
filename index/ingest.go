package index

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/simidx/simidx/internal/parallel"
)

// An IDPolicy says what happens to a document whose id is taken.
type IDPolicy uint8

const (
	// Unique leaves the stored document if its text and scope are the same, and
	// otherwise fails with [ErrExists].
	Unique IDPolicy = iota
	// Overwrite replaces the stored document, which is not taken for a match.
	Overwrite
	// Label stores the document under a fresh id that starts with its own. A blank
	// one is [Passed]. A throwaway index keeps labels as they are, repeats and all.
	Label
)

// IngestOptions say how [Index.Ingest] treats a stream. The zero value drops
// near-duplicates at [DefaultThreshold].
//
// An error or a panic in a hook ends the stream, and leaves the index sound. Hooks
// may read the index, but must not write to it.
type IngestOptions struct {
	Threshold float64
	// Exhaustive misses no pair: it neither samples nor bounds its work.
	Exhaustive bool
	// NoCheck stores every document, as [Index.Add] does.
	NoCheck bool
	IDs     IDPolicy

	// Against is another index with the same settings, whose documents always
	// win. It is only read, and the search in it is never bounded.
	Against *Index
	// Contains makes a duplicate of each document that has the threshold's share of
	// the shingles of one in Against, however long it is. It misses none.
	Contains bool
	// AgainstOnly leaves this index out: what is not in Against is [Passed].
	AgainstOnly bool

	// Before may change a document before it is checked, or leave it out by
	// returning [ErrRefused]. It runs on several goroutines, in no order.
	Before func(ctx context.Context, document *Document) error
	// OnDuplicate decides what a duplicate gets. It runs in input order.
	OnDuplicate func(ctx context.Context, document Document, match Match) (Action, error)
	// Deliver gets each run of outcomes before they count as stored. If it fails,
	// or the process dies in it, they do not. Other writers wait while it runs.
	Deliver func(outcomes []Outcome) error
	// OnDurable gets each outcome, in order, once it is on disk.
	OnDurable func(outcome Outcome) error
}

// Ingest decides on a stream of documents, and yields an outcome for each, in
// order. The heavy work runs on all cores, and the result is as if the documents
// had come one at a time. None waits for later ones to arrive.
//
// An outcome that was yielded is visible to searches, and is on disk when the
// sequence ends, also if it ends with an error other than the disk's. Documents
// are read ahead, on another goroutine, so a few more may have been stored when
// the caller breaks off. Their memory is not used after their outcome.
func (x *Index) Ingest(ctx context.Context, documents iter.Seq2[Document, error], options IngestOptions) iter.Seq2[Outcome, error] {
	return func(yield func(Outcome, error) bool) {
		listening := true
		err := x.ingest(ctx, documents, options, func(outcome *Outcome) bool {
			listening = yield(*outcome, nil)
			return listening
		})
		if failure := x.sync(context.WithoutCancel(ctx)); failure != nil && !errors.Is(err, failure) {
			err = errors.Join(err, failure)
		}
		if err != nil && listening {
			yield(Outcome{}, err)
		}
	}
}

func (o *IngestOptions) check(x *Index) error {
	switch {
	case x.options.ReadOnly && !o.AgainstOnly:
		return ErrReadOnly
	case o.IDs > Label:
		return fmt.Errorf("%w: unknown id policy %d", ErrInvalid, o.IDs)
	case o.Against == nil && (o.Contains || o.AgainstOnly):
		return fmt.Errorf("%w: Contains and AgainstOnly need an index in Against", ErrInvalid)
	case o.Against != nil:
		if err := x.checkSameAnalysis(o.Against); err != nil {
			return err
		}
	}
	return checkThreshold(o.Threshold)
}

func (x *Index) ingest(ctx context.Context, documents iter.Seq2[Document, error], o IngestOptions, emit func(*Outcome) bool) error {
	if err := o.check(x); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	reach := reachFor(cmp.Or(o.Threshold, DefaultThreshold), o.Exhaustive)
	r := &rule{ids: o.IDs, pass: o.AgainstOnly}
	l := &loop{x: x, onDuplicate: o.OnDuplicate}
	var repeated *repeats
	if !o.NoCheck && !o.AgainstOnly {
		if r.reach = new(reach.bounded()); reach.Depth == 0 {
			l.exact = newPrefixes(x, reach.threshold)
			defer l.exact.close()
		} else {
			l.crowd = &crowd{budget: x.share(crowdShare)}
		}
		// Only where nothing is replaced, and a repeat is sure to be dropped.
		if o.IDs == Label && o.OnDuplicate == nil && !x.store.Remote() {
			repeated = &repeats{stored: x.contents}
		}
	}
	against, err := openAgainst(ctx, o.Against, reach, o.Contains)
	if err != nil {
		return err
	}
	defer against.close()

	feed := newFeed(x)
	prepare := func(b *batch) (*batch, error) {
		x.prepare(ctx, b, r, o.Before, repeated)
		return b, against.check(ctx, b.items)
	}
	for b, err := range parallel.Map(ctx, x.options.Workers, feed.batches(ctx, documents), prepare) {
		if err != nil {
			return err
		}
		decided, err := l.runDelivering(ctx, b.items, o.Deliver)
		if err == nil && o.OnDurable != nil {
			err = x.sync(ctx)
		}
		if err != nil {
			return err
		}
		if repeated != nil {
			repeated.note(b.items[:decided])
		}
		for i := range decided {
			outcome := &b.items[i].outcome
			if !emit(outcome) {
				return nil
			}
			if o.OnDurable != nil && err == nil {
				err = guard("OnDurable", func() error { return o.OnDurable(*outcome) })
			}
		}
		if err = cmp.Or(err, l.failure); err != nil {
			return err
		}
		feed.release(b)
	}
	return nil
}

// prepare does the work on a batch that needs no order. It cuts the batch after an
// item that fails.
func (x *Index) prepare(ctx context.Context, b *batch, r *rule, before func(context.Context, *Document) error, repeats *repeats) {
	for i := range b.items {
		it := &b.items[i]
		if it.rule = r; before != nil {
			if it.err = guard("Before", func() error { return before(ctx, &it.Document) }); errors.Is(it.err, ErrRefused) {
				it.err, it.refused = nil, true
			}
		}
		if it.err == nil && !it.refused {
			it.err = checkDocument(&it.Document)
		}
		if it.err != nil {
			b.items = b.items[:i+1]
			break
		}
	}
	if repeats != nil {
		w := x.searcher()
		repeats.find(ctx, w, b.items)
		w.release()
	}
	// Room that is never touched costs nothing, and growing costs a copy. This much
	// serves Chinese, with its token in every three bytes.
	if room := int(min(b.bytes/2, largestPooled)); cap(b.shingles) < room*3/4 {
		b.shingles = make([]uint64, 0, room)
	}
	for i := range b.items {
		if it := &b.items[i]; it.err == nil && !it.refused && it.repeated == nil {
			b.shingles = x.analyse(&it.subject, b.shingles)
		}
	}
}

// runDelivering is run, with the outcomes delivered before they count.
func (l *loop) runDelivering(ctx context.Context, items []item, deliver func([]Outcome) error) (decided int, err error) {
	if deliver == nil {
		return l.run(ctx, items)
	}
	x := l.x
	defer func() { l.x = x }()
	err = x.alone(ctx, func(tx *Index) error {
		l.x = tx
		if decided, err = l.run(ctx, items); err != nil {
			return err
		}
		outcomes := make([]Outcome, decided)
		for i := range outcomes {
			outcomes[i] = items[i].outcome
		}
		return guard("Deliver", func() error { return deliver(outcomes) })
	})
	return decided, err
}

// Values makes a stream of documents, for [Index.Ingest].
func Values(documents ...Document) iter.Seq2[Document, error] {
	return func(yield func(Document, error) bool) {
		for _, document := range documents {
			if !yield(document, nil) {
				return
			}
		}
	}
}
