package embedded

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/simidx/simidx/storage"
)

// A transaction writes as usual, so it may be larger than memory. While it lasts
// the state record carries its first number, and opening removes all from there.
type transaction struct{ view }

func (s *store) Begin(ctx context.Context) (storage.Transaction, error) {
	if err := s.takeTurn(ctx); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.usable(); err != nil {
		s.endTurn()
		return nil, err
	}
	s.hold = &hold{from: s.next, removed: roaring.New()}
	return &transaction{view{s, s.hold}}, nil
}

func (t *transaction) Finish(ctx context.Context) error {
	// All but the last small write comes first, while a crash still undoes it.
	if err := t.s.Sync(ctx); err != nil {
		return err
	}
	if err := t.end(func() { t.s.remove(t.hold.removed) }); err != nil {
		return err
	}
	return t.s.Sync(context.WithoutCancel(ctx))
}

func (t *transaction) Abort() {
	_ = t.end(func() { t.s.removeFrom(t.hold.from) }) // fails only if it has ended
}

func (t *transaction) end(settle func()) error {
	s := t.s
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.hold != t.hold {
		return storage.ErrClosed
	}
	defer s.endTurn()
	if s.closed {
		s.hold = nil
		return storage.ErrClosed
	}
	if s.next > t.hold.from || !t.hold.removed.IsEmpty() {
		settle()
		s.changes++
	}
	s.hold = nil
	return nil
}

func (s *store) removeFrom(first uint32) {
	numbers := roaring.New()
	numbers.AddRange(uint64(first), uint64(s.next))
	s.remove(numbers)
}
