package embedded

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/simidx/simidx/storage"
)

// closingTail is how many unsealed documents, or bytes of them, Close leaves for
// the next Open to analyse.
const closingTail, closingTailBytes = 256, 256 << 10

func (s *store) Close() error {
	s.mu.Lock()
	closed := s.closed
	s.closed = true
	s.mu.Unlock()
	if closed {
		return storage.ErrClosed
	}
	if s.throwaway {
		s.abortAll()
	}
	s.stopUpkeep()
	s.upkeep.Wait()
	defer s.abortAll()
	var err error
	if !s.throwaway && !s.config.ReadOnly {
		err = s.settle(context.Background())
	}
	return errors.Join(err, s.release())
}

func (s *store) Settle(ctx context.Context) error {
	if s.throwaway {
		return nil
	}
	if err := s.settle(ctx); err != nil {
		return err
	}
	// A process that ends without Close must not starve pebble's own compactions.
	return s.exclusively(func() error {
		for s.db.Metrics().Compact.NumInProgress > 0 && ctx.Err() == nil && s.folder.fs.err() == nil {
			time.Sleep(time.Millisecond)
		}
		return ctx.Err()
	})
}

// settle leaves the folder durable, and quick to open.
func (s *store) settle(ctx context.Context) error {
	s.mu.Lock()
	if t := s.tails[len(s.tails)-1]; t.count > closingTail || t.records.bytes+t.recovered > closingTailBytes {
		s.freezeTail()
	}
	s.mu.Unlock()
	if err := s.saveAndSeal(ctx); err != nil {
		return err
	}
	if err := s.mergeAsNeeded(ctx); err != nil {
		return err
	}
	s.saving.Lock()
	defer s.saving.Unlock()
	if s.savedChanges == 0 {
		return nil
	}
	return s.folder.writeMarker(s.saved.Saves)
}

func (s *store) release() (err error) {
	// These keep out any call that began before the store was closed.
	for _, lock := range s.upkeepLocks() {
		lock.Lock()
		defer lock.Unlock()
	}
	if s.db != nil {
		err = s.db.Close()
	}
	s.released = true
	if err = errors.Join(err, s.folder.release()); s.throwaway && s.folder.path != "" {
		err = errors.Join(err, os.RemoveAll(s.folder.path))
	}
	return err
}
