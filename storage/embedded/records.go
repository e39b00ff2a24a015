package embedded

import (
	"encoding/binary"
	"slices"

	"github.com/simidx/simidx/internal/memory"
	"github.com/simidx/simidx/storage"
)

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

// reserve returns the room for each document, which the caller must fill.
func (r *records) reserve(documents []*storage.Document) [][]byte {
	rooms := make([][]byte, len(documents))
	r.places = memory.Grow(r.places, len(documents))
	for i, document := range documents {
		size := 4 + recordSize(document)
		if len(r.blocks) == 0 || r.used+size > len(r.blocks[len(r.blocks)-1]) {
			r.blocks, r.used = append(r.blocks, make([]byte, max(size, min(max(2*r.bytes, smallestBlock), largestBlock)))), 0
		}
		rooms[i] = r.blocks[len(r.blocks)-1][r.used:][:size:size]
		r.places = append(r.places, uint64(len(r.blocks)-1)<<32|uint64(r.used))
		r.used, r.bytes, r.largest = r.used+size, r.bytes+size, max(r.largest, size)
	}
	return rooms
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

// from returns the rest of a block from a record's length on, or nil if it is not here.
func (r *records) from(number uint32) []byte {
	if number < r.first || number >= r.end() {
		return nil
	}
	place := r.places[number-r.first]
	return r.blocks[place>>32][uint32(place):]
}

// get returns nil for a number that is not here.
func (r *records) get(number uint32) []byte {
	stored := r.from(number)
	if stored == nil {
		return nil
	}
	return stored[4:binary.LittleEndian.Uint32(stored)]
}
