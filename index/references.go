package index

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/simidx/simidx/internal/memory"
	"github.com/simidx/simidx/internal/postings"
)

// references finds which documents of an index a text contains. As with [prefixes],
// only the rarest few shingles of each are posted, and none is missed.
type references struct {
	x           *Index
	threshold   float64
	postings    postings.Table
	posted      postings.Filter // most of a text's shingles need no lookup
	texts       []reference
	leastNeeded int      // by any of them
	tags        []uint16 // 16 bits of every shingle, to rule a reference out without reading it
}

type reference struct {
	number  uint32
	needed  uint32 // of its posted shingles
	mayLack uint32 // of all its shingles
	size    uint32
	tagsAt  int
}

func loadReferences(ctx context.Context, x *Index, threshold float64) (*references, error) {
	version, err := x.contents.Version(ctx)
	if err != nil {
		return nil, err
	}
	r := &references{x: x, threshold: threshold, leastNeeded: math.MaxInt}
	var keys []postings.Key
	for text, err := range x.shingleSets(ctx, 0, version.Next) {
		if err != nil {
			return nil, err
		}
		size, salt := len(text.shingles), saltOf(text.scope)
		posted, mayLack := prefixLength(size, threshold), size-leastShared(size, threshold)
		if !r.postings.Reserve(posted, x.share(referencesShare)-4*int64(len(r.tags))) {
			return nil, fmt.Errorf("only %d of the reference documents fit in memory: raise --memory, or split them over several runs", len(r.texts))
		}
		keys = postings.AppendKeys(keys[:0], text.shingles, salt)
		r.postings.AddRarest(keys, posted, uint32(len(r.texts)))
		r.texts = append(r.texts, reference{text.number, uint32(posted - mayLack), uint32(mayLack), uint32(size), len(r.tags)})
		r.leastNeeded = min(r.leastNeeded, posted-mayLack)
		r.tags = memory.Grow(r.tags, size)
		for _, shingle := range text.shingles {
			r.tags = append(r.tags, tagOf(shingle^salt))
		}
	}
	r.posted = r.postings.Filter()
	return r, nil
}

func tagOf(shingle uint64) uint16 { return uint16(shingle >> 24) }

// A tagSet has a flag for each tag of a text.
type tagSet [1 << 16]bool

func (t *tagSet) set(shingles []uint64, salt uint64, to bool) {
	for _, shingle := range shingles {
		t[tagOf(shingle^salt)] = to
	}
}

// mayContain is false only if the text of the tags lacks too much of a reference.
func (r *references) mayContain(tags *tagSet, text reference) bool {
	lacking := uint32(0)
	for _, tag := range r.tags[text.tagsAt:][:text.size] {
		if !tags[tag] {
			lacking++
		}
	}
	return lacking <= text.mayLack
}

// likely appends, in order, the references of which an item has enough posted shingles.
func (r *references) likely(dst []reference, w *searcher, it *item) []reference {
	w.keys = r.posted.Sieve(postings.AppendKeys(w.keys[:0], it.shingles, saltOf(it.Scope)))
	r.postings.Prefetch(w.keys)
	w.keys = slices.DeleteFunc(w.keys, func(key postings.Key) bool { return r.postings.Members(key) == nil })
	// A key that repeats is one shingle again, or two that look alike. Then the
	// reference is in that list twice.
	slices.Sort(w.keys)
	w.tally.Start(len(r.texts))
	for _, key := range slices.Compact(w.keys) {
		w.tally.Count(r.postings.Members(key))
	}
	for member, shared := range w.tally.AtLeast(r.leastNeeded) {
		if shared >= int(r.texts[member].needed) {
			dst = append(dst, r.texts[member])
		}
	}
	slices.SortFunc(dst, func(a, b reference) int { return cmp.Compare(a.number, b.number) })
	return dst
}

func (r *references) find(ctx context.Context, w *searcher, items []*item) error {
	var likely []reference
	tags := new(tagSet)
	for _, it := range items {
		salt := saltOf(it.Scope)
		likely = r.likely(likely[:0], w, it)
		if len(likely) == 0 {
			continue
		}
		tags.set(it.shingles, salt, true)
		var numbers []uint32
		for _, text := range likely {
			if r.mayContain(tags, text) {
				numbers = append(numbers, text.number)
			}
		}
		tags.set(it.shingles, salt, false)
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
