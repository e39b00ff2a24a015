package rerank

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// A Measure is one way to compare two texts. Its value is its name.
type Measure string

// The measures, with [Minkowski]. The first six are similarities and the rest
// are distances.
const (
	Jaccard     Measure = "jaccard"     // of the shingle sets
	Containment Measure = "containment" // the share of the first text's shingles that the second has
	Cosine      Measure = "cosine"      // over token counts
	TFIDF       Measure = "tfidf"       // cosine over token counts times inverse document frequencies
	Edit        Measure = "edit"        // Levenshtein distance, and 1 minus its share of the longer length
	Kendall     Measure = "kendall"     // tau over the first occurrences of shared tokens
	Euclidean   Measure = "euclidean"   // over token counts
	Manhattan   Measure = "manhattan"   // over token counts
	Chebyshev   Measure = "chebyshev"   // over token counts
	KL          Measure = "kl"          // Kullback-Leibler divergence in bits, with [KLSmoothing]
	JS          Measure = "js"          // Jensen-Shannon divergence in bits
)

const minkowskiPrefix = "minkowski:"

// Minkowski is the distance of order p over token counts. p is at least 1.
func Minkowski(p float64) Measure {
	return Measure(minkowskiPrefix + strconv.FormatFloat(p, 'g', -1, 64))
}

var namedMeasures = []Measure{Jaccard, Containment, Cosine, TFIDF, Edit, Euclidean, Manhattan, Chebyshev, KL, JS, Kendall}

// parseMeasure checks a measure's name, such as "cosine" or "minkowski:3". It lists
// others among the choices when it refuses one.
func parseMeasure(name string, others []string) (Measure, error) {
	measure := Measure(strings.ToLower(strings.TrimSpace(name)))
	if slices.Contains(namedMeasures, measure) {
		return measure, nil
	}
	if p := measure.order(); p >= 1 {
		return Minkowski(p), nil
	}
	if strings.HasPrefix(string(measure), "minkowski") {
		return "", fmt.Errorf("measure %q needs an order of at least 1, as in minkowski:3", name)
	}
	var choices []string
	for _, known := range namedMeasures {
		choices = append(choices, string(known))
	}
	choices = append(append(choices, minkowskiPrefix+"P"), others...)
	return "", fmt.Errorf("unknown measure %q: choose from %s", name, strings.Join(choices, ", "))
}

// ParseMeasures reads a list such as "jaccard,edit". An empty list gives nil.
func ParseMeasures(list string) ([]Measure, error) {
	if strings.TrimSpace(list) == "" {
		return nil, nil
	}
	var measures []Measure
	for name := range strings.SplitSeq(list, ",") {
		measure, err := parseMeasure(name, nil)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(measures, measure) {
			measures = append(measures, measure)
		}
	}
	return measures, nil
}

// order is the p of a Minkowski measure, and 0 for any other.
func (m Measure) order() float64 {
	digits, ok := strings.CutPrefix(string(m), minkowskiPrefix)
	if !ok {
		return 0
	}
	p, err := strconv.ParseFloat(digits, 64)
	if err != nil || math.IsNaN(p) {
		return 0
	}
	return p
}

// field is the score by which m ranks, or 0 if m is not a measure.
func (m Measure) field() fields {
	switch m {
	case Jaccard:
		return hasJaccard
	case Containment:
		return hasContainment
	case Cosine:
		return hasCosine
	case TFIDF:
		return hasTFIDF
	case Edit:
		return hasEditSimilarity
	case Kendall:
		return hasKendall
	case Euclidean:
		return hasEuclidean
	case Manhattan:
		return hasManhattan
	case Chebyshev:
		return hasChebyshev
	case KL:
		return hasKL
	case JS:
		return hasJS
	}
	if m.order() >= 1 {
		return hasMinkowski
	}
	return 0
}

func (m Measure) isDistance() bool {
	return m.field()&(hasEuclidean|hasManhattan|hasChebyshev|hasMinkowski|hasKL|hasJS) != 0
}
