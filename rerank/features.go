package rerank

import (
	"context"

	"github.com/simidx/simidx/minhash"
)

// SetOverlap compares two sets of features, such as categories. Repeats count
// once. The result gives the Jaccard index and the containment.
func SetOverlap[T comparable](a, b []T) minhash.Overlap {
	set, others := numbered(a, b)
	return set.Overlap(others)
}

// numbered gives each item a key, and returns the set of a's and the list of b's.
func numbered[T comparable](a, b []T) (*minhash.Set, []uint64) {
	known, keys := map[T]uint64{}, make([]uint64, 0, len(a)+len(b))
	for _, items := range [...][]T{a, b} {
		for _, item := range items {
			key, ok := known[item]
			if !ok {
				key = minhash.Element(uint64(len(known)))
				known[item] = key
			}
			keys = append(keys, key)
		}
	}
	set := new(minhash.Set)
	set.Reset(keys[:len(a)])
	return set, keys[len(a):]
}

// KendallTau compares the orders in which two sequences first have the items that
// they share: 1 for the same order, -1 for the reverse. With fewer than two shared
// items it is 1 if neither sequence has any other, and else 0. It takes n log n time.
func KendallTau[T comparable](a, b []T) float64 {
	first, second := numbered(a, b)
	return kendallTau(context.Background(), first, second)
}

// kendallTau returns 0 if ctx ends.
func kendallTau(ctx context.Context, first *minhash.Set, second []uint64) float64 {
	var (
		met              = make([]bool, first.Len()+1) // by place in first, from 1
		earlier          = make([]int32, len(met))     // a Fenwick tree that counts them
		shared, agreeing int64
		foreign          bool
	)
	for turn, key := range second {
		if ended(ctx, turn) {
			return 0
		}
		place := first.Place(key) + 1
		foreign = foreign || place == 0
		if place == 0 || met[place] {
			continue
		}
		met[place] = true
		shared++
		for i := place; i > 0; i &= i - 1 {
			agreeing += int64(earlier[i])
		}
		for i := place; i < len(earlier); i += i & -i {
			earlier[i]++
		}
	}
	if shared < 2 {
		return oneIf(!foreign && shared == int64(first.Len()))
	}
	pairs := shared * (shared - 1) / 2
	return float64(2*agreeing-pairs) / float64(pairs)
}

// ended looks at the context on some turns of a long loop.
func ended(ctx context.Context, turn int) bool {
	const every = 1 << 16
	return turn%every == every-1 && ctx.Err() != nil
}
