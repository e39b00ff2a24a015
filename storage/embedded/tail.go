package embedded

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/simidx/simidx/internal/memory"
	"github.com/simidx/simidx/internal/parallel"
	"github.com/simidx/simidx/lsh"
	"github.com/simidx/simidx/storage"
)

// A tail holds, in memory, the documents that no segment covers yet.
type tail struct {
	first     uint32
	tables    [storage.Tables]lsh.Table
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

func (t *tail) prefetch(buckets []storage.Bucket) {
	var slots [32]*uint32
	for some := range slices.Chunk(buckets, len(slots)) {
		for i, b := range some {
			slots[i] = t.tables[b.Table].FirstSlot(b.Key)
		}
		memory.Prefetch(slots[:len(some)])
	}
}

func (t *tail) appendEntries(entries []*storage.Entry) {
	for table := range t.tables {
		t.appendKeys(table, entries)
	}
	t.appendSketches(entries)
}

// appendBatch fills the tail's columns side by side, and returns the bytes of the
// documents.
func (t *tail) appendBatch(batch *storage.Batch, workers int) (bytes int) {
	if len(batch.Entries) < 128 {
		workers = 1
	}
	_ = parallel.For(context.Background(), workers, 1+storage.Tables, func(_, column int) error {
		if column > 0 {
			t.appendKeys(column-1, batch.Entries)
			return nil
		}
		t.appendSketches(batch.Entries)
		for _, document := range batch.Documents {
			bytes += t.records.append(document)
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

// records are encoded documents in blocks that never move or change, so a copy of
// this struct can be read with no lock, and strings may point into it.
type records struct {
	first   uint32 // the tail's earlier documents are only on disk
	blocks  [][]byte
	used    int      // of the last block
	places  []uint64 // block<<32 | offset of a 4-byte length and a record
	bytes   int      // ever appended, which is what a crash would have to analyse again
	largest int
}

const smallestBlock, largestBlock = 64 << 10, 512 << 10

func (r *records) end() uint32 { return r.first + uint32(len(r.places)) }

func (r *records) append(document *storage.Document) int {
	room := 4 + recordBound(document)
	if len(r.blocks) == 0 || r.used+room > len(r.blocks[len(r.blocks)-1]) {
		size := max(room, min(max(2*r.bytes, smallestBlock), largestBlock))
		r.blocks, r.used = append(r.blocks, memory.Make[byte](size)), 0
	}
	free := r.blocks[len(r.blocks)-1][r.used:]
	size := len(appendRecord(free[:4], document))
	binary.LittleEndian.PutUint32(free, uint32(size))
	r.places = append(memory.Grow(r.places, 1), uint64(len(r.blocks)-1)<<32|uint64(r.used))
	r.used, r.bytes, r.largest = r.used+size, r.bytes+size, max(r.largest, size)
	return size
}

// forget lets go of the records below a number.
func (r *records) forget(below uint32) {
	if below = min(below, r.end()); below <= r.first {
		return
	}
	r.first, r.places, r.blocks = below, r.places[below-r.first:], slices.Clone(r.blocks)
	needed := len(r.blocks) - 1
	if len(r.places) > 0 {
		needed = int(r.places[0] >> 32)
	}
	clear(r.blocks[:needed])
}

// get returns nil for a number that is not here.
func (r *records) get(number uint32) []byte {
	if number < r.first || number >= r.end() {
		return nil
	}
	place := r.places[number-r.first]
	stored := r.blocks[place>>32][uint32(place):]
	return stored[4:binary.LittleEndian.Uint32(stored)]
}
