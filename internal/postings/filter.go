package postings

import (
	"math/bits"

	"github.com/simidx/simidx/internal/memory"
)

// A Filter is a Bloom filter of keys, which spares most lookups of absent ones.
type Filter []uint64

func newFilter(bytes int) Filter { return memory.Make[uint64](1 << bits.Len(uint(bytes/8))) }

func (f Filter) bits(key Key) (word *uint64, mask uint64) {
	return &f[uint64(key)*uint64(len(f))>>32], 1<<(key&63) | 1<<(key>>6&63)
}

// Sieve overwrites keys with those that may be present. It has no branch on what
// it reads, so its cache misses overlap.
func (f Filter) Sieve(keys []Key) []Key {
	passed := 0
	for _, key := range keys {
		word, mask := f.bits(key)
		keys[passed] = key
		passed += int(1 - min(mask&^*word, 1))
	}
	return keys[:passed]
}
