package index

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/simidx/simidx/lsh"
	"github.com/simidx/simidx/minhash"
	"github.com/simidx/simidx/rerank"
	"github.com/simidx/simidx/storage"
)

// Work counts what a search did, stage by stage.
type Work struct {
	Depth      int `json:"depth"`      // of the buckets searched, or 0 for a scan
	Entries    int `json:"entries"`    // found in the buckets
	Candidates int `json:"candidates"` // left after the sketches
	Compared   int `json:"compared"`   // documents compared exactly
	Matches    int `json:"matches"`    // at or above the threshold, before the top is cut
}

// A source is the part of a store that a search reads.
type source interface {
	Buckets(ctx context.Context, buckets []storage.Bucket, limit int, members *storage.Members) error
	Sketches(ctx context.Context, numbers []uint32, sketches []lsh.Sketch) error
	Fetch(ctx context.Context, numbers []uint32, documents []Document) error
}

// A reach is how far a search looks.
//
// A bounded search takes from each tree the shallowest bucket with at most
// bucketLimit members, and compares only the mostCompared best by sketch. Both
// rules read nothing but the documents stored, so their result is the same for any
// workers, batches, segments or back end.
type reach struct {
	threshold float64
	lsh.Plan
	bucketLimit int
}

const (
	unbounded    = math.MaxInt32 - 1
	mostCompared = 16
)

// bucketLimits go by depth. A shallow bucket is large without being a crowd.
var bucketLimits = [lsh.MaxDepth + 1]int{0, 1024, 64, 64, 32, 32, 32, 32, 32}

func checkThreshold(threshold float64) error {
	if !(threshold >= 0 && threshold <= 1) {
		return fmt.Errorf("%w: threshold %v is not between 0 and 1", ErrInvalid, threshold)
	}
	return nil
}

// reachFor has a Depth of zero if the buckets must not be used.
func reachFor(threshold float64, exhaustive bool) reach {
	r := reach{threshold: threshold, bucketLimit: unbounded}
	if !exhaustive {
		r.Plan = lsh.PlanFor(threshold)
	}
	return r
}

func (r reach) bounded() reach {
	r.bucketLimit = bucketLimits[r.Depth]
	return r
}

// A subject is a text to find matches for.
type subject struct {
	Document
	shingles []uint64
	entry    storage.Entry
}

// A search holds what was found for one subject.
type search struct {
	subject *subject
	reach   *reach // nil to look up only the id
	// wantID finds the document that holds the subject's id, and skipHolder never matches it.
	wantID, skipHolder bool

	holder     *storage.Record
	candidates []candidate
	depths     [lsh.Trees]uint8  // at which each tree was searched
	counts     [lsh.Trees]uint16 // how many members that gave, if bounded
	entries    int
	twin       bool // the one candidate has the same shingles, so nothing beats it
	cut        bool // a bound left something out
	crowded    bool // too many candidates passed the sketch
}

type candidate struct {
	number    uint32
	agreement int16
	compared  bool
	jaccard   float64
	document  *Document // if it matches
}

func byNumber(a, b candidate) int { return cmp.Compare(a.number, b.number) }

func sameNumber(a, b candidate) bool { return a.number == b.number }

// match describes a candidate that has matched a text.
func (c *candidate) match(text string) *Match {
	return &Match{Document: *c.document, Jaccard: c.jaccard, Identical: c.document.Text == text}
}

func (s *search) skips(number uint32) bool {
	return s.skipHolder && s.holder != nil && s.holder.Number == number
}

// consider makes a candidate of a document whose sketch is close enough.
func (s *search) consider(number uint32, sketch *lsh.Sketch) {
	if agreement := s.subject.entry.Sketch.Agreement(sketch); agreement >= s.reach.Agreement && !s.skips(number) {
		s.candidates = append(s.candidates, candidate{number: number, agreement: int16(agreement)})
	}
}

// rank puts the likeliest candidates first, once each, and applies the bound.
func (s *search) rank() {
	if len(s.candidates) < 2 {
		return
	}
	slices.SortFunc(s.candidates, func(a, b candidate) int {
		if order := cmp.Or(int(b.agreement-a.agreement), cmp.Compare(a.number, b.number)); order != 0 || a.compared == b.compared {
			return order
		} else if a.compared {
			return -1
		}
		return 1
	})
	s.candidates = slices.CompactFunc(s.candidates, sameNumber)
	if s.reach.bucketLimit != unbounded && len(s.candidates) > mostCompared {
		s.candidates, s.cut, s.crowded = s.candidates[:mostCompared], true, true
	}
}

// best returns the most similar match, the earliest on a tie, or nil.
func (s *search) best() (best *candidate) {
	for i := range s.candidates {
		c := &s.candidates[i]
		if c.document != nil && (best == nil || c.jaccard > best.jaccard || c.jaccard == best.jaccard && c.number < best.number) {
			best = c
		}
	}
	return best
}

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
	if w.setOf = nil; max(w.set.Len(), cap(w.buffer.shingles), cap(w.members.Numbers)) <= largestPooled {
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
				s.depths[tree] = uint8(s.reach.Depth)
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

func (s *search) takeTwin(members []uint32) {
	for _, number := range members {
		if !s.skips(number) {
			s.candidates, s.twin, s.cut, s.crowded = []candidate{{number: number}}, true, false, false
			return
		}
	}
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

// fetchBytes is about how much text is fetched at once. A candidate is taken to
// be as long as its subject.
const fetchBytes = 8 << 20

// compare scores, exactly, each candidate that has not been.
func (w *searcher) compare(ctx context.Context, from source, searches ...*search) error {
	w.numbers, w.owners, w.pending = w.numbers[:0], w.owners[:0], w.pending[:0]
	flush := func() error {
		if err := w.fetch(ctx, from); err != nil {
			return err
		}
		for i, c := range w.pending {
			s := w.owners[i]
			c.compared = true
			if overlap, comparable := w.overlap(s.subject, &w.documents[i]); comparable {
				if c.jaccard = overlap.Jaccard(); c.jaccard >= s.reach.threshold {
					c.document = new(w.documents[i])
				}
			}
		}
		w.numbers, w.owners, w.pending = w.numbers[:0], w.owners[:0], w.pending[:0]
		return nil
	}
	bytes := 0
	for _, s := range searches {
		for i := range s.candidates {
			c := &s.candidates[i]
			if c.compared {
				continue
			}
			w.numbers, w.owners, w.pending = append(w.numbers, c.number), append(w.owners, s), append(w.pending, c)
			if bytes += len(s.subject.Text) + 1024; bytes > fetchBytes {
				if err := flush(); err != nil {
					return err
				}
				bytes = 0
			}
		}
	}
	return flush()
}

// overlap compares a subject, as A, with a document. It reports false for one
// that is gone, blank or in another scope.
func (w *searcher) overlap(s *subject, d *Document) (overlap minhash.Overlap, comparable bool) {
	if d.ID == "" || d.Scope != s.Scope {
		return overlap, false
	} else if d.Text == s.Text {
		return minhash.Overlap{Shared: 1, A: 1, B: 1}, true // only the ratios are read
	}
	overlap = w.setFor(s).Overlap(w.buffer.of(w.shingler, d.Text))
	return overlap, overlap.B > 0
}

func (w *searcher) setFor(s *subject) *minhash.Set {
	if w.setOf != s {
		w.set.Reset(s.shingles)
		w.setOf = s
	}
	return &w.set
}
