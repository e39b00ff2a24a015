package rerank

import (
	"encoding/json"
	"maps"
	"math/bits"
	"slices"
)

// Scores holds the measures that were computed for two texts. The other fields
// are zero, and are left out of [Scores.Columns] and of the JSON form.
//
// A struct that embeds Scores inherits its JSON methods, so it needs its own:
// see [Scores.MarshalWith].
type Scores struct {
	Jaccard, Containment                       float64
	Cosine, CosineDistance, TFIDF              float64
	Euclidean, Manhattan, Chebyshev, Minkowski float64
	KL, JS                                     float64
	KendallTau                                 float64

	EditDistance   int
	EditSimilarity float64
	// EditNotComputed says that the edit distance was asked for and passed the work
	// limit. In JSON both edit scores are then null, and edit_not_computed is true.
	EditNotComputed bool

	// Custom holds the caller's own similarities of a [Rank], by name.
	Custom map[string]float64

	has fields
}

// fields is a set of scores, a bit for each of fieldKeys.
type fields uint16

const (
	hasJaccard fields = 1 << iota
	hasContainment
	hasCosine
	hasCosineDistance
	hasTFIDF
	hasEuclidean
	hasManhattan
	hasChebyshev
	hasMinkowski
	hasKL
	hasJS
	hasKendall
	hasEditDistance
	hasEditSimilarity

	hasEdit = hasEditDistance | hasEditSimilarity
)

var fieldKeys = [...]string{
	"jaccard", "containment", "cosine", "cosine_distance", "tfidf", "euclidean", "manhattan", "chebyshev",
	"minkowski", "kl", "js", "kendall_tau", "edit_distance", "edit_similarity",
}

const notComputedKey = "edit_not_computed"

// floats lists the fields in the order of fieldKeys, with nil for the one integer.
func (s *Scores) floats() [len(fieldKeys)]*float64 {
	return [...]*float64{
		&s.Jaccard, &s.Containment, &s.Cosine, &s.CosineDistance, &s.TFIDF, &s.Euclidean, &s.Manhattan, &s.Chebyshev,
		&s.Minkowski, &s.KL, &s.JS, &s.KendallTau, nil, &s.EditSimilarity,
	}
}

func (s *Scores) get(field fields) float64 {
	switch field {
	case 0:
		return 0
	case hasEditDistance:
		return float64(s.EditDistance)
	}
	return *s.floats()[bits.TrailingZeros16(uint16(field))]
}

// Has reports whether a measure was computed.
func (s Scores) Has(measure Measure) bool {
	return s.has&measure.field() != 0 && (measure != Edit || !s.EditNotComputed)
}

// A Column is one score under its JSON key.
type Column struct {
	Key         string
	Value       float64
	NotComputed bool // an edit score that passed the work limit
}

// Columns lists the scores in a fixed order. All results of one [Scorer] have the
// same columns.
func (s Scores) Columns() []Column {
	columns := make([]Column, 0, bits.OnesCount16(uint16(s.has))+len(s.Custom))
	for i, key := range fieldKeys {
		if field := fields(1) << i; s.has&field != 0 {
			columns = append(columns, Column{key, s.get(field), s.EditNotComputed && field&hasEdit != 0})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Custom)) {
		columns = append(columns, Column{Key: name, Value: s.Custom[name]})
	}
	return columns
}

// MarshalJSON writes an object of the computed scores.
func (s Scores) MarshalJSON() ([]byte, error) { return s.MarshalWith(nil, nil) }

// MarshalWith writes one JSON object: the members of before, the scores, and the
// members of after. Each of the two is nil, or a struct that holds no Scores.
func (s Scores) MarshalWith(before, after any) ([]byte, error) {
	object, err := appendMembers([]byte{'{'}, before)
	if err != nil {
		return nil, err
	}
	for _, column := range s.Columns() {
		value := []byte("null")
		if !column.NotComputed {
			if value, err = json.Marshal(column.Value); err != nil {
				return nil, err
			}
		}
		key, err := json.Marshal(column.Key)
		if err != nil {
			return nil, err
		}
		object = append(append(append(append(object, key...), ':'), value...), ',')
	}
	if s.EditNotComputed {
		object = append(object, `"`+notComputedKey+`":true,`...)
	}
	if object, err = appendMembers(object, after); err != nil {
		return nil, err
	}
	return append(object[:max(1, len(object)-1)], '}'), nil
}

// appendMembers appends the inside of value's JSON object, and a comma.
func appendMembers(object []byte, value any) ([]byte, error) {
	encoded, err := json.Marshal(value)
	if err != nil || encoded[0] != '{' || len(encoded) == len("{}") {
		return object, err
	}
	return append(append(object, encoded[1:len(encoded)-1]...), ','), nil
}

// UnmarshalJSON reads what [Scores.MarshalWith] wrote. Numbers under other keys
// go to Custom, and other members are ignored.
func (s *Scores) UnmarshalJSON(data []byte) error {
	var members map[string]json.RawMessage
	if err := json.Unmarshal(data, &members); err != nil {
		return err
	}
	*s = Scores{}
	for key, raw := range members {
		var err error
		switch i := slices.Index(fieldKeys[:], key); {
		case i >= 0 && fields(1)<<i == hasEditDistance:
			s.has |= hasEditDistance
			err = json.Unmarshal(raw, &s.EditDistance)
		case i >= 0:
			s.has |= 1 << i
			err = json.Unmarshal(raw, s.floats()[i])
		case key == notComputedKey:
			err = json.Unmarshal(raw, &s.EditNotComputed)
		case raw[0] == '-' || '0' <= raw[0] && raw[0] <= '9':
			var value float64
			err = json.Unmarshal(raw, &value)
			s.setCustom(key, value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Scores) setCustom(name string, value float64) {
	if s.Custom == nil {
		s.Custom = map[string]float64{}
	}
	s.Custom[name] = value
}
