package recommend

import (
	"cmp"
	"context"
	"iter"
	"math"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/simidx/simidx/index"
	"github.com/simidx/simidx/internal/parallel"
	"github.com/simidx/simidx/minhash"
	"github.com/simidx/simidx/rerank"
	"github.com/simidx/simidx/storage"
)

// Content recommends an index's documents by their text. It keeps their term
// counts in memory, at 8 bytes for each distinct word of each document. The first
// call reads the whole index, and each later one only what has changed.
type Content struct {
	index    *index.Index
	shingler minhash.Shingler
	workers  int
	scores   sync.Pool // of *[]float64

	// access is a readers-writer lock that a context can stop waiting for. A
	// reader holds 1 and a writer allAccess.
	access  *semaphore.Weighted
	version storage.Version
	scopes  map[string]*collection
}

const allAccess = math.MaxInt32

// NewContent follows an open index. workers is how many cores read it; zero means all.
func NewContent(x *index.Index, workers int) *Content {
	return &Content{
		index: x, shingler: x.Shingler(), workers: workers,
		access: semaphore.NewWeighted(allAccess), scopes: map[string]*collection{},
	}
}

// hold returns a scope as it is now, with a reader's access for the caller to release.
func (c *Content) hold(ctx context.Context, scope string) (*collection, error) {
	if err := c.access.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	changes, err := c.index.Changes(ctx, c.version)
	if found := c.scopes[scope]; err == nil && changes.Version == c.version && found != nil && found.scales != nil {
		return found, nil
	}
	c.access.Release(1)
	if err == nil {
		err = c.access.Acquire(ctx, allAccess)
	}
	if err != nil {
		return nil, err
	}
	err = c.refresh(ctx)
	found := cmp.Or(c.scopes[scope], &collection{})
	if err == nil {
		err = found.measure(ctx)
	}
	if err != nil {
		c.access.Release(allAccess)
		return nil, err
	}
	c.access.Release(allAccess - 1)
	return found, nil
}

// refresh applies the index's changes. If it fails, the next call takes up where it stopped.
func (c *Content) refresh(ctx context.Context) error {
	changes, err := c.index.Changes(ctx, c.version)
	if err != nil {
		return err
	}
	if changes.Version.Removals != c.version.Removals {
		for name, scope := range c.scopes {
			if scope.remove(changes.Removed); len(scope.numbers) == 0 {
				delete(c.scopes, name)
			}
		}
	}
	for batch, err := range parallel.Map(ctx, c.workers, batches(changes.Added), c.count) {
		if err != nil {
			return err
		}
		for _, record := range batch {
			scope := c.scopes[record.Scope]
			if scope == nil {
				scope = &collection{terms: map[uint64]int32{}}
				c.scopes[strings.Clone(record.Scope)] = scope
			}
			scope.add(record.Number, record.counts)
			c.version.Next = record.Number + 1
		}
	}
	c.version = changes.Version
	return nil
}

type counted struct {
	storage.Record
	counts rerank.Vector
}

func batches(records iter.Seq2[storage.Record, error]) iter.Seq2[[]counted, error] {
	const mostRecords, mostBytes = 256, 256 << 10
	return func(yield func([]counted, error) bool) {
		var batch []counted
		size := 0
		for record, err := range records {
			batch, size = append(batch, counted{Record: record}), size+len(record.Text)
			if err != nil || len(batch) == mostRecords || size >= mostBytes {
				if !yield(batch, err) {
					return
				}
				batch, size = nil, 0
			}
		}
		yield(batch, nil)
	}
}

func (c *Content) count(batch []counted) ([]counted, error) {
	var (
		tokens []uint64
		counts rerank.Vector
	)
	for i := range batch {
		tokens = c.shingler.Analyzer.AppendHashes(tokens[:0], batch[i].Text)
		counts = rerank.AppendCounts(counts[:0], tokens)
		batch[i].counts = slices.Clone(counts)
	}
	return batch, nil
}
