package topics

import (
	"cmp"
	"context"
	"slices"
)

const (
	// Priors that are learned start here, and wait until topics have begun to form.
	firstAlpha, firstBeta  = 0.1, 0.01
	minForming, learnEvery = 10, 5

	// A run this long has time to split its topics, let the halves drift apart,
	// and merge them again.
	iterationsToRepair, drifting = 60, 25

	// So many draws take about a tenth of a second, which is not worth saving. A
	// corpus is small if they pay for a full run.
	freeDraws                     = 25_000_000
	fullIterations, maxIterations = 100, 1000
	smallCorpus                   = freeDraws / fullIterations

	// The fit has levelled off when learnEvery iterations add under levelGain to
	// what all have gained. It is judged on fitSample tokens.
	levelGain, fitSample = 0.025, 20_000

	// Themes that take longer than this to level off are faint, and still forming.
	quickIterations = 40

	// Topics are clear-cut from this isolation.
	clearCut = 0.6
)

// iterations is the length of a run that does not stop early.
func (o Options) iterations(c *Corpus) int {
	return cmp.Or(o.Iterations, min(max(freeDraws/len(c.uses), fullIterations), maxIterations))
}

func (o Options) report(done, total int) {
	if o.Progress != nil {
		o.Progress(done, total)
	}
}

func (s *sampler) resetPriors(o Options) {
	s.alpha, s.beta = slices.Repeat([]float64{cmp.Or(o.Alpha, firstAlpha)}, o.Topics), cmp.Or(o.Beta, firstBeta)
}

// run makes a fixed number of iterations, with a repair if there is time for it.
func (s *sampler) run(ctx context.Context, o Options) error {
	s.resetPriors(o)
	iterations := o.iterations(s.corpus)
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
			return err
		}
		o.report(done, iterations)
	}
	return nil
}

// quickRun iterates until the fit levels off, and reports whether that will do. With
// clear-cut topics it does not: the fit also levels off with two themes stuck
// together, and only a full run from the start repairs that reliably.
func (s *sampler) quickRun(ctx context.Context, o Options) (enough bool, err error) {
	s.resetPriors(o)
	first := s.logLikelihood(fitSample)
	last := first
	for done := 1; done <= quickIterations; done++ {
		if err := s.sweep(ctx); err != nil {
			return false, err
		}
		o.report(done, fullIterations)
		if done < minForming || done%learnEvery != 0 {
			continue
		}
		if err := s.learnPriors(ctx, o.Alpha == 0, o.Beta == 0); err != nil {
			return false, err
		}
		now := s.logLikelihood(fitSample)
		if now-last <= levelGain*(now-first) {
			isolation, err := s.isolation(ctx)
			return isolation < clearCut, err
		}
		last = now
	}
	return false, nil
}
