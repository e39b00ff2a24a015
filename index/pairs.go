package index

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/simidx/simidx/internal/parallel"
	"github.com/simidx/simidx/storage"
)

// A Pair is two similar documents. A was stored first.
type Pair struct {
	A       string  `json:"a"`
	B       string  `json:"b"`
	Jaccard float64 `json:"jaccard"`
}

// PairOptions say which pairs to list.
type PairOptions struct {
	// Threshold is [DefaultThreshold] if zero.
	Threshold float64
	// Exhaustive misses no pair.
	Exhaustive bool
}

// Pairs yields each pair of similar documents once, in the order they were stored.
// Its work is not bounded: n copies of one text are n(n-1)/2 pairs.
func (x *Index) Pairs(ctx context.Context, options PairOptions) iter.Seq2[Pair, error] {
	return func(yield func(Pair, error) bool) {
		var m *matcher
		err := checkThreshold(options.Threshold)
		if err == nil {
			r := reachFor(cmp.Or(options.Threshold, DefaultThreshold), options.Exhaustive)
			if r.Depth == 1 {
				r = reachFor(r.threshold, true) // reading such large buckets for every document is no faster
			}
			m, err = newMatcher(ctx, x, r)
		}
		if err != nil {
			yield(Pair{}, err)
			return
		}
		defer m.close()
		groups := func(yield func([]storage.Record, error) bool) {
			for run, err := range x.runs(ctx, 0, m.next) {
				if err != nil {
					yield(nil, err)
				}
				for group := range slices.Chunk(run, x.searchGroup(len(run))) {
					if !yield(group, nil) {
						return
					}
				}
			}
		}
		flatten(parallel.Map(ctx, x.options.Workers, groups, func(records []storage.Record) ([]Pair, error) {
			return m.pairsOf(ctx, records)
		}))(yield)
	}
}

// pairsOf lists the pairs of some records with those stored after them.
func (m *matcher) pairsOf(ctx context.Context, records []storage.Record) (pairs []Pair, err error) {
	defer takeTurn(records)()
	w, buffer := m.x.searcher(), shingleBuffers.Get().(*shingleBuffer)
	defer w.release()
	defer buffer.release()
	var searches []*search
	var numbers []uint32
	subjects := make([]subject, len(records))
	buffer.shingles = buffer.shingles[:0]
	for i, record := range records {
		s := &subjects[i]
		s.Document = record.Document
		if buffer.shingles = m.x.analyse(s, buffer.shingles); len(s.shingles) > 0 {
			searches, numbers = append(searches, &search{subject: s}), append(numbers, record.Number)
		}
	}
	later := func(i int, number uint32) bool { return number > numbers[i] && number < m.next }
	err = m.run(ctx, w, searches, later, func(i int) {
		s := searches[i]
		slices.SortFunc(s.candidates, byNumber)
		for _, c := range s.candidates {
			if c.document != nil {
				pairs = append(pairs, Pair{s.subject.ID, c.document.ID, c.jaccard})
			}
		}
	})
	return pairs, err
}
