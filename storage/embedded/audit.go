package embedded

import (
	"context"
	"errors"
	"slices"

	"github.com/simidx/simidx/internal/parallel"
	"github.com/simidx/simidx/storage"
)

func (v *view) Audit(ctx context.Context) (total storage.Checksum, err error) {
	s := v.s
	err = s.exclusively(func() error {
		if err := v.read(ctx); err != nil {
			return err
		}
		segments, removed, next := slices.Clone(s.segments), v.allRemoved(), v.version().Next
		counts := func(number uint32) bool { return number < next && !removed.Contains(number) }
		for _, t := range s.tails {
			for number := t.first; number < t.end(); number++ {
				if counts(number) {
					total.AddSketch(t.sketch(number), number)
					for table := range t.tables {
						total.AddKey(table, t.tables[table].Keys()[number-t.first], number)
					}
				}
			}
		}
		s.mu.RUnlock()

		var sums [sketchTable + 1]storage.Checksum
		err := parallel.For(ctx, s.config.Workers, len(sums), func(_, table int) error {
			for _, g := range segments {
				if err := s.auditTable(ctx, g, table, counts, &sums[table]); err != nil {
					return err
				}
			}
			return nil
		})
		for i := range sums {
			total.Add(&sums[i])
		}
		return err
	})
	return total, err
}

// auditTable sums a table, and checks that a search would reach each entry.
func (s *store) auditTable(ctx context.Context, g *segment, table int, counts func(uint32) bool, sum *storage.Checksum) error {
	fences, err := s.readPart(nil, g, table, fencesPart)
	if err != nil {
		return err
	}
	var bloom filter
	if table != sketchTable {
		if bloom, err = s.readPart(nil, g, table, filterPart); err != nil {
			return err
		}
	}
	sound, previous := true, uint64(0)
	err = s.walk(ctx, []*segment{g}, table, func(c *cursor) {
		last := c.at == c.page.keys.len()-1
		sound = sound && c.key >= previous && (!last || c.key == keys(fences).at(c.nextPage-1)) && (bloom == nil || bloom.mayHold(table, c.key))
		previous = c.key
		switch number := c.number(); {
		case !counts(number):
		case table == sketchTable:
			sketch := decodeSketch(c.page.sketch(c.at))
			sum.AddSketch(&sketch, number)
		default:
			sum.AddKey(table, c.key, number)
		}
	})
	if err == nil && !sound {
		err = s.folder.damaged(errors.New("a table of buckets is out of order"))
	}
	return err
}
