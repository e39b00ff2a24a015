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
)

// MaxTopics is the most topics that a model can have.
const MaxTopics = 1000

// ErrTooManyTopics means that the corpus has fewer terms than the topics asked for.
var ErrTooManyTopics = errors.New("more topics than words")

// Options control [Train]. The zero value finds ten topics.
type Options struct {
	// Topics is from 1 to MaxTopics. The default is 10.
	Topics int
	// Iterations is how often each word is sampled. By default a corpus of up to
	// 250,000 words gets 100 to 1,000, and a larger one stops when its fit levels off.
	Iterations int
	// Alpha is the prior weight of each topic in a document, and Beta that of
	// each term in a topic. Each is learned, up to 1, when it is zero.
	Alpha, Beta float64
	// Seed picks the random numbers.
	Seed uint64
	// Workers defaults to all cores. It does not change the model.
	Workers int
	// Progress, if set, is called after each iteration. A run that stops early
	// skips to its total.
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
	if o.Iterations == 0 && len(c.uses) > smallCorpus {
		enough, err := s.quickRun(ctx, o.step(0, 2))
		if o = o.step(1, 2); err != nil {
			return nil, err
		}
		if enough {
			o.report(fullIterations, fullIterations)
			return s, nil
		}
		o.Iterations = fullIterations
		return fit(ctx, c, o, k)
	}
	return s, s.run(ctx, o)
}
