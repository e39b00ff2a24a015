package embedded

import (
	"context"
	"encoding/binary"
	"fmt"

	"github.com/simidx/simidx/internal/memory"
	"github.com/simidx/simidx/storage"
)

// A segmentWriter takes the entries of a table, in order.
type segmentWriter struct {
	id                   uint32
	set                  setFunc
	sorting              []keyed
	table, pageBytes     int
	keys, values, fences []byte
	filter               filter
	err                  error
}

// writeSegment has fillTable add the entries of each table, several tables at a time.
func (s *store) writeSegment(ctx context.Context, end, count uint32, fillTable func(*segmentWriter) error) (*segment, error) {
	g := &segment{segmentInfo: segmentInfo{ID: s.lastSegment.Add(1), End: end, Count: count}}
	parts := s.parts(int(count) * 12 * storage.Tables)
	return g, s.ingest(ctx, fmt.Sprint("segment-", g.ID), false, parts, func(part int, set setFunc) error {
		w := &segmentWriter{id: g.ID, set: set, filter: memory.Make[byte](filterSize(count))}
		for table := part * len(g.tables) / parts; table < (part+1)*len(g.tables)/parts && w.err == nil; table++ {
			w.beginTable(table)
			if err := fillTable(w); err != nil {
				return err
			}
			w.endTable()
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
}

func (w *segmentWriter) write(part uint32, value []byte) {
	if w.err == nil {
		w.err = w.set(partKey(w.id, w.table, part), value)
	}
}
