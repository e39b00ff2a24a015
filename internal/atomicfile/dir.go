package atomicfile

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/simidx/simidx/internal/parallel"
)

// concurrentSyncs lets the file system put many files in one journal commit.
const concurrentSyncs = 32

// Dir is a folder being written, under a hidden name. A new folder appears in one
// step. Into one that exists the files move one by one, once all are on disk.
type Dir struct {
	path, staging string
	exists        bool
	modes         map[string]fs.FileMode // by name
}

// CreateDir starts a folder that is put at path, or merged into it, at Commit.
func CreateDir(path string) (*Dir, error) {
	d := &Dir{path: filepath.Clean(path), modes: map[string]fs.FileMode{}}
	d.staging = tempName(filepath.Dir(d.path))
	if _, err := os.Stat(d.path); err == nil {
		d.exists, d.staging = true, tempName(d.path)
	}
	if err := os.Mkdir(d.staging, 0o777); err != nil {
		return nil, describe(path, err)
	}
	return d, nil
}

// Create starts the file with this relative name, which must be closed before
// Commit. It gets mode, unless it replaces a file.
func (d *Dir) Create(name string, mode fs.FileMode) (*os.File, error) {
	final, staged := filepath.Join(d.path, name), filepath.Join(d.staging, name)
	old, err := os.Stat(final)
	if err == nil && old.IsDir() {
		return nil, describe(final, errors.New("it is a folder"))
	} else if err == nil {
		mode = old.Mode().Perm()
	}
	if err := os.MkdirAll(filepath.Dir(staged), 0o777); err != nil {
		return nil, describe(final, err)
	}
	file, err := os.OpenFile(staged, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, describe(final, err)
	}
	d.modes[name] = mode
	return file, nil
}

// Commit syncs the files and puts them in place. On an error it aborts.
func (d *Dir) Commit() error {
	defer d.Abort()
	if err := d.publish(); err != nil {
		return describe(d.path, err)
	}
	return nil
}

func (d *Dir) publish() error {
	names := slices.Sorted(maps.Keys(d.modes))
	err := parallel.For(context.Background(), concurrentSyncs, len(names), func(_, i int) error {
		file, err := os.OpenFile(filepath.Join(d.staging, names[i]), os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		_ = file.Chmod(d.modes[names[i]]) // some file systems have no modes
		return errors.Join(file.Sync(), file.Close())
	})
	if err != nil {
		return err
	}
	if !d.exists {
		if err := syncFolders(d.staging, names); err != nil {
			return err
		}
		if err := os.Rename(d.staging, d.path); err != nil {
			return err
		}
		return SyncDir(filepath.Dir(d.path))
	}
	for _, name := range names {
		final := filepath.Join(d.path, name)
		if err := os.MkdirAll(filepath.Dir(final), 0o777); err != nil {
			return err
		}
		if err := os.Rename(filepath.Join(d.staging, name), final); err != nil {
			return err
		}
	}
	return syncFolders(d.path, names)
}

// syncFolders syncs every folder on the way from root to each name.
func syncFolders(root string, names []string) error {
	synced := map[string]bool{}
	for _, name := range names {
		for dir := filepath.Dir(name); !synced[dir]; dir = filepath.Dir(dir) {
			if err := SyncDir(filepath.Join(root, dir)); err != nil {
				return err
			}
			synced[dir] = true
		}
	}
	return nil
}

// Abort discards what was written. It does nothing after Commit, so it can be deferred.
func (d *Dir) Abort() { _ = os.RemoveAll(d.staging) }
