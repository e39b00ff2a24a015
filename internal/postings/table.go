// Package postings maps a shingle to the texts that have it.
//
// A shingle is known by 32 of its bits, so a list may hold strangers but never
// lacks a member. Members are numbers below 2³¹.
package postings

import (
	"math"
	"slices"

	"github.com/simidx/simidx/internal/memory"
)

// A Key stands for a shingle. It is never zero.
type Key uint32

// AppendKeys appends the key of each shingle. Different salts share keys only by chance.
func AppendKeys(dst []Key, shingles []uint64, salt uint64) []Key {
	dst = slices.Grow(dst, len(shingles))
	for _, shingle := range shingles {
		dst = append(dst, keyOf(shingle^salt))
	}
	return dst
}

func keyOf(shingle uint64) Key { return Key(max(shingle>>32, 1)) }

// A Table holds postings in memory. The zero value is empty. Reads may run
// together, but not with changes.
type Table struct {
	slots []slot // open-addressed
	used  int
	// A list is its length and its members, in a room whose size is a power of two.
	lists  []uint32
	ranked []uint64
}

// A slot's value is its key's only member, or inLists and where the list starts.
type slot struct {
	key   Key
	value [1]uint32
}

const inLists = 1 << 31

func (t *Table) first(key Key) int { return int(uint64(key) * uint64(len(t.slots)) >> 32) }

// slot returns where a key is, or belongs.
func (t *Table) slot(key Key) *slot {
	for at := t.first(key); ; at++ {
		if at == len(t.slots) {
			at = 0
		}
		if s := &t.slots[at]; s.key == 0 || s.key == key {
			return s
		}
	}
}

func (t *Table) members(s *slot) []uint32 {
	switch value := s.value[0]; {
	case s.key == 0:
		return nil
	case value < inLists:
		return s.value[:]
	default:
		list := t.lists[value-inLists:]
		return list[1 : 1+list[0]]
	}
}

// Members returns a key's list, which is valid until the table changes.
func (t *Table) Members(key Key) []uint32 {
	if t.used == 0 {
		return nil
	}
	return t.members(t.slot(key))
}

// Reserve makes room for n more postings, unless that would pass a budget in bytes.
func (t *Table) Reserve(n int, budget int64) bool {
	needed, affordable := (t.used+n)*4/3+1, int(min(budget/8, math.MaxInt32))-len(t.lists)
	size := len(t.slots)
	if needed > size {
		// The last step may be a short one, and leaves room for the lists to double.
		size = min(max(2*needed, 128), affordable-len(t.lists))
	}
	if size < needed || size > affordable || len(t.lists) > math.MaxInt32/4 {
		return false
	}
	if old := t.slots; size > len(old) {
		t.slots = memory.Make[slot](size)
		for _, s := range old {
			if s.key != 0 {
				*t.slot(s.key) = s
			}
		}
	}
	return true
}

// Prefetch starts loading the slots of the first few keys.
func (t *Table) Prefetch(keys []Key) {
	var slots [192]*uint32
	if keys = keys[:min(len(keys), len(slots))]; t.used > 0 {
		for i, key := range keys {
			slots[i] = &t.slots[t.first(key)].value[0]
		}
		memory.Prefetch(slots[:len(keys)])
	}
}

// Add posts a member, in room that was reserved.
func (t *Table) Add(key Key, member uint32) {
	s := t.slot(key)
	members := t.members(s)
	if len(members) == 0 {
		*s = slot{key, [1]uint32{member}}
		t.used++
		return
	}
	if filled := len(members) + 1; filled&(filled-1) == 0 {
		start := len(t.lists)
		t.lists = memory.Grow(t.lists, 2*filled)[:start+2*filled]
		copy(t.lists[start+1:], members)
		s.value[0] = inLists + uint32(start)
	}
	list := t.lists[s.value[0]-inLists:]
	list[0], list[len(members)+1] = uint32(len(members)+1), member
}

// AddRarest posts a member under n of its keys: those with the shortest lists, and
// on a tie those that lie apart, as one common phrase would hit all neighbours.
func (t *Table) AddRarest(keys []Key, n int, member uint32) {
	const stride = 4
	t.Prefetch(keys)
	t.ranked = t.ranked[:0]
	for first := range stride {
		for i := first; i < len(keys) && n > 0; i += stride {
			if length := len(t.Members(keys[i])); length > 0 {
				t.ranked = append(t.ranked, uint64(length)<<32|uint64(keys[i]))
			} else {
				t.Add(keys[i], member)
				n--
			}
		}
	}
	if n > 0 {
		slices.Sort(t.ranked)
		for _, ranked := range t.ranked[:n] {
			t.Add(Key(ranked), member)
		}
	}
}

// Filter returns a filter of the table's keys.
func (t *Table) Filter() Filter {
	filter := newFilter(max(t.used, 8))
	t.addTo(filter)
	return filter
}

func (t *Table) addTo(filter Filter) {
	for _, s := range t.slots {
		if s.key != 0 {
			word, mask := filter.bits(s.key)
			*word |= mask
		}
	}
}
