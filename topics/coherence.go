package topics

import (
	"math"

	"github.com/RoaringBitmap/roaring/v2"
)

// Coherence says how readable topics are: the mean normalised pointwise mutual
// information (NPMI) of each topic's pairs of terms, over the documents of c.
// It runs from -1, for terms that never share a document, to 1.
func (c *Corpus) Coherence(topics []Topic) float64 {
	usedBy := map[string]*roaring.Bitmap{}
	for _, topic := range topics {
		for _, term := range topic.Terms {
			usedBy[term.Text] = roaring.New()
		}
	}
	byTerm := make([]*roaring.Bitmap, c.Terms())
	for term, word := range c.words {
		byTerm[term] = usedBy[word]
	}
	for doc := range c.Documents() {
		for _, term := range c.document(doc) {
			if byTerm[term] != nil {
				byTerm[term].Add(uint32(doc))
			}
		}
	}
	var total, pairs float64
	for _, topic := range topics {
		for i, a := range topic.Terms {
			for _, b := range topic.Terms[:i] {
				total += npmi(usedBy[a.Text], usedBy[b.Text], float64(c.Documents()))
				pairs++
			}
		}
	}
	return total / max(pairs, 1)
}

func npmi(a, b *roaring.Bitmap, documents float64) float64 {
	both := float64(a.AndCardinality(b))
	switch both {
	case 0:
		return -1
	case documents:
		return 1
	}
	return math.Log(both*documents/(float64(a.GetCardinality())*float64(b.GetCardinality()))) / math.Log(documents/both)
}
