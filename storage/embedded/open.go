package embedded

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"time"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/sstable/block"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/simidx/simidx/storage"
)

// Open opens or makes the index in the folder config.Location.
func Open(ctx context.Context, config storage.Config) (storage.Store, error) {
	return On(vfs.Default)(ctx, config)
}

// On returns an Opener for another file system, such as one that simulates faults.
// Only the real one is locked against other processes.
func On(files vfs.FS) storage.Opener {
	return func(ctx context.Context, config storage.Config) (storage.Store, error) {
		s := newStore(config, newFolder(files, config.Location))
		if err := s.open(ctx, files == vfs.Default); err != nil {
			_ = s.release() // the first error says more
			return nil, err
		}
		s.startUpkeep()
		return s, nil
	}
}

// Throwaway opens an empty store that Close destroys. It touches the disk, in the
// system's temporary folder, only once config.Memory is full.
func Throwaway(_ context.Context, config storage.Config) (storage.Store, error) {
	analysis, err := config.Negotiate("", "")
	if err != nil {
		return nil, err
	}
	s := newStore(config, newFolder(vfs.Default, ""))
	s.analysis, s.throwaway, s.folder.fs.noSync = analysis, true, true
	s.folder.fs.explain = func(err error) error {
		return fmt.Errorf("the work outgrew memory, and writing it to %s failed: %w; free some space, set TMPDIR or raise --memory", os.TempDir(), err)
	}
	s.startUpkeep()
	return s, nil
}

func newStore(config storage.Config, folder *folder) *store {
	s := &store{
		config: config, folder: folder, removed: roaring.New(), tails: []*tail{newTail(0)},
		writer: make(chan struct{}, 1), wakeSeal: make(chan struct{}, 1), wakeMerge: make(chan struct{}, 1),
	}
	s.s, s.unsaved.removed, s.cache.budget = s, roaring.New(), s.share(cacheShare)
	return s
}

func (s *store) open(ctx context.Context, lock bool) error {
	exists, err := s.folder.look(s.config)
	if err != nil {
		return err
	}
	if !s.config.ReadOnly {
		if !exists {
			// Settings that would be refused must leave no folder behind.
			if _, err := s.config.Negotiate("", ""); err != nil {
				return err
			}
		}
		if err := s.folder.claim(); err != nil {
			return err
		}
	}
	if lock {
		if err := s.folder.acquire(ctx, s.config); err != nil {
			return err
		}
	}
	marker, err := s.folder.readMarker()
	if err != nil {
		return err
	}
	made := marker.Layout != 0
	if !made && s.config.ReadOnly {
		return s.folder.missing()
	}
	if err := s.openPebble(made); err != nil {
		return err
	}
	if err := s.loadState(marker); err != nil {
		return err
	}
	if s.analysis, err = s.config.Negotiate(s.saved.Settings, s.saved.Fingerprint); err != nil {
		return err
	}
	if s.saved.Settings == "" {
		s.saved.Fingerprint = s.analysis.Fingerprint
	}
	if !s.config.ReadOnly {
		if err := s.dropGarbage(ctx); err != nil {
			return err
		}
	}
	if err := s.recoverTail(ctx); err != nil || made {
		return err
	}
	s.changes++
	if err := s.save(ctx); err != nil {
		return err
	}
	return s.folder.writeMarker(s.saved.Saves)
}

// pebbleLog keeps pebble from printing, or ending the process.
type pebbleLog struct{ folder *folder }

func (pebbleLog) Infof(string, ...any)  {}
func (pebbleLog) Errorf(string, ...any) {}
func (l pebbleLog) Fatalf(format string, arguments ...any) {
	l.folder.fs.fail(l.folder.damaged(fmt.Errorf(format, arguments...)))
}

func (s *store) pebbleOptions() *pebble.Options {
	options := &pebble.Options{
		FS:                 s.folder.fs,
		FormatMajorVersion: pebble.FormatTableFormatV6,
		ReadOnly:           s.config.ReadOnly,
		DisableWAL:         s.throwaway,
		CacheSize:          int64(s.share(blockShare)),
		Logger:             pebbleLog{s.folder},
		EventListener: &pebble.EventListener{
			DataCorruption: func(pebble.DataCorruptionInfo) {}, // the read returns it as well
			BackgroundError: func(err error) {
				s.folder.fs.fail(s.folder.readFailed(err))
				time.Sleep(20 * time.Millisecond) // pebble retries with no pause
			},
		},
		// A damaged segment must not stop the index from opening to be repaired.
		DisableConsistencyCheck: true,
		DisableTableStats:       true,
		// A stalled write could wait for ever on a compaction that keeps failing.
		L0StopWritesThreshold: math.MaxInt32,
	}
	options.Experimental.ReadSamplingMultiplier = -1
	for level := range options.Levels {
		options.Levels[level].BlockSize = 16 << 10
		options.Levels[level].IndexBlockSize = 4 << 10
		options.Levels[level].Compression = func() *block.CompressionProfile { return block.MinLZCompression }
	}
	options.EnsureDefaults()
	return options
}

func (s *store) openPebble(mustExist bool) error {
	f := s.folder
	if !s.config.ReadOnly {
		if err := errors.Join(f.fs.RemoveAll(f.join(scratchName)), f.fs.MkdirAll(f.join(scratchName), 0o777), f.fs.err()); err != nil {
			return err
		}
	}
	options := s.pebbleOptions()
	options.ErrorIfNotExists = mustExist
	db, err := pebble.Open(f.join(pebbleName), options)
	if err != nil {
		return f.readFailed(err)
	}
	s.db, s.cache.documents = db, make([]slot, min(s.cache.budget/1024+1, 1<<18))
	return f.fs.err()
}

func (s *store) loadState(marker marker) error {
	disk, err := s.db.NewIter(&pebble.IterOptions{LowerBound: []byte{removedPrefix}, UpperBound: []byte{statePrefix + 1}})
	if err != nil {
		return s.folder.readFailed(err)
	}
	defer disk.Close()
	for disk.First(); disk.Valid() && err == nil; disk.Next() {
		if disk.Key()[0] == statePrefix {
			err = json.Unmarshal(disk.Value(), &s.saved)
			continue
		}
		part := roaring.New()
		err = part.UnmarshalBinary(disk.Value())
		s.removed.Or(part)
	}
	if err = errors.Join(err, disk.Error()); err != nil {
		return s.folder.readFailed(err)
	}
	if s.saved.Saves < marker.Saves {
		return fmt.Errorf("%w: %s has lost its latest writes; restore a backup, or delete %s to go on without them", storage.ErrDamaged, s.folder.path, s.folder.join(markerName))
	}
	s.next, s.dead, s.removals = s.saved.Next, s.saved.Dead, uint32(s.removed.GetCardinality())
	for _, info := range s.saved.Segments {
		s.segments = append(s.segments, &segment{segmentInfo: info})
		s.lastSegment.Store(max(s.lastSegment.Load(), info.ID))
	}
	if s.saved.HeldFrom != nil {
		s.removeFrom(*s.saved.HeldFrom)
		s.changes++
	}
	return nil
}
