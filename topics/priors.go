package topics

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/mathext"

	"github.com/simidx/simidx/internal/parallel"
)

// Alpha and beta stay in this range, so that no score leaves that of a float32.
const minPrior, maxPrior = 1e-6, 1e6

// Learning stops at the uniform prior. Where few words repeat, beta would grow
// until all topics are alike, and alpha until all documents are.
const maxLearned = 1

// A histogram holds how many cells have each count.
type histogram []int32

func (h *histogram) add(count int) {
	if count >= len(*h) {
		*h = append(*h, make(histogram, count+1-len(*h))...)
	}
	(*h)[count]++
}

// digammaGain is the sum over the cells of ψ(count + prior) − ψ(prior).
func (h histogram) digammaGain(prior float64) float64 {
	var gain, sum float64
	for count := 1; count < len(h); count++ {
		gain += 1 / (prior + float64(count-1))
		sum += float64(float64(h[count]) * gain) // rounded, as CPUs differ in fusing
	}
	return sum
}

// learnPriors moves the chosen priors towards their most likely values, by
// Minka's fixed-point iteration.
func (s *sampler) learnPriors(ctx context.Context, alpha, beta bool) error {
	return parallel.For(ctx, s.workers, 2, func(_, job int) error {
		if job == 0 && alpha {
			s.learnAlpha()
		} else if job == 1 && beta {
			s.learnBeta()
		}
		return nil
	})
}

const fixedPointSteps = 5

func (s *sampler) learnAlpha() {
	var lengths histogram
	counts := make([]histogram, s.topics)
	for doc := range s.corpus.Documents() {
		lengths.add(len(s.corpus.document(doc)))
		for k, n := range s.docRow(doc) {
			counts[k].add(int(n))
		}
	}
	for range fixedPointSteps {
		all := lengths.digammaGain(sum(s.alpha))
		for k, a := range s.alpha {
			s.alpha[k] = min(max(a*counts[k].digammaGain(a)/all, minPrior), maxLearned)
		}
	}
}

func (s *sampler) learnBeta() {
	var counts histogram
	for row := range slices.Chunk(s.terms, s.stride) {
		for _, n := range row[:s.topics] {
			counts.add(int(n))
		}
	}
	terms := float64(len(s.rowOf))
	for range fixedPointSteps {
		var all float64
		for _, total := range s.totals[:s.topics] {
			all += mathext.Digamma(float64(total)+s.beta*terms) - mathext.Digamma(s.beta*terms)
		}
		s.beta = min(max(s.beta*counts.digammaGain(s.beta)/(terms*all), minPrior), maxLearned)
	}
}

func sum(values []float64) (total float64) {
	for _, v := range values {
		total += v
	}
	return total
}
