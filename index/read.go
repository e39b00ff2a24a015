package index

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/simidx/simidx/internal/parallel"
	"github.com/simidx/simidx/lsh"
	"github.com/simidx/simidx/storage"
)

// Get returns the document with an id, or [ErrNotFound].
func (x *Index) Get(ctx context.Context, id string) (Document, error) {
	bucket := []storage.Bucket{{Key: idKey(id), Table: storage.IDTable, Depth: lsh.MaxDepth}}
	var members storage.Members
	for {
		if err := x.contents.Buckets(ctx, bucket, unbounded, &members); err != nil {
			return Document{}, err
		}
		documents, err := x.Fetch(ctx, members.Numbers...)
		if err != nil {
			return Document{}, err
		}
		replaced := false // between the two reads
		for _, d := range documents {
			if replaced = replaced || d.ID == ""; d.ID == id && id != "" {
				return d, nil
			}
		}
		if !replaced {
			return Document{}, fmt.Errorf("%w: %q", ErrNotFound, id)
		}
	}
}

// Documents yields the documents, in the order they were stored. One that is
// stored, replaced or deleted meanwhile may be left out.
func (x *Index) Documents(ctx context.Context) iter.Seq2[Document, error] {
	return func(yield func(Document, error) bool) {
		version, err := x.contents.Version(ctx)
		if err != nil {
			yield(Document{}, err)
			return
		}
		for record, err := range x.records(ctx, 0, version.Next) {
			if !yield(record.Document, err) {
				return
			}
		}
	}
}

// Changes are what happened to an index after some version. They let a model that
// is derived from the documents keep up. A replaced document is removed and added.
type Changes struct {
	Version storage.Version // the one to ask from next time
	// Removed may also have numbers that were removed earlier, or never seen.
	Removed *roaring.Bitmap
	Added   iter.Seq2[storage.Record, error]
}

// Changes returns what happened after a version. The zero version is the empty index.
func (x *Index) Changes(ctx context.Context, since storage.Version) (Changes, error) {
	now, removed, err := x.contents.Changes(ctx, since)
	return Changes{Version: now, Removed: removed, Added: x.records(ctx, since.Next, now.Next)}, err
}

// Fetch returns documents by the numbers that [Index.Changes] gave. One that has
// been removed is the zero Document.
func (x *Index) Fetch(ctx context.Context, numbers ...uint32) ([]Document, error) {
	if len(numbers) == 0 {
		return nil, nil
	}
	documents := make([]Document, len(numbers))
	return documents, x.contents.Fetch(ctx, numbers, documents)
}

// runs yields the records with from <= Number < to, a few megabytes at a time.
func (x *Index) runs(ctx context.Context, from, to uint32) iter.Seq2[[]storage.Record, error] {
	return func(yield func([]storage.Record, error) bool) {
		for from := from; from < to; {
			records, err := x.contents.Scan(ctx, from, to)
			if err != nil {
				yield(nil, err)
			}
			if err != nil || len(records) == 0 {
				return
			}
			from = records[len(records)-1].Number + 1
			if !yield(records, nil) {
				return
			}
		}
	}
}

func (x *Index) records(ctx context.Context, from, to uint32) iter.Seq2[storage.Record, error] {
	return flatten(x.runs(ctx, from, to))
}

func flatten[T any](runs iter.Seq2[[]T, error]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for run, err := range runs {
			if err != nil {
				var none T
				yield(none, err)
				return
			}
			for _, value := range run {
				if !yield(value, nil) {
					return
				}
			}
		}
	}
}

// scan visits the records with from <= Number < to on all cores, in no order.
func (x *Index) scan(ctx context.Context, from, to uint32, visit func(worker int, record *storage.Record) error) error {
	span := uint64(min(max(int(to-from)/(8*x.options.Workers), 1), 4096))
	if x.store.Remote() {
		span = 4096
	}
	return parallel.For(ctx, x.options.Workers, int((uint64(to-from)+span-1)/span), func(worker, part int) error {
		start := uint64(from) + uint64(part)*span
		for run, err := range x.runs(ctx, uint32(start), uint32(min(start+span, uint64(to)))) {
			for i := 0; i < len(run) && err == nil; i++ {
				done := takeTurn(run[i : i+1])
				err = visit(worker, &run[i])
				done()
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// A shingleSet is a stored document's distinct shingles.
type shingleSet struct {
	number   uint32
	scope    string
	shingles []uint64
}

// shingleSets analyses records on all cores, and yields in order those that are not blank.
func (x *Index) shingleSets(ctx context.Context, from, to uint32) iter.Seq2[shingleSet, error] {
	return flatten(parallel.Map(ctx, x.options.Workers, x.runs(ctx, from, to), func(run []storage.Record) (sets []shingleSet, _ error) {
		defer takeTurn(run)()
		w := x.searcher()
		defer w.release()
		for _, record := range run {
			if w.set.Reset(w.buffer.of(x.shingler, record.Text)); w.set.Len() > 0 {
				sets = append(sets, shingleSet{record.Number, record.Scope, slices.Clone(w.set.Distinct())})
			}
		}
		return sets, nil
	}))
}
