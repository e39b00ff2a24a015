package embedded

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/simidx/simidx/internal/parallel"
	"github.com/simidx/simidx/minhash"
	"github.com/simidx/simidx/storage"
)

// entryBytes is about what a tail needs for a document's entry, searched or not.
const entryBytes = 512

// dropGarbage removes what a crash left that the state does not name.
func (s *store) dropGarbage(ctx context.Context) error {
	gaps := []pebble.KeyRange{{Start: documentKey(s.next), End: []byte{documentPrefix + 1}}}
	from := segmentKey(0)
	for _, g := range slices.SortedFunc(slices.Values(s.segments), func(a, b *segment) int { return cmp.Compare(a.ID, b.ID) }) {
		gaps, from = append(gaps, pebble.KeyRange{Start: from, End: segmentKey(g.ID)}), segmentKey(g.ID+1)
	}
	for _, gap := range append(gaps, pebble.KeyRange{Start: from, End: []byte{segmentPrefix + 1}}) {
		disk, err := s.db.NewIter(&pebble.IterOptions{LowerBound: gap.Start, UpperBound: gap.End})
		if err != nil {
			return s.folder.readFailed(err)
		}
		found := disk.First()
		if unreadable := disk.Close() != nil; found || unreadable {
			if err := s.db.Excise(ctx, gap); err != nil {
				return s.folder.readFailed(err)
			}
		}
	}
	return s.folder.fs.err()
}

// recoverTail derives the entries that no segment holds, which is all of them if
// the analysis has changed.
func (s *store) recoverTail(ctx context.Context) error {
	s.tails = []*tail{newTail(s.next)}
	if s.saved.Fingerprint != s.analysis.Fingerprint {
		if !s.config.ReadOnly {
			return s.Rebuild(ctx)
		}
		if int64(s.next)*entryBytes > s.config.Memory {
			return fmt.Errorf("the buckets of %s were made with %q, and this program has %q: run `simidx check --repair` once to rebuild them", s.folder.path, s.saved.Fingerprint, s.analysis.Fingerprint)
		}
		s.segments = nil
	}
	from := uint32(0)
	if len(s.segments) > 0 {
		from = s.segments[len(s.segments)-1].End
	}
	t, err := s.derive(ctx, from, s.next)
	if err == nil {
		s.tails[0] = t
	}
	return err
}

// derive makes a tail of saved documents.
func (s *store) derive(ctx context.Context, from, to uint32) (*tail, error) {
	t := newTail(from)
	t.records.first = to
	skipTo := func(number uint32) {
		// A removed document keeps its position, with keys that crowd no bucket.
		for gone := new(storage.Entry); t.end() < number; t.appendEntry(gone) {
			for table := range gone.Keys {
				gone.Keys[table] = minhash.Element(uint64(t.end()))
			}
		}
	}
	for t.end() < to {
		records, err := s.Scan(ctx, t.end(), to)
		if err != nil {
			return nil, err
		} else if len(records) == 0 {
			break
		}
		entries := make([]storage.Entry, len(records))
		err = parallel.For(ctx, s.config.Workers, len(records), func(_, i int) error {
			s.analysis.Derive(&records[i].Document, &entries[i])
			return nil
		})
		if err != nil {
			return nil, err
		}
		for i, record := range records {
			skipTo(record.Number)
			t.appendEntry(&entries[i])
			t.recovered += len(record.Text)
		}
	}
	skipTo(to)
	return t, nil
}

// Rebuild writes new segments beside the old ones, which serve until it is done.
func (s *store) Rebuild(ctx context.Context) error {
	if err := s.takeTurn(ctx); err != nil {
		return err
	}
	defer s.endTurn()
	return s.exclusively(func() error {
		s.sealing.Lock()
		defer s.sealing.Unlock()
		if err := s.save(ctx); err != nil {
			return err
		}
		var rebuilt []*segment
		step := uint32(min(max(s.share(tailShare)/entryBytes, 1), math.MaxInt32))
		for from := uint32(0); from < s.next; from += min(step, s.next-from) {
			t, err := s.derive(ctx, from, from+min(step, s.next-from))
			if err != nil {
				return err
			}
			g, err := s.seal(ctx, t)
			if err != nil {
				return err
			}
			rebuilt = append(rebuilt, g)
		}

		s.saving.Lock()
		s.mu.Lock()
		old := s.segments
		for _, t := range s.tails {
			close(t.sealed)
		}
		s.segments, s.tails, s.saved.Fingerprint = rebuilt, []*tail{newTail(s.next)}, s.analysis.Fingerprint
		s.changes++
		s.mu.Unlock()
		s.saving.Unlock()
		return s.retire(ctx, old)
	})
}
