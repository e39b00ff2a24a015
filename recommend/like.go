package recommend

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/simidx/simidx/index"
	"github.com/simidx/simidx/rerank"
)

const termsShown = 5

// LikeOptions shape the list of [Content.Like].
type LikeOptions struct {
	// Top is the most documents to return; zero is no limit.
	Top int
	// Threshold is the Jaccard index from which a document is a near-duplicate of
	// a liked one or of a better result. It is [index.DefaultThreshold] if zero.
	Threshold float64
	// KeepDuplicates leaves near-duplicates in the list.
	KeepDuplicates bool
}

// A Recommendation is a document that is near to the liked ones.
type Recommendation struct {
	index.Document
	// TFIDF is the exact cosine between its TF-IDF vector and the mean of the liked
	// documents' vectors, each scaled to length 1.
	TFIDF float64
	Terms []Term // Those that add most to TFIDF, most first.
}

// A Term is a word, as the index's analysis gives it, with its part of a cosine.
type Term struct {
	Word   string  `json:"word"`
	Weight float64 `json:"weight"`
}

// Like finds the documents nearest to the liked ones, which must be of one
// scope. Only that scope is searched, and only it sets the document frequencies.
// The best comes first, and the earliest stored on a tie. The list reflects
// every write that returned before the call.
func (c *Content) Like(ctx context.Context, ids []string, options LikeOptions) ([]Recommendation, error) {
	if options.Top < 0 {
		return nil, fmt.Errorf("%w: top must not be negative, but is %d", ErrBadOptions, options.Top)
	}
	if !(0 <= options.Threshold && options.Threshold <= 1) {
		return nil, fmt.Errorf("%w: threshold must be from 0 to 1, not %v", ErrBadOptions, options.Threshold)
	}
	ids = slices.Compact(slices.Sorted(slices.Values(ids)))
	liked, err := c.liked(ctx, ids)
	if err != nil {
		return nil, err
	}
	scope, err := c.hold(ctx, liked[0].Scope)
	if err != nil {
		return nil, err
	}
	defer c.access.Release(1)

	seen := sieve{shingler: c.shingler, threshold: cmp.Or(options.Threshold, index.DefaultThreshold)}
	weights := map[uint64]float64{}
	for _, document := range liked {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		seen.keep(seen.shingles(document.Text))
		for _, term := range c.vector(scope, document.Text) {
			weights[term.Key] += term.Weight
		}
	}
	profile := normalise(rerank.Sparse(weights))

	var list []Recommendation
	err = c.eachNearest(ctx, scope, profile, options.Top+len(ids), func(document index.Document, score float64) bool {
		if _, isLiked := slices.BinarySearch(ids, document.ID); isLiked {
			return true
		}
		if !options.KeepDuplicates {
			shingles := seen.shingles(document.Text)
			if seen.repeats(shingles) {
				return true
			}
			seen.keep(shingles)
		}
		list = append(list, Recommendation{document, min(score, 1), c.explain(scope, profile, document.Text)})
		return len(list) != options.Top
	})
	if err != nil {
		return nil, err
	}
	return list, nil
}

func (c *Content) liked(ctx context.Context, ids []string) ([]index.Document, error) {
	if len(ids) == 0 {
		return nil, fmt.Errorf("%w: no document is liked", ErrBadOptions)
	}
	liked := make([]index.Document, len(ids))
	for i, id := range ids {
		var err error
		if liked[i], err = c.index.Get(ctx, id); err != nil {
			return nil, err
		}
		if liked[i].Scope != liked[0].Scope {
			return nil, fmt.Errorf("%w: %q and %q are in different scopes; like documents of one", ErrBadOptions, ids[0], id)
		}
	}
	return liked, nil
}

// vector is a text's TF-IDF vector, of length 1.
func (c *Content) vector(scope *collection, text string) rerank.Vector {
	counts := rerank.AppendCounts(nil, c.shingler.Analyzer.AppendHashes(nil, text))
	return normalise(counts.AppendWeighted(nil, scope.idf))
}

func normalise(vector rerank.Vector) rerank.Vector {
	scale := 1 / vector.Euclidean(nil)
	return vector.AppendWeighted(nil, func(uint64) float64 { return scale })
}

// eachNearest visits documents by falling cosine, until visit returns false.
func (c *Content) eachNearest(ctx context.Context, scope *collection, profile rerank.Vector, expected int, visit func(index.Document, float64) bool) error {
	buffer, _ := c.scores.Get().(*[]float64)
	buffer = cmp.Or(buffer, new([]float64))
	defer c.scores.Put(buffer)
	*buffer = append((*buffer)[:0], make([]float64, len(scope.numbers))...)
	if err := scope.score(ctx, profile, *buffer); err != nil {
		return err
	}
	const fetched = 8 // at a time: a fetch may be a round trip, and a document huge
	for run := range descending(*buffer, 4*min(max(expected, 1), math.MaxInt16)) {
		for part := range slices.Chunk(run, fetched) {
			numbers := make([]uint32, len(part))
			for i, near := range part {
				numbers[i] = scope.numbers[near.at]
			}
			documents, err := c.index.Fetch(ctx, numbers...)
			if err = cmp.Or(err, ctx.Err()); err != nil {
				return err
			}
			for i, document := range documents {
				if deletedMeanwhile := document.ID == ""; !deletedMeanwhile && !visit(document, part[i].score) {
					return nil
				}
			}
		}
	}
	return nil
}

// explain names the words that a text's cosine with the profile is mostly made of.
func (c *Content) explain(scope *collection, profile rerank.Vector, text string) []Term {
	top := best{limit: termsShown}
	for _, term := range c.vector(scope, text) {
		at, shared := slices.BinarySearchFunc(profile, term.Key, func(t rerank.Term, key uint64) int { return cmp.Compare(t.Key, key) })
		if shared {
			top.offer(int32(at), term.Weight*profile[at].Weight)
		}
	}
	parts := top.sorted()
	terms := make([]Term, len(parts))
	c.shingler.Analyzer.Words(text, func(word []byte, hash uint64) {
		for i, part := range parts {
			if profile[part.at].Key == hash && terms[i].Word == "" {
				terms[i] = Term{string(word), part.score}
			}
		}
	})
	return terms
}
