package index

import (
	"context"
	"slices"
	"sync"

	"github.com/simidx/simidx/internal/postings"
	"github.com/simidx/simidx/lsh"
	"github.com/simidx/simidx/minhash"
	"github.com/simidx/simidx/rerank"
	"github.com/simidx/simidx/storage"
)

// A searcher is one goroutine's scratch space for searches. It works on many at
// once, so that a remote store sees a few large requests.
type searcher struct {
	shingler minhash.Shingler

	buckets, deeper []storage.Bucket
	askers, again   []int32 // the search that each bucket is for
	members         storage.Members
	found           [][]uint32 // for each search
	numbers         []uint32
	owners          []*search
	sketches        []lsh.Sketch
	documents       []Document
	pending         []*candidate

	scorer rerank.Scorer
	set    minhash.Set
	setOf  *subject
	buffer shingleBuffer
	keys   []postings.Key
	tally  postings.Tally
}

var searchers = sync.Pool{New: func() any { return new(searcher) }}

func (a *analyst) searcher() *searcher {
	w := searchers.Get().(*searcher)
	w.shingler = a.shingler
	return w
}

func (w *searcher) release() {
	_ = w.scorer.Reset("", rerank.Options{}) // lets go of the text
	clear(w.documents)
	clear(w.owners[:min(cap(w.owners), 256)]) // enough for a huge document, which comes alone
	clear(w.pending[:min(cap(w.pending), 256)])
	if w.setOf = nil; max(w.set.Len(), cap(w.buffer.shingles), cap(w.members.Numbers), cap(w.keys)) <= largestPooled {
		searchers.Put(w)
	}
}

// run finds and compares the candidates of each search.
func (w *searcher) run(ctx context.Context, from source, searches ...*search) error {
	if err := w.find(ctx, from, searches...); err != nil {
		return err
	}
	return w.compare(ctx, from, searches...)
}

// find sets each search's holder and candidates.
func (w *searcher) find(ctx context.Context, from source, searches ...*search) error {
	limit := mostCompared
	w.buckets, w.askers = w.buckets[:0], w.askers[:0]
	w.found = slices.Grow(w.found[:0], len(searches))[:len(searches)]
	for i, s := range searches {
		*s = search{subject: s.subject, reach: s.reach, wantID: s.wantID, skipHolder: s.skipHolder}
		w.found[i] = w.found[i][:0]
		keys := &s.subject.entry.Keys
		if s.wantID {
			w.buckets = append(w.buckets, storage.Bucket{Key: keys[storage.IDTable], Table: storage.IDTable, Depth: lsh.MaxDepth})
		}
		if s.reach != nil {
			limit = max(limit, s.reach.bucketLimit+1)
			if s.reach.bucketLimit != unbounded {
				w.buckets = append(w.buckets, storage.Bucket{Key: keys[storage.TextTable], Table: storage.TextTable, Depth: lsh.MaxDepth})
			}
			for tree, key := range keys[:lsh.Trees] {
				if s.depths[tree] = uint8(s.reach.Depth); tree < s.reach.shallowTrees {
					s.depths[tree]--
				}
				w.buckets = append(w.buckets, storage.Bucket{Key: key, Table: uint8(tree), Depth: s.depths[tree]})
			}
		}
		for len(w.askers) < len(w.buckets) {
			w.askers = append(w.askers, int32(i))
		}
	}
	for first := true; len(w.buckets) > 0; first = false {
		if err := from.Buckets(ctx, w.buckets, limit, &w.members); err != nil {
			return err
		}
		if len(w.members.Numbers) == 0 {
			break
		}
		if first {
			if err := w.findHolders(ctx, from, searches); err != nil {
				return err
			}
		}
		w.takeMembers(searches)
	}
	return w.sift(ctx, from, searches)
}

func (w *searcher) findHolders(ctx context.Context, from source, searches []*search) error {
	w.numbers, w.owners = w.numbers[:0], w.owners[:0]
	for i, bucket := range w.buckets {
		if bucket.Table == storage.IDTable {
			for _, number := range w.members.Of(i) {
				w.numbers, w.owners = append(w.numbers, number), append(w.owners, searches[w.askers[i]])
			}
		}
	}
	if err := w.fetch(ctx, from); err != nil {
		return err
	}
	for i, s := range w.owners {
		if w.documents[i].ID == s.subject.ID {
			s.holder = &storage.Record{Number: w.numbers[i], Document: w.documents[i]}
		}
	}
	return nil
}

// fetch reads the documents of w.numbers.
func (w *searcher) fetch(ctx context.Context, from source) error {
	clear(w.documents)
	if w.documents = slices.Grow(w.documents[:0], len(w.numbers))[:len(w.numbers)]; len(w.numbers) == 0 {
		return nil
	}
	return from.Fetch(ctx, w.numbers, w.documents)
}

// takeMembers collects the buckets' members, and leaves in w.buckets the deeper
// ones to ask for in place of those that were too full.
func (w *searcher) takeMembers(searches []*search) {
	w.deeper, w.again = w.deeper[:0], w.again[:0]
	start := 0
	for i, end := range w.members.Ends {
		if end == start {
			continue
		}
		bucket, asker, members := w.buckets[i], w.askers[i], w.members.Numbers[start:end]
		s := searches[asker]
		switch start = end; {
		case bucket.Table == storage.IDTable || s.twin:
		case bucket.Table == storage.TextTable:
			s.takeTwin(members)
		case len(members) > s.reach.bucketLimit && bucket.Depth < lsh.MaxDepth:
			bucket.Depth++
			s.depths[bucket.Table], s.cut = bucket.Depth, true
			w.deeper, w.again = append(w.deeper, bucket), append(w.again, asker)
		default:
			if len(members) > s.reach.bucketLimit {
				members, s.cut = members[:s.reach.bucketLimit], true
			}
			s.counts[bucket.Table] = uint16(len(members))
			s.entries += len(members)
			w.found[asker] = append(w.found[asker], members...)
		}
	}
	w.buckets, w.deeper, w.askers, w.again = w.deeper, w.buckets, w.again, w.askers
}

// sift turns the members found into candidates, by their sketches.
func (w *searcher) sift(ctx context.Context, from source, searches []*search) error {
	const mostAtOnce, fewMembers = 1 << 16, 3
	w.numbers, w.owners = w.numbers[:0], w.owners[:0]
	flush := func() error {
		w.sketches = slices.Grow(w.sketches[:0], len(w.numbers))[:len(w.numbers)]
		if len(w.numbers) == 0 {
			return nil
		} else if err := from.Sketches(ctx, w.numbers, w.sketches); err != nil {
			return err
		}
		for i, s := range w.owners {
			s.consider(w.numbers[i], &w.sketches[i])
		}
		w.numbers, w.owners = w.numbers[:0], w.owners[:0]
		return nil
	}
	for i, s := range searches {
		numbers := w.found[i]
		// A near-duplicate is in many trees. A crowd's members mostly are not, and
		// sorting those would cost more than reading a few sketches twice.
		if len(numbers) > 1 && (len(numbers) <= 4*lsh.Trees || s.reach.bucketLimit == unbounded) {
			slices.Sort(numbers)
			if numbers = slices.Compact(numbers); s.reach.bucketLimit == unbounded && len(numbers) <= fewMembers && s.entries >= 3*len(numbers) {
				// So few, found so often, are not worth a read of their sketches.
				for _, number := range numbers {
					s.candidates = append(s.candidates, candidate{number: number})
				}
				continue
			}
		}
		for _, number := range numbers {
			if w.numbers, w.owners = append(w.numbers, number), append(w.owners, s); len(w.numbers) == mostAtOnce {
				if err := flush(); err != nil {
					return err
				}
			}
		}
	}
	if err := flush(); err != nil {
		return err
	}
	for _, s := range searches {
		s.rank()
	}
	return nil
}
