package embedded

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const (
	spillPrefix = "simidx-"
	// spillLockName marks a throwaway store's folder, and is locked while that is in use.
	spillLockName = "throwaway.lock"
)

// spill gives a throwaway store its folder.
func (s *store) spill() error {
	removeAbandoned()
	path, err := os.MkdirTemp("", spillPrefix)
	if err != nil {
		return s.folder.fs.explain(err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.folder.path, s.folder.lock = path, flock.New(filepath.Join(path, spillLockName))
	if s.folder.lock.Lock() != nil {
		_ = os.Remove(s.folder.lock.Path()) // with no locks here, nobody can tell that it is abandoned
	}
	return s.openPebble(false)
}

// removeAbandoned removes the folders of throwaway stores whose processes were killed.
func removeAbandoned() {
	const surelyLocked = time.Minute // after the file was made
	entries, _ := os.ReadDir(os.TempDir())
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), spillPrefix) {
			continue
		}
		path := filepath.Join(os.TempDir(), entry.Name())
		lock := flock.New(filepath.Join(path, spillLockName), flock.SetFlag(os.O_RDWR))
		if info, err := os.Lstat(lock.Path()); err != nil || !info.Mode().IsRegular() || time.Since(info.ModTime()) < surelyLocked {
			continue
		}
		if free, _ := lock.TryLock(); free && lock.Close() == nil {
			_ = os.RemoveAll(path) // another user's is not ours to remove
		}
	}
}
