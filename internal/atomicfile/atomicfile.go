// Package atomicfile writes files that appear whole or not at all, and are on
// disk once committed.
package atomicfile

import (
	"bufio"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
)

const (
	// writeBackStep is how much is written before the kernel is asked to start
	// on it, so that the final sync has little left to do.
	writeBackStep = 1 << 20
	maxLinks      = 40
)

// File is a file being written. It is not buffered.
type File struct {
	name   string // as the caller gave it
	target string // with links followed; empty when writing in place
	temp   string // empty while the file has no name
	file   *os.File

	written, writtenBack int64
	failure              error
}

// Create starts a file that replaces path at Commit, keeping its permissions.
// A symbolic link is followed. What cannot be replaced, such as a device, a
// pipe or the process's own standard output, is written in place.
func Create(path string) (*File, error) {
	f := &File{name: path}
	if err := f.open(); err != nil {
		f.Abort()
		return nil, describe(f.name, err)
	}
	return f, nil
}

func (f *File) open() error {
	old, err := os.Stat(f.name)
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return err
	case err == nil && old.IsDir():
		return errors.New("it is a folder")
	case err == nil && !old.Mode().IsRegular():
		f.file, err = os.OpenFile(f.name, os.O_WRONLY, 0)
		return err
	}
	target, descriptor, err := followLinks(f.name)
	if err != nil {
		return err
	}
	if descriptor {
		f.file, err = os.OpenFile(f.name, os.O_WRONLY|os.O_APPEND, 0)
		return err
	}
	f.target = target
	mode := fs.FileMode(0o666)
	if old != nil {
		mode = old.Mode().Perm()
	}
	if f.file = openUnnamed(filepath.Dir(target), mode); f.file == nil {
		temp := tempName(filepath.Dir(target))
		if f.file, err = os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode); err != nil {
			return err
		}
		f.temp = temp
	}
	if old != nil {
		// The umask has narrowed the mode; some file systems have none to set.
		_ = f.file.Chmod(mode)
	}
	return nil
}

// followLinks finds the file that path names, which need not exist. descriptor
// reports that the way led to an open file descriptor, as /dev/stdout does.
func followLinks(path string) (target string, descriptor bool, err error) {
	for range maxLinks {
		dir, base := filepath.Split(path)
		if dir, err = filepath.EvalSymlinks(dir + "."); err != nil {
			return "", false, err
		}
		if procfs, _ := filepath.Match("/proc/*/fd", dir); procfs || dir == "/dev/fd" {
			return "", true, nil
		}
		path = filepath.Join(dir, base)
		next, notLink := os.Readlink(path)
		if notLink != nil {
			return path, false, nil //nolint:nilerr // the chain ends here
		}
		if path = next; !filepath.IsAbs(next) {
			path = dir + string(filepath.Separator) + next
		}
	}
	return "", false, errors.New("too many symbolic links")
}

func tempName(dir string) string {
	return filepath.Join(dir, ".simidx-"+rand.Text()[:12]+".tmp")
}

// Write appends to the file. After a failure, Commit fails too.
func (f *File) Write(p []byte) (int, error) {
	n, err := f.file.Write(p)
	if err != nil {
		f.failure = describe(f.name, err)
		return n, f.failure
	}
	f.written += int64(n)
	if f.target != "" && f.written-f.writtenBack >= writeBackStep {
		startWriteBack(f.file, f.writtenBack, f.written-f.writtenBack)
		f.writtenBack = f.written
	}
	return n, nil
}

// Commit syncs the file and puts it in place. On an error it aborts.
func (f *File) Commit() error {
	defer f.Abort()
	if f.failure != nil {
		return f.failure
	}
	if err := f.publish(); err != nil {
		return describe(f.name, err)
	}
	return nil
}

func (f *File) publish() error {
	if f.target == "" {
		return f.file.Close()
	}
	if err := f.file.Sync(); err != nil {
		return err
	}
	if f.temp == "" {
		// A link cannot replace a file, so it too goes through a hidden name.
		temp := tempName(filepath.Dir(f.target))
		if err := link(f.file, temp); err != nil {
			return err
		}
		f.temp = temp
	}
	if err := f.file.Close(); err != nil {
		return err
	}
	if err := os.Rename(f.temp, f.target); err != nil {
		return err
	}
	f.temp = ""
	return SyncDir(filepath.Dir(f.target))
}

// Abort discards what was written. It does nothing after Commit, so it can be deferred.
func (f *File) Abort() {
	if f.file != nil {
		_ = f.file.Close()
	}
	if f.temp != "" {
		_ = os.Remove(f.temp)
		f.temp = ""
	}
	if f.failure == nil {
		f.failure = describe(f.name, fs.ErrClosed)
	}
}

// describe names the caller's path in place of a temporary one.
func describe(name string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	} else if linkErr, ok := errors.AsType[*os.LinkError](err); ok {
		err = linkErr.Err
	}
	return &fs.PathError{Op: "cannot write", Path: name, Err: err}
}

// SyncDir makes the names in a folder durable.
func SyncDir(path string) error {
	if runtime.GOOS == "windows" {
		return nil // folders cannot be synced there
	}
	dir, err := os.Open(path)
	if errors.Is(err, fs.ErrPermission) {
		return nil // a folder may be writable and yet not readable
	} else if err != nil {
		return err
	}
	defer dir.Close()
	if err := dir.Sync(); err != nil && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}

// WriteFile creates path with what fill writes, through a buffer. If fill fails,
// path is left as it was.
func WriteFile(path string, fill func(io.Writer) error) error {
	f, err := Create(path)
	if err != nil {
		return err
	}
	defer f.Abort()
	buffered := bufio.NewWriterSize(f, 64<<10)
	if err := fill(buffered); err != nil {
		return err
	}
	if err := buffered.Flush(); err != nil {
		return err
	}
	return f.Commit()
}
