package index

import (
	"context"
	"slices"

	"github.com/simidx/simidx/internal/memory"
	"github.com/simidx/simidx/internal/postings"
	"github.com/simidx/simidx/minhash"
)

// fetchBytes is about how much text is fetched at once. A candidate is taken to
// be as long as its subject.
const fetchBytes = 8 << 20

// compare scores, exactly, each candidate that has not been.
func (w *searcher) compare(ctx context.Context, from source, searches ...*search) error {
	w.numbers, w.owners, w.pending = w.numbers[:0], w.owners[:0], w.pending[:0]
	flush := func() error {
		if err := w.fetch(ctx, from); err != nil {
			return err
		}
		for i, c := range w.pending {
			s := w.owners[i]
			if next := i + 1; next < len(w.pending) {
				memory.PrefetchText(w.documents[next].Text)
				memory.PrefetchStart(w.owners[next].subject.shingles)
			}
			c.compared = true
			if overlap, comparable := w.overlap(s.subject, &w.documents[i]); comparable {
				if c.jaccard = overlap.Jaccard(); c.jaccard >= s.reach.threshold {
					c.document = new(w.documents[i])
				}
			}
		}
		w.numbers, w.owners, w.pending = w.numbers[:0], w.owners[:0], w.pending[:0]
		return nil
	}
	bytes := 0
	for _, s := range searches {
		for i := range s.candidates {
			c := &s.candidates[i]
			if c.compared {
				continue
			}
			w.numbers, w.owners, w.pending = append(w.numbers, c.number), append(w.owners, s), append(w.pending, c)
			if bytes += len(s.subject.Text) + 1024; bytes > fetchBytes {
				if err := flush(); err != nil {
					return err
				}
				bytes = 0
			}
		}
	}
	return flush()
}

// compareAll sets a search's candidates to its matches among the documents below next.
func (w *searcher) compareAll(ctx context.Context, from source, s *search, next uint32) error {
	const group = 256
	some := search{subject: s.subject, reach: s.reach}
	s.candidates = nil
	for number := range next {
		if !s.skips(number) {
			some.candidates = append(some.candidates, candidate{number: number})
		}
		if len(some.candidates) == group || number == next-1 {
			if err := w.compare(ctx, from, &some); err != nil {
				return err
			}
			s.candidates = append(s.candidates, slices.DeleteFunc(some.candidates, func(c candidate) bool { return c.document == nil })...)
			some.candidates = some.candidates[:0]
		}
	}
	return nil
}

// overlap compares a subject, as A, with a document. It reports false for one
// that is gone, blank or in another scope.
func (w *searcher) overlap(s *subject, d *Document) (overlap minhash.Overlap, comparable bool) {
	if d.ID == "" || d.Scope != s.Scope {
		return overlap, false
	} else if d.Text == s.Text {
		return minhash.Overlap{Shared: 1, A: 1, B: 1}, true // only the ratios are read
	}
	overlap = w.setFor(s).Overlap(w.buffer.of(w.shingler, d.Text))
	return overlap, overlap.B > 0
}

func (w *searcher) setFor(s *subject) *minhash.Set {
	if w.setOf != s {
		w.set.Reset(s.shingles)
		w.setOf = s
	}
	return &w.set
}

// keysFor sets w.keys to those of a subject's distinct shingles, and returns them.
func (w *searcher) keysFor(s *subject) []postings.Key {
	w.keys = postings.AppendKeys(w.keys[:0], w.setFor(s).Distinct(), saltOf(s.Scope))
	return w.keys
}
