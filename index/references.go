package index

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/simidx/simidx/internal/memory"
)

// references finds which documents of an index a text contains.
//
// A text that contains a document lacks at most some number of its shingles. Of any
// more than that it has one, so only the rarest few are posted, and none is missed.
type references struct {
	x         *Index
	threshold float64
	postings  postings
	posted    []uint64 // a bit for each posted shingle: most of a text's need no lookup
	texts     []reference
}

type reference struct {
	number uint32
	needed uint32 // of its posted shingles
}

// spareShingles are posted beyond the least, so that a chance hit is not compared.
const spareShingles = 2

func loadReferences(ctx context.Context, x *Index, threshold float64) (*references, error) {
	version, err := x.contents.Version(ctx)
	if err != nil {
		return nil, err
	}
	r := &references{x: x, threshold: threshold}
	size := 1 << min(bits.Len32(version.Next)+6, 24)
	seen := memory.Make[uint8](size) // how common each shingle has been so far
	count := func(shingle uint64) *uint8 { return &seen[shingle&uint64(size-1)] }
	for text, err := range x.shingleSets(ctx, 0, version.Next) {
		if err != nil {
			return nil, err
		}
		shingles := text.shingles
		mayLack := len(shingles) - leastShared(len(shingles), threshold)
		chosen := min(len(shingles), mayLack+1+spareShingles)
		rare := 0
		for i, shingle := range shingles {
			n := count(shingle)
			if *n <= 1 {
				shingles[i], shingles[rare] = shingles[rare], shingle
				rare++
			}
			*n = min(*n, math.MaxUint8-1) + 1
		}
		if rare < chosen {
			slices.SortFunc(shingles[rare:], func(a, b uint64) int { return cmp.Compare(*count(a), *count(b)) })
		}
		if !r.postings.reserve(chosen, x.share(2*postingsShare)) {
			return nil, fmt.Errorf("only %d of the reference documents fit in memory: raise --memory, or split them over several runs", len(r.texts))
		}
		salt := saltOf(text.scope)
		for _, shingle := range shingles[:chosen] {
			r.postings.add(shingle^salt, uint32(len(r.texts)), math.MaxUint32)
		}
		r.texts = append(r.texts, reference{text.number, uint32(chosen - mayLack)})
	}
	size = 1 << bits.Len(uint(r.postings.used/8))
	r.posted = memory.Make[uint64](size)
	for _, list := range r.postings.lists {
		if list.count > 0 {
			word, mask := r.bitsOf(uint64(list.tag) << 32)
			*word |= mask
		}
	}
	return r, nil
}

func (r *references) bitsOf(shingle uint64) (word *uint64, mask uint64) {
	tag := shingle >> 32
	return &r.posted[tag*uint64(len(r.posted))>>32], 1<<(tag&63) | 1<<(tag>>6&63)
}

func (r *references) find(ctx context.Context, w *searcher, items []*item) error {
	var heads, members []uint32
	for _, it := range items {
		salt := saltOf(it.Scope)
		heads, members, w.numbers = heads[:0], members[:0], w.numbers[:0]
		for _, shingle := range it.shingles {
			if word, mask := r.bitsOf(shingle ^ salt); *word&mask == mask {
				if head := r.postings.list(shingle ^ salt).head; head != 0 {
					heads = append(heads, head)
				}
			}
		}
		// A head that repeats is one shingle again, or two that look alike in 32
		// bits. Then the reference is in that list twice.
		for head := range tally(heads) {
			members = r.postings.appendMembers(members, head)
		}
		var numbers []uint32
		for member, shared := range tally(members) {
			if text := r.texts[member]; shared >= int(text.needed) {
				numbers = append(numbers, text.number)
			}
		}
		if err := r.compare(ctx, w, it, numbers); err != nil {
			return err
		}
	}
	return nil
}

// compare finds the reference that the item contains most of, the earliest on a tie.
func (r *references) compare(ctx context.Context, w *searcher, it *item, numbers []uint32) error {
	for some := range slices.Chunk(numbers, 8) {
		w.numbers = append(w.numbers[:0], some...)
		if err := w.fetch(ctx, r.x.contents); err != nil {
			return err
		}
		for _, d := range w.documents {
			overlap, comparable := w.overlap(&it.subject, &d)
			overlap.A, overlap.B = overlap.B, overlap.A
			share := overlap.Containment()
			if comparable && share >= r.threshold && (it.outside == nil || share > it.outside.Containment) {
				if it.outside = (&Match{Document: d, Jaccard: overlap.Jaccard(), Containment: share, Identical: d.Text == it.Text}); share == 1 {
					return nil
				}
			}
		}
	}
	return nil
}
