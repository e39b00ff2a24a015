package lsh

import (
	"math/bits"
	"slices"

	"github.com/simidx/simidx/internal/memory"
)

// A Table is one tree in memory: a growing list of keys, searchable by bucket.
// The zero value is empty. Searches may run together, but not with changes.
//
// It searches by scanning until [Table.Index] builds a hash table of the buckets
// at one depth, which then also serves every deeper search.
type Table struct {
	keys    []uint64
	depth   int
	slots   []uint64 // a bucket's hash in the top half, and a reference or zero below
	used    int
	shift   uint8 // from a hash to its slot
	free    uint8 // freeBits[depth]
	shared  []postings
	posted  int // capacity of all of shared
	scratch postings
}

// sharedBucket marks a reference as an index into Table.shared. Any other is one
// more than the position of the bucket's only key.
const sharedBucket = 1 << 31

// Keys returns the keys in the order they were appended.
func (t *Table) Keys() []uint64 { return t.keys }

// Bytes returns about how much memory the table holds.
func (t *Table) Bytes() int {
	return 8*cap(t.keys) + 8*len(t.slots) + 24*cap(t.shared) + 16*t.posted
}

// Reset empties the table, keeping its depth and memory.
func (t *Table) Reset() {
	clear(t.slots)
	clear(t.shared)
	t.keys, t.shared, t.used, t.posted = t.keys[:0], t.shared[:0], 0, 0
}

// Indexed reports whether searches at depth use the hash table.
func (t *Table) Indexed(depth int) bool { return t.depth != 0 && t.depth <= depth }

// Index makes searches at depth, and deeper, take constant time.
func (t *Table) Index(depth int) {
	if t.Indexed(depth) {
		return
	}
	*t = Table{keys: t.keys, depth: depth, free: freeBits[depth]}
	t.resize(1 << bits.Len(uint(2*max(len(t.keys), 16))))
	t.insertFrom(0)
}

// Append adds keys. A key's position is the number of keys before it.
func (t *Table) Append(keys ...uint64) {
	from := len(t.keys)
	t.keys = append(memory.Grow(t.keys, len(keys)), keys...)
	if t.depth != 0 {
		t.insertFrom(from)
	}
}

func (t *Table) hash(key uint64) uint64 {
	return key >> (t.free & 63) * 0x9E3779B97F4A7C15 &^ (1<<32 - 1)
}

// slot returns where a hash is, or belongs. Buckets whose hashes are equal share
// a slot, and their keys tell them apart.
func (t *Table) slot(hash uint64) *uint64 {
	for at := hash >> (t.shift & 63); ; at = (at + 1) & uint64(len(t.slots)-1) {
		if slot := &t.slots[at]; *slot == 0 || (*slot^hash)>>32 == 0 {
			return slot
		}
	}
}

func (t *Table) resize(size int) {
	old := t.slots
	t.slots, t.shift = memory.Make[uint64](size, size), uint8(64-bits.TrailingZeros(uint(size)))
	for _, slot := range old {
		if slot != 0 {
			*t.slot(slot) = slot
		}
	}
}

func (t *Table) insertFrom(from int) {
	for position := from; position < len(t.keys); position++ {
		if 2*t.used >= len(t.slots) {
			t.resize(2 * len(t.slots))
		}
		key := t.keys[position]
		hash := t.hash(key)
		slot := t.slot(hash)
		reference := uint32(*slot)
		if reference == 0 {
			*slot = hash | uint64(position+1)
			t.used++
			continue
		}
		if reference < sharedBucket {
			first := append(make(postings, 0, 2), posting{t.keys[reference-1], reference - 1})
			reference = sharedBucket | uint32(len(t.shared))
			t.shared, *slot = append(t.shared, first), hash|uint64(reference)
			t.posted += cap(first)
		}
		bucket := &t.shared[reference-sharedBucket]
		t.posted -= cap(*bucket)
		bucket.add(posting{key, uint32(position)}, &t.scratch)
		t.posted += cap(*bucket)
	}
}

// MayHold is false only if key's bucket at depth is empty. It has no branch on
// what it reads, so a loop of calls overlaps their cache misses.
func (t *Table) MayHold(key uint64, depth int) bool {
	if !t.Indexed(depth) {
		return len(t.keys) > 0
	}
	hash := t.hash(key)
	at := hash >> (t.shift & 63)
	first, second := t.slots[at], t.slots[(at+1)&uint64(len(t.slots)-1)]
	return min(first, max(min((first^hash)>>32, 1)^1, second)) != 0
}

// Search calls visit with the position of each key in key's bucket at depth,
// until it returns false. Equal keys come in the order they were appended.
func (t *Table) Search(key uint64, depth int, visit func(position uint32) bool) {
	low, high := Bucket(key, depth)
	if !t.Indexed(depth) {
		for position, key := range t.keys {
			if key-low <= high-low && !visit(uint32(position)) {
				return
			}
		}
		return
	}
	switch reference := uint32(*t.slot(t.hash(key))); {
	case reference >= sharedBucket:
		t.shared[reference-sharedBucket].search(low, high, visit)
	case reference != 0 && t.keys[reference-1]-low <= high-low:
		visit(reference - 1)
	}
}

type posting struct {
	key      uint64
	position uint32
}

// postings are the keys of one bucket, which a template can make huge. They lie
// in sorted runs whose lengths are the binary digits of their number, oldest run
// first, and the last few are unsorted.
type postings []posting

const shortestRun = 16

func (p *postings) add(entry posting, scratch *postings) {
	*p = append(*p, entry)
	all := *p
	if len(all)%shortestRun != 0 {
		return
	}
	for run := 1; run < shortestRun; run *= 2 {
		for at := len(all) - shortestRun; at < len(all); at += 2 * run {
			all[at : at+2*run].mergeHalves(scratch)
		}
	}
	for run := shortestRun; len(all)&run == 0; run *= 2 {
		all[len(all)-2*run:].mergeHalves(scratch)
	}
}

func (p postings) mergeHalves(scratch *postings) {
	*scratch = append(slices.Grow((*scratch)[:0], len(p)/2), p[:len(p)/2]...)
	older, newer := *scratch, p[len(p)/2:]
	for at := 0; len(older) > 0; at++ {
		if len(newer) > 0 && newer[0].key < older[0].key {
			p[at], newer = newer[0], newer[1:]
		} else {
			p[at], older = older[0], older[1:]
		}
	}
}

func (p postings) search(low, high uint64, visit func(position uint32) bool) {
	for len(p) >= shortestRun {
		run := p[:1<<(bits.Len(uint(len(p)))-1)]
		p = p[len(run):]
		at := 0
		for step := len(run) / 2; step > 0; step /= 2 {
			if run[at+step-1].key < low {
				at += step
			}
		}
		for ; at < len(run) && run[at].key <= high; at++ {
			if run[at].key >= low && !visit(run[at].position) {
				return
			}
		}
	}
	for _, entry := range p {
		if entry.key-low <= high-low && !visit(entry.position) {
			return
		}
	}
}
