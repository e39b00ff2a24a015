package minhash

import (
	"math"
	"slices"
)

// Size is the number of values in a signature.
const Size = 128

// A Signature holds the least and the greatest hash of a set's shingles under each
// of 64 hash functions. Two signatures agree in a value with a chance equal to the sets'
// Jaccard index. Every CPU gives the same bits.
type Signature [Size]uint32

// Estimate returns the share of values that two signatures have in common.
func (s *Signature) Estimate(other *Signature) float64 {
	agree := 0
	for i := range s {
		if s[i] == other[i] {
			agree++
		}
	}
	return float64(agree) / Size
}

// A Hasher is a family of hash functions a*x in 32 bits, where x is the top half of
// a shingle. One product serves two values, a least and a greatest. They lie half a
// signature apart, so no band has both.
type Hasher struct{ a [half]uint32 }

const half = Size / 2

// NewHasher returns the family for a seed. Only signatures of one seed compare.
func NewHasher(seed uint64) *Hasher {
	h := new(Hasher)
	state := Element(seed)
	for i := range h.a {
		state += 0x9E3779B97F4A7C15
		h.a[i] = uint32(Element(state)) | 1
	}
	return h
}

// kernelStride keeps the shingles in cache over a kernel's passes, and lets the
// scheduler in between calls.
const kernelStride = 2048

var emptySignature = func() (s Signature) {
	for i := range half {
		s[i] = math.MaxUint32
	}
	return s
}()

// Sign sets signature to that of the shingles, which may repeat.
func (h *Hasher) Sign(signature *Signature, shingles []uint64) {
	*signature = emptySignature
	for some := range slices.Chunk(shingles, kernelStride) {
		widen(signature, h, some)
	}
}

// widenGo widens a signature to take in the shingles' products. It is the oracle
// for the vector kernels.
func widenGo(s *Signature, h *Hasher, shingles []uint64) {
	for i, a := range &h.a {
		least, greatest, rest := s[i], s[half+i], shingles
		for ; len(rest) >= 4; rest = rest[4:] {
			w, x, y, z := a*uint32(rest[0]>>32), a*uint32(rest[1]>>32), a*uint32(rest[2]>>32), a*uint32(rest[3]>>32)
			w, x, y, z = min(w, x), max(w, x), min(y, z), max(y, z)
			least, greatest = min(least, min(w, y)), max(greatest, max(x, z))
		}
		for _, shingle := range rest {
			x := a * uint32(shingle>>32)
			least, greatest = min(least, x), max(greatest, x)
		}
		s[i], s[half+i] = least, greatest
	}
}
