package index

import (
	"encoding/json"

	"github.com/simidx/simidx/minhash"
	"github.com/simidx/simidx/rerank"
)

// A Hit is a document that was found, with its exact scores.
type Hit struct {
	Document
	rerank.Scores
	Explanation *rerank.Explanation

	value   float64 // by the rank
	overlap minhash.Overlap
}

// hitFields are what a Hit has in JSON beside its scores.
type hitFields struct {
	Document
	*rerank.Explanation
}

// MarshalJSON writes one flat object.
func (h Hit) MarshalJSON() ([]byte, error) {
	return h.MarshalWith(hitFields{h.Document, h.Explanation}, nil)
}

// UnmarshalJSON reads what [Hit.MarshalJSON] wrote.
func (h *Hit) UnmarshalJSON(data []byte) error {
	var fields hitFields
	if err := json.Unmarshal(data, &fields); err != nil {
		return err
	}
	h.Document, h.Explanation = fields.Document, fields.Explanation
	return h.Scores.UnmarshalJSON(data)
}

// A Result is a query's hits, best first and ties by id, and the work it took.
type Result struct {
	Hits []Hit `json:"hits"`
	Work Work  `json:"work"`
}
