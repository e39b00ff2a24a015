// Package lsh answers one question: which keys does a signature have, and how
// deep must a threshold look?
//
// It is an LSH forest (Bawa, Condie and Ganesan, 2005) of 16 trees. A tree's key
// packs hashes of 8 signature values, so a bucket is a range of keys with one
// prefix, and a shorter prefix serves a lower threshold. [Forest] is the whole
// scheme in memory, for use without storage.
package lsh

import (
	"math"
	"math/bits"

	"github.com/simidx/simidx/internal/tree"
	"github.com/simidx/simidx/minhash"
)

const (
	// Trees is the number of keys that a signature has: 16.
	Trees = minhash.Size / MaxDepth
	// MaxDepth is the number of signature values in a key.
	MaxDepth = tree.MaxDepth
)

// Keys are a signature's place in each tree.
type Keys [Trees]uint64

// A Sketch has 4 bits of each signature value: enough to discard most false
// candidates without reading their text.
type Sketch [minhash.Size / 16]uint64

// Digest computes a signature's keys and sketch. Keys made with different salts
// share a bucket only by chance.
func Digest(signature *minhash.Signature, salt uint64, keys *Keys, sketch *Sketch) {
	var nibbles [Trees]uint32
	for tree := range keys {
		// An extreme hash has all zeros or ones on top, so each value is spread first.
		values := (*[MaxDepth]uint32)(signature[tree*MaxDepth:])
		spread := func(i int) uint64 { return uint64(values[i]) * 0x9E3779B97F4A7C15 }
		a, b, c, d, e, f, g, h := spread(0), spread(1), spread(2), spread(3), spread(4), spread(5), spread(6), spread(7)
		fields := a>>44<<40 | b>>52<<28 | c>>56<<20 | d>>58<<14 | e>>60<<10 | f>>60<<6 | g>>61<<3 | h>>61
		keys[tree] = uint64(tree)<<60 | (fields ^ salt>>4)
		const nibble = 0xF << 32
		nibbles[tree] = uint32(a&nibble>>32 | b&nibble>>28 | c&nibble>>24 | d&nibble>>20 | e&nibble>>16 | f&nibble>>12 | g&nibble>>8 | h&nibble>>4)
	}
	for i := range sketch {
		sketch[i] = uint64(nibbles[2*i]) | uint64(nibbles[2*i+1])<<32
	}
}

// Agreement counts the values, of 128, in which two sketches agree.
func (s *Sketch) Agreement(other *Sketch) int {
	differ := 0
	for i := range s {
		x := s[i] ^ other[i]
		x |= x >> 2
		differ += bits.OnesCount64((x | x>>1) & 0x1111111111111111)
	}
	return minhash.Size - differ
}

// Bucket returns the least and greatest key that share key's first depth fields.
func Bucket(key uint64, depth int) (low, high uint64) { return tree.Bucket(key, depth) }

// Collision is the chance that two sets with the given Jaccard index share a
// bucket of some tree at a depth, counting chance matches in the short fields.
func Collision(jaccard float64, depth int) float64 {
	inOneTree := 1.0
	for d := range depth {
		inOneTree *= jaccard + (1-jaccard)/float64(uint64(1)<<tree.FieldBits(d))
	}
	inNone := 1 - inOneTree
	for trees := 1; trees < Trees; trees *= 2 {
		inNone *= inNone
	}
	return 1 - inNone
}

// A Plan is how to search for one threshold.
type Plan struct {
	// Depth is one at which a pair exactly at the threshold collides 99 times in 100
	// or more. It is zero below about 0.29, where buckets cannot serve.
	Depth int
	// Agreement is the least that a candidate's sketch must have: 3.5 standard
	// deviations below that of a pair at the threshold.
	Agreement int
}

// leastCollision goes by depth. It is generous where one level less costs little, and
// tight at depth 2: that must serve the common 0.5, as depth 1 reads many times as much.
var leastCollision = [MaxDepth + 1]float64{1: 0.995, 0.9899, 0.994, 0.995, 0.998, 0.998, 0.998, 0.998}

// PlanFor returns the plan for a threshold between 0 and 1.
func PlanFor(threshold float64) Plan {
	depth := MaxDepth
	for depth > 0 && Collision(threshold, depth) < leastCollision[depth] {
		depth--
	}
	agree := threshold + (1-threshold)/16
	// The one value of slack covers the skew of the binomial near a threshold of 1.
	least := minhash.Size*agree - 3.5*math.Sqrt(minhash.Size*agree*(1-agree)) - 1
	return Plan{Depth: depth, Agreement: max(0, int(math.Ceil(least)))}
}
