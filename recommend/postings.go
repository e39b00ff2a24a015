package recommend

import (
	"context"
	"iter"
	"math"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/simidx/simidx/rerank"
)

// A posting says how often a term occurs in the document at a slot.
type posting struct {
	slot  int32
	count float32
}

// A collection is the inverted index of one scope. Postings hold raw counts,
// because every change to the scope moves every term's IDF.
type collection struct {
	numbers  []uint32 // Each slot's number in the index, ascending.
	terms    map[uint64]int32
	postings [][]posting // By term.
	scales   []float64   // 1 over each slot's TF-IDF length; nil after a change.
}

func (c *collection) add(number uint32, counts rerank.Vector) {
	slot := int32(len(c.numbers))
	c.numbers, c.scales = append(c.numbers, number), nil
	for _, term := range counts {
		at, known := c.terms[term.Key]
		if !known {
			at = int32(len(c.postings))
			c.terms[term.Key], c.postings = at, append(c.postings, nil)
		}
		c.postings[at] = append(c.postings[at], posting{slot, float32(term.Weight)})
	}
}

// remove closes up the slots and terms that the numbers leave empty.
func (c *collection) remove(numbers *roaring.Bitmap) {
	if !slices.ContainsFunc(c.numbers, numbers.Contains) {
		return
	}
	slots, kept := make([]int32, len(c.numbers)), c.numbers[:0]
	for slot, number := range c.numbers {
		if slots[slot] = unknown; !numbers.Contains(number) {
			slots[slot], kept = int32(len(kept)), append(kept, number)
		}
	}
	c.numbers, c.scales = kept, nil
	terms, lists := make([]int32, len(c.postings)), c.postings[:0]
	for term, list := range c.postings {
		left := list[:0]
		for _, p := range list {
			if p.slot = slots[p.slot]; p.slot != unknown {
				left = append(left, p)
			}
		}
		if terms[term] = unknown; len(left) > 0 {
			terms[term], lists = int32(len(lists)), append(lists, left)
		}
	}
	clear(c.postings[len(lists):])
	c.postings = lists
	for key, term := range c.terms {
		if c.terms[key] = terms[term]; terms[term] == unknown {
			delete(c.terms, key)
		}
	}
}

// measure sets the scales, if a change has cleared them.
func (c *collection) measure(ctx context.Context) error {
	if c.scales != nil {
		return nil
	}
	scales := make([]float64, len(c.numbers))
	for _, list := range c.postings {
		if err := ctx.Err(); err != nil {
			return err
		}
		idf := rerank.IDF(len(c.numbers), len(list))
		for _, p := range list {
			weight := float64(p.count) * idf
			scales[p.slot] += weight * weight
		}
	}
	for slot, squares := range scales {
		if squares > 0 {
			scales[slot] = 1 / math.Sqrt(squares)
		}
	}
	c.scales = scales
	return nil
}

func (c *collection) holders(key uint64) []posting {
	if at, known := c.terms[key]; known {
		return c.postings[at]
	}
	return nil
}

func (c *collection) idf(key uint64) float64 {
	return rerank.IDF(len(c.numbers), len(c.holders(key)))
}

// score adds each slot's cosine with a profile of length 1 to scores, which are 0.
func (c *collection) score(ctx context.Context, profile rerank.Vector, scores []float64) error {
	for _, term := range profile {
		if err := ctx.Err(); err != nil {
			return err
		}
		weight := term.Weight * c.idf(term.Key)
		for _, p := range c.holders(term.Key) {
			scores[p.slot] += weight * float64(p.count)
		}
	}
	for slot, scale := range c.scales {
		scores[slot] *= scale
	}
	return nil
}

// descending yields the positive scores, best first, in runs that start at the
// given length and grow. Most callers stop in the first.
func descending(scores []float64, length int) iter.Seq[[]scored] {
	return func(yield func([]scored) bool) {
		for done := 0; ; done, length = length, 4*length {
			top := best{limit: length}
			for slot, score := range scores {
				if score > 0 {
					top.offer(int32(slot), score)
				}
			}
			if !yield(top.sorted()[done:]) || len(top.entries) < length {
				return
			}
		}
	}
}
