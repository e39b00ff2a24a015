package embedded

import (
	"context"
	"slices"

	"github.com/cockroachdb/pebble/v2"
)

const (
	mergeWidth     = 4
	largestSegment = 1 << 24 // documents; this bounds the size of a filter
)

// mergeable returns the newest segments if they are ripe for a merge. Each segment
// that stays is over half the size of all after it, so there are few.
func mergeable(segments []*segment) (ripe []*segment) {
	var newer uint64
	for i, g := range slices.Backward(segments) {
		size := uint64(g.Count)
		if newer+size > largestSegment {
			break
		}
		if len(segments)-i >= mergeWidth && 2*size <= newer {
			ripe = segments[i:]
		}
		newer += size
	}
	return slices.Clone(ripe)
}

// merge replaces neighbouring segments by one, without the removed documents.
func (s *store) merge(ctx context.Context, old []*segment) error {
	s.mu.RLock()
	first, from := slices.Index(s.segments, old[0]), uint32(0)
	if first > 0 {
		from = s.segments[first-1].End
	}
	end := old[len(old)-1].End
	live := s.liveIn(from, end)
	s.mu.RUnlock()
	count := uint32(live.GetCardinality())

	merged, err := s.writeSegment(ctx, end, count, func(w *segmentWriter) error {
		width, _ := shapeOf(w.table)
		return s.walk(ctx, old, w.table, func(c *cursor) {
			if count == end-from || live.Contains(c.number()) {
				w.values = append(w.values, c.page.values[c.at*width:][:width]...)
				w.add(c.key)
			}
		})
	})
	if err != nil {
		return err
	}
	s.mu.Lock()
	s.segments = slices.Concat(s.segments[:first], []*segment{merged}, s.segments[first+len(old):])
	s.changes++
	s.mu.Unlock()
	return s.retire(ctx, old)
}

// retire drops segments that readers can no longer reach.
func (s *store) retire(ctx context.Context, old []*segment) error {
	for _, g := range old {
		s.unpinFilters(g)
	}
	if !s.throwaway {
		if err := s.save(ctx); err != nil {
			return err
		}
	}
	for _, g := range old {
		if err := s.db.Excise(ctx, pebble.KeyRange{Start: segmentKey(g.ID), End: segmentKey(g.ID + 1)}); err != nil {
			return s.folder.readFailed(err)
		}
	}
	return s.folder.fs.err()
}

// A cursor reads one table of a segment from end to end, past the cache.
type cursor struct {
	segment  *segment
	table    int
	nextPage int
	page     page
	at       int
	key      uint64
}

func (c *cursor) number() uint32 {
	if c.table == sketchTable {
		return uint32(c.key)
	}
	return c.page.number(c.at)
}

// walk visits the entries of one table of some segments, by key and then by age.
func (s *store) walk(ctx context.Context, segments []*segment, table int, visit func(*cursor)) error {
	turn := func(c *cursor) error {
		data, err := s.readPart(nil, c.segment, table, uint32(c.nextPage))
		if err != nil {
			return err
		}
		c.page, c.at, c.nextPage = splitPage(data, table), 0, c.nextPage+1
		c.key = c.page.keys.at(0)
		return ctx.Err()
	}
	var cursors []*cursor
	for _, g := range segments {
		if g.Count > 0 {
			cursors = append(cursors, &cursor{segment: g, table: table})
			if err := turn(cursors[len(cursors)-1]); err != nil {
				return err
			}
		}
	}
	for len(cursors) > 0 {
		least, leastKey := 0, cursors[0].key
		for i, c := range cursors {
			if key := c.key; key < leastKey {
				least, leastKey = i, key
			}
		}
		c := cursors[least]
		visit(c)
		if c.at++; c.at < c.page.keys.len() {
			c.key = c.page.keys.at(c.at)
		} else if c.nextPage == c.segment.pages(table) {
			cursors = slices.Delete(cursors, least, least+1)
		} else if err := turn(c); err != nil {
			return err
		}
	}
	return nil
}
