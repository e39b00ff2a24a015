package index

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/simidx/simidx/storage"
)

// DeleteFunc removes the documents for which match is true, all or none, gives
// back their space, and returns how many there were.
func (x *Index) DeleteFunc(ctx context.Context, match func(Document) bool) (deleted int, err error) {
	err = x.alone(ctx, func(tx *Index) error {
		version, err := tx.contents.Version(ctx)
		if err != nil {
			return err
		}
		var batch storage.Batch
		err = guard("the match function", func() error {
			for record, err := range tx.records(ctx, 0, version.Next) {
				if err != nil {
					return err
				} else if match(record.Document) {
					batch.Remove = append(batch.Remove, record.Number)
				}
			}
			return nil
		})
		if deleted = len(batch.Remove); err != nil || deleted == 0 {
			return err
		}
		return tx.contents.Commit(ctx, version, &batch)
	})
	if err != nil {
		return 0, err
	} else if deleted > 0 && !x.inTransaction {
		err = x.store.Compact(ctx)
	}
	return deleted, err
}

// Merge adds the documents of another index with the same settings, all or none,
// and returns how many were new. ids says what happens when an id is taken.
func (x *Index) Merge(ctx context.Context, other *Index, ids IDPolicy) (added int, err error) {
	if err := x.checkSameAnalysis(other); err != nil {
		return 0, err
	}
	err = x.alone(ctx, func(tx *Index) error {
		return tx.ingest(ctx, other.Documents(ctx), IngestOptions{NoCheck: true, IDs: ids}, func(outcome *Outcome) bool {
			if outcome.Status == Stored || outcome.Status == Replaced {
				added++
			}
			return true
		})
	})
	if err != nil {
		return 0, err
	}
	return added, nil
}

// Check reads every document, derives its entries afresh and compares them with
// the stored ones. It returns [ErrDamaged] if they differ. Writers wait meanwhile.
func (x *Index) Check(ctx context.Context) error {
	if !x.options.ReadOnly {
		return x.alone(ctx, func(tx *Index) error { return tx.check(ctx) })
	}
	// Other machines may write to a shared index, and a reader cannot hold them off.
	for range 3 {
		if err := x.check(ctx); !errors.Is(err, storage.ErrConflict) {
			return err
		}
	}
	return fmt.Errorf("%w: it keeps changing; check it through a handle that is open for writing", ErrLocked)
}

func (x *Index) check(ctx context.Context) error {
	version, err := x.contents.Version(ctx)
	if err != nil {
		return err
	}
	sums, counts := make([]storage.Checksum, x.options.Workers), make([]uint32, x.options.Workers)
	err = x.scan(ctx, 0, version.Next, func(worker int, record *storage.Record) error {
		var entry storage.Entry
		x.derive(&record.Document, &entry)
		sums[worker].AddEntry(&entry, record.Number)
		counts[worker]++
		return nil
	})
	if err != nil {
		return err
	}
	stored, err := x.contents.Audit(ctx)
	if err != nil {
		return err
	}
	if now, err := x.contents.Version(ctx); err != nil {
		return err
	} else if now != version {
		return storage.ErrConflict
	}
	for worker := 1; worker < len(sums); worker++ {
		sums[0].Add(&sums[worker])
		counts[0] += counts[worker]
	}
	if want := version.Next - version.Removals; counts[0] != want {
		return fmt.Errorf("%w: it has %d of its %d documents; restore a backup", ErrDamaged, counts[0], want)
	}
	var wrong []string
	for table, sum := range stored {
		if sum != sums[0][table] {
			wrong = append(wrong, []string{"buckets", "text hashes", "ids", "sketches"}[max(0, table-storage.TextTable+1)])
		}
	}
	if wrong != nil {
		return fmt.Errorf("%w: its %s do not match its documents; run `simidx check --repair`", ErrDamaged, strings.Join(slices.Compact(wrong), ", "))
	}
	return nil
}

// Repair rebuilds all that can be derived from the documents.
func (x *Index) Repair(ctx context.Context) error {
	if x.inTransaction {
		return fmt.Errorf("%w: an index cannot be repaired in a transaction", ErrInvalid)
	}
	return x.store.Rebuild(ctx)
}
