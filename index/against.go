package index

import (
	"context"
	"slices"
)

// An outsideCheck sets the outside match of each item. It is safe for concurrent use.
type outsideCheck func(ctx context.Context, items []item) error

func againstCheck(ctx context.Context, against *Index, r reach, contains bool) (outsideCheck, error) {
	if against == nil {
		return func(context.Context, []item) error { return nil }, nil
	}
	var find func(context.Context, *searcher, []*item) error
	if contains {
		references, err := loadReferences(ctx, against, r.threshold)
		if err != nil {
			return nil, err
		}
		find = references.find
	} else {
		all, err := newMatcher(ctx, against, r)
		if err != nil {
			return nil, err
		}
		find = all.findOutside
	}
	return func(ctx context.Context, items []item) error {
		var checked []*item
		for i := range items {
			if len(items[i].shingles) > 0 {
				checked = append(checked, &items[i])
			}
		}
		w := against.searcher()
		defer w.release()
		return find(ctx, w, checked)
	}, nil
}

// A matcher finds all of a subject's matches in an index, with no bound.
type matcher struct {
	x     *Index
	reach reach
	exact *overlaps // if the buckets cannot serve
	next  uint32
}

func newMatcher(ctx context.Context, x *Index, r reach) (*matcher, error) {
	version, err := x.contents.Version(ctx)
	m := &matcher{x: x, reach: r, next: version.Next}
	if err == nil && r.Depth == 0 {
		m.exact = newOverlaps(x.share(postingsShare), 0)
		err = m.exact.load(ctx, x, m.next)
	}
	return m, err
}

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
				if err := m.exact.search(ctx, w, m.x.contents, s, m.next); err != nil {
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

// findOutside tries a bounded search first. A match that it finds is enough, which
// keeps a crowd of copies from being read once for each document.
func (m *matcher) findOutside(ctx context.Context, w *searcher, items []*item) error {
	bounded := m.reach.bounded()
	searches := make([]*search, len(items))
	for i, it := range items {
		it.probe = search{subject: &it.subject, reach: &bounded}
		searches[i] = &it.probe
	}
	if m.exact == nil {
		if err := w.run(ctx, m.x.contents, searches...); err != nil {
			return err
		}
	}
	settle := func(it *item) {
		if best := it.probe.best(); best != nil {
			it.outside = best.match(it.Text)
		}
	}
	var unsure []*item
	searches = searches[:0]
	for _, it := range items {
		if settle(it); it.outside == nil && (it.probe.cut || m.exact != nil) {
			unsure, searches = append(unsure, it), append(searches, &it.probe)
		}
	}
	return m.run(ctx, w, searches, func(int, uint32) bool { return true }, func(i int) { settle(unsure[i]) })
}
