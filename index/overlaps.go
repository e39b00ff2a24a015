package index

import (
	"cmp"
	"context"
	"iter"
	"math"
	"slices"

	"github.com/simidx/simidx/minhash"
)

// overlaps finds matches by counting shared shingles, rarest first: a prefix filter.
//
// With all of an index posted it misses nothing, which serves exhaustive searches
// and thresholds too low for buckets. With only the members of a crowd posted, it
// finds a copy by the few shingles that are not the template's.
type overlaps struct {
	postings postings
	texts    []postedText
	budget   int64
	longest  uint32 // a longer list is not kept
	full     bool
	// Every document below loaded is posted, or lies at or past fullFrom.
	loaded, fullFrom uint32
}

type postedText struct{ number, size uint32 }

// commonInCrowd is the length from which a shingle is taken for the template's.
const commonInCrowd = 32

// newOverlaps keeps lists of any length if longest is zero.
func newOverlaps(budget int64, longest uint32) *overlaps {
	return &overlaps{budget: budget, longest: cmp.Or(longest, math.MaxUint32)}
}

func (o *overlaps) add(number uint32, shingles []uint64, scope string) {
	if !o.full && !o.postings.reserve(len(shingles), o.budget) {
		o.full, o.fullFrom = true, min(number, o.loaded)
	}
	if o.full {
		return
	}
	salt := saltOf(scope)
	o.postings.prefetch(shingles, salt)
	for _, shingle := range shingles {
		o.postings.add(shingle^salt, uint32(len(o.texts)), o.longest)
	}
	o.texts = append(o.texts, postedText{number, uint32(len(shingles))})
}

// confirm says that the documents added since the last load were committed under
// the numbers given. Those of a failed try stay posted, as false candidates.
func (o *overlaps) confirm(next uint32) { o.loaded = next }

// load posts the stored documents up to a number.
func (o *overlaps) load(ctx context.Context, x *Index, next uint32) error {
	if o.full || o.loaded >= next {
		return nil
	}
	for text, err := range x.shingleSets(ctx, o.loaded, next) {
		if err != nil {
			return err
		}
		o.loaded = text.number
		if o.add(text.number, text.shingles, text.scope); o.full {
			break
		}
	}
	o.loaded = next
	return nil
}

// possible lists the posted documents that share enough rare shingles with a set
// for its common ones to bring them to the threshold. Agreement is that count.
func (o *overlaps) possible(set *minhash.Set, s *search) (found []candidate) {
	salt, size := saltOf(s.subject.Scope), set.Len()
	lists := make([]postingList, 0, size)
	o.postings.prefetch(set.Distinct(), salt)
	for _, shingle := range set.Distinct() {
		if list := o.postings.list(shingle ^ salt); list.count > 0 {
			lists = append(lists, *list)
		}
	}
	// A match is in at least this many lists, so all but one of them can be skipped.
	needed := leastShared(size, s.reach.threshold)
	if len(lists) < needed {
		return nil
	}
	const shortList = 8
	longest := o.longest
	if longest == math.MaxUint32 {
		slices.SortFunc(lists, func(a, b postingList) int { return cmp.Compare(a.count, b.count) })
		longest = max(lists[len(lists)-needed].count, shortList)
	}
	var members []uint32
	skipped := 0
	for _, list := range lists {
		if list.count > longest {
			skipped++
		} else {
			members = o.postings.appendMembers(members, list.head)
		}
	}
	for member, shared := range tally(members) {
		text := o.texts[member]
		atMost := minhash.Overlap{Shared: min(shared+skipped, size, int(text.size)), A: size, B: int(text.size)}
		if atMost.Jaccard() >= s.reach.threshold && !s.skips(text.number) {
			found = append(found, candidate{number: text.number, agreement: int16(min(shared, math.MaxInt16))})
		}
	}
	return found
}

// tally sorts values, and yields each with how often it occurs.
func tally(values []uint32) iter.Seq2[uint32, int] {
	slices.Sort(values)
	return func(yield func(uint32, int) bool) {
		for start, end := 0, 0; start < len(values); start = end {
			for end < len(values) && values[end] == values[start] {
				end++
			}
			if !yield(values[start], end-start) {
				return
			}
		}
	}
}

// likeliest appends the crowd's best candidates.
func (o *overlaps) likeliest(dst []candidate, set *minhash.Set, s *search) []candidate {
	ranked := search{reach: s.reach, candidates: o.possible(set, s)}
	ranked.rank()
	return append(dst, ranked.candidates...)
}

// search sets s.candidates to all the matches among the documents below next.
// Those that are not posted, which is all if o is nil, are compared one by one.
func (o *overlaps) search(ctx context.Context, w *searcher, from source, s *search, next uint32) error {
	var matches []candidate
	compare := func() error {
		err := w.compare(ctx, from, s)
		matches = append(matches, slices.DeleteFunc(s.candidates, func(c candidate) bool { return c.document == nil })...)
		s.candidates = s.candidates[:0]
		return err
	}
	unposted := uint32(0)
	if s.candidates = nil; o != nil {
		s.candidates = o.possible(w.setFor(s.subject), s)
		if unposted = next; o.full {
			unposted = o.fullFrom
		}
	}
	for number := unposted; number < next; number++ {
		if !s.skips(number) {
			s.candidates = append(s.candidates, candidate{number: number})
		}
		if len(s.candidates) >= 256 {
			if err := compare(); err != nil {
				return err
			}
		}
	}
	err := compare()
	slices.SortFunc(matches, byNumber)
	s.candidates = slices.CompactFunc(matches, sameNumber)
	return err
}
