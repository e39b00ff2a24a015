// Package topics answers one question: what is this corpus about?
//
// [NewCorpus] reduces documents to their terms, and [Train] fits latent
// Dirichlet allocation to them with a collapsed Gibbs sampler, on all cores. The
// [Model] lists each topic's terms and typical documents, and gives the mixture
// of topics in any text. The same seed gives the same model, with any number of
// workers.
//
// Time grows with words × topics, and memory with (documents + terms) × topics,
// so it suits tens or hundreds of topics, not thousands.
package topics

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
)

// MaxTopics is the most topics that a model can have.
const MaxTopics = 1000

// ErrTooManyTopics means that the corpus has fewer terms than the topics asked for.
var ErrTooManyTopics = errors.New("more topics than words")

// Options control [Train]. The zero value finds ten topics.
type Options struct {
	// Topics is from 1 to MaxTopics. The default is 10.
	Topics int
	// Iterations is how often each word is sampled. By default a small corpus
	// gets up to 1,000 and a large one 100.
	Iterations int
	// Alpha is the prior weight of each topic in a document, and Beta that of
	// each term in a topic. Each is learned when it is zero.
	Alpha, Beta float64
	// Seed picks the random numbers.
	Seed uint64
	// Workers defaults to all cores. It does not change the model.
	Workers int
	// Progress, if set, is called after each iteration.
	Progress func(done, total int)
}

// Validate reports an option that is out of range, before any text is read.
func (o Options) Validate() error {
	prior := func(p float64) bool { return p == 0 || p >= minPrior && p <= maxPrior }
	switch {
	case o.Topics < 0 || o.Topics > MaxTopics:
		return fmt.Errorf("the number of topics must be from 1 to %d, not %d", MaxTopics, o.Topics)
	case o.Iterations < 0:
		return fmt.Errorf("the number of iterations must be positive, not %d", o.Iterations)
	case !prior(o.Alpha):
		return fmt.Errorf("alpha must be from %g to %g, not %g", minPrior, maxPrior, o.Alpha)
	case !prior(o.Beta):
		return fmt.Errorf("beta must be from %g to %g, not %g", minPrior, maxPrior, o.Beta)
	}
	return nil
}

// Train finds the topics of a corpus.
func Train(ctx context.Context, c *Corpus, o Options) (*Model, error) {
	s, err := fit(ctx, c, o, kernels()[0])
	if err != nil {
		return nil, err
	}
	return s.model(), nil
}

const (
	// Priors that are learned start here, and wait until topics have begun to form.
	firstAlpha, firstBeta  = 0.1, 0.01
	minForming, learnEvery = 10, 5

	// A run this long has time to split its topics, let the halves drift apart,
	// and merge them again.
	iterationsToRepair, drifting = 60, 25

	// A large corpus needs fewer iterations, as each sees more of every topic.
	defaultDraws                 = 50_000_000
	minIterations, maxIterations = 100, 1000
)

func (o Options) iterations(c *Corpus) int {
	return cmp.Or(o.Iterations, min(max(defaultDraws/len(c.uses), minIterations), maxIterations))
}

func fit(ctx context.Context, c *Corpus, o Options, k kernel) (*sampler, error) {
	if err := o.Validate(); err != nil {
		return nil, err
	}
	if c == nil || c.Documents() == 0 {
		return nil, ErrNoDocuments
	}
	if o.Topics = cmp.Or(o.Topics, 10); o.Topics > c.Terms() {
		return nil, fmt.Errorf("%w: %d topics, but %d distinct words besides stop words and very rare or common ones; ask for fewer topics", ErrTooManyTopics, o.Topics, c.Terms())
	}
	s, err := newSampler(ctx, c, o, k)
	if err != nil {
		return nil, err
	}
	s.alpha, s.beta = slices.Repeat([]float64{cmp.Or(o.Alpha, firstAlpha)}, o.Topics), cmp.Or(o.Beta, firstBeta)
	iterations := o.iterations(c)
	formed := max(iterations/10, minForming)
	for done := 1; done <= iterations; done++ {
		err := s.sweep(ctx)
		switch spare := s.topics - o.Topics; {
		case err != nil:
		case done == formed && iterations >= iterationsToRepair && 2*o.Topics <= 1<<topicBits:
			err = s.split(ctx)
		case spare > 0 && done == formed+drifting:
			err = s.rejoin(ctx)
		case spare > 0 && done > formed+drifting:
			err = s.mergeClosest(ctx, (spare+1)/2)
		case spare == 0 && done >= formed && done%learnEvery == 0, done == iterations:
			err = s.learnPriors(ctx, o.Alpha == 0, o.Beta == 0)
		}
		if err != nil {
			return nil, err
		}
		if o.Progress != nil {
			o.Progress(done, iterations)
		}
	}
	return s, nil
}
