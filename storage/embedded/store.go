// Package embedded keeps an index in a folder, in pebble.
//
// New documents and their entries collect in a tail in memory. A save makes the
// documents durable; a seal writes a full tail's entries as an immutable segment
// of packed pages; segments merge in tiers. The order of writes follows from two
// invariants:
//
//   - The state record is the commit point. Whatever it does not name is garbage,
//     so documents and segments are written before it, and dropped after it.
//   - Only documents must be durable. Opening derives the entries of those that
//     no segment covers.
//
// docs/format.md describes the bytes.
package embedded

import (
	"context"
	"fmt"
	"math"
	"sync"
	"sync/atomic"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/cockroachdb/pebble/v2"

	"github.com/simidx/simidx/storage"
)

// How the memory budget is shared, in percent.
const (
	tailShare      = 16 // one tail fills while another is sealed
	firstTailShare = 90 // of a throwaway store, which has no use for caches before it spills
	cacheShare     = 60
	blockShare     = 3 // pebble's own cache
)

// writeBehind is how many bytes of documents start a save that nobody asked for,
// so that the Sync at the end of a long run has little left to do.
const writeBehind = 4 << 20

type store struct {
	view
	config    storage.Config
	analysis  storage.Analysis
	throwaway bool
	folder    *folder
	db        *pebble.DB // nil until a throwaway store spills
	cache     cache

	writer chan struct{} // holds a token during a commit or a transaction

	mu       sync.RWMutex
	closed   bool
	next     uint32
	removed  *roaring.Bitmap
	removals uint32 // the size of removed
	hold     *hold
	segments []*segment // oldest first
	tails    []*tail    // the last is filling, and any before it is being sealed
	changes  uint64     // counts changes to what the state record says
	unsaved  struct {
		removed *roaring.Bitmap
		bytes   int
	}
	dead uint32 // removals since the last compaction

	saving       sync.Mutex
	saved        state
	savedChanges uint64
	released     bool // pebble is closed

	sealing, merging     sync.Mutex
	lastSegment          atomic.Uint32
	wakeSeal, wakeMerge  chan struct{}
	stopUpkeep, abortAll context.CancelFunc
	upkeep               sync.WaitGroup
}

// A hold is an open transaction's claim: others see no document from its first
// number on, and still see those that it removed.
type hold struct {
	from    uint32
	removed *roaring.Bitmap
}

// A view is the store as a transaction sees it, or as everyone else does.
type view struct {
	s    *store
	hold *hold
}

func (s *store) share(percent int64) int { return int(min(s.config.Memory/100*percent, math.MaxInt)) }

// read takes the read lock, unless it returns an error.
func (v *view) read(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	v.s.mu.RLock()
	if err := v.usable(); err != nil {
		v.s.mu.RUnlock()
		return err
	}
	return nil
}

func (v *view) usable() error {
	if v.s.closed || v.hold != nil && v.hold != v.s.hold {
		return storage.ErrClosed
	}
	return nil
}

func (v *view) version() storage.Version {
	switch s := v.s; {
	case v.hold != nil:
		return storage.Version{Next: s.next, Removals: s.removals + uint32(v.hold.removed.GetCardinality())}
	case s.hold != nil:
		return storage.Version{Next: s.hold.from, Removals: s.removals}
	default:
		return storage.Version{Next: s.next, Removals: s.removals}
	}
}

func (v *view) sees(number uint32) bool {
	s := v.s
	if number >= s.next || s.removals > 0 && s.removed.Contains(number) {
		return false
	}
	if v.hold != nil {
		return !v.hold.removed.Contains(number)
	}
	return s.hold == nil || number < s.hold.from
}

func (v *view) allRemoved() *roaring.Bitmap {
	if v.hold != nil {
		return roaring.Or(v.s.removed, v.hold.removed)
	}
	return v.s.removed.Clone()
}

func (v *view) Version(ctx context.Context) (storage.Version, error) {
	if err := v.read(ctx); err != nil {
		return storage.Version{}, err
	}
	defer v.s.mu.RUnlock()
	return v.version(), nil
}

func (v *view) Changes(ctx context.Context, since storage.Version) (storage.Version, *roaring.Bitmap, error) {
	if err := v.read(ctx); err != nil {
		return storage.Version{}, nil, err
	}
	defer v.s.mu.RUnlock()
	now := v.version()
	if now.Removals == since.Removals {
		return now, roaring.New(), nil
	}
	return now, v.allRemoved(), nil
}

func (s *store) Remote() bool { return false }

// takeTurn waits for the right to write, which endTurn gives up.
func (s *store) takeTurn(ctx context.Context) error {
	if s.config.ReadOnly {
		return storage.ErrReadOnly
	}
	select {
	case s.writer <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *store) endTurn() { <-s.writer }

func (v *view) Commit(ctx context.Context, base storage.Version, batch *storage.Batch) error {
	s := v.s
	if v.hold == nil {
		if err := s.takeTurn(ctx); err != nil {
			return err
		}
		defer s.endTurn()
	}
	if err := s.awaitRoom(ctx); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := v.usable(); err != nil {
		return err
	}
	if v.version() != base {
		return storage.ErrConflict
	}
	if uint64(s.next)+uint64(len(batch.Documents)) >= math.MaxUint32 {
		return fmt.Errorf("the index has stored its limit of %d documents, deleted ones included: back it up, which numbers them afresh", s.next)
	}

	filling := s.tails[len(s.tails)-1]
	s.unsaved.bytes += filling.appendBatch(batch, s.config.Workers)
	s.next += uint32(len(batch.Documents))
	s.changes++
	if v.hold != nil {
		v.hold.removed.AddMany(batch.Remove)
	} else if len(batch.Remove) > 0 {
		s.remove(roaring.BitmapOf(batch.Remove...))
	}

	// A tail is sealed before its tables would leap past the limit.
	if len(s.tails) == 1 && filling.count > 0 && filling.bytes(2*len(batch.Documents)) > s.tailLimit() {
		s.freezeTail()
		wake(s.wakeSeal)
	} else if !s.throwaway && s.unsaved.bytes > writeBehind {
		wake(s.wakeSeal)
	}
	return nil
}

func (s *store) remove(numbers *roaring.Bitmap) {
	s.removed.Or(numbers)
	s.unsaved.removed.Or(numbers)
	removals := uint32(s.removed.GetCardinality())
	s.dead += removals - s.removals
	s.removals = removals
}

func (s *store) tailLimit() int {
	if s.throwaway && s.tails[0].first == 0 {
		return s.share(firstTailShare)
	}
	return s.share(tailShare)
}

func (s *store) freezeTail() { s.tails = append(s.tails, newTail(s.next)) }

// awaitRoom holds a writer back while sealing lags behind.
func (s *store) awaitRoom(ctx context.Context) error {
	s.mu.RLock()
	oldest := s.tails[0]
	full := len(s.tails) > 1 && oldest.bytes(0)+s.tails[1].bytes(0) > 2*s.share(tailShare)
	s.mu.RUnlock()
	if full {
		select {
		case <-oldest.sealed:
		case <-s.folder.fs.failed:
		case <-ctx.Done():
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return s.folder.fs.err()
}

func (s *store) Bytes(ctx context.Context) (int64, error) {
	if err := s.read(ctx); err != nil {
		return 0, err
	}
	defer s.mu.RUnlock()
	if s.db == nil {
		return 0, nil
	}
	return s.folder.size(s.folder.path)
}
