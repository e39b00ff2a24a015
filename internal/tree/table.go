package tree

import (
	"math/bits"
	"unsafe"

	"github.com/simidx/simidx/internal/memory"
)

// A Table is one tree in memory: a growing list of keys, searchable by bucket.
// The zero value is empty. Searches may run together, but not with changes.
//
// It searches by scanning until [Table.Index] builds a hash table of the buckets
// at one depth, which then also serves every deeper search.
type Table struct {
	keys  []uint64
	depth int
	// A slot is zero, or a tag above a reference. A reference below half the
	// table's size is one more than the position of the bucket's only key, and
	// any other is that much more than an index into shared.
	slots   []uint32
	shift   uint8 // from a hash to its slot
	free    uint8 // freeBits[depth]
	shared  []postings
	posted  int // capacity of all of shared
	scratch postings
}

// Keys returns the keys in the order they were appended.
func (t *Table) Keys() []uint64 { return t.keys }

// Bytes returns about how much memory the table holds with some more keys. It
// grows in leaps.
func (t *Table) Bytes(more int) int {
	keys, slots := cap(t.keys), len(t.slots)
	if len(t.keys)+more > keys {
		keys = t.roomFor(more)
	}
	if t.depth != 0 && len(t.keys)+more >= slots/2 {
		slots = 1 << sizeBitsFor(len(t.keys)+more)
	}
	return 8*keys + 4*slots + 24*cap(t.shared) + 16*t.posted
}

// Reset empties the table, keeping its depth and memory.
func (t *Table) Reset() {
	clear(t.slots)
	clear(t.shared)
	t.keys, t.shared, t.posted = t.keys[:0], t.shared[:0], 0
}

// Indexed reports whether searches at depth use the hash table.
func (t *Table) Indexed(depth int) bool { return t.depth != 0 && t.depth <= depth }

// Index makes searches at depth, and deeper, take constant time.
func (t *Table) Index(depth int) {
	if !t.Indexed(depth) {
		t.rebuild(depth)
	}
}

// Append adds keys. A key's position is the number of keys before it.
func (t *Table) Append(keys ...uint64) {
	from := len(t.keys)
	if from+len(keys) > cap(t.keys) {
		t.keys = append(make([]uint64, 0, t.roomFor(len(keys))), t.keys...)
	}
	t.keys = append(t.keys, keys...)
	switch {
	case t.depth == 0:
	case len(t.keys) >= len(t.slots)/2:
		t.rebuild(t.depth)
	default:
		t.insertFrom(from)
	}
}

// roomFor is how many keys to grow to. Room that is never touched costs no time, so a
// small table grows fourfold.
func (t *Table) roomFor(more int) int {
	const small = 1 << 16
	return max(2*cap(t.keys), min(4*cap(t.keys), small), len(t.keys)+more)
}

func sizeBitsFor(keys int) int {
	sizeBits := max(bits.Len(uint(keys))+1, 7)
	if sizeBits < 22 {
		sizeBits |= 1 // while memory is cheap, grow fourfold and rebuild half as often
	}
	return sizeBits
}

func (t *Table) rebuild(depth int) {
	sizeBits := sizeBitsFor(len(t.keys))
	*t = Table{keys: t.keys, depth: depth, free: freeBits[depth], shift: uint8(64 - sizeBits)}
	t.slots = memory.Make[uint32](1 << sizeBits)
	t.insertFrom(0)
}

// place returns the first slot to try for key's bucket, and its tag.
func (t *Table) place(key uint64) (at, tag, mask uint32) {
	hash := key >> (t.free & 63) * 0x9E3779B97F4A7C15
	mask = uint32(len(t.slots) - 1)
	return uint32(hash >> (t.shift & 63)), uint32(hash>>8) &^ mask, mask
}

// slot returns where a bucket is, or belongs. Buckets whose tags are equal may
// share a slot, and their keys tell them apart.
func (t *Table) slot(at, tag, mask uint32) *uint32 {
	for ; ; at = (at + 1) & mask {
		if slot := &t.slots[at]; *slot == 0 || *slot&^mask == tag {
			return slot
		}
	}
}

func (t *Table) insertFrom(from int) {
	half := uint32(len(t.slots) / 2)
	keys := t.keys[from:]
	for i, key := range keys {
		if i%prefetchGroup == 0 && len(keys) > 1 {
			t.prefetch(keys[i:min(i+prefetchGroup, len(keys))])
		}
		position := uint32(from + i)
		at, tag, mask := t.place(key)
		slot := t.slot(at, tag, mask)
		reference := *slot & mask
		if reference == 0 {
			*slot = tag | (position + 1)
			continue
		}
		if reference < half {
			first := append(make(postings, 0, 2), posting{t.keys[reference-1], reference - 1})
			reference = half + uint32(len(t.shared))
			t.shared, *slot = append(t.shared, first), tag|reference
			t.posted += cap(first)
		}
		bucket := &t.shared[reference-half]
		t.posted -= cap(*bucket)
		bucket.add(posting{key, position}, &t.scratch)
		t.posted += cap(*bucket)
	}
}

const prefetchGroup = 64

// FirstSlot returns the address that a search for key reads first, for prefetching.
// The table must be indexed.
func (t *Table) FirstSlot(key uint64) *uint32 {
	at, _, _ := t.place(key)
	return &t.slots[at]
}

// Beyond returns the addresses that a search for key reads after its first slot, for
// prefetching: the nearer one, or else the one that it leads to.
func (t *Table) Beyond(key uint64, nearer bool) *uint32 {
	at, tag, mask := t.place(key)
	switch reference, half := *t.slot(at, tag, mask)&mask, mask/2+1; {
	case reference >= half && nearer:
		return (*uint32)(unsafe.Pointer(&t.shared[reference-half]))
	case reference >= half:
		return &t.shared[reference-half][0].position
	case reference != 0:
		return (*uint32)(unsafe.Pointer(&t.keys[reference-1]))
	}
	return nil
}

func (t *Table) prefetch(keys []uint64) {
	var slots [prefetchGroup]*uint32
	for i, key := range keys {
		slots[i] = t.FirstSlot(key)
	}
	memory.Prefetch(slots[:len(keys)])
}

// MayHold is false only if key's bucket is empty. The table must be indexed. It
// has no branch on what it reads, so a loop of calls overlaps their cache misses.
func (t *Table) MayHold(key uint64) bool {
	at, tag, mask := t.place(key)
	first, second := t.slots[at], t.slots[(at+1)&mask]
	if first&^mask == tag {
		second = first
	}
	return min(first, second) != 0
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
	at, tag, mask := t.place(key)
	switch reference, half := *t.slot(at, tag, mask)&mask, mask/2+1; {
	case reference >= half:
		t.shared[reference-half].search(low, high, visit)
	case reference != 0 && t.keys[reference-1]-low <= high-low:
		visit(reference - 1)
	}
}
