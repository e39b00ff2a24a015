package embedded

import (
	"io"
	"os"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// failStop is the file system that pebble is given. Pebble answers a failed write
// by ending the process, panicking under a lock or retrying for ever, so it never
// sees one. The first failure is latched, and from then on writes go nowhere and
// appear to succeed. To the disk that is a crash, which pebble survives; the store
// checks the latch before it acknowledges anything.
type failStop struct {
	vfs.FS
	noSync  bool
	explain func(error) error
	once    sync.Once
	failure error
	failed  chan struct{}
}

func (f *failStop) fail(err error) {
	f.once.Do(func() {
		f.failure = err
		close(f.failed)
	})
}

func (f *failStop) err() error {
	select {
	case <-f.failed:
		return f.failure
	default:
		return nil
	}
}

// try makes a change to the disk, unless one has failed.
func (f *failStop) try(change func() error) error {
	if f.err() == nil {
		if err := change(); err != nil {
			f.fail(f.explain(err))
		}
	}
	return nil
}

// optional is try for a change whose failure pebble expects and handles.
func (f *failStop) optional(change func() error) error {
	if f.err() == nil {
		return change()
	}
	return nil
}

func (f *failStop) file(open func() (vfs.File, error)) (vfs.File, error) {
	var file vfs.File
	_ = f.try(func() (err error) {
		file, err = open()
		return err
	})
	if file == nil {
		return f.nowhere()
	}
	return &failStopFile{file, f}, nil
}

func (f *failStop) nowhere() (vfs.File, error) {
	file, err := vfs.NewMem().Create("nowhere", vfs.WriteCategoryUnspecified)
	return &failStopFile{file, f}, err
}

func (f *failStop) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return f.file(func() (vfs.File, error) { return f.FS.Create(name, category) })
}

func (f *failStop) ReuseForWrite(old, name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return f.file(func() (vfs.File, error) { return f.FS.ReuseForWrite(old, name, category) })
}

func (f *failStop) OpenReadWrite(name string, category vfs.DiskWriteCategory, options ...vfs.OpenOption) (vfs.File, error) {
	return f.file(func() (vfs.File, error) { return f.FS.OpenReadWrite(name, category, options...) })
}

func (f *failStop) OpenDir(name string) (vfs.File, error) {
	return f.file(func() (vfs.File, error) { return f.FS.OpenDir(name) })
}

func (f *failStop) Rename(old, name string) error {
	return f.try(func() error { return f.FS.Rename(old, name) })
}

func (f *failStop) MkdirAll(name string, mode os.FileMode) error {
	return f.try(func() error { return f.FS.MkdirAll(name, mode) })
}

func (f *failStop) Link(old, name string) error {
	return f.optional(func() error { return f.FS.Link(old, name) })
}

func (f *failStop) Remove(name string) error {
	return f.optional(func() error { return f.FS.Remove(name) })
}

func (f *failStop) RemoveAll(name string) error {
	return f.optional(func() error { return f.FS.RemoveAll(name) })
}

// Lock does nothing: the folder has its own lock, which readers can share.
func (f *failStop) Lock(string) (io.Closer, error) { return io.NopCloser(nil), nil }

func (f *failStop) Unwrap() vfs.FS { return f.FS }

type failStopFile struct {
	vfs.File
	fs *failStop
}

func (f *failStopFile) Write(data []byte) (int, error) {
	return len(data), f.fs.try(func() error {
		_, err := f.File.Write(data)
		return err
	})
}

func (f *failStopFile) WriteAt(data []byte, offset int64) (int, error) {
	return len(data), f.fs.try(func() error {
		_, err := f.File.WriteAt(data, offset)
		return err
	})
}

func (f *failStopFile) sync(sync func() error) error {
	if f.fs.noSync {
		return nil
	}
	return f.fs.try(sync)
}

func (f *failStopFile) Sync() error     { return f.sync(f.File.Sync) }
func (f *failStopFile) SyncData() error { return f.sync(f.File.SyncData) }

func (f *failStopFile) SyncTo(length int64) (fullSync bool, err error) {
	err = f.sync(func() (err error) {
		fullSync, err = f.File.SyncTo(length)
		return err
	})
	return fullSync, err
}

// Preallocate does nothing, so that a small index is small on disk.
func (f *failStopFile) Preallocate(int64, int64) error { return nil }

func (f *failStopFile) Stat() (vfs.FileInfo, error) {
	info, err := f.File.Stat()
	if err == nil {
		return info, nil
	}
	f.fs.fail(f.fs.explain(err))
	empty, err := f.fs.nowhere()
	if err != nil {
		return nil, err
	}
	return empty.Stat()
}

func (f *failStopFile) Close() error {
	err := f.File.Close()
	return f.fs.try(func() error { return err })
}
