package rerank

import (
	"iter"
	"math"
)

// KLSmoothing is what the [KL] measure adds to both counts of each token that
// either text has, so that a missing token does not make it infinite.
const KLSmoothing = 0.01

// KL is the Kullback-Leibler divergence KL(v ‖ other) in bits. Negative weights
// count as 0. smoothing is added to both weights of each key that either vector
// has, and each vector is then scaled to sum to 1. With no smoothing, the result
// is infinite if other lacks a key of v. It is 0 if v is then all zero.
func (v Vector) KL(other Vector, smoothing float64) float64 {
	weights := v.pairs(other)
	first, second := masses(weights, smoothing)
	var sum float64
	for x, y := range weights {
		sum += surprise(first.share(x), second.share(y))
	}
	return max(0, sum)
}

// JS is [JensenShannon] for sparse vectors.
func (v Vector) JS(other Vector) float64 { return jensenShannon(v.pairs(other)) }

// JensenShannon is the Jensen-Shannon divergence in bits, from 0 to 1, of two
// distributions. Each is first scaled to sum to 1; negative and missing weights
// count as 0. It is 0 when both are all zero, and 1 when only one is.
func JensenShannon(p, q []float64) float64 {
	at := func(values []float64, i int) float64 {
		if i < len(values) {
			return values[i]
		}
		return 0
	}
	return jensenShannon(func(yield func(x, y float64) bool) {
		for i := range max(len(p), len(q)) {
			if !yield(at(p, i), at(q, i)) {
				return
			}
		}
	})
}

func jensenShannon(weights iter.Seq2[float64, float64]) float64 {
	first, second := masses(weights, 0)
	if first.total == 0 || second.total == 0 {
		return oneIf(first.total != second.total)
	}
	var sum, total float64
	for x, y := range weights {
		p, q := first.share(x), second.share(y)
		total += p + q
		if p == 0 || q == 0 {
			sum += p + q
		} else {
			sum += surprise(p, (p+q)/2) + surprise(q, (p+q)/2)
		}
	}
	// total is 2 but for rounding; dividing by it gives exactly 1 when nothing is shared.
	return max(0, min(1, sum/total))
}

// surprise is one term of a Kullback-Leibler divergence.
func surprise(p, q float64) float64 {
	if p == 0 {
		return 0
	}
	return p * math.Log2(p/q)
}

// A mass turns weights into probabilities.
type mass struct{ smoothing, total float64 }

// headroom scales weights, exactly, so that no sum of them overflows.
const headroom = 0x1p-64

func (m mass) smoothed(weight float64) float64 {
	return max(0, weight)*headroom + m.smoothing*headroom
}

func (m mass) share(weight float64) float64 {
	if m.total == 0 {
		return 0
	}
	return m.smoothed(weight) / m.total
}

func masses(weights iter.Seq2[float64, float64], smoothing float64) (first, second mass) {
	first.smoothing, second.smoothing = max(0, smoothing), max(0, smoothing)
	for x, y := range weights {
		first.total += first.smoothed(x)
		second.total += second.smoothed(y)
	}
	return first, second
}
