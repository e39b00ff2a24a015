package embedded

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/simidx/simidx/internal/memory"
	"github.com/simidx/simidx/internal/parallel"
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

	buffers := sync.Pool{New: func() any {
		buffer := memory.Make[keyed](2*len(numbers), 2*len(numbers))
		return &buffer
	}}
	return s.writeSegment(ctx, t.end(), uint32(len(numbers)), func(w *segmentWriter) error {
		// Tables are sorted a few at a time, which bounds the memory for that.
		group := make([]*[]keyed, min(parallel.Workers(s.config.Workers), 4))
		for first := 0; first < storage.Tables; first += len(group) {
			n := min(len(group), storage.Tables-first)
			err := parallel.For(ctx, n, n, func(_, i int) error {
				group[i] = buffers.Get().(*[]keyed)
				for at, number := range numbers {
					(*group[i])[at] = keyed{columns[first+i][number-t.first], number}
				}
				sortFirstHalf(*group[i])
				return nil
			})
			if err != nil {
				return err
			}
			for _, sorted := range group[:n] {
				for _, entry := range (*sorted)[:len(numbers)] {
					w.values = binary.LittleEndian.AppendUint32(w.values, entry.number)
					w.add(entry.key)
				}
				w.endTable()
				buffers.Put(sorted)
			}
		}
		for _, number := range numbers {
			for _, word := range t.sketch(number) {
				w.values = binary.LittleEndian.AppendUint64(w.values, word)
			}
			w.add(uint64(number))
		}
		w.endTable()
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

// A segmentWriter takes the entries of each table in turn, in order.
type segmentWriter struct {
	id                   uint32
	set                  func(key, value []byte) error
	table, pageBytes     int
	keys, values, fences []byte
	filter               filter
	err                  error
}

func (s *store) writeSegment(ctx context.Context, end, count uint32, fill func(*segmentWriter) error) (*segment, error) {
	g := &segment{segmentInfo: segmentInfo{ID: s.lastSegment.Add(1), End: end, Count: count}}
	return g, s.ingest(ctx, fmt.Sprint("segment-", g.ID), false, func(set func(key, value []byte) error) error {
		w := &segmentWriter{id: g.ID, set: set, filter: memory.Make[byte](filterSize(count), filterSize(count))}
		w.beginTable(0)
		if err := fill(w); err != nil {
			return err
		}
		return w.err
	})
}

func (w *segmentWriter) beginTable(table int) {
	_, perPage := shapeOf(table)
	w.table, w.pageBytes, w.fences = table, 8*perPage, w.fences[:0]
	clear(w.filter)
}

// add adds the entry whose value has just been appended to w.values.
func (w *segmentWriter) add(key uint64) {
	if w.keys = binary.LittleEndian.AppendUint64(w.keys, key); len(w.keys) == w.pageBytes {
		w.endPage()
	}
}

func (w *segmentWriter) endPage() {
	page := keys(w.keys)
	for i := 0; i < page.len() && w.table != sketchTable; i++ {
		w.filter.add(w.table, page.at(i))
	}
	w.fences = append(w.fences, page[len(page)-8:]...)
	w.keys = append(w.keys, w.values...)
	w.write(uint32(len(w.fences)/8-1), w.keys)
	w.keys, w.values = w.keys[:0], w.values[:0]
}

func (w *segmentWriter) endTable() {
	if len(w.keys) > 0 {
		w.endPage()
	}
	w.write(fencesPart, w.fences)
	if w.table != sketchTable {
		w.write(filterPart, w.filter)
	}
	w.beginTable(w.table + 1)
}

func (w *segmentWriter) write(part uint32, value []byte) {
	if w.err == nil {
		w.err = w.set(partKey(w.id, w.table, part), value)
	}
}
