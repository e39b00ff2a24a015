package topics

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/simidx/simidx/internal/parallel"
)

// A sampler moves one token at a time, so it never leaves a state in which two
// themes share a topic while a third has two. Early in a run, therefore, every
// topic is split and the halves may drift apart. Most are joined again. For each
// pair that has clearly parted, the two closest topics are merged instead.

// clearlyParted is how far beyond the median the distance of two halves must be.
// In real text any topic can be divided, and keeping such splits costs coherence.
const clearlyParted = 0.8

// A pair's distance is the likelihood that merging its topics costs, from 0 or
// less if they are one theme cut in two to 1 if they share no term or document.
type pair struct {
	a, b     int
	distance float64
}

func closerFirst(p, q pair) int { return cmp.Or(cmp.Compare(p.distance, q.distance), p.b-q.b, p.a-q.a) }

// pairs returns every pair of topics, closest first.
func (s *sampler) pairs(ctx context.Context) ([]pair, error) {
	var overlaps [2][]float64
	err := parallel.For(ctx, s.workers, len(overlaps), func(_, i int) (err error) {
		overlaps[i], err = s.overlap(ctx, [][]int32{s.docs, s.terms}[i])
		return err
	})
	if err != nil {
		return nil, err
	}
	var pairs []pair
	for b := range s.topics {
		for a := range b {
			na, nb := s.totals[a], s.totals[b]
			apart := xLogX(na+nb) - xLogX(na) - xLogX(nb)
			pairs = append(pairs, pair{a, b, (apart - overlaps[0][a*s.topics+b] - overlaps[1][a*s.topics+b]) / (apart + 1)})
		}
	}
	slices.SortFunc(pairs, closerFirst)
	return pairs, nil
}

// isolation is the median distance from a topic to its closest, over that between
// any two. It nears 1 for separate themes, and is low when they shade into each other.
func (s *sampler) isolation(ctx context.Context) (float64, error) {
	pairs, err := s.pairs(ctx)
	if len(pairs) == 0 {
		return 0, err
	}
	closest := make([]float64, s.topics)
	for _, p := range slices.Backward(pairs) {
		closest[p.a], closest[p.b] = p.distance, p.distance
	}
	slices.Sort(closest)
	return closest[s.topics/2] / max(pairs[len(pairs)/2].distance, 1e-9), nil
}

// split deals the tokens of each topic k between k and k + topics.
func (s *sampler) split(ctx context.Context) error {
	err := s.eachBlock(ctx, func(r *race, block []token) error {
		for i := range block {
			r.random = r.random*multiplier + increment
			block[i].topic += uint32(r.random>>63) * uint32(s.topics)
		}
		return nil
	})
	if err != nil {
		return err
	}
	s.alpha = append(s.alpha, s.alpha...)
	return s.recount(ctx, unchanged(2*s.topics))
}

// rejoin undoes the splits whose halves have not clearly parted.
func (s *sampler) rejoin(ctx context.Context) error {
	pairs, err := s.pairs(ctx)
	if err != nil {
		return err
	}
	halves := slices.DeleteFunc(pairs, func(p pair) bool { return p.b != p.a+s.topics/2 })
	limit := halves[(len(halves)-1)/2].distance + clearlyParted
	return s.merge(ctx, slices.DeleteFunc(halves, func(p pair) bool { return p.distance > limit }), s.topics/2)
}

// mergeClosest joins so many of the closest pairs.
func (s *sampler) mergeClosest(ctx context.Context, merges int) error {
	pairs, err := s.pairs(ctx)
	if err != nil {
		return err
	}
	return s.merge(ctx, pairs, merges)
}

// merge joins at most so many of pairs, in order, and no topic twice.
func (s *sampler) merge(ctx context.Context, pairs []pair, merges int) error {
	partner := map[int]int{}
	for _, p := range pairs {
		_, aTaken := partner[p.a]
		_, bTaken := partner[p.b]
		if !aTaken && !bTaken && len(partner) < 2*merges {
			partner[p.a], partner[p.b] = p.b, p.a
		}
	}
	into, left := make([]uint32, s.topics), 0
	for k := range into {
		if other, merged := partner[k]; merged && other < k {
			into[k] = into[other]
		} else {
			into[k] = uint32(left)
			left++
		}
	}
	s.alpha = s.alpha[:left] // all are equal until the merging is over
	return s.recount(ctx, into)
}

// overlap returns, at a×topics+b for a < b, the log-likelihood that the rows of
// table gain when topics a and b are one. Only a row that has both gains.
func (s *sampler) overlap(ctx context.Context, table []int32) ([]float64, error) {
	var small [256]float64
	for n := range small {
		small[n] = xLogX(int32(n))
	}
	weigh := func(n int32) float64 {
		if int(n) < len(small) {
			return small[n]
		}
		return xLogX(n)
	}
	gains, used := make([]float64, s.topics*s.topics), make([]int, s.topics+1)
	for row := range slices.Chunk(table, s.stride) {
		count := 0
		for k, n := range row[:s.topics] {
			used[count] = k
			count += int(min(n, 1))
		}
		for i, a := range used[:count] {
			alone, gain := weigh(row[a]), gains[a*s.topics:]
			for _, b := range used[i+1 : count] {
				gain[b] += weigh(row[a]+row[b]) - alone - weigh(row[b])
			}
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
	}
	return gains, nil
}

func xLogX(n int32) float64 { return float64(float64(n) * math.Log(float64(max(n, 1)))) }
