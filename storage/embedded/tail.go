package embedded

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/simidx/simidx/internal/memory"
	"github.com/simidx/simidx/internal/parallel"
	"github.com/simidx/simidx/internal/tree"
	"github.com/simidx/simidx/lsh"
	"github.com/simidx/simidx/storage"
)

// A tail holds, in memory, the documents that no segment covers yet.
type tail struct {
	first     uint32
	tables    [storage.Tables]tree.Table
	sketches  [][]lsh.Sketch // in blocks, so that growing copies little
	count     uint32
	records   records
	recovered int // bytes of text that opening had to analyse
	sealed    chan struct{}
}

const sketchBlock = 1 << 12

func newTail(first uint32) *tail {
	return &tail{first: first, records: records{first: first}, sealed: make(chan struct{})}
}

func (t *tail) end() uint32 { return t.first + t.count }

// bytes returns about how much memory the tail holds with the keys of some more documents.
func (t *tail) bytes(more int) int {
	// Comparing two huge documents takes many times their size, and the tail gives way.
	total := 64*int(t.count) + t.records.bytes + 8*cap(t.records.places) + 8*t.records.largest
	for i := range t.tables {
		total += t.tables[i].Bytes(more)
	}
	return total
}

func (t *tail) sketch(number uint32) *lsh.Sketch {
	position := number - t.first
	return &t.sketches[position/sketchBlock][position%sketchBlock]
}

func (t *tail) appendEntry(entry *storage.Entry) {
	for table, key := range entry.Keys {
		t.tables[table].Append(key)
	}
	t.appendSketches([]*storage.Entry{entry})
}

// appendBatch fills the tail's columns side by side, and returns the bytes of the
// documents.
func (t *tail) appendBatch(batch *storage.Batch, workers int) (bytes int) {
	rooms := t.records.reserve(batch.Documents)
	for _, room := range rooms {
		bytes += len(room)
	}
	const group = 64
	if len(rooms) < 2*group && bytes < smallestBlock {
		workers = 1
	}
	groups := (len(rooms) + group - 1) / group
	_ = parallel.For(context.Background(), workers, groups+storage.Tables+1, func(_, task int) error {
		switch table := task - groups; {
		case table < 0:
			for i := task * group; i < min((task+1)*group, len(rooms)); i++ {
				appendRecord(binary.LittleEndian.AppendUint32(rooms[i][:0], uint32(len(rooms[i]))), batch.Documents[i])
			}
		case table < storage.Tables:
			t.appendKeys(table, batch.Entries)
		default:
			t.appendSketches(batch.Entries)
		}
		return nil
	})
	return bytes
}

func (t *tail) appendKeys(table int, entries []*storage.Entry) {
	var column [256]uint64
	for some := range slices.Chunk(entries, len(column)) {
		for i, entry := range some {
			column[i] = entry.Keys[table]
		}
		t.tables[table].Append(column[:len(some)]...)
	}
}

func (t *tail) appendSketches(entries []*storage.Entry) {
	for _, entry := range entries {
		if t.count%sketchBlock == 0 {
			t.sketches = append(t.sketches, nil)
		}
		block := &t.sketches[len(t.sketches)-1]
		if len(*block) == cap(*block) {
			*block = append(memory.Make[lsh.Sketch](min(max(8*int(t.count), 64), sketchBlock))[:0], *block...)
		}
		*block = append(*block, entry.Sketch)
		t.count++
	}
}
