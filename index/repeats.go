package index

import (
	"context"
	"slices"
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

// note remembers where the items' texts are stored. It is for one goroutine only.
func (r *repeats) note(items []item) {
	const worthATable = 500
	if r.noted += len(items); r.noted < worthATable {
		return
	}
	slots := r.slots.Load()
	if slots == nil {
		slots = (*[repeatSlots]atomic.Uint64)(memory.Make[atomic.Uint64](repeatSlots))
		r.slots.Store(slots)
	}
	for i := range items {
		it := &items[i]
		number := it.outcome.number
		if it.repeated == nil && it.outside == nil && it.outcome.Match != nil && it.outcome.Match.Identical {
			number = bestOf(it.outcome.matches).number // stored earlier, or forgotten
		} else if it.outcome.Status != Stored {
			continue
		}
		slots[it.textHash%repeatSlots].Store(it.textHash>>32<<32 | uint64(number))
	}
}

// find sets repeated for each item whose very text is stored. It works in passes, so
// that the cache misses of different items overlap.
func (r *repeats) find(ctx context.Context, w *searcher, items []item) {
	for i := range items {
		items[i].textHash = xxhash.Sum64String(items[i].Text) ^ saltOf(items[i].Scope)
	}
	slots := r.slots.Load()
	if slots == nil {
		return
	}
	noted := w.buffer.shingles[:0]
	for i := range items {
		noted = append(noted, slots[items[i].textHash%repeatSlots].Load())
	}
	w.buffer.shingles, w.numbers, w.askers = noted, w.numbers[:0], w.askers[:0]
	for i, slot := range noted {
		if slot != 0 && slot>>32 == items[i].textHash>>32 {
			w.numbers, w.askers = append(w.numbers, uint32(slot)), append(w.askers, int32(i))
		}
	}
	if w.fetch(ctx, r.stored) != nil {
		return // the search will meet the error too
	}
	documents, found := slices.Clone(w.documents), make([]candidate, len(w.documents))
	for i, asker := range w.askers {
		if it, d := &items[asker], &documents[i]; d.ID != "" && d.Scope == it.Scope && d.Text == it.Text {
			found[i] = candidate{number: w.numbers[i], compared: true, jaccard: 1, document: d}
			it.repeated = found[i : i+1 : i+1]
		}
	}
}
