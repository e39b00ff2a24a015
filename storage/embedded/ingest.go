package embedded

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/sstable/block"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/simidx/simidx/internal/parallel"
)

type setFunc = func(key, value []byte) error

// mostParts bounds the files of one ingestion, and the memory for writing them.
const mostParts = 4

// parts says how many files to write side by side for some bytes.
func (s *store) parts(bytes int) int {
	return min(bytes/smallestTable+1, parallel.Workers(s.config.Workers), mostParts)
}

// ingest has each part write a range of keys, in order, as one sorted file, and hands
// those to pebble whole.
func (s *store) ingest(ctx context.Context, name string, compress bool, parts int, fill func(part int, set setFunc) error) error {
	f, paths := s.folder, make([]string, parts)
	for part := range paths {
		paths[part] = f.join(scratchName, fmt.Sprintf("%s-%d.sst", name, part))
		// Even after a failure, when it may be what fills the disk.
		defer func() { _ = f.fs.Unwrap().Remove(paths[part]) }()
	}
	err := parallel.For(ctx, parts, parts, func(_, part int) error {
		return s.writeSorted(ctx, paths[part], compress, func(set setFunc) error { return fill(part, set) })
	})
	if err == nil && f.fs.err() == nil {
		err = s.db.Ingest(ctx, paths)
	}
	return cmp.Or(f.fs.err(), err)
}

func (s *store) writeSorted(ctx context.Context, path string, compress bool, fill func(setFunc) error) error {
	file, err := s.folder.fs.Create(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	options := s.pebbleOptions().MakeWriterOptions(0, s.db.TableFormat())
	if !compress {
		options.Compression, options.BlockSize = block.NoCompression, 2<<10 // one page a block
	}
	file = vfs.NewSyncingFile(file, vfs.SyncingFileOptions{BytesPerSync: 1 << 20})
	writer := sstable.NewWriter(&sortedFile{file, bufio.NewWriterSize(file, 128<<10)}, options)
	err = fill(func(key, value []byte) error {
		if err := cmp.Or(ctx.Err(), s.folder.fs.err()); err != nil {
			return err
		}
		return writer.Set(key, value)
	})
	return cmp.Or(err, writer.Close())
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
