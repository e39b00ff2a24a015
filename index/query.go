package index

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/simidx/simidx/internal/memory"
	"github.com/simidx/simidx/internal/parallel"
	"github.com/simidx/simidx/rerank"
	"github.com/simidx/simidx/storage"
)

// DefaultQueryThreshold is the least similarity of a hit, unless an option gives another.
const DefaultQueryThreshold = 0.5

// QueryOptions narrow and order a search. The zero value finds every document
// with no scope at [DefaultQueryThreshold] or above, by Jaccard alone.
type QueryOptions struct {
	// Threshold is inclusive. Zero means the default or, with Exhaustive, zero.
	Threshold float64
	// Top is the most hits to return; zero is no limit.
	Top int
	// Contains applies the threshold to containment, which finds the documents that
	// contain the text however long they are. It reads all documents, on all cores.
	Contains bool
	// Exhaustive reads all documents too, and puts no limit on an edit distance.
	Exhaustive bool

	Scope   string
	Where   map[string]string // metadata that a hit must have
	Exclude string            // an id to leave out, such as the text's own

	// Measures are computed for each hit, beside Jaccard and those that Rank needs.
	Measures []rerank.Measure
	// Rank orders the hits: by Jaccard by default, or by containment with Contains.
	Rank rerank.Rank
	// Explain aligns each hit with the text, and finds their shared passages.
	Explain bool
}

// A query is one call of [Index.Query].
type query struct {
	x *Index
	QueryOptions
	subject subject
	reach   reach
	scoring rerank.Options
	result  Result

	// Room for what most queries need, so that they do not allocate it.
	search   search
	found    collector
	measures [2]rerank.Measure
}

var queries = sync.Pool{New: func() any { return new(query) }}

// Query finds the documents that are similar to a text. A blank text finds none.
func (x *Index) Query(ctx context.Context, text string, options QueryOptions) (Result, error) {
	q := queries.Get().(*query)
	*q = query{x: x, QueryOptions: options, subject: subject{Document: Document{Text: text, Scope: options.Scope}}}
	if err := q.prepare(ctx); err != nil {
		return Result{}, err
	}
	if err := promptly(ctx, len(text), func() error { return q.run(ctx) }); err != nil {
		return Result{}, err
	}
	result := q.result
	*q = query{}
	queries.Put(q)
	return result, nil
}

func (q *query) run(ctx context.Context) error {
	buffer := shingleBuffers.Get().(*shingleBuffer)
	defer buffer.release()
	if q.subject.shingles = buffer.of(q.x.shingler, q.subject.Text); len(q.subject.shingles) == 0 {
		return nil
	}
	search := q.searchBuckets
	if q.reach.Depth == 0 {
		search = q.searchAll
	}
	found, err := search(ctx)
	if err != nil {
		return err
	}
	if found.trim(); len(found.hits) == 0 {
		found.hits = nil
	}
	found.work.Depth = q.reach.Depth
	q.result = Result{found.hits, found.work}
	return q.complete(ctx, found.hits)
}

func (q *query) prepare(ctx context.Context) (err error) {
	if err := cmp.Or(checkThreshold(q.Threshold), checkString("text", q.subject.Text, MaxText)); err != nil {
		return err
	} else if q.Top < 0 {
		return fmt.Errorf("%w: top %d is negative; 0 means no limit", ErrInvalid, q.Top)
	}
	if q.Threshold == 0 && !q.Exhaustive {
		q.Threshold = DefaultQueryThreshold
	}
	q.reach = reachFor(q.Threshold, q.Exhaustive || q.Contains)
	q.scoring = rerank.Options{Shingler: q.x.shingler, Rank: q.Rank, Measures: append(q.measures[:0], rerank.Jaccard)}
	if q.Contains {
		q.scoring.Measures = append(q.scoring.Measures, rerank.Containment)
		if reflect.ValueOf(q.Rank).IsZero() {
			q.scoring.Rank = rerank.RankBy(rerank.Containment)
		}
	}
	if q.Exhaustive {
		q.scoring.Edit.WorkLimit = rerank.NoWorkLimit
	}
	if err := q.withMeasures().Check(); err != nil {
		return fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	if slices.Contains(q.Measures, rerank.TFIDF) || q.Rank.Uses(string(rerank.TFIDF)) {
		q.scoring.IDF, err = q.x.IDF(ctx)
	}
	return err
}

func (q *query) withMeasures() rerank.Options {
	all := q.scoring
	all.Measures = append(slices.Clip(all.Measures), q.Measures...)
	return all
}

// A collector keeps the best of the documents that one goroutine compares.
type collector struct {
	q        *query
	searcher *searcher
	scoring  bool // the searcher's scorer is set for this query
	hits     []Hit
	work     Work
}

func (c *collector) offer(ctx context.Context, d *Document) (err error) {
	q := c.q
	if d.ID == q.Exclude {
		return nil
	}
	for key, want := range q.Where {
		if value, has := d.Meta[key]; !has || value != want {
			return nil
		}
	}
	overlap, comparable := c.searcher.overlap(&q.subject, d)
	if !comparable {
		return nil
	}
	c.work.Compared++
	similarity := overlap.Jaccard()
	if q.Contains {
		similarity = overlap.Containment()
	}
	if similarity < q.Threshold {
		return nil
	}
	c.work.Matches++
	if !c.scoring {
		if err := c.searcher.scorer.Reset(q.subject.Text, q.scoring); err != nil {
			return err
		}
		c.scoring = true
	}
	hit := Hit{Document: *d, overlap: overlap}
	err = guard("the rank", func() (err error) {
		hit.Scores, err = c.searcher.scorer.ScoreWith(ctx, d.Text, overlap)
		return err
	})
	hit.value = q.scoring.Rank.Value(hit.Scores)
	if c.hits = append(c.hits, hit); q.Top > 0 && len(c.hits)-q.Top > max(q.Top, 16) {
		c.trim()
	}
	return err
}

func (c *collector) trim() {
	slices.SortFunc(c.hits, func(a, b Hit) int { return cmp.Or(cmp.Compare(b.value, a.value), strings.Compare(a.ID, b.ID)) })
	if top := c.q.Top; top > 0 && len(c.hits) > top {
		c.hits = slices.Delete(c.hits, top, len(c.hits))
	}
}

func (q *query) searchBuckets(ctx context.Context) (*collector, error) {
	w := q.x.searcher()
	defer w.release()
	q.x.fillEntry(&q.subject.Document, q.subject.shingles, &q.subject.entry)
	const mostTries = 8
	for try := 1; ; try++ {
		s, found := &q.search, &q.found
		*s = search{subject: &q.subject, reach: &q.reach}
		if err := w.find(ctx, q.x.contents, s); err != nil {
			return nil, err
		}
		*found = collector{q: q, searcher: w, work: Work{Entries: s.entries, Candidates: len(s.candidates)}}
		found.hits = slices.Grow(found.hits, min(len(s.candidates), 16))
		vanished := false // deleted since the buckets were read, perhaps for a new text
		for some := range slices.Chunk(s.candidates, fetchBytes/(len(q.subject.Text)+1024)+1) {
			w.numbers = w.numbers[:0]
			for _, c := range some {
				w.numbers = append(w.numbers, c.number)
			}
			err := w.fetch(ctx, q.x.contents)
			for i := 0; i < len(some) && err == nil; i++ {
				memory.PrefetchText(w.documents[min(i+1, len(some)-1)].Text)
				vanished = vanished || w.documents[i].ID == ""
				err = found.offer(ctx, &w.documents[i])
			}
			if err != nil {
				return nil, err
			}
		}
		if !vanished || try == mostTries {
			return found, nil
		}
	}
}

func (q *query) searchAll(ctx context.Context) (*collector, error) {
	collectors := make([]*collector, q.x.options.Workers)
	for i := range collectors {
		collectors[i] = &collector{q: q, searcher: q.x.searcher()}
		defer collectors[i].searcher.release()
	}
	version, err := q.x.contents.Version(ctx)
	if err != nil {
		return nil, err
	}
	err = q.x.scan(ctx, 0, version.Next, func(worker int, record *storage.Record) error {
		return collectors[worker].offer(ctx, &record.Document)
	})
	all := collectors[0]
	for _, c := range collectors[1:] {
		all.hits = append(all.hits, c.hits...)
		all.work.Compared += c.work.Compared
		all.work.Matches += c.work.Matches
	}
	return all, err
}

// complete computes what ranking did not need, for the hits that are returned.
func (q *query) complete(ctx context.Context, hits []Hit) error {
	if len(q.Measures) == 0 && !q.Explain {
		return nil
	}
	options := q.withMeasures()
	scorers := make([]*rerank.Scorer, q.x.options.Workers)
	return parallel.For(ctx, len(scorers), len(hits), func(worker, i int) (err error) {
		if scorers[worker] == nil {
			if scorers[worker], err = rerank.NewScorer(q.subject.Text, options); err != nil {
				return err
			}
		}
		hit := &hits[i]
		err = guard("the rank", func() (err error) {
			hit.Scores, err = scorers[worker].ScoreWith(ctx, hit.Text, hit.overlap)
			return err
		})
		if err == nil && q.Explain {
			hit.Explanation = new(rerank.Explanation)
			*hit.Explanation, err = rerank.Explain(ctx, q.subject.Text, hit.Text, options)
		}
		return err
	})
}
