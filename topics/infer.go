package topics

import (
	"context"
	"iter"
	"math"
	"slices"
	"sync/atomic"

	"github.com/simidx/simidx/index"
	"github.com/simidx/simidx/internal/parallel"
	"github.com/simidx/simidx/rerank"
)

// Infer returns the weight of each topic in text; they sum to 1. It uses no
// random numbers. known counts the words of text that are terms of the model:
// with none, the mixture is only the prior.
func (m *Model) Infer(text string) (mixture []float64, known int) {
	var uses []uint32
	m.analyzer.Words(text, func(_ []byte, hash uint64) {
		if term, ok := m.termOf[hash]; ok {
			uses = append(uses, term)
		}
	})
	return m.mixture(uses), len(uses)
}

// A Mixture is what [Model.Infer] returns for a document.
type Mixture struct {
	ID     string
	Topics []float64
	Known  int
}

// Mixtures infers each document's mixture on workers cores, or on all if that is
// zero, and yields them in order.
func (m *Model) Mixtures(ctx context.Context, documents iter.Seq2[index.Document, error], workers int) iter.Seq2[Mixture, error] {
	infer := func(batch []index.Document) ([]Mixture, error) {
		mixtures := make([]Mixture, len(batch))
		for i := 0; i < len(batch) && ctx.Err() == nil; i++ {
			mixtures[i].ID = batch[i].ID
			mixtures[i].Topics, mixtures[i].Known = m.Infer(batch[i].Text)
		}
		return mixtures, ctx.Err()
	}
	return func(yield func(Mixture, error) bool) {
		for mixtures, err := range parallel.Map(ctx, workers, batched(documents), infer) {
			if err != nil {
				yield(Mixture{}, err)
				return
			}
			for _, mixture := range mixtures {
				if !yield(mixture, nil) {
					return
				}
			}
		}
	}
}

// Similarity returns a function for [rerank.RankFunc]: 1 minus the Jensen-Shannon
// divergence of two texts' mixtures, in bits. It remembers the last query's.
func (m *Model) Similarity() func(query, text string) float64 {
	type inferred struct {
		text    string
		mixture []float64
	}
	var last atomic.Pointer[inferred]
	return func(query, text string) float64 {
		q := last.Load()
		if q == nil || q.text != query {
			q = &inferred{text: query}
			q.mixture, _ = m.Infer(query)
			last.Store(q)
		}
		mixture, _ := m.Infer(text)
		return 1 - rerank.JensenShannon(q.mixture, mixture)
	}
}

// mixture finds a document's expected topic counts by expectation-maximisation,
// with the topics fixed. It sorts uses.
func (m *Model) mixture(uses []uint32) []float64 {
	const maxSteps, settled = 100, 1e-3
	slices.Sort(uses)
	topics, total := m.Len(), float64(len(uses))+sum(m.alpha)
	mixture := slices.Repeat([]float64{1 / float64(topics)}, topics)
	weights, pull := make([]float64, topics), make([]float64, topics)
	for range maxSteps {
		for k := range weights {
			weights[k], pull[k] = mixture[k]*m.scale[k], 0
		}
		smoothing, share := m.beta*sum(weights), 0.0
		for i := 0; i < len(uses); {
			first, likelihood := i, smoothing
			for i < len(uses) && uses[i] == uses[first] {
				i++
			}
			row := m.row(int(uses[first]))
			for _, c := range row {
				likelihood += float64(c.count) * weights[c.topic]
			}
			repeats := float64(i-first) / likelihood
			for _, c := range row {
				pull[c.topic] += float64(c.count) * repeats
			}
			share += repeats
		}
		change := 0.0
		for k, old := range mixture {
			mixture[k] = (m.alpha[k] + weights[k]*(pull[k]+m.beta*share)) / total
			change = max(change, math.Abs(mixture[k]-old))
		}
		if change < settled {
			break
		}
	}
	return mixture
}
