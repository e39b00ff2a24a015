package embedded

import (
	"bufio"
	"context"
	"errors"

	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/sstable/block"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// ingest writes keys, in order, as one sorted file, and hands it to pebble whole.
func (s *store) ingest(ctx context.Context, name string, compress bool, fill func(set func(key, value []byte) error) error) error {
	f := s.folder
	path := f.join(scratchName, name+".sst")
	file, err := f.fs.Create(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	// Even after a failure, when it may be what fills the disk.
	defer func() { _ = f.fs.Unwrap().Remove(path) }()

	options := s.pebbleOptions().MakeWriterOptions(0, s.db.TableFormat())
	if !compress {
		options.Compression, options.BlockSize = block.NoCompression, 2<<10 // one page a block
	}
	file = vfs.NewSyncingFile(file, vfs.SyncingFileOptions{BytesPerSync: 1 << 20})
	writer := sstable.NewWriter(&sortedFile{file, bufio.NewWriterSize(file, 256<<10)}, options)
	err = fill(func(key, value []byte) error {
		if err := errors.Join(ctx.Err(), f.fs.err()); err != nil {
			return err
		}
		return writer.Set(key, value)
	})
	if closing := writer.Close(); err == nil {
		err = closing
	}
	if err == nil && f.fs.err() == nil {
		err = s.db.Ingest(ctx, []string{path})
	}
	if failure := f.fs.err(); failure != nil {
		return failure
	}
	return err
}

// sortedFile is pebble's file writer with a buffer large enough to save system calls.
type sortedFile struct {
	file   vfs.File
	buffer *bufio.Writer
}

func (f *sortedFile) Write(data []byte) error {
	_, err := f.buffer.Write(data)
	return err
}

func (f *sortedFile) Finish() error {
	return errors.Join(f.buffer.Flush(), f.file.Sync(), f.file.Close())
}

func (f *sortedFile) Abort() { _ = f.file.Close() }
