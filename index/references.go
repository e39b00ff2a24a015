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
	x           *Index
	threshold   float64
	postings    postings
	posted      []uint64 // a bit for each posted shingle: most of a text's need no lookup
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

// spareShingles are posted beyond the least, so that a chance hit is not compared.
const spareShingles = 2

func loadReferences(ctx context.Context, x *Index, threshold float64) (*references, error) {
	version, err := x.contents.Version(ctx)
	if err != nil {
		return nil, err
	}
	r := &references{x: x, threshold: threshold, leastNeeded: math.MaxInt}
	var spread []uint64
	for text, err := range x.shingleSets(ctx, 0, version.Next) {
		if err != nil {
			return nil, err
		}
		// Neighbouring shingles would all be hit by one common phrase.
		const stride = 4
		salt := saltOf(text.scope)
		spread = spread[:0]
		for first := range stride {
			for i := first; i < len(text.shingles); i += stride {
				spread = append(spread, text.shingles[i]^salt)
			}
		}
		if !r.add(text.number, spread) {
			return nil, fmt.Errorf("only %d of the reference documents fit in memory: raise --memory, or split them over several runs", len(r.texts))
		}
	}
	size := 1 << bits.Len(uint(r.postings.used/8))
	r.posted = memory.Make[uint64](size)
	for _, list := range r.postings.lists {
		if list.count > 0 {
			word, mask := r.bitsOf(uint64(list.tag) << 32)
			*word |= mask
		}
	}
	return r, nil
}

// add posts a reference under those of its shingles that have the shortest lists, and
// reports whether it fits.
func (r *references) add(number uint32, shingles []uint64) bool {
	mayLack := len(shingles) - leastShared(len(shingles), r.threshold)
	chosen := min(len(shingles), mayLack+1+spareShingles)
	if !r.postings.reserve(chosen, r.x.share(2*postingsShare)-4*int64(len(r.tags))) {
		return false
	}
	count := func(shingle uint64) uint32 { return r.postings.list(shingle).count }
	r.postings.prefetch(shingles[:min(len(shingles), 2*chosen)], 0)
	unposted := 0
	for i := 0; i < len(shingles) && unposted < chosen; i++ {
		if count(shingles[i]) == 0 {
			shingles[i], shingles[unposted] = shingles[unposted], shingles[i]
			unposted++
		}
	}
	if unposted < chosen {
		slices.SortFunc(shingles[unposted:], func(a, b uint64) int { return cmp.Compare(count(a), count(b)) })
	}
	for _, shingle := range shingles[:chosen] {
		r.postings.add(shingle, uint32(len(r.texts)), math.MaxUint32)
	}
	r.texts = append(r.texts, reference{number, uint32(chosen - mayLack), uint32(mayLack), uint32(len(shingles)), len(r.tags)})
	r.leastNeeded = min(r.leastNeeded, chosen-mayLack)
	r.tags = memory.Grow(r.tags, len(shingles))
	for _, shingle := range shingles {
		r.tags = append(r.tags, tagOf(shingle))
	}
	return true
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

func (r *references) bitsOf(shingle uint64) (word *uint64, mask uint64) {
	tag := shingle >> 32
	return &r.posted[tag*uint64(len(r.posted))>>32], 1<<(tag&63) | 1<<(tag>>6&63)
}

// sieve returns, salted, the shingles that may be posted, and starts loading their
// lists. It has no branch on what it reads, so its cache misses overlap.
func (r *references) sieve(buffer, shingles []uint64, salt uint64) []uint64 {
	var passed []uint64
	for some := range slices.Chunk(shingles, 1024) {
		buffer = slices.Grow(buffer[:len(passed)], len(some))
		n, room := len(passed), buffer[:cap(buffer)]
		for _, shingle := range some {
			word, mask := r.bitsOf(shingle ^ salt)
			room[n] = shingle ^ salt
			n += int(1 - min(mask&^*word, 1))
		}
		passed = room[:n]
	}
	r.postings.prefetch(passed, 0)
	return passed
}

func (r *references) find(ctx context.Context, w *searcher, items []*item) error {
	var heads, members []uint32
	var passed []uint64
	tags := new(tagSet)
	for _, it := range items {
		salt := saltOf(it.Scope)
		heads, members, w.numbers = heads[:0], members[:0], w.numbers[:0]
		passed = r.sieve(passed, it.shingles, salt)
		for _, shingle := range passed {
			if head := r.postings.list(shingle).head; head != 0 {
				heads = append(heads, head)
			}
		}
		// A head that repeats is one shingle again, or two that look alike in 32
		// bits. Then the reference is in that list twice.
		for head := range tally(heads) {
			members = r.postings.appendMembers(members, head)
		}
		var likely []reference
		for member, shared := range tally(members) {
			if shared >= r.leastNeeded && shared >= int(r.texts[member].needed) {
				likely = append(likely, r.texts[member])
			}
		}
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
