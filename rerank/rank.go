package rerank

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// A Rank orders texts by one measure, or by a weighted mean of similarities. The
// zero value ranks by Jaccard.
type Rank struct{ terms []rankTerm }

type rankTerm struct {
	measure Measure // or the name of custom
	custom  func(query, text string) float64
	weight  float64
}

// RankBy ranks by one measure: similarities highest first, distances lowest first.
func RankBy(measure Measure) Rank {
	return Rank{[]rankTerm{{measure: measure, weight: 1}}}
}

// RankFunc ranks by the caller's own similarity, highest first. Its value appears
// in [Scores.Custom] under name. It may be called from several goroutines.
func RankFunc(name string, similarity func(query, text string) float64) Rank {
	return Rank{[]rankTerm{{measure: Measure(name), custom: similarity, weight: 1}}}
}

// ParseRank reads one measure, such as "cosine", or a blend of similarities, such
// as "jaccard=0.6,edit=0.4". Weights are relative, and 1 when left out. custom,
// which may be nil, names further similarities, as [RankFunc] does.
func ParseRank(spec string, custom map[string]func(query, text string) float64) (Rank, error) {
	var rank Rank
	if strings.TrimSpace(spec) == "" {
		return rank, nil
	}
	parts := strings.Split(spec, ",")
	for _, part := range parts {
		term, err := parseRankTerm(part, custom)
		if err != nil {
			return Rank{}, err
		}
		if len(parts) > 1 && term.measure.isDistance() {
			return Rank{}, fmt.Errorf("%s is a distance and cannot be blended: rank by it alone, or blend "+
				"similarities (jaccard, containment, cosine, tfidf, edit, kendall)", term.measure)
		}
		if rank.Uses(string(term.measure)) {
			return Rank{}, fmt.Errorf("rank %q names %s twice", spec, term.measure)
		}
		rank.terms = append(rank.terms, term)
	}
	if math.IsInf(rank.totalWeight(), 0) {
		return Rank{}, fmt.Errorf("the weights of rank %q are too large", spec)
	}
	return rank, nil
}

func parseRankTerm(part string, custom map[string]func(query, text string) float64) (rankTerm, error) {
	name, weight, weighted := strings.Cut(part, "=")
	name = strings.TrimSpace(name)
	term := rankTerm{measure: Measure(name), custom: custom[name], weight: 1}
	var err error
	if term.custom == nil {
		if term.measure, err = parseMeasure(name, slices.Sorted(maps.Keys(custom))); err != nil {
			return term, err
		}
	}
	if weighted {
		term.weight, err = strconv.ParseFloat(strings.TrimSpace(weight), 64)
		if err != nil || math.IsNaN(term.weight) || term.weight <= 0 {
			return term, fmt.Errorf("the weight in %q must be a number above 0, as in %s=0.5", part, name)
		}
	}
	return term, nil
}

// Uses reports whether the rank was made with a measure or custom similarity of
// that name.
func (r Rank) Uses(name string) bool {
	return slices.ContainsFunc(r.terms, func(term rankTerm) bool { return string(term.measure) == name })
}

// Measures lists the measures that [Rank.Value] reads, custom ones apart.
func (r Rank) Measures() []Measure {
	if len(r.terms) == 0 {
		return []Measure{Jaccard}
	}
	var measures []Measure
	for _, term := range r.terms {
		if term.custom == nil {
			measures = append(measures, term.measure)
		}
	}
	return measures
}

// Value is higher for a better match; a distance is negated. The scores must come
// from a [Scorer] that was given this rank. An edit similarity that was not
// computed counts as 0.
func (r Rank) Value(scores Scores) float64 {
	if len(r.terms) == 0 {
		return scores.Jaccard
	}
	var value float64
	total := r.totalWeight()
	for _, term := range r.terms {
		score := scores.get(term.measure.field())
		switch {
		case term.custom != nil:
			score = scores.Custom[string(term.measure)]
		case term.measure.isDistance():
			score = -score
		}
		// The conversion forbids a fused multiply-add, so that every CPU gives the same order.
		value += float64(term.weight / total * score)
	}
	return value
}

func (r Rank) totalWeight() float64 {
	var total float64
	for _, term := range r.terms {
		total += term.weight
	}
	return total
}

// String gives the form that [ParseRank] reads.
func (r Rank) String() string {
	switch len(r.terms) {
	case 0:
		return string(Jaccard)
	case 1:
		return string(r.terms[0].measure)
	}
	parts := make([]string, len(r.terms))
	for i, term := range r.terms {
		parts[i] = fmt.Sprintf("%s=%g", term.measure, term.weight)
	}
	return strings.Join(parts, ",")
}
