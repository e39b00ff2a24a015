package lsh

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/simidx/simidx/minhash"
)

var hasher = minhash.NewHasher(0)

// pair returns the signatures of two fresh sets that share some of 100 elements.
func pair(random *rand.Rand, shared int) (a, b minhash.Signature) {
	elements := make([]uint64, 100)
	for i := range elements {
		elements[i] = random.Uint64()
	}
	own := (100 - shared) / 2
	hasher.Sign(&a, elements[:own+shared])
	hasher.Sign(&b, elements[own:])
	return a, b
}

func TestCollisionsMatchTheFormula(t *testing.T) {
	const pairs = 10_000
	random := rand.New(rand.NewPCG(1, 1))
	var collided [MaxDepth + 1]float64
	for range pairs {
		a, b := pair(random, 50)
		var first, second Keys
		Digest(&a, 7, &first, new(Sketch))
		Digest(&b, 7, &second, new(Sketch))
		for depth := 1; depth <= MaxDepth; depth++ {
			if slices.ContainsFunc(first[:], func(key uint64) bool {
				low, high := Bucket(key, depth)
				return low <= second[key>>60] && second[key>>60] <= high
			}) {
				collided[depth]++
			}
		}
	}
	for depth := 1; depth <= MaxDepth; depth++ {
		want := Collision(0.5, depth)
		if math.Abs(collided[depth]-want*pairs) > 1+4*math.Sqrt(pairs*want*(1-want)) {
			t.Errorf("depth %d: %v collided, want a share of %.4f", depth, collided[depth], want)
		}
	}
}

func TestForestFindsPairsJustAboveAnyThreshold(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for _, percent := range []int{10, 25, 30, 50, 63, 80, 90, 98} {
		var forest Forest
		found := 0
		for range 1000 {
			a, b := pair(random, percent+2)
			number := forest.Add(&a)
			if slices.Contains(forest.Candidates(&b, float64(percent)/100), number) {
				found++
			}
		}
		if found < 990 {
			t.Errorf("threshold %d%%: found %d of 1000", percent, found)
		}
	}
}

// TestSmallSetsAreFoundToo has sets whose least and greatest hashes are far from independent.
func TestSmallSetsAreFoundToo(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for _, c := range []struct{ shared, all int }{{1, 3}, {2, 3}, {3, 4}, {4, 5}, {5, 6}, {9, 10}, {11, 20}} {
		var forest Forest
		found := 0
		for range 2000 {
			elements := make([]uint64, c.all)
			for i := range elements {
				elements[i] = random.Uint64()
			}
			var a, b minhash.Signature
			hasher.Sign(&a, elements)
			hasher.Sign(&b, elements[:c.shared])
			if number := forest.Add(&a); slices.Contains(forest.Candidates(&b, float64(c.shared)/float64(c.all)), number) {
				found++
			}
		}
		if found < 1980 {
			t.Errorf("%d of %d shared: found %d of 2000", c.shared, c.all, found)
		}
	}
}

func ExampleForest() {
	sign := func(features ...uint64) *minhash.Signature {
		for i, feature := range features {
			features[i] = minhash.Element(feature)
		}
		signature := new(minhash.Signature)
		minhash.NewHasher(0).Sign(signature, features)
		return signature
	}
	var forest Forest
	forest.Add(sign(10, 20, 30))
	forest.Add(sign(1, 2, 3, 4, 5))
	fmt.Println(forest.Candidates(sign(1, 2, 3, 4, 5, 6), 0.8))
	// Output: [1]
}
