package index

import (
	"context"
	"math"
	"slices"

	"github.com/simidx/simidx/internal/postings"
	"github.com/simidx/simidx/minhash"
)

// prefixes serve exhaustive searches, and thresholds too low for buckets.
//
// A match lacks at most some number of a document's shingles. Of any more than that
// it has one, so only the rarest few are posted, and none is missed.
type prefixes struct {
	threshold float64
	postings  *postings.Spilling
	texts     []postedText
	loaded    uint32 // every document below it is posted
	keys      []postings.Key
}

type postedText struct{ number, size, unposted uint32 }

// mayReach reports whether a text can match a set that has some of its posted
// shingles, were all the rest shared too.
func (t postedText) mayReach(threshold float64, size, shared int) bool {
	atMost := minhash.Overlap{Shared: min(shared+int(t.unposted), size, int(t.size)), A: size, B: int(t.size)}
	return atMost.Jaccard() >= threshold
}

// leastShared is how many of a set's shingles make up a threshold's share of it.
func leastShared(size int, threshold float64) int {
	return max(1, int(math.Ceil(threshold*float64(size)-1e-6)))
}

// spareShingles are posted beyond the least, so that a chance hit is not compared.
const spareShingles = 2

// prefixLength is how many of a set's shingles to post.
func prefixLength(size int, threshold float64) int {
	return min(size, size-leastShared(size, threshold)+1+spareShingles)
}

func newPrefixes(x *Index, threshold float64) *prefixes {
	return &prefixes{threshold: threshold, postings: postings.NewSpilling(x.share(postingsShare))}
}

func (p *prefixes) close() {
	if p != nil {
		p.postings.Close()
	}
}

func (p *prefixes) add(ctx context.Context, text shingleSet) error {
	size, member := len(text.shingles), uint32(len(p.texts))
	posted := prefixLength(size, p.threshold)
	p.texts = append(p.texts, postedText{text.number, uint32(size), uint32(size - posted)})
	p.keys = postings.AppendKeys(p.keys[:0], text.shingles, saltOf(text.scope))
	return p.postings.AddRarest(ctx, p.keys, posted, member)
}

// confirm says that the documents added since the last load were committed under
// the numbers given. Those of a failed try stay posted, as false candidates.
func (p *prefixes) confirm(next uint32) { p.loaded = next }

// load posts the stored documents up to a number.
func (p *prefixes) load(ctx context.Context, x *Index, next uint32) error {
	if p.loaded >= next {
		return nil
	}
	for text, err := range x.shingleSets(ctx, p.loaded, next) {
		if err == nil {
			err = p.add(ctx, text)
		}
		if err != nil {
			return err
		}
	}
	p.loaded = next
	return nil
}

// find sets a search's candidates, in order, to every posted document that may match.
func (p *prefixes) find(ctx context.Context, w *searcher, s *search) error {
	size := len(w.keysFor(s.subject))
	w.tally.Start(len(p.texts))
	if err := p.postings.Count(ctx, w.keys, &w.tally); err != nil {
		return err
	}
	s.candidates = nil
	for member, shared := range w.tally.AtLeast(min(leastShared(size, p.threshold), 1+spareShingles)) {
		if text := p.texts[member]; text.mayReach(p.threshold, size, shared) && !s.skips(text.number) {
			s.candidates = append(s.candidates, candidate{number: text.number})
		}
	}
	slices.SortFunc(s.candidates, byNumber)
	s.candidates = slices.CompactFunc(s.candidates, sameNumber)
	return nil
}
