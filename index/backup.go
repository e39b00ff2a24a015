package index

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/simidx/simidx/internal/atomicfile"
	"github.com/simidx/simidx/internal/parallel"
	"github.com/simidx/simidx/storage"
)

// Backup copies the index, as it was at one moment, into a new folder that appears
// whole or not at all. Writes go on meanwhile, and wait only for its last step. The
// copy is an embedded index, whatever the back end.
func (x *Index) Backup(ctx context.Context, destination string) error {
	destination = filepath.Clean(destination)
	if entries, err := os.ReadDir(destination); len(entries) > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w: %s exists: name a new or empty folder for the backup", ErrInvalid, destination)
	}
	parent := filepath.Dir(destination)
	if err := os.MkdirAll(parent, 0o777); err != nil {
		return err
	}
	staging, err := os.MkdirTemp(parent, ".simidx-backup-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(staging)
	path := filepath.Join(staging, "index")
	into, err := Open(ctx, path, x.sameAnalysis())
	if err != nil {
		return err
	}
	c := &copier{into: into, copied: roaring.New(), dropped: roaring.New()}
	if err := errors.Join(c.copyAll(ctx, x), into.Close(), ctx.Err()); err != nil {
		return err
	}
	_ = os.Remove(destination) // if it is an empty folder
	if err := os.Rename(path, destination); err != nil {
		return err
	}
	return atomicfile.SyncDir(parent)
}

// A copier replays one index's changes on another, which started empty.
type copier struct {
	into            *Index
	seen, written   storage.Version // of the original, and of the copy
	copied, dropped *roaring.Bitmap // numbers in the original
}

func (c *copier) copyAll(ctx context.Context, x *Index) error {
	for round := 0; ; round++ {
		if err := c.catchUp(ctx, x); err != nil {
			return err
		}
		// A removal during the round may have hidden a document of its version.
		if now, err := x.contents.Version(ctx); err != nil || now.Removals == c.seen.Removals {
			return err
		}
		if round > 0 && !x.options.ReadOnly {
			return x.alone(ctx, func(tx *Index) error { return c.catchUp(ctx, tx) })
		}
	}
}

func (c *copier) catchUp(ctx context.Context, x *Index) error {
	now, removed, err := x.contents.Changes(ctx, c.seen)
	if err != nil {
		return err
	}
	removed.And(c.copied)
	removed.AndNot(c.dropped)
	c.dropped.Or(removed)
	batch := new(storage.Batch)
	for number := range roaring.Values(removed) {
		batch.Remove = append(batch.Remove, uint32(c.copied.Rank(number)-1))
	}
	if err := c.commit(ctx, batch); err != nil {
		return err
	}

	type derived struct {
		records []storage.Record
		storage.Batch
	}
	derive := func(records []storage.Record) (*derived, error) {
		d, entries := &derived{records: records}, make([]storage.Entry, len(records))
		for i := range records {
			x.derive(&records[i].Document, &entries[i])
			d.Documents, d.Entries = append(d.Documents, &records[i].Document), append(d.Entries, &entries[i])
		}
		return d, nil
	}
	for d, err := range parallel.Map(ctx, x.options.Workers, x.runs(ctx, c.seen.Next, now.Next), derive) {
		if err != nil {
			return err
		}
		for _, record := range d.records {
			c.copied.Add(record.Number)
		}
		if err := c.commit(ctx, &d.Batch); err != nil {
			return err
		}
	}
	c.seen = now
	return nil
}

func (c *copier) commit(ctx context.Context, batch *storage.Batch) error {
	base := c.written
	c.written = batch.After(base)
	return c.into.contents.Commit(ctx, base, batch)
}
