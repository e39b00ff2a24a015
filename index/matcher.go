package index

import (
	"context"
	"slices"
)

// A matcher finds all of a subject's matches in an index, with no bound.
type matcher struct {
	x     *Index
	reach reach
	exact *prefixes // if the buckets cannot serve
	next  uint32
}

func newMatcher(ctx context.Context, x *Index, r reach) (*matcher, error) {
	version, err := x.contents.Version(ctx)
	m := &matcher{x: x, reach: r, next: version.Next}
	if err == nil && r.Depth == 0 {
		m.exact = newPrefixes(x, r.threshold)
		if err = m.exact.load(ctx, x, m.next); err != nil {
			m.close()
		}
	}
	return m, err
}

func (m *matcher) close() { m.exact.close() }

// run searches, and calls done with each search in turn. wanted may rule out
// candidates before they are read.
func (m *matcher) run(ctx context.Context, w *searcher, searches []*search, wanted func(i int, number uint32) bool, done func(i int)) error {
	group := 4 // each may meet a crowd, and hold all of it
	if m.x.store.Remote() {
		group = 128
	}
	for first := 0; first < len(searches); first += group {
		some := searches[first:min(first+group, len(searches))]
		for _, s := range some {
			if s.reach = &m.reach; m.exact != nil {
				if err := m.exact.find(ctx, w, s); err != nil {
					return err
				}
			}
		}
		if m.exact == nil {
			if err := w.find(ctx, m.x.contents, some...); err != nil {
				return err
			}
		}
		for i, s := range some {
			s.candidates = slices.DeleteFunc(s.candidates, func(c candidate) bool { return !wanted(first+i, c.number) })
		}
		if err := w.compare(ctx, m.x.contents, some...); err != nil {
			return err
		}
		for i, s := range some {
			done(first + i)
			s.candidates = nil
		}
	}
	return nil
}
