package recommend

import (
	"slices"

	"github.com/simidx/simidx/minhash"
)

// A sieve tells, exactly, whether a text is a near-duplicate of one it has kept.
//
// It is a prefix filter: two sorted sets at or above the threshold must meet
// within the first 1-threshold of each, so only those parts are looked up.
type sieve struct {
	shingler  minhash.Shingler
	threshold float64
	kept      [][]uint64
	holders   map[uint64][]int
	compared  []int // For each kept text, the last call that compared it.
	calls     int
	set       minhash.Set
}

func (s *sieve) shingles(text string) []uint64 {
	shingles := s.shingler.Append(nil, text)
	slices.Sort(shingles)
	return slices.Compact(shingles)
}

func (s *sieve) prefix(shingles []uint64) []uint64 {
	return shingles[:min(len(shingles), len(shingles)+1-int(s.threshold*float64(len(shingles))))]
}

func (s *sieve) keep(shingles []uint64) {
	if s.holders == nil {
		s.holders = map[uint64][]int{}
	}
	for _, shingle := range s.prefix(shingles) {
		s.holders[shingle] = append(s.holders[shingle], len(s.kept))
	}
	s.kept, s.compared = append(s.kept, shingles), append(s.compared, 0)
}

func (s *sieve) repeats(shingles []uint64) bool {
	s.calls++
	s.set.Reset(shingles)
	for _, shingle := range s.prefix(shingles) {
		for _, other := range s.holders[shingle] {
			if s.compared[other] != s.calls && s.set.Overlap(s.kept[other]).Jaccard() >= s.threshold {
				return true
			}
			s.compared[other] = s.calls
		}
	}
	return false
}
