package minhash

import "math"

// Size is the number of values in a signature.
const Size = 128

// A Signature holds the least hash of a set's shingles under each of 128 hash
// functions. Two signatures agree in a value with a chance equal to the sets'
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

// A Hasher is a family of hash functions a*x+b in 32 bits, where x is the top half
// of a shingle. The kernels rely on its layout.
type Hasher struct{ a, b [Size]uint32 }

// NewHasher returns the family for a seed. Only signatures of one seed compare.
func NewHasher(seed uint64) *Hasher {
	h := new(Hasher)
	state := Element(seed)
	for i := range Size {
		state += 0x9E3779B97F4A7C15
		random := Element(state)
		h.a[i], h.b[i] = uint32(random)|1, uint32(random>>32)
	}
	return h
}

// kernelStride keeps the shingles in cache over a kernel's passes, and lets the
// scheduler in between calls.
const kernelStride = 2048

var emptySignature = func() (s Signature) {
	for i := range s {
		s[i] = math.MaxUint32
	}
	return s
}()

// Sign sets signature to that of the shingles, which may repeat.
func (h *Hasher) Sign(signature *Signature, shingles []uint64) {
	*signature = emptySignature
	for len(shingles) > 0 {
		n := min(len(shingles), kernelStride)
		lower(signature, h, shingles[:n])
		shingles = shingles[n:]
	}
}

// lowerGo lowers each value of s to the least hash of the shingles. It is the
// oracle for the vector kernels.
func lowerGo(s *Signature, h *Hasher, shingles []uint64) {
	for i := 0; i < Size; i += 2 {
		a0, a1, b0, b1, least0, least1 := h.a[i], h.a[i+1], h.b[i], h.b[i+1], s[i], s[i+1]
		rest := shingles
		for ; len(rest) >= 4; rest = rest[4:] {
			w, x, y, z := uint32(rest[0]>>32), uint32(rest[1]>>32), uint32(rest[2]>>32), uint32(rest[3]>>32)
			least0 = min(least0, min(min(a0*w+b0, a0*x+b0), min(a0*y+b0, a0*z+b0)))
			least1 = min(least1, min(min(a1*w+b1, a1*x+b1), min(a1*y+b1, a1*z+b1)))
		}
		for _, shingle := range rest {
			x := uint32(shingle >> 32)
			least0, least1 = min(least0, a0*x+b0), min(least1, a1*x+b1)
		}
		s[i], s[i+1] = least0, least1
	}
}
