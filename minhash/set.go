package minhash

import (
	"math/bits"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
)

// Overlap counts the distinct shingles of two sets, and those they share.
type Overlap struct{ Shared, A, B int }

// Jaccard is the share of all shingles that both sets have: 1 for two empty sets.
func (o Overlap) Jaccard() float64 {
	if o.A+o.B == 0 {
		return 1
	}
	return float64(o.Shared) / float64(o.A+o.B-o.Shared)
}

// Containment is the share of the first set that the second has: 1 if the first
// is empty.
func (o Overlap) Containment() float64 {
	if o.A == 0 {
		return 1
	}
	return float64(o.Shared) / float64(o.A)
}

// A Set is a shingle set, as a roaring bitmap, to compare with others exactly.
//
// A bitmap of raw hashes would hold one value in each container. So a Set
// numbers shingles through a vocabulary that it shares with the set it is
// compared to, which makes both bitmaps dense and keeps all 64 bits apart.
//
// The zero value is empty. A Set is not safe for concurrent use.
type Set struct {
	own, foreign vocabulary
	bitmap       roaring.Bitmap
	lacking      roaring.Bitmap // from the other set
	seen         []uint64       // the other set, one bit a number
}

// Reset makes the set hold shingles, which may repeat.
func (s *Set) Reset(shingles []uint64) {
	s.own.assign(shingles)
	s.bitmap.Clear()
	s.bitmap.AddRange(0, uint64(s.Len()))
}

// Len returns the number of distinct shingles.
func (s *Set) Len() int { return len(s.own.shingles) }

// Distinct returns each shingle once, in order of first appearance. The slice is
// valid until the next Reset.
func (s *Set) Distinct() []uint64 { return s.own.shingles }

// Overlap compares the set, as A, with other shingles, which may repeat.
func (s *Set) Overlap(other []uint64) Overlap {
	s.seen = cleared(s.seen, s.Len()/64+1)
	// Shingles that only the other set has cannot be shared, so they are just counted.
	foreign := s.foreign.shingles[:0]
	own, seen, next := s.own.shingles, s.seen, 0
	for _, shingle := range other {
		// A near-duplicate mostly goes on as this text does, which saves the lookup.
		if next >= len(own) || own[next] != shingle {
			number := s.own.find(shingle)
			if number < 0 {
				foreign = append(foreign, shingle)
				continue
			}
			next = number
		}
		seen[next>>6] |= 1 << (next & 63)
		next++
	}
	s.foreign.shingles = foreign
	s.foreign.assign(foreign)
	// What the other set lacks is little for a near-duplicate, so its bitmap is quick to build.
	for i := range seen {
		seen[i] = ^seen[i]
	}
	seen[len(seen)-1] &= 1<<(s.Len()%64) - 1
	s.lacking.Clear()
	s.lacking.FromDense(seen, false)
	shared := s.Len() - int(s.bitmap.AndCardinality(&s.lacking))
	return Overlap{Shared: shared, A: s.Len(), B: shared + len(s.foreign.shingles)}
}

// A vocabulary numbers shingles from zero, in an open-addressed table.
type vocabulary struct {
	shingles []uint64
	slots    []uint32 // a number plus one, or zero
	shift    int
}

// assign numbers some shingles, in place of those it had. They may be its own.
func (v *vocabulary) assign(shingles []uint64) {
	// Few probes matter most for small sets, and memory for huge ones.
	sizeBits := bits.Len(uint(max(6*min(len(shingles), 1<<12), len(shingles)*4/3, 1)))
	v.slots, v.shift = cleared(v.slots, 1<<sizeBits), 64-sizeBits
	v.shingles = slices.Grow(v.shingles[:0], len(shingles))[:len(shingles)]
	count := 0
	for _, shingle := range shingles {
		if slot := v.slot(shingle); *slot == 0 {
			v.shingles[count] = shingle
			count++
			*slot = uint32(count)
		}
	}
	v.shingles = v.shingles[:count]
}

// slot returns where shingle is, or belongs.
func (v *vocabulary) slot(shingle uint64) *uint32 {
	for at := shingle * 0x9E3779B97F4A7C15 >> (v.shift & 63); ; at = (at + 1) & uint64(len(v.slots)-1) {
		if slot := &v.slots[at]; *slot == 0 || v.shingles[*slot-1] == shingle {
			return slot
		}
	}
}

func (v *vocabulary) find(shingle uint64) int {
	if len(v.shingles) == 0 {
		return -1
	}
	return int(*v.slot(shingle)) - 1
}

// Place returns where [Set.Distinct] has a shingle, or -1 if the set lacks it.
func (s *Set) Place(shingle uint64) int { return s.own.find(shingle) }

// cleared returns n zeros, in buffer if they fit.
func cleared[T uint32 | uint64](buffer []T, n int) []T {
	buffer = slices.Grow(buffer[:0], n)[:n]
	clear(buffer)
	return buffer
}
