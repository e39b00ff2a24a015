package rerank_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/simidx/simidx/minhash"
	"github.com/simidx/simidx/rerank"
)

func TestOwnVectors(t *testing.T) {
	x, y := rerank.Dense(3, 0, -4), rerank.Sparse(map[uint64]float64{2: 8, 0: 3, 9: 5})
	huge, tiny, zero := rerank.Dense(3e300, 4e300), rerank.Dense(3e-320, 4e-320), rerank.Dense(0, 0)
	most := rerank.Dense(math.MaxFloat64, math.MaxFloat64)
	for name, c := range map[string][2]float64{
		"cosine":                 {x.Cosine(y), -23 / (5 * math.Sqrt(98))},
		"manhattan":              {x.Manhattan(y), 17},
		"euclidean":              {x.Euclidean(y), 13},
		"chebyshev":              {x.Chebyshev(y), 12},
		"order 3":                {x.Minkowski(y, 3), math.Cbrt(12*12*12 + 5*5*5)},
		"order 1000":             {x.Minkowski(y, 1000), 12},
		"infinite order":         {x.Minkowski(y, math.Inf(1)), 12},
		"huge and tiny cosine":   {huge.Cosine(tiny), 1},
		"huge euclidean":         {huge.Euclidean(nil), 5e300},
		"huge js":                {most.JS(rerank.Dense(1, 1)), 0},
		"zero and empty cosine":  {zero.Cosine(nil), 1},
		"zero cosine":            {zero.Cosine(x), 0},
		"kl":                     {rerank.Dense(1, 1).KL(rerank.Dense(1, 3), 0), 0.5 + 0.5*math.Log2(2.0/3)},
		"kl with a missing key":  {rerank.Dense(1, 1).KL(rerank.Dense(1), 0), math.Inf(1)},
		"kl of zero":             {zero.KL(x, 0), 0},
		"dense js":               {rerank.JensenShannon([]float64{1, 0}, []float64{5, 5}), 1.5 - 0.75*math.Log2(3)},
		"js of unequal lengths":  {rerank.JensenShannon([]float64{1}, []float64{0, 1}), 1},
		"js of nothing":          {rerank.JensenShannon(nil, []float64{0}), 0},
		"js of nothing and some": {rerank.JensenShannon(nil, []float64{1}), 1},
	} {
		if !near(c[0], c[1]) {
			t.Errorf("%s: got %v, want %v", name, c[0], c[1])
		}
	}
	if got, want := rerank.Count([]uint64{9, 2, 9}), (rerank.Vector{{Key: 2, Weight: 1}, {Key: 9, Weight: 2}}); !slices.Equal(got, want) {
		t.Errorf("Count gave %v", got)
	}
}

func TestCountOfHashesAndOfSmallNumbers(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for round := range 200 {
		keys, counts := make([]uint64, random.IntN(1500)), map[uint64]float64{}
		for i := range keys {
			if keys[i] = random.Uint64N(uint64(1 + 5*round)); round%2 == 0 {
				keys[i] = minhash.Element(keys[i])
			}
			counts[keys[i]]++
		}
		if !slices.Equal(rerank.Count(keys), rerank.Sparse(counts)) {
			t.Fatalf("wrong counts of %v", keys)
		}
	}
}

func TestSetOverlap(t *testing.T) {
	got := rerank.SetOverlap([]string{"red", "round", "red"}, []string{"sweet", "red", "small"})
	if want := (minhash.Overlap{Shared: 1, A: 2, B: 3}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestKendallTauAgreesWithCountingPairs(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		a, b := make([]int, 20+random.IntN(50)), make([]int, 20+random.IntN(50))
		for _, items := range [][]int{a, b} {
			for i := range items {
				items[i] = random.IntN(25)
			}
		}
		var sum, pairs float64
		for x := range 25 {
			for y := range x {
				ax, ay, bx, by := slices.Index(a, x), slices.Index(a, y), slices.Index(b, x), slices.Index(b, y)
				if min(ax, ay, bx, by) >= 0 {
					sum, pairs = sum+math.Copysign(1, float64((ax-ay)*(bx-by))), pairs+1
				}
			}
		}
		if got := rerank.KendallTau(a, b); !near(got, sum/pairs) {
			t.Fatalf("%v and %v: got %v, want %v", a, b, got, sum/pairs)
		}
	}
	for _, c := range []struct {
		a, b string
		want float64
	}{{"", "", 1}, {"x", "xx", 1}, {"x", "", 0}, {"x", "y", 0}, {"xy", "xz", 0}, {"xyz", "zyx", -1}} {
		if got := rerank.KendallTau([]byte(c.a), []byte(c.b)); got != c.want {
			t.Errorf("%q and %q: got %v, want %v", c.a, c.b, got, c.want)
		}
	}
}
