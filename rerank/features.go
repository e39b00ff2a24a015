package rerank

import (
	"context"

	"github.com/simidx/simidx/minhash"
)

// SetOverlap compares two sets of features, such as categories. Repeats count
// once. The result gives the Jaccard index and the containment.
func SetOverlap[T comparable](a, b []T) minhash.Overlap {
	numbers := map[T]uint64{}
	number := func(items []T) []uint64 {
		keys := make([]uint64, len(items))
		for i, item := range items {
			if numbers[item] == 0 {
				numbers[item] = uint64(len(numbers) + 1)
			}
			keys[i] = minhash.Element(numbers[item])
		}
		return keys
	}
	var set minhash.Set
	set.Reset(number(a))
	return set.Overlap(number(b))
}

// KendallTau compares the orders in which two sequences first have the items that
// they share: 1 for the same order, -1 for the reverse. With fewer than two shared
// items it is 1 if neither sequence has any other, and else 0. It takes n log n time.
func KendallTau[T comparable](a, b []T) float64 { return kendallTau(context.Background(), a, b) }

// kendallTau returns 0 if ctx ends.
func kendallTau[T comparable](ctx context.Context, a, b []T) float64 {
	const met = -1
	places := make(map[T]int, min(len(a), 1<<10)) // from 1, in order of first occurrence in a
	for i, item := range a {
		if ended(ctx, i) {
			return 0
		}
		if places[item] == 0 {
			places[item] = len(places) + 1
		}
	}
	var (
		earlier          = make([]int32, len(places)+1) // a Fenwick tree of the places met
		shared, agreeing int64
		foreign          bool
	)
	for i, item := range b {
		if ended(ctx, i) {
			return 0
		}
		place := places[item]
		foreign = foreign || place == 0
		if place == 0 || place == met {
			continue
		}
		places[item] = met
		shared++
		for i := place; i > 0; i &= i - 1 {
			agreeing += int64(earlier[i])
		}
		for i := place; i < len(earlier); i += i & -i {
			earlier[i]++
		}
	}
	if shared < 2 {
		return oneIf(!foreign && shared == int64(len(places)))
	}
	pairs := shared * (shared - 1) / 2
	return float64(2*agreeing-pairs) / float64(pairs)
}

// ended looks at the context on some turns of a long loop.
func ended(ctx context.Context, turn int) bool {
	const every = 1 << 16
	return turn%every == every-1 && ctx.Err() != nil
}
