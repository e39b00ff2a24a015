package index

import (
	"math"

	"github.com/simidx/simidx/internal/postings"
)

// A crowd posts the shingles of documents in crowded buckets. It finds a copy by
// the few that are not the template's.
type crowd struct {
	postings postings.Table
	texts    []postedText
	budget   int64
	full     bool
}

// commonInCrowd is the length past which a list is taken for the template's.
const commonInCrowd = 32

func (c *crowd) add(w *searcher, number uint32, s *subject) {
	if c.full {
		return
	}
	keys := w.keysFor(s)
	if c.full = !c.postings.Reserve(len(keys), c.budget); c.full {
		return
	}
	c.postings.Prefetch(keys)
	for _, key := range keys {
		if len(c.postings.Members(key)) <= commonInCrowd {
			c.postings.Add(key, uint32(len(c.texts)))
		}
	}
	c.texts = append(c.texts, postedText{number: number, size: uint32(len(keys))})
}

// likeliest appends the best of the documents that share enough rare shingles with
// a subject for its common ones to bring them to the threshold.
func (c *crowd) likeliest(dst []candidate, w *searcher, s *search) []candidate {
	keys := w.keysFor(s.subject)
	c.postings.Prefetch(keys)
	w.tally.Start(len(c.texts))
	common := 0
	for _, key := range keys {
		if members := c.postings.Members(key); len(members) > commonInCrowd {
			common++
		} else if members != nil {
			w.tally.Count(members)
		}
	}
	ranked := search{reach: s.reach}
	for member, shared := range w.tally.AtLeast(leastShared(len(keys), s.reach.threshold) - common) {
		if text := c.texts[member]; text.mayReach(s.reach.threshold, len(keys), shared+common) && !s.skips(text.number) {
			ranked.candidates = append(ranked.candidates, candidate{number: text.number, agreement: int16(min(shared, math.MaxInt16))})
		}
	}
	ranked.rank()
	return append(dst, ranked.candidates...)
}
