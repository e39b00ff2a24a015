package rerank

import (
	"context"
	"encoding/json"
	"slices"
)

// An Explanation shows what two texts share, and what changed.
type Explanation struct {
	// Alignment is nil if the edit distance was not computed.
	Alignment []Piece `json:"alignment"`
	// Passages is nil if a text is longer than [MaxPassageText].
	Passages []Passage `json:"passages"`
}

// Explain aligns two texts as options.Edit says, and finds their shared passages.
func Explain(ctx context.Context, a, b string, options Options) (Explanation, error) {
	return explain(ctx, a, b, options, new(Scores))
}

func explain(ctx context.Context, a, b string, options Options, scores *Scores) (Explanation, error) {
	alignment, err := Align(ctx, a, b, options.Edit)
	if err := scores.setEdits(alignment.Edits, err); err != nil {
		return Explanation{}, err
	}
	var pieces []Piece
	if !scores.EditNotComputed {
		pieces = slices.AppendSeq(make([]Piece, 0, len(alignment.runs)), alignment.Pieces())
	}
	passages, err := SharedPassages(ctx, a, b, options.Shingler)
	return Explanation{pieces, passages}, err
}

// A Comparison is all that can be said about two texts. In JSON it is one flat object.
type Comparison struct {
	Scores
	Explanation
}

// Compare computes every named measure and explains the result. options.Measures
// can add a [Minkowski] distance, and options.Rank custom similarities.
func Compare(ctx context.Context, a, b string, options Options) (Comparison, error) {
	options.Measures = slices.Concat(namedMeasures, options.Measures)
	scorer, err := NewScorer(a, options)
	if err != nil {
		return Comparison{}, err
	}
	scorer.want &^= hasEdit // it comes with the alignment
	// A Scorer of their own lets the shingles of huge texts be freed before the rest begins.
	overlap, err := scorer.Clone().overlapUnlessEnded(ctx, b)
	if err != nil {
		return Comparison{}, err
	}
	scores, err := scorer.ScoreWith(ctx, b, overlap)
	if err != nil {
		return Comparison{}, err
	}
	scores.has |= hasCosineDistance
	scores.CosineDistance = 1 - scores.Cosine
	explanation, err := explain(ctx, a, b, options, &scores)
	if err != nil {
		return Comparison{}, err
	}
	return Comparison{scores, explanation}, nil
}

// MarshalJSON writes the scores, then the explanation.
func (c Comparison) MarshalJSON() ([]byte, error) { return c.MarshalWith(nil, c.Explanation) }

// UnmarshalJSON reads what [Comparison.MarshalJSON] wrote.
func (c *Comparison) UnmarshalJSON(data []byte) error {
	if err := c.Scores.UnmarshalJSON(data); err != nil {
		return err
	}
	return json.Unmarshal(data, &c.Explanation)
}
