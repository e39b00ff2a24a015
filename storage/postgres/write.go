package postgres

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/simidx/simidx/storage"
)

// A state is the part of the state row that every write compares and sets.
type state struct {
	storage.Version
	holder int64 // the lock's token, or zero if it is free
	step   int64 // counts staged statements; above zero, there may be rows to sweep
	stamp  int64
}

const stateColumns = `next, removals, holder, step, analysis`

func stateOf(r row) state {
	return state{storage.Version{Next: r.number(), Removals: uint32(r.integer(1))}, r.integer(2), r.integer(3), r.integer(4)}
}

func (s state) arguments() []argument {
	return []argument{integer(s.Next), integer(s.Removals), integer(s.holder), integer(s.step), integer(s.stamp)}
}

// swap runs a statement made by writing, and reports whether it took effect. If
// not, it returns the state that it found. The caller has the turn.
func (s *store) swap(ctx context.Context, from, to state, work statement) (done bool, now state, err error) {
	if to.holder == 0 {
		s.serial.Add(1)
	}
	own := []argument{blob(s.analysis.Fingerprint), integer(s.writer), integer(s.serial.Load())}
	work.arguments = slices.Concat(from.arguments(), to.arguments(), own, work.arguments)
	if rows, err := s.db.run(ctx, work); err != nil || len(rows) > 0 {
		return err == nil, to, err
	}
	// It may have lost to an earlier attempt of its own, whose answer never came.
	status, err := s.status(ctx)
	if to.holder == 0 {
		return status.receipt == s.serial.Load(), status.state, err
	}
	return status.state == to, status.state, err
}

// takeTurn waits for this store's other writers. endTurn lets the next one go.
func (s *store) takeTurn(ctx context.Context) error {
	if s.config.ReadOnly {
		return storage.ErrReadOnly
	}
	select {
	case s.turn <- struct{}{}:
		if s.closed.Load() {
			s.endTurn()
			return storage.ErrClosed
		}
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *store) endTurn() { <-s.turn }

func (s *store) Commit(ctx context.Context, base storage.Version, batch *storage.Batch) error {
	if err := s.takeTurn(ctx); err != nil {
		return err
	}
	defer s.endTurn()
	// The usual batch is one statement, and meets no lock.
	tried := false
	for c, err := range s.chunks(base, batch) {
		if err != nil {
			return err
		} else if !c.last {
			break
		}
		done, now, err := s.swap(ctx, state{Version: base, stamp: s.stamp}, state{Version: batch.After(base), stamp: s.stamp}, c.statement(s.sql().commit))
		if tried = true; done || err != nil {
			return err
		} else if now.Version != base {
			return storage.ErrConflict
		}
	}

	t, err := s.begin(ctx, func() {}, s.stamp)
	if err != nil {
		return err
	}
	defer t.Abort()
	if tried && t.state.Version != base {
		// An attempt that was given up for lost may have arrived during the wait.
		if status, err := s.status(ctx); err != nil || status.receipt == s.serial.Load() {
			return err
		}
	}
	if err = t.Commit(ctx, base, batch); err == nil {
		err = t.Finish(ctx)
	}
	if errors.Is(err, errLockLost) {
		return storage.ErrConflict
	}
	return err
}

// A chunk is as much of a batch as one statement takes, column by column.
type chunk struct {
	documents [documentColumns]argument
	entries   entryArrays
	removals  [removalColumns]argument
	last      bool
}

type entryArrays [entryColumns]argument

func newEntryArrays(count int) (e entryArrays) {
	for column := range entryColumns - 1 {
		e[column] = integers(count)
	}
	e[entryColumns-1] = blobs(count * (4 + sketchBytes))
	return e
}

func (e *entryArrays) add(number uint32, entry *storage.Entry) {
	e[0].addInteger(uint64(number))
	for table, key := range entry.Keys {
		e[1+table].addInteger(key)
	}
	encodeSketch(e[entryColumns-1].add(sketchBytes), &entry.Sketch)
}

func (c *chunk) statement(sql string) statement {
	return statement{sql: sql, arguments: slices.Concat(c.documents[:], c.entries[:], c.removals[:])}
}

// chunks cuts up a batch. There is at least one chunk.
func (s *store) chunks(base storage.Version, batch *storage.Batch) iter.Seq2[*chunk, error] {
	return func(yield func(*chunk, error) bool) {
		if uint64(base.Next)+uint64(len(batch.Documents)) >= math.MaxUint32 {
			yield(nil, fmt.Errorf("the index has stored its limit of %d documents, deleted ones included: merge it into a new one, which numbers them afresh", base.Next))
			return
		}
		count, bytes := min(len(batch.Documents), s.limits.documents), 0
		for _, d := range batch.Documents[:count] {
			bytes = min(bytes+len(d.ID)+len(d.Text)+128, mostBytes+2*partBytes)
		}
		newChunk := func() *chunk {
			return &chunk{
				documents: [...]argument{integers(count), integers(count), blobs(bytes)},
				entries:   newEntryArrays(count), removals: [...]argument{integers(0), integers(0)},
			}
		}
		c := newChunk()
		makeRoom := func() bool {
			if len(c.documents[2].value) < mostBytes && max(c.entries[0].count(), c.removals[0].count()) < s.limits.documents {
				return true
			}
			full := c
			c = newChunk()
			return yield(full, nil)
		}

		removed := roaring.BitmapOf(batch.Remove...)
		var record []byte
		for i, d := range batch.Documents {
			number := base.Next + uint32(i)
			if removed.Contains(number) {
				continue // a statement cannot delete the rows that it inserts
			}
			var err error
			if record, err = appendRecord(record[:0], d); err != nil {
				yield(nil, fmt.Errorf("document %q: %w", d.ID, err))
				return
			}
			for start := 0; start < len(record); start += partBytes {
				if !makeRoom() {
					return
				}
				c.documents[0].addInteger(uint64(number))
				c.documents[1].addInteger(uint64(start / partBytes))
				copy(c.documents[2].add(min(partBytes, len(record)-start)), record[start:])
			}
			c.entries.add(number, batch.Entries[i])
		}
		for i, number := range batch.Remove {
			if !makeRoom() {
				return
			}
			c.removals[0].addInteger(uint64(base.Removals) + uint64(i))
			c.removals[1].addInteger(uint64(number))
		}
		c.last = true
		yield(c, nil)
	}
}
