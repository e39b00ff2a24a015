package postings

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"math"
	"os"
	"slices"
)

// A Spilling table keeps to a budget of memory. What outgrows that goes to sorted
// runs in temporary files, which merge in tiers. Count may run on many goroutines,
// but not with changes.
type Spilling struct {
	budget int64
	table  Table
	runs   []*run // longest first
	filter Filter // of their keys
}

// NewSpilling returns an empty table for a budget in bytes.
func NewSpilling(budget int64) *Spilling { return &Spilling{budget: budget} }

// AddRarest is [Table.AddRarest], by the lists that are in memory.
func (s *Spilling) AddRarest(ctx context.Context, keys []Key, n int, member uint32) error {
	if forTable := s.budget / 4 * 3; !s.table.Reserve(n, forTable) {
		if err := s.spill(ctx); err != nil {
			return explain(ctx, err)
		}
		if !s.table.Reserve(n, forTable) {
			// One text must fit, and the room for a huge one must not stay.
			s.table = Table{}
			s.table.Reserve(n, math.MaxInt64)
		}
	}
	s.table.AddRarest(keys, n, member)
	return nil
}

func explain(ctx context.Context, err error) error {
	return cmp.Or(ctx.Err(), fmt.Errorf("the search outgrew memory, and keeping it in %s failed: %w; free some space, set TMPDIR or raise --memory", os.TempDir(), err))
}

func (s *Spilling) spill(ctx context.Context) error {
	if s.table.used == 0 {
		return nil
	} else if s.filter == nil {
		s.filter = newFilter(int(min(s.budget/8, 1<<28)))
	}
	s.table.addTo(s.filter)
	const tier = 4
	length, kept := int64(s.table.used+len(s.table.lists)/2), len(s.runs)
	for ; kept > 0 && s.runs[kept-1].length < tier*length; kept-- {
		length += s.runs[kept-1].length
	}
	merged, err := writeRun(ctx, s.table.drain(), s.runs[kept:])
	if err != nil {
		return err
	}
	closeAll(s.runs[kept:])
	s.runs = append(s.runs[:kept], merged)
	return nil
}

// drain yields the postings in the order of their keys, and leaves the table empty.
func (t *Table) drain() iter.Seq[posting] {
	return func(yield func(posting) bool) {
		defer func() {
			clear(t.slots)
			t.used, t.lists = 0, t.lists[:0]
		}()
		used := slices.DeleteFunc(t.slots, func(s slot) bool { return s.key == 0 })
		slices.SortFunc(used, func(a, b slot) int { return cmp.Compare(a.key, b.key) })
		for i := range used {
			for _, member := range t.members(&used[i]) {
				if !yield(posting{used[i].key, member}) {
					return
				}
			}
		}
	}
}

// Count adds the list of each key to a tally. It overwrites keys.
func (s *Spilling) Count(ctx context.Context, keys []Key, tally *Tally) error {
	s.table.Prefetch(keys)
	for _, key := range keys {
		if members := s.table.Members(key); members != nil {
			tally.Count(members)
		}
	}
	if len(s.runs) == 0 {
		return nil
	}
	var reader runReader
	for _, key := range s.filter.Sieve(keys) {
		for _, r := range s.runs {
			members, err := reader.members(r, key)
			if err = cmp.Or(err, ctx.Err()); err != nil {
				return explain(ctx, err)
			}
			tally.Count(members)
		}
	}
	return nil
}

// Close frees the files. A Count that is still running fails.
func (s *Spilling) Close() { closeAll(s.runs) }

func closeAll(runs []*run) {
	for _, r := range runs {
		_ = r.file.Close() // nothing in it is needed any more
	}
}
