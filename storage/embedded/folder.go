package embedded

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/gofrs/flock"

	"github.com/simidx/simidx/storage"
)

// The entries of an index's folder.
const (
	markerName  = "simidx.json" // written last when an index is made
	lockName    = "simidx.lock" // made first
	pebbleName  = "pebble"
	scratchName = "scratch" // files on their way into place
)

// A folder is an index's files, seen from outside pebble.
type folder struct {
	path string
	fs   *failStop
	lock *flock.Flock // nil on a simulated file system
}

type marker struct {
	Layout int `json:"layout"`
	// Saves is the state's count at the last Close. Pebble takes a log that is
	// cut short for a crash, and this shows that it was damage.
	Saves uint64 `json:"saves"`
}

func newFolder(files vfs.FS, path string) *folder {
	f := &folder{path: path}
	f.fs = &failStop{FS: files, failed: make(chan struct{}), explain: func(err error) error {
		return fmt.Errorf("writing the index in %s: %w; all that was acknowledged is safe: free some space or mend the disk, then open the index again", f.path, err)
	}}
	return f
}

func (f *folder) join(names ...string) string {
	return f.fs.PathJoin(append([]string{f.path}, names...)...)
}

func (f *folder) damaged(cause error) error {
	summary, _, _ := strings.Cut(cause.Error(), "\n") // pebble adds lines for its own tools
	return fmt.Errorf("%w: %s: %s; `simidx check --repair` mends buckets, and lost documents need a backup", storage.ErrDamaged, f.path, summary)
}

func (f *folder) readFailed(err error) error {
	if failure := f.fs.err(); failure != nil {
		return failure
	}
	var system *fs.PathError
	if errors.As(err, &system) && !errors.Is(err, fs.ErrNotExist) && !pebble.IsCorruptionError(err) {
		return fmt.Errorf("reading the index in %s: %w", f.path, err)
	}
	return f.damaged(err)
}

// look reports whether the folder holds an index, and refuses one that holds
// something else.
func (f *folder) look(config storage.Config) (exists bool, err error) {
	names, err := f.fs.List(f.path)
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return false, fmt.Errorf("opening the index: %w", err)
	case slices.Contains(names, markerName) || slices.Contains(names, lockName):
		return true, nil
	case config.MustExist:
		return false, f.missing()
	case slices.ContainsFunc(names, func(name string) bool { return name != "lost+found" }):
		return false, fmt.Errorf("%s holds other files, so no index is made there: name a new or empty folder", f.path)
	}
	return false, nil
}

func (f *folder) missing() error {
	return fmt.Errorf("%w in %s: make one with `simidx add`, or name another with --index", storage.ErrNoIndex, f.path)
}

// claim makes the folder and its lock file, if they are missing.
func (f *folder) claim() error {
	if err := f.fs.MkdirAll(f.path, 0o777); err != nil {
		return err
	}
	if _, err := f.fs.Stat(f.join(lockName)); err != nil {
		// Create would replace a lock file that another process has just made.
		file, err := f.fs.OpenReadWrite(f.join(lockName), vfs.WriteCategoryUnspecified)
		if err != nil {
			return err
		}
		if err := errors.Join(file.Close(), f.sync(f.path), f.sync(f.fs.PathDir(f.join()))); err != nil {
			return err
		}
	}
	return f.fs.err()
}

// acquire takes the lock, which readers share and the system frees when a process dies.
func (f *folder) acquire(ctx context.Context, config storage.Config) error {
	f.lock = flock.New(f.join(lockName), flock.SetPermissions(0o666))
	try, holder := f.lock.TryLock, "reading or writing"
	if config.ReadOnly {
		try, holder = f.lock.TryRLock, "writing"
	}
	deadline := time.Now().Add(config.Wait)
	for attempt := 0; ; attempt++ {
		locked, err := try()
		switch {
		case err != nil:
			return fmt.Errorf("locking the index: %w", err)
		case locked:
			return nil
		case time.Now().After(deadline):
			return fmt.Errorf("%w: another process is still %s %s after %v; let it finish, wait longer with --wait, or share the index with `simidx serve`", storage.ErrLocked, holder, f.path, config.Wait)
		case attempt == 0 && config.OnWait != nil:
			config.OnWait()
		}
		select {
		case <-time.After(5 * time.Millisecond):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (f *folder) release() error {
	if f.lock == nil {
		return nil
	}
	return f.lock.Close()
}

// readMarker returns the zero marker if there is none.
func (f *folder) readMarker() (m marker, err error) {
	file, err := f.fs.Open(f.join(markerName))
	if errors.Is(err, fs.ErrNotExist) {
		return m, nil
	} else if err != nil {
		return m, f.readFailed(err)
	}
	defer file.Close()
	data, err := io.ReadAll(file)
	if err != nil {
		return m, f.readFailed(err)
	}
	if json.Unmarshal(data, &m) != nil || m.Layout < 1 {
		return m, fmt.Errorf("%w: %s is unreadable; delete that file and run `simidx check --repair`", storage.ErrDamaged, f.join(markerName))
	}
	if m.Layout > layoutVersion {
		return m, fmt.Errorf("%w: %s has layout %d, and this one reads up to %d; upgrade simidx", storage.ErrTooNew, f.path, m.Layout, layoutVersion)
	}
	return m, nil
}

func (f *folder) writeMarker(saves uint64) error {
	scratch := f.join(scratchName, markerName)
	file, err := f.fs.Create(scratch, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	return errors.Join(
		json.NewEncoder(file).Encode(marker{layoutVersion, saves}), file.Sync(), file.Close(),
		f.fs.Rename(scratch, f.join(markerName)), f.sync(f.path), f.fs.err())
}

func (f *folder) sync(path string) error {
	entries, err := f.fs.OpenDir(path)
	if err != nil {
		return err
	}
	return errors.Join(entries.Sync(), entries.Close())
}

// size sums the files below path.
func (f *folder) size(path string) (int64, error) {
	info, err := f.fs.Stat(path)
	if errors.Is(err, os.ErrNotExist) {
		return 0, nil // a compaction has just removed it
	} else if err != nil {
		return 0, err
	} else if !info.IsDir() {
		return info.Size(), nil
	}
	names, err := f.fs.List(path)
	var total int64
	for _, name := range names {
		size, err := f.size(f.fs.PathJoin(path, name))
		if err != nil {
			return 0, err
		}
		total += size
	}
	return total, err
}
