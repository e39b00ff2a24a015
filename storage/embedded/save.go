package embedded

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/cockroachdb/pebble/v2"

	"github.com/simidx/simidx/lsh"
	"github.com/simidx/simidx/storage"
)

// smallestTable is the size from which documents skip pebble's log and memtable,
// which would write them twice.
const smallestTable = 1 << 20

// Sync needs no queue to share work: while one caller saves, the next ones' commits
// collect, and the first of those saves them all.
func (s *store) Sync(ctx context.Context) error {
	if err := s.read(ctx); err != nil {
		return err
	}
	s.mu.RUnlock()
	if s.throwaway || s.config.ReadOnly {
		return nil
	}
	return s.save(ctx)
}

// A snapshot is what one save writes.
type snapshot struct {
	state   state
	changes uint64
	records []records
	bytes   int
	removed *roaring.Bitmap // since the last save
	parts   map[uint16]*roaring.Bitmap
}

func (s *store) snapshot() snapshot {
	s.mu.Lock()
	defer s.mu.Unlock()
	shot := snapshot{
		state:   state{Settings: s.analysis.Settings, Fingerprint: s.saved.Fingerprint, Saves: s.saved.Saves + 1, Next: s.next, Dead: s.dead},
		changes: s.changes, bytes: s.unsaved.bytes, removed: s.unsaved.removed, parts: map[uint16]*roaring.Bitmap{},
	}
	s.unsaved.removed, s.unsaved.bytes = roaring.New(), 0
	if s.hold != nil {
		shot.state.HeldFrom = &s.hold.from
	}
	for _, g := range s.segments {
		shot.state.Segments = append(shot.state.Segments, g.segmentInfo)
	}
	for _, t := range s.tails {
		shot.records = append(shot.records, t.records)
	}
	for numbers := shot.removed.Iterator(); numbers.HasNext(); {
		high := uint64(numbers.Next() >> 16)
		part := roaring.New()
		part.AddRange(high<<16, (high+1)<<16)
		part.And(s.removed)
		shot.parts[uint16(high)] = part
		numbers.AdvanceIfNeeded(uint32(min((high+1)<<16, 1<<32-1)))
	}
	return shot
}

// save makes all commits so far durable. A save cannot be half done, so any
// failure is latched, and ctx does not cut one short.
func (s *store) save(ctx context.Context) error {
	s.saving.Lock()
	defer s.saving.Unlock()
	if s.released {
		return storage.ErrClosed
	}
	if err := s.folder.fs.err(); err != nil {
		return err
	}
	shot := s.snapshot()
	if shot.changes == s.savedChanges {
		return nil
	}
	if !s.throwaway {
		ctx = context.WithoutCancel(ctx)
	}
	if err := s.write(ctx, &shot); err != nil {
		s.folder.fs.fail(fmt.Errorf("saving the index: %w", err))
	}
	if err := s.folder.fs.err(); err != nil {
		return err
	}
	s.saved, s.savedChanges = shot.state, shot.changes
	s.forgetSaved()
	wake(s.wakeMerge)
	return nil
}

// forgetSaved frees the saved documents of each tail that nothing has searched, as
// in a long add. Elsewhere they are the likeliest to be compared.
func (s *store) forgetSaved() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.tails {
		if !t.tables[0].Indexed(lsh.MaxDepth) && t.records.bytes > writeBehind {
			t.records.forget(s.saved.Next)
		}
	}
}

func (s *store) write(ctx context.Context, shot *snapshot) error {
	if s.db == nil {
		if err := s.spill(); err != nil {
			return err
		}
	}
	batch := s.db.NewBatch()
	defer batch.Close()
	parts := s.parts(shot.bytes)
	if shot.bytes > writeBehind*int(shot.state.Next-s.saved.Next) {
		parts = 1 // pebble copies a huge document several times over
	}
	writeDocuments := func(part int, set setFunc) error {
		first := func(part int) uint32 {
			return s.saved.Next + uint32(uint64(shot.state.Next-s.saved.Next)*uint64(part)/uint64(parts))
		}
		for _, r := range shot.records {
			for number := max(r.first, first(part)); number < min(r.end(), first(part+1)); number++ {
				if err := set(documentKey(number), r.get(number)); err != nil {
					return err
				}
			}
		}
		return nil
	}
	var err error
	if shot.bytes >= smallestTable {
		err = s.ingest(ctx, "documents", true, parts, writeDocuments)
	} else {
		err = writeDocuments(0, func(key, value []byte) error { return batch.Set(key, value, nil) })
	}
	if err != nil {
		return err
	}
	if err := writeRemovals(batch, shot); err != nil {
		return err
	}
	encoded, err := json.Marshal(shot.state)
	if err = errors.Join(err, batch.Set([]byte{statePrefix}, encoded, nil)); err != nil {
		return err
	}
	return batch.Commit(&pebble.WriteOptions{Sync: !s.throwaway})
}

func writeRemovals(batch *pebble.Batch, shot *snapshot) error {
	for high, part := range shot.parts {
		part.RunOptimize()
		encoded, err := part.ToBytes()
		if err = errors.Join(err, batch.Set(removedKey(high), encoded, nil)); err != nil {
			return err
		}
	}
	const shortestRange = 256 // many small range tombstones would slow every read
	for from, to := range shot.removed.Ranges() {
		var err error
		if to-uint64(from) >= shortestRange {
			err = batch.DeleteRange(documentKey(from), documentKey(uint32(to)), nil)
		} else {
			for number := from; uint64(number) < to && err == nil; number++ {
				err = batch.Delete(documentKey(number), nil)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
