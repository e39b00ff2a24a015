package rerank

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/simidx/simidx/analysis"
	"github.com/simidx/simidx/minhash"
)

// Options say what to measure. The zero value is Jaccard over plain word:3 shingles.
type Options struct {
	// Shingler makes the shingles, and its analyzer the tokens.
	Shingler minhash.Shingler
	// Measures are computed besides those that Rank needs.
	Measures []Measure
	Rank     Rank
	// IDF gives a token's inverse document frequency, by its hash, for [TFIDF]: see
	// [IDF]. If it is nil, the two texts are the whole corpus.
	IDF  func(token uint64) float64
	Edit EditOptions
}

// Check returns the error that [NewScorer] would.
func (o Options) Check() error {
	_, _, err := o.wanted()
	return err
}

// wanted returns the scores to compute, and the order of the Minkowski distance.
func (o Options) wanted() (want fields, order float64, err error) {
	var ranked []Measure
	if len(o.Rank.terms) == 0 {
		want = hasJaccard
	} else {
		ranked = o.Rank.Measures()
	}
	for _, measures := range [...][]Measure{o.Measures, ranked} {
		for _, measure := range measures {
			field := measure.field()
			if field == 0 {
				if _, err = parseMeasure(string(measure), nil); err == nil {
					err = fmt.Errorf("measure %q must be written in lower case with no spaces", measure)
				}
				return 0, 0, err
			}
			if field == hasMinkowski {
				if order != 0 && order != measure.order() {
					return 0, 0, fmt.Errorf("%s and %s cannot both be scored: choose one order", Minkowski(order), measure)
				}
				order = measure.order()
			}
			want |= field
		}
	}
	if want&hasEdit != 0 {
		want |= hasEdit
	}
	for _, term := range o.Rank.terms {
		if term.custom != nil && slices.Contains(fieldKeys[:], string(term.measure)) {
			return 0, 0, fmt.Errorf("a custom similarity may not be named %q, as a built-in score is", term.measure)
		}
	}
	return want, order, o.Edit.check()
}

// A Scorer compares one query, as the first text, with many others. It prepares
// each form of the query when it first needs it, and reuses its memory. It is not
// safe for concurrent use: give each goroutine its own [Scorer.Clone].
type Scorer struct {
	text    string // the query
	options Options
	want    fields
	order   float64

	query, candidate features
	shingles         minhash.Set // the query's
	shingled         bool
	hashes           []uint64
	tokens           minhash.Set // the query's, in order of first occurrence
	counted          bool
}

// features are the forms of a text that the token measures read.
type features struct {
	counts, weighted Vector
}

const (
	ofShingles = hasJaccard | hasContainment
	ofCounts   = hasCosine | hasTFIDF | hasEuclidean | hasManhattan | hasChebyshev | hasMinkowski | hasKL | hasJS
)

// NewScorer checks the options. It does no work on the query yet.
func NewScorer(query string, options Options) (*Scorer, error) {
	s := new(Scorer)
	if err := s.Reset(query, options); err != nil {
		return nil, err
	}
	return s, nil
}

// Reset makes the Scorer, which may be the zero value, what [NewScorer] would
// return, and keeps its memory.
func (s *Scorer) Reset(query string, options Options) (err error) {
	s.text, s.options, s.shingled, s.counted = query, options, false, false
	s.want, s.order, err = options.wanted()
	return err
}

// Clone returns a Scorer for another goroutine. It may be called while s is in use.
func (s *Scorer) Clone() *Scorer {
	return &Scorer{options: s.options, want: s.want, order: s.order, text: s.text}
}

// Overlap compares the query's shingles with those of text, so that a threshold can
// be applied before [Scorer.ScoreWith] computes anything else.
func (s *Scorer) Overlap(text string) minhash.Overlap {
	s.shingleQuery()
	s.hashes = s.options.Shingler.Append(s.room(text), text)
	return s.shingles.Overlap(s.hashes)
}

func (s *Scorer) overlapUnlessEnded(ctx context.Context, text string) (minhash.Overlap, error) {
	s.shingleQuery()
	if err := ctx.Err(); err != nil {
		return minhash.Overlap{}, err
	}
	return s.Overlap(text), nil
}

func (s *Scorer) shingleQuery() {
	if !s.shingled {
		s.hashes = s.options.Shingler.Append(s.room(s.text), s.text)
		s.shingles.Reset(s.hashes)
		s.shingled = true
	}
}

// Score computes the measures that were asked for, and no others. An edit distance
// past the work limit or the cut-off is no error: see [Scores.EditNotComputed].
func (s *Scorer) Score(ctx context.Context, text string) (Scores, error) {
	var overlap minhash.Overlap
	if s.want&ofShingles != 0 {
		var err error
		if overlap, err = s.overlapUnlessEnded(ctx, text); err != nil {
			return Scores{}, err
		}
	}
	return s.ScoreWith(ctx, text, overlap)
}

// ScoreWith is [Scorer.Score] for a caller that already has the overlap of the
// query's shingles, as A, with those of text.
func (s *Scorer) ScoreWith(ctx context.Context, text string, overlap minhash.Overlap) (Scores, error) {
	scores := Scores{has: s.want}
	if s.want&hasJaccard != 0 {
		scores.Jaccard = overlap.Jaccard()
	}
	if s.want&hasContainment != 0 {
		scores.Containment = overlap.Containment()
	}
	if s.want&(ofCounts|hasKendall) != 0 {
		if err := s.scoreTokens(ctx, &scores, text); err != nil {
			return Scores{}, err
		}
	}
	if s.want&hasEdit != 0 {
		if err := scores.setEdits(EditDistance(ctx, s.text, text, s.options.Edit)); err != nil {
			return Scores{}, err
		}
	}
	for _, term := range s.options.Rank.terms {
		if term.custom == nil {
			continue
		}
		value := term.custom(s.text, text)
		if math.IsNaN(value) || math.IsInf(value, 0) {
			return Scores{}, fmt.Errorf("the custom similarity %q gave %v, and must be finite", term.measure, value)
		}
		scores.setCustom(string(term.measure), value)
	}
	return scores, nil
}

// setEdits stores an edit distance, or that it was given up. It returns any other error.
func (s *Scores) setEdits(edits Edits, err error) error {
	s.has |= hasEdit
	s.EditDistance, s.EditSimilarity = edits.Distance, edits.Similarity
	if s.EditNotComputed = gaveUp(err); s.EditNotComputed {
		return nil
	}
	return err
}

func gaveUp(err error) bool { return errors.Is(err, ErrWorkLimit) || errors.Is(err, ErrCutOff) }

func (s *Scorer) scoreTokens(ctx context.Context, scores *Scores, text string) error {
	ordered := s.want&hasKendall != 0
	if !s.counted {
		if s.tokenize(s.text); ordered {
			s.tokens.Reset(s.hashes)
		}
		if err := s.count(ctx, &s.query); err != nil {
			return err
		}
		s.counted = true
	}
	if s.tokenize(text); ordered {
		scores.KendallTau = kendallTau(ctx, &s.tokens, s.hashes)
	}
	if err := s.count(ctx, &s.candidate); err != nil {
		return err
	}
	a, b := s.query.counts, s.candidate.counts
	for rest := s.want & ofCounts; rest != 0; rest &= rest - 1 {
		if err := ctx.Err(); err != nil {
			return err
		}
		switch rest & -rest {
		case hasCosine:
			scores.Cosine = a.Cosine(b)
		case hasTFIDF:
			scores.TFIDF = s.tfidf()
		case hasEuclidean:
			scores.Euclidean = a.Euclidean(b)
		case hasManhattan:
			scores.Manhattan = a.Manhattan(b)
		case hasChebyshev:
			scores.Chebyshev = a.Chebyshev(b)
		case hasMinkowski:
			scores.Minkowski = a.Minkowski(b, s.order)
		case hasKL:
			scores.KL = a.KL(b, KLSmoothing)
		case hasJS:
			scores.JS = a.JS(b)
		}
	}
	return nil
}

// room returns the emptied buffer of hashes. For a huge text it counts the tokens
// first, since a buffer that grows needs twice the memory.
func (s *Scorer) room(text string) []uint64 {
	if len(text) > largestReused {
		var plain *analysis.Analyzer
		tokens := 0
		plain.Words(text, func([]byte, uint64) { tokens++ })
		if tokens > cap(s.hashes) {
			s.hashes = make([]uint64, 0, tokens+tokens/16) // with room for a near-duplicate
		}
	}
	return s.hashes[:0]
}

// tokenize puts the tokens of text in s.hashes.
func (s *Scorer) tokenize(text string) {
	s.hashes = s.options.Shingler.Analyzer.AppendHashes(s.room(text), text)
	if len(s.hashes) == 0 {
		// Its one shingle stands in, so that "!!!" and "???" are not two empty texts.
		s.hashes = s.options.Shingler.Append(s.hashes, text)
	}
}

// countedAtOnce is how many tokens are sorted between looks at the context.
const countedAtOnce = 1 << 20

// count makes the vectors of the tokens in s.hashes, which it reorders.
func (s *Scorer) count(ctx context.Context, side *features) error {
	if s.want&ofCounts == 0 {
		return ctx.Err()
	}
	// A near-duplicate has about as many distinct tokens as the query.
	expected := min(len(s.hashes), max(s.tokens.Len(), len(s.query.counts))+countedAtOnce)
	side.counts = slices.Grow(side.counts[:0], expected)
	for tokens := range slices.Chunk(s.hashes, countedAtOnce) {
		if err := ctx.Err(); err != nil {
			return err
		}
		if len(side.counts) == 0 {
			side.counts = AppendCounts(side.counts, tokens)
		} else {
			side.counts = side.counts.add(AppendCounts(nil, tokens))
		}
	}
	if s.want&hasTFIDF != 0 && s.options.IDF != nil {
		side.weighted = side.counts.AppendWeighted(side.weighted[:0], s.options.IDF)
	}
	return nil
}

func (s *Scorer) tfidf() float64 {
	if s.options.IDF != nil {
		return s.query.weighted.Cosine(s.candidate.weighted)
	}
	a, b := s.query.counts, s.candidate.counts
	if len(a) == 0 || len(b) == 0 {
		return a.Cosine(b)
	}
	unshared := IDF(2, 1) // a shared token's is 1
	var xy, xx, yy float64
	for x, y := range a.pairs(b) {
		if x == 0 || y == 0 {
			x, y = x*unshared, y*unshared
		}
		xy, xx, yy = xy+x*y, xx+x*x, yy+y*y
	}
	return min(1, xy/math.Sqrt(xx*yy))
}
