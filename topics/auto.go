package topics

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/simidx/simidx/rerank"
)

// MinFit is the least [Candidate.Fit] that [Auto] accepts. The divergence alone
// is also low for too few topics, whenever each joins equally many themes.
const MinFit = 0.85

// A Candidate is one point on the curve that [Auto] picks from.
type Candidate struct {
	Topics int `json:"topics"`
	// Divergence is the score of Arun et al. (2010) in bits; lower is better.
	Divergence float64 `json:"divergence"`
	// Fit is the likelihood that the topics gain over a single topic, as a share
	// of the best candidate's gain.
	Fit    float64 `json:"fit"`
	Chosen bool    `json:"chosen"`
}

// Auto trains models of 2 to o.Topics topics (by default 50), and returns the one
// with the lowest divergence among those that reach [MinFit], and the curve. It
// stops early once more topics no longer fit better. The model is the one that
// [Train] gives for that number.
func Auto(ctx context.Context, c *Corpus, o Options) (*Model, []Candidate, error) {
	const patience, progress, sample = 4, 1.02, 100_000
	if err := o.Validate(); err != nil {
		return nil, nil, err
	}
	single, err := fit(ctx, c, Options{Topics: 1, Iterations: 3 * minForming, Beta: o.Beta, Workers: o.Workers}, kernels()[0])
	if err != nil {
		return nil, nil, err
	}
	var (
		curve    []Candidate
		models   []*Model
		baseline = single.logLikelihood(sample)
		bestGain = math.Inf(-1)
		stale    int
	)
	numbers := candidates(min(cmp.Or(o.Topics, 50), max(c.Terms(), 2)))
	for i := 0; i < len(numbers) && stale < patience; i++ {
		run := o.step(i, len(numbers))
		run.Topics = numbers[i]
		s, err := fit(ctx, c, run, kernels()[0])
		if err != nil {
			return nil, nil, err
		}
		model, gain := s.model(), s.logLikelihood(sample)-baseline
		divergence, err := model.divergence(ctx)
		if err != nil {
			return nil, nil, err
		}
		if stale++; gain > 0 && gain > bestGain*progress {
			stale = 0
		}
		bestGain = max(bestGain, gain)
		curve, models = append(curve, Candidate{Topics: run.Topics, Divergence: divergence, Fit: gain}), append(models, model)
	}
	chosen := -1
	for i := range curve {
		point := &curve[i]
		if bestGain > 0 {
			point.Fit = max(0, point.Fit/bestGain)
		} else {
			point.Fit = 1 // no topics beat one, so the fit rules none out
		}
		if point.Fit >= MinFit && (chosen < 0 || point.Divergence < curve[chosen].Divergence) {
			chosen = i
		}
	}
	curve[chosen].Chosen = true
	return models[chosen], curve, nil
}

// step returns the options for the i-th of n runs that report progress as one.
func (o Options) step(i, n int) Options {
	if report := o.Progress; report != nil {
		o.Progress = func(done, total int) { report(i*total+done, n*total) }
	}
	return o
}

// candidates are every number up to 12, then round ones about a quarter apart.
func candidates(most int) []int {
	all := []int{2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 15, 20, 25, 30, 40, 50, 60, 80, 100, 125, 150, 200, 250, 300, 400, 500, 600, 800}
	below, _ := slices.BinarySearch(all, most)
	return append(all[:below], most)
}

// divergence is the symmetric Kullback-Leibler divergence between the singular
// values of the topic-term matrix and the topics' sizes, each largest first.
func (m *Model) divergence(ctx context.Context) (float64, error) {
	topics := m.Len()
	gram := make([]float64, topics*topics)
	for term := range m.words {
		row := m.row(term)
		for i, a := range row {
			for _, b := range row[i:] {
				gram[int(a.topic)*topics+int(b.topic)] += float64(a.count) * float64(b.count)
			}
		}
		if err := ctx.Err(); err != nil {
			return 0, err
		}
	}
	for a := range topics {
		for b := a; b < topics; b++ { // from counts to smoothed probabilities
			smoothed := gram[a*topics+b] + m.beta*(m.totals[a]+m.totals[b]+m.beta*float64(len(m.words)))
			gram[a*topics+b] = smoothed * m.scale[a] * m.scale[b]
		}
	}
	var eigen mat.EigenSym
	if !eigen.Factorize(mat.NewSymDense(topics, gram), false) {
		return 0, errors.New("the singular values of the topics did not converge; try another seed")
	}
	singular := eigen.Values(nil)
	slices.Reverse(singular)
	for k, square := range singular {
		singular[k] = math.Sqrt(max(square, 0))
	}
	const smoothing = 1e-9 // an empty topic has a size of zero
	values, sizes := rerank.Dense(singular...), rerank.Dense(m.shares()...)
	return values.KL(sizes, smoothing) + sizes.KL(values, smoothing), nil
}

// logLikelihood is the mean over a sample of tokens of the log-probability of
// each, predicted from all the others.
func (s *sampler) logLikelihood(sample int) float64 {
	var total, tokens float64
	step, alphas, smoothing := 1+len(s.corpus.uses)/sample, sum(s.alpha), s.beta*float64(len(s.rowOf))
	for _, block := range s.blocks {
		for i := 0; i < len(block); i += step {
			t, probability := block[i], 0.0
			term := s.terms[int(t.term)*s.stride:]
			for k, inDocument := range s.docRow(int(t.doc)) {
				var own int32
				if k == int(t.topic) {
					own = 1
				}
				probability += (float64(inDocument-own) + s.alpha[k]) * (float64(term[k]-own) + s.beta) / (float64(s.totals[k]-own) + smoothing)
			}
			total += math.Log(probability / (float64(len(s.corpus.document(int(t.doc)))-1) + alphas))
			tokens++
		}
	}
	return total / tokens
}
