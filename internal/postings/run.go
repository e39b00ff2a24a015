package postings

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"io"
	"iter"
	"slices"
	"sort"

	"github.com/simidx/simidx/internal/scratch"
)

type posting struct {
	key    Key
	member uint32
}

const (
	postingBytes = 8
	pageLength   = 64 // postings; a lookup reads about one page
	streamBuffer = 64 << 10
)

func decode(bytes []byte) posting {
	return posting{Key(binary.LittleEndian.Uint32(bytes)), binary.LittleEndian.Uint32(bytes[4:])}
}

// A run is a file of postings in the order of their keys.
type run struct {
	file   *scratch.File
	length int64
	firsts []Key // of each page
}

// A cursor reads a run from start to end.
type cursor struct {
	from *bufio.Reader
	left int64
	posting
}

func (c *cursor) advance() error {
	if c.left--; c.left < 0 {
		return nil
	}
	bytes, err := c.from.Peek(postingBytes)
	if err == nil {
		c.posting = decode(bytes)
		_, err = c.from.Discard(postingBytes)
	}
	return err
}

// writeRun merges sorted postings with some runs.
func writeRun(ctx context.Context, fresh iter.Seq[posting], older []*run) (*run, error) {
	file, err := scratch.Create()
	if err != nil {
		return nil, err
	}
	r, to := &run{file: file}, bufio.NewWriterSize(file, streamBuffer)
	write := func(p posting) {
		if r.length%pageLength == 0 {
			r.firsts, err = append(r.firsts, p.key), cmp.Or(err, ctx.Err())
		}
		r.length++
		_, failure := to.Write(binary.LittleEndian.AppendUint64(to.AvailableBuffer(), uint64(p.member)<<32|uint64(p.key)))
		err = cmp.Or(err, failure)
	}
	cursors := make([]*cursor, len(older))
	for i, old := range older {
		cursors[i] = &cursor{from: bufio.NewReaderSize(io.NewSectionReader(old.file, 0, old.length*postingBytes), streamBuffer), left: old.length}
		err = cmp.Or(err, cursors[i].advance())
	}
	writeOlderThrough := func(last Key) {
		for err == nil {
			var least *cursor
			for _, c := range cursors {
				if c.left >= 0 && c.key <= last && (least == nil || c.key < least.key) {
					least = c
				}
			}
			if least == nil {
				return
			}
			write(least.posting)
			err = cmp.Or(err, least.advance())
		}
	}
	for p := range fresh {
		if writeOlderThrough(p.key); err != nil {
			break
		}
		write(p)
	}
	writeOlderThrough(^Key(0))
	if err = cmp.Or(err, to.Flush()); err != nil {
		closeAll([]*run{r})
		return nil, err
	}
	return r, nil
}

// A runReader is scratch space for lookups.
type runReader struct {
	bytes []byte
	found []uint32
}

// members returns a key's list in a run, which is valid until the next call.
func (rr *runReader) members(r *run, key Key) ([]uint32, error) {
	first, _ := slices.BinarySearch(r.firsts, key)
	end := first
	if first < len(r.firsts) && r.firsts[first] == key {
		end += sort.Search(len(r.firsts)-first, func(i int) bool { return r.firsts[first+i] > key })
	}
	from, to := int64(max(first-1, 0))*pageLength, min(int64(end)*pageLength, r.length)
	size := int(to-from) * postingBytes
	rr.bytes, rr.found = slices.Grow(rr.bytes[:0], size)[:size], rr.found[:0]
	if _, err := r.file.ReadAt(rr.bytes, from*postingBytes); err != nil {
		return nil, err
	}
	for at := 0; at < size; at += postingBytes {
		if p := decode(rr.bytes[at:]); p.key == key {
			rr.found = append(rr.found, p.member)
		}
	}
	return rr.found, nil
}
