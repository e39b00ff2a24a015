package index

import (
	"context"
	"sync"

	"github.com/simidx/simidx/rerank"
	"github.com/simidx/simidx/storage"
)

// frequencies count the documents that have each token. They are derived on first
// use, so that adding pays nothing for them.
type frequencies struct {
	refreshing sync.Mutex
	version    storage.Version

	mu        sync.RWMutex
	counts    map[uint64]int32
	documents int
}

// IDF returns the inverse document frequency of a token, by its hash, over all the
// index's documents. The first call reads them all, as does one after a deletion.
func (x *Index) IDF(ctx context.Context) (func(token uint64) float64, error) {
	f := &x.frequencies
	f.refreshing.Lock()
	defer f.refreshing.Unlock()
	now, err := x.contents.Version(ctx)
	if err == nil && now != f.version {
		err = f.refresh(ctx, x, now)
	}
	return func(token uint64) float64 {
		f.mu.RLock()
		defer f.mu.RUnlock()
		return rerank.IDF(f.documents, int(f.counts[token]))
	}, err
}

func (f *frequencies) refresh(ctx context.Context, x *Index, now storage.Version) error {
	from := f.version.Next
	if now.Removals != f.version.Removals {
		from = 0 // the text of a removed document is gone, so it cannot be subtracted
	}
	type tally struct {
		searcher  *searcher
		counts    map[uint64]int32
		documents int
	}
	tallies := make([]tally, x.options.Workers)
	for i := range tallies {
		tallies[i] = tally{searcher: x.searcher(), counts: map[uint64]int32{}}
		defer tallies[i].searcher.release()
	}
	err := x.scan(ctx, from, now.Next, func(worker int, record *storage.Record) error {
		t := &tallies[worker]
		w := t.searcher
		w.buffer.shingles = x.shingler.Analyzer.AppendHashes(w.buffer.shingles[:0], record.Text)
		w.set.Reset(w.buffer.shingles)
		for _, token := range w.set.Distinct() {
			t.counts[token]++
		}
		t.documents++
		return nil
	})
	if err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if from == 0 {
		f.counts, f.documents, tallies = tallies[0].counts, tallies[0].documents, tallies[1:]
	}
	for _, t := range tallies {
		for token, count := range t.counts {
			f.counts[token] += count
		}
		f.documents += t.documents
	}
	f.version = now
	return nil
}
