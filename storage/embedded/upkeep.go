package embedded

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/simidx/simidx/internal/parallel"
	"github.com/simidx/simidx/storage"
)

func wake(worker chan struct{}) {
	select {
	case worker <- struct{}{}:
	default:
	}
}

// startUpkeep runs seals and merges apart, so that a long merge holds up no writer.
func (s *store) startUpkeep() {
	var working, waiting context.Context
	working, s.abortAll = context.WithCancel(context.Background())
	waiting, s.stopUpkeep = context.WithCancel(working)
	run := func(wakeUp chan struct{}, work func(context.Context) error) {
		for {
			if _, woken := parallel.Receive(waiting, wakeUp); !woken {
				return
			}
			if err := work(working); err != nil {
				s.folder.fs.fail(err)
				return
			}
		}
	}
	if !s.config.ReadOnly {
		s.upkeep.Go(func() { run(s.wakeSeal, s.saveAndSeal) })
		s.upkeep.Go(func() { run(s.wakeMerge, s.mergeAsNeeded) })
	}
}

// upkeepLocks lists the locks in the order they are taken.
func (s *store) upkeepLocks() []*sync.Mutex { return []*sync.Mutex{&s.merging, &s.sealing, &s.saving} }

// fewestDead is the number of removals below which compacting is not worth it.
const fewestDead = 100

func (s *store) mergeAsNeeded(ctx context.Context) error {
	s.merging.Lock()
	defer s.merging.Unlock()
	for {
		s.mu.RLock()
		ripe, wasteful := mergeable(s.segments), s.dead >= fewestDead && s.dead > (s.next-s.removals)/2
		s.mu.RUnlock()
		var err error
		switch {
		case wasteful && !s.throwaway:
			err = s.compact(ctx)
		case ripe != nil:
			err = s.merge(ctx, ripe)
		default:
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// exclusively runs work while no merge does.
func (s *store) exclusively(work func() error) error {
	s.merging.Lock()
	defer s.merging.Unlock()
	if s.released {
		return storage.ErrClosed
	}
	return work()
}

func (s *store) Compact(ctx context.Context) error {
	if s.config.ReadOnly {
		return storage.ErrReadOnly
	} else if s.throwaway {
		return nil
	}
	return s.exclusively(func() error { return s.compact(ctx) })
}

func (s *store) compact(ctx context.Context) error {
	s.mu.RLock()
	dead, segments := s.dead, slices.Clone(s.segments)
	s.mu.RUnlock()
	from := uint32(0)
	for _, g := range segments {
		s.mu.RLock()
		stale := s.liveIn(from, g.End).GetCardinality() < uint64(g.Count)
		s.mu.RUnlock()
		if from = g.End; stale {
			if err := s.merge(ctx, []*segment{g}); err != nil {
				return err
			}
		}
	}
	if err := s.save(ctx); err != nil {
		return err
	}
	if err := s.db.Compact(ctx, []byte{documentPrefix}, []byte{statePrefix + 1}, false); err != nil {
		if errors.Is(err, ctx.Err()) {
			return err
		}
		return s.folder.readFailed(err)
	}
	s.mu.Lock()
	s.dead -= dead
	s.changes++
	s.mu.Unlock()
	return s.save(ctx)
}
