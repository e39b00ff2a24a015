package embedded

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/simidx/simidx/internal/memory"
	"github.com/simidx/simidx/storage"
)

// saveAndSeal saves, and turns each tail that has stopped filling into a segment.
func (s *store) saveAndSeal(ctx context.Context) error {
	s.sealing.Lock()
	defer s.sealing.Unlock()
	return s.sealFrozen(ctx)
}

func (s *store) sealFrozen(ctx context.Context) error {
	for {
		s.mu.RLock()
		t, frozen := s.tails[0], len(s.tails) > 1
		s.mu.RUnlock()
		if !frozen && s.throwaway {
			return nil
		} else if !frozen {
			return s.save(ctx)
		}
		if err := s.save(ctx); err != nil {
			return err
		}
		g, err := s.seal(ctx, t)
		if err != nil {
			return err
		}
		s.mu.Lock()
		s.segments, s.tails = append(s.segments, g), slices.Clone(s.tails[1:])
		s.changes++
		s.mu.Unlock()
		close(t.sealed)
		wake(s.wakeMerge)
	}
}

type keyed struct {
	key    uint64
	number uint32
}

// seal writes the entries of a tail that no longer grows.
func (s *store) seal(ctx context.Context, t *tail) (*segment, error) {
	var columns [storage.Tables][]uint64
	s.mu.RLock()
	for table := range columns {
		columns[table] = t.tables[table].Keys()
	}
	live := s.liveIn(t.first, t.end())
	s.mu.RUnlock()
	numbers := live.ToArray()

	return s.writeSegment(ctx, t.end(), uint32(len(numbers)), func(w *segmentWriter) error {
		if w.table == sketchTable {
			for _, number := range numbers {
				for _, word := range t.sketch(number) {
					w.values = binary.LittleEndian.AppendUint64(w.values, word)
				}
				w.add(uint64(number))
			}
			return nil
		}
		if w.sorting == nil {
			w.sorting = memory.Make[keyed](2 * len(numbers))
		}
		for at, number := range numbers {
			w.sorting[at] = keyed{columns[w.table][number-t.first], number}
		}
		sortFirstHalf(w.sorting)
		for _, entry := range w.sorting[:len(numbers)] {
			w.values = binary.LittleEndian.AppendUint32(w.values, entry.number)
			w.add(entry.key)
		}
		return nil
	})
}

// liveIn returns the numbers in a range that are not removed.
func (s *store) liveIn(from, to uint32) *roaring.Bitmap {
	live := roaring.New()
	live.AddRange(uint64(from), uint64(to))
	live.AndNot(s.removed)
	return live
}

// sortFirstHalf is a stable radix sort by key, with the second half as scratch.
func sortFirstHalf(buffer []keyed) {
	const passes, digitBits, digits = 6, 11, 1 << 11
	from, to := buffer[:len(buffer)/2], buffer[len(buffer)/2:]
	var starts [passes][digits]uint32
	for _, entry := range from {
		key := entry.key
		starts[0][key%digits]++
		starts[1][key>>digitBits%digits]++
		starts[2][key>>(2*digitBits)%digits]++
		starts[3][key>>(3*digitBits)%digits]++
		starts[4][key>>(4*digitBits)%digits]++
		starts[5][key>>(5*digitBits)]++
	}
	for pass := range starts {
		next, total := &starts[pass], uint32(0)
		for digit, count := range next {
			next[digit], total = total, total+count
		}
		shift := uint(pass*digitBits) & 63
		for _, entry := range from {
			digit := entry.key >> shift % digits
			to[next[digit]] = entry
			next[digit]++
		}
		from, to = to, from
	}
}
