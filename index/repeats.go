package index

import (
	"context"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"

	"github.com/simidx/simidx/internal/memory"
)

// repeats remember where a stream's texts were stored. Most duplicates are exact,
// and one comparison of bytes then spares all their analysis. What is forgotten is
// found the usual way, with the same outcome.
type repeats struct {
	stored source
	noted  int
	slots  atomic.Pointer[[repeatSlots]atomic.Uint64] // 32 bits of a text's hash, and its number
}

const repeatSlots = 1 << 17

// note is for one goroutine only.
func (r *repeats) note(hash uint64, number uint32) {
	const worthATable = 500
	if r.noted++; r.noted == worthATable {
		r.slots.Store((*[repeatSlots]atomic.Uint64)(memory.Make[atomic.Uint64](repeatSlots)))
	}
	if slots := r.slots.Load(); slots != nil {
		slots[hash%repeatSlots].Store(hash>>32<<32 | uint64(number))
	}
}

// find reports whether the item's very text is stored, and sets it.repeated if so.
func (r *repeats) find(ctx context.Context, it *item) bool {
	it.textHash = xxhash.Sum64String(it.Text) ^ saltOf(it.Scope)
	slots := r.slots.Load()
	if slots == nil {
		return false
	}
	noted := slots[it.textHash%repeatSlots].Load()
	if noted == 0 || noted>>32 != it.textHash>>32 {
		return false
	}
	found := new(struct {
		candidate
		numbers   [1]uint32
		documents [1]Document
	})
	d := &found.documents[0]
	// An error will come up again in the search.
	if found.numbers[0] = uint32(noted); r.stored.Fetch(ctx, found.numbers[:], found.documents[:]) != nil || d.ID == "" || d.Scope != it.Scope || d.Text != it.Text {
		return false
	}
	found.candidate = candidate{number: uint32(noted), compared: true, jaccard: 1, document: d}
	it.repeated = &found.candidate
	return true
}
