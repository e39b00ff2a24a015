package postings

import (
	"iter"
	"math"

	"github.com/simidx/simidx/internal/memory"
)

// A Tally counts in how many lists each member is. The zero value is empty.
type Tally struct {
	counts  []uint16 // by member
	touched []uint32
}

// Start empties the tally, for members below a number.
func (t *Tally) Start(members int) {
	for _, member := range t.touched {
		t.counts[member] = 0
	}
	t.touched = t.touched[:0]
	if more := members - len(t.counts); more > 0 {
		t.counts = memory.Grow(t.counts, more)[:members]
	}
}

// Count adds a list.
func (t *Tally) Count(members []uint32) {
	counts, n := t.counts, len(t.touched)
	touched := memory.Grow(t.touched, len(members))[:n+len(members)]
	for _, member := range members {
		count := uint32(counts[member])
		touched[n] = member
		n += int((count - 1) >> 31) // only the first time, and with no branch
		counts[member] = uint16(min(count+1, math.MaxUint16))
	}
	t.touched = touched[:n]
}

// AtLeast yields, in no order, the members that were counted some number of times
// or more. A count too high to keep is given as higher still.
func (t *Tally) AtLeast(least int) iter.Seq2[uint32, int] {
	return func(yield func(uint32, int) bool) {
		for _, member := range t.touched {
			count := int(t.counts[member])
			if count == math.MaxUint16 {
				count = math.MaxInt32 / 2
			}
			if count >= least && !yield(member, count) {
				return
			}
		}
	}
}
