package main

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"unicode/utf8"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/simidx/simidx/index"
)

// A contender is a record that has text, in a run that does not keep the first.
type contender struct {
	position uint32 // among the readable records
	number   uint32 // in the spool
	length   uint32
}

// keepChosen decides with the preferred records first, and then reads the input
// again to write the survivors in its order. A throwaway index holds the texts
// meanwhile, so they need not fit in memory.
func (r *dedupRun) keepChosen(ctx context.Context, x *index.Index) (err error) {
	spool, err := index.OpenThrowaway(ctx, index.Options{Memory: r.options.Memory, Workers: r.options.Workers})
	if err != nil {
		return err
	}
	defer closeInto(&err, spool)
	contenders, total, err := r.fill(ctx, spool)
	if err != nil {
		return err
	}
	if r.keep == "last" {
		slices.Reverse(contenders)
	} else {
		slices.SortFunc(contenders, func(a, b contender) int {
			return cmp.Or(cmp.Compare(b.length, a.length), cmp.Compare(a.position, b.position))
		})
	}

	preferredFirst := func(yield func(index.Document, error) bool) {
		for _, c := range contenders {
			documents, err := spool.Fetch(ctx, c.number)
			if !yield(documents[0], err) {
				return
			}
		}
	}
	dropped, next := roaring.New(), 0
	for outcome, err := range x.Ingest(ctx, preferredFirst, r.ingest) {
		if err == nil {
			err = r.findings.add(&outcome)
		}
		if err != nil {
			return err
		}
		if !outcome.Kept() {
			dropped.Add(contenders[next].position)
		}
		next++
	}
	return r.writeSurvivors(ctx, dropped, total)
}

func (r *dedupRun) fill(ctx context.Context, spool *index.Index) (contenders []contender, total uint32, err error) {
	for outcome, err := range spool.Ingest(ctx, r.stream.documents(ctx), index.IngestOptions{NoCheck: true, IDs: index.Label}) {
		if err != nil {
			return nil, 0, r.stream.blame(err)
		}
		if outcome.Blank {
			err = r.findings.add(&outcome)
		} else {
			contenders = append(contenders, contender{total, uint32(len(contenders)), uint32(utf8.RuneCountInString(outcome.Text))})
		}
		if err = cmp.Or(err, r.stream.advance(true)); err != nil {
			return nil, 0, err
		}
		total++
	}
	return contenders, total, r.stream.settle()
}

func (r *dedupRun) writeSurvivors(ctx context.Context, dropped *roaring.Bitmap, total uint32) error {
	var position uint32
	for batch, err := range r.stream.Batches(ctx) {
		if err != nil {
			return err
		}
		keep := make([]bool, len(batch.Records))
		for i := range keep {
			if record := &batch.Records[i]; record.Problem != nil {
				keep[i] = keptUnread(record)
			} else {
				keep[i] = !dropped.Contains(position)
				position++
			}
		}
		if err := r.write(batch, keep); err != nil {
			return err
		}
	}
	if position != total {
		return errors.New("the input changed while it was being read; run again when it is complete")
	}
	return nil
}
