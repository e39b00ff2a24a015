package topics

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
)

// Persistence tells whether a topic is found again in parts of the corpus.
// It deals the documents of c at random into batches, trains a model on each,
// and pairs that model's topics one to one with those of m by their terms. It
// returns for each topic of m, for each of its top terms, the number of batches
// in which the paired topic has that term among as many of its own. A term
// persists if that is every batch.
//
// m must have been trained on c. o.Topics is ignored.
func (m *Model) Persistence(ctx context.Context, c *Corpus, batches, terms int, o Options) ([][]int, error) {
	if c == nil || !slices.Equal(m.words, c.words) {
		return nil, errors.New("the model was trained on another corpus")
	}
	if batches < 2 || batches > c.Documents() {
		return nil, fmt.Errorf("the number of batches must be from 2 to the number of documents, %d, not %d", c.Documents(), batches)
	}
	found := make([][]int, m.Len())
	for k := range found {
		found[k] = make([]int, len(m.topTerms(k, terms)))
	}
	o.Topics = m.Len()
	o.Iterations = o.iterations(c) // all batches together then cost as much as one full run
	order := rand.New(rand.NewPCG(o.Seed, uint64(batches))).Perm(c.Documents())
	for i := range batches {
		part, err := Train(ctx, c.subset(order[i*len(order)/batches:(i+1)*len(order)/batches]), o.step(i, batches))
		if err != nil {
			return nil, err
		}
		for k, paired := range m.pairWith(part) {
			theirs := part.topTerms(paired, terms)
			slices.Sort(theirs)
			for rank, term := range m.topTerms(k, terms) {
				if _, ok := slices.BinarySearch(theirs, term); ok {
					found[k][rank]++
				}
			}
		}
	}
	return found, nil
}

// pairWith gives each topic a different one of other's, which has the same terms
// and as many topics. The pairs that share the most probability go first.
func (m *Model) pairWith(other *Model) []int {
	const compared = 50 // terms
	var pairs []pair
	for a := range m.Len() {
		terms := m.topTerms(a, compared)
		for b := range other.Len() {
			distance := 1.0
			for _, term := range terms {
				distance -= min(m.probability(term, a), other.probability(term, b))
			}
			pairs = append(pairs, pair{a, b, distance})
		}
	}
	slices.SortFunc(pairs, closerFirst)
	paired, taken := slices.Repeat([]int{-1}, m.Len()), make([]bool, other.Len())
	for _, p := range pairs {
		if paired[p.a] < 0 && !taken[p.b] {
			paired[p.a], taken[p.b] = p.b, true
		}
	}
	return paired
}
