package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/simidx/simidx/internal/parallel"
	"github.com/simidx/simidx/storage"
)

// A transaction holds the writers' lock. It is not an SQL transaction, which on
// CockroachDB would hold up readers, and anywhere would die with its connection.
type transaction struct {
	view
	end     sync.Once
	release func() // stops the renewals and gives up the turn

	writing sync.Mutex
	state   state // as the state row has it
}

func (s *store) Begin(ctx context.Context) (storage.Transaction, error) {
	if err := s.takeTurn(ctx); err != nil {
		return nil, err
	}
	t, err := s.begin(ctx, s.endTurn, s.stamp)
	if err != nil {
		return nil, err
	}
	return t, nil
}

// begin takes the lock of an index that has one of the stamps. The caller has the
// turn. ended is called when the transaction ends, or fails to begin.
func (s *store) begin(ctx context.Context, ended func(), stamps ...int64) (*transaction, error) {
	token := newToken()
	locked, err := s.lock(ctx, token)
	if err != nil {
		if !errors.Is(err, storage.ErrLocked) {
			s.unlock(token) // it may have been taken all the same
		}
		ended()
		return nil, err
	}
	renewing, stop := context.WithCancel(s.db.life)
	go s.keepLock(renewing, token)
	t := &transaction{state: locked, release: func() { stop(); s.current.Store(nil); ended() }}
	t.s = s
	t.pending.Store(&pending{holder: token, version: locked.Version, removed: roaring.New()})
	s.current.Store(t)
	if !slices.Contains(stamps, locked.stamp) {
		err = s.otherAnalysis()
	} else if locked.step > 0 {
		err = t.sweep(ctx)
	}
	if err != nil {
		t.Abort()
		return nil, err
	}
	return t, nil
}

// move takes the state row to another value, together with some work.
func (t *transaction) move(ctx context.Context, to state, work statement) error {
	done, _, err := t.s.swap(ctx, t.state, to, work)
	if err == nil && !done {
		err = errLockLost
	}
	if err == nil {
		t.state = to
	}
	return err
}

// stage does work under the lock, and leaves the version as it is.
func (t *transaction) stage(ctx context.Context, work statement) error {
	to := t.state
	to.step++
	return t.move(ctx, to, work)
}

// sweep deletes the rows that are beyond the version.
func (t *transaction) sweep(ctx context.Context) error {
	for _, table := range []struct {
		name, key string
		from      uint32
	}{{"@documents", "number", t.state.Next}, {"@entries", "number", t.state.Next}, {"@removals", "ordinal", t.state.Removals}} {
		rows, err := t.s.db.query(ctx, fmt.Sprintf(`SELECT max(%s) + 1 FROM %s`, table.key, table.name))
		if err != nil {
			return err
		}
		sql := writing(fmt.Sprintf(`DELETE FROM %s WHERE %s >= $14 AND %[2]s < $15`, table.name, table.key) + ifWon)
		for from, span := int64(table.from), int64(t.s.limits.documents); from < min(rows[0].integer(0), math.MaxUint32); from += span {
			if err := t.stage(ctx, statement{sql: sql, arguments: []argument{integer(from), integer(from + span)}}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *transaction) Commit(ctx context.Context, base storage.Version, batch *storage.Batch) error {
	t.writing.Lock()
	defer t.writing.Unlock()
	p := t.pending.Load()
	if err := cmp.Or(p.failure, ctx.Err()); err != nil {
		return err
	} else if p.version != base {
		return storage.ErrConflict
	}
	for c, err := range t.s.chunks(base, batch) {
		if err == nil {
			err = t.stage(ctx, c.statement(t.s.sql().stage))
		}
		if err != nil {
			// Some of the batch may be staged, so nothing can follow it.
			t.pending.CompareAndSwap(p, &pending{holder: p.holder, removed: p.removed, failure: fmt.Errorf("the transaction has failed: %w", err)})
			return err
		}
	}
	removed := p.removed
	if len(batch.Remove) > 0 {
		removed = roaring.Or(removed, roaring.BitmapOf(batch.Remove...))
	}
	if !t.pending.CompareAndSwap(p, &pending{holder: p.holder, version: batch.After(base), removed: removed}) {
		return storage.ErrClosed
	}
	return nil
}

func (t *transaction) Finish(ctx context.Context) error {
	t.writing.Lock()
	defer t.writing.Unlock()
	p := t.pending.Load()
	if err := cmp.Or(p.failure, ctx.Err()); err != nil {
		return err
	}
	work := statement{sql: writing()}
	if count := p.removed.GetCardinality(); count > 0 {
		// The only statement of unbounded size: removals must show all at once.
		const staged = ` WHERE number IN (SELECT number FROM @removals WHERE ordinal >= $2)` + ifWon
		work.sql, work.timeout = writing(`DELETE FROM @documents`+staged, `DELETE FROM @entries`+staged), answerTimeout+time.Duration(count)*20*time.Millisecond
	}
	err := t.move(ctx, state{Version: p.version, stamp: t.s.stamp}, work)
	t.close(err != nil)
	return err
}

func (t *transaction) Abort() { t.close(true) }

func (t *transaction) close(unlock bool) {
	t.end.Do(func() {
		p := t.pending.Swap(&pending{removed: roaring.New(), failure: storage.ErrClosed})
		if unlock {
			t.s.unlock(p.holder)
		}
		t.release()
	})
}

func (s *store) Rebuild(ctx context.Context) error { return s.rebuild(ctx, true) }

// rebuild derives the entries again: always, or only if they have another stamp.
// Under the same stamp searches go on, as each entry is replaced in one step.
func (s *store) rebuild(ctx context.Context, always bool) error {
	if err := s.takeTurn(ctx); err != nil {
		return err
	}
	t, err := s.begin(ctx, s.endTurn, s.stamp, s.stampAtOpen, 0)
	if err != nil {
		return err
	}
	defer t.Abort()
	if t.state.stamp != s.stamp {
		unstamped := t.state
		unstamped.stamp = 0
		unstamped.step++
		err = t.move(ctx, unstamped, statement{sql: writing()})
	} else if !always {
		return nil
	}
	if err == nil {
		err = t.sweep(ctx)
	}
	for from := uint32(0); err == nil && from < t.state.Next; {
		from, err = t.rewrite(ctx, from)
	}
	if err != nil {
		return err
	}
	return t.Finish(ctx)
}

// rewrite replaces the entries of some documents, and returns where to go on.
func (t *transaction) rewrite(ctx context.Context, from uint32) (to uint32, err error) {
	records, err := t.Scan(ctx, from, t.state.Next)
	if err != nil {
		return 0, err
	}
	if records, to = records[:min(len(records), t.s.limits.documents)], t.state.Next; len(records) > 0 {
		to = records[len(records)-1].Number + 1
	}
	entries := make([]storage.Entry, len(records))
	err = parallel.For(ctx, t.s.config.Workers, len(records), func(_, i int) error {
		t.s.analysis.Derive(&records[i].Document, &entries[i])
		return nil
	})
	if err != nil {
		return 0, err
	}
	arrays := newEntryArrays(len(records))
	for i := range records {
		arrays.add(records[i].Number, &entries[i])
	}
	if err := t.stage(ctx, statement{sql: t.s.sql().rewrite, arguments: arrays[:]}); err != nil {
		return 0, err
	}
	strays := writing(`DELETE FROM @entries WHERE number >= $14 AND number < $15 AND NOT (number = ANY ($16))` + ifWon)
	return to, t.stage(ctx, statement{sql: strays, arguments: []argument{integer(from), integer(to), arrays[0]}})
}
