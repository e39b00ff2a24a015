package lsh

import (
	"slices"

	"github.com/simidx/simidx/internal/tree"
	"github.com/simidx/simidx/minhash"
)

// A Forest finds, in memory, the signatures that may be similar to another. The
// zero value is empty. It is not safe for concurrent use.
type Forest struct {
	trees    [Trees]tree.Table
	sketches []Sketch
}

// Add stores a signature and returns its number, counting from zero.
func (f *Forest) Add(signature *minhash.Signature) uint32 {
	var keys Keys
	var sketch Sketch
	Digest(signature, 0, &keys, &sketch)
	for tree, key := range keys {
		f.trees[tree].Append(key)
	}
	f.sketches = append(f.sketches, sketch)
	return uint32(len(f.sketches) - 1)
}

// Candidates returns, in order, the numbers of the signatures worth an exact
// comparison at a Jaccard threshold. They include at least 99% of the matches.
func (f *Forest) Candidates(signature *minhash.Signature, threshold float64) []uint32 {
	var keys Keys
	var sketch Sketch
	Digest(signature, 0, &keys, &sketch)
	plan := PlanFor(threshold)
	var numbers []uint32
	for tree, key := range keys {
		if plan.Depth > 0 {
			f.trees[tree].Index(plan.Depth)
		}
		f.trees[tree].Search(key, plan.Depth, func(number uint32) bool {
			if sketch.Agreement(&f.sketches[number]) >= plan.Agreement {
				numbers = append(numbers, number)
			}
			return true
		})
	}
	slices.Sort(numbers)
	return slices.Compact(numbers)
}
