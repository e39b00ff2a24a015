package index

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/simidx/simidx/lsh"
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
	bucketLimit  int
	shallowTrees int // are searched one level above Depth
	sureDepth    int // a bounded search that goes no deeper keeps the promised recall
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
	// Just above 0.5 the plan has no margin. Two trees at depth 1 halve its misses.
	if r.Depth == 2 && lsh.Collision(threshold, r.Depth) < 0.995 {
		r.shallowTrees = 2
	}
	return r
}

func (r reach) bounded() reach {
	r.bucketLimit, r.shallowTrees = bucketLimits[r.Depth], 0
	for r.sureDepth = r.Depth; r.sureDepth < lsh.MaxDepth && lsh.Collision(r.threshold, r.sureDepth+1) >= 0.992; {
		r.sureDepth++
	}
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
	cut        bool // a bound left out more than the margin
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

// narrowed reports whether a bound left out anything at all.
func (s *search) narrowed() bool {
	return s.cut || s.reach != nil && int(slices.Max(s.depths[:])) > s.reach.Depth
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

func likeliestFirst(a, b candidate) int {
	return cmp.Or(int(b.agreement-a.agreement), cmp.Compare(a.number, b.number))
}

// rank puts the likeliest candidates first, once each, and applies the bound.
func (s *search) rank() {
	if len(s.candidates) < 2 {
		return
	} else if s.reach.bucketLimit == unbounded {
		slices.SortFunc(s.candidates, likeliestFirst)
		s.candidates = slices.CompactFunc(s.candidates, sameNumber)
		return
	}
	// A crowd gives hundreds, and most are ruled out by one look at the last of the best.
	// Of one that is there twice, the earlier stays, which may have been compared.
	best := s.candidates[:0]
	for _, c := range s.candidates {
		if len(best) > mostCompared && c.agreement < best[mostCompared].agreement {
			continue
		}
		if at, twice := slices.BinarySearchFunc(best, c, likeliestFirst); !twice && at <= mostCompared {
			best = slices.Insert(best[:min(len(best), mostCompared)], at, c)
		}
	}
	if s.candidates = best; len(best) > mostCompared {
		s.candidates, s.cut, s.crowded = best[:mostCompared], true, true
	}
}

// bestOf returns the most similar match, the earliest on a tie, or nil.
func bestOf(candidates []candidate) (best *candidate) {
	for i := range candidates {
		c := &candidates[i]
		if c.document != nil && (best == nil || c.jaccard > best.jaccard || c.jaccard == best.jaccard && c.number < best.number) {
			best = c
		}
	}
	return best
}

func (s *search) takeTwin(members []uint32) {
	for _, number := range members {
		if !s.skips(number) {
			s.candidates, s.twin, s.cut, s.crowded = []candidate{{number: number}}, true, false, false
			return
		}
	}
}
