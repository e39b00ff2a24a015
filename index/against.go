package index

import "context"

// An against is another index that a stream is checked against. A nil one is none.
type against struct {
	x          *Index
	references *references // for containment
	matcher    *matcher    // otherwise
}

func openAgainst(ctx context.Context, x *Index, r reach, contains bool) (a *against, err error) {
	if x == nil {
		return nil, nil
	}
	if a = (&against{x: x}); contains {
		a.references, err = loadReferences(ctx, x, r.threshold)
	} else {
		a.matcher, err = newMatcher(ctx, x, r)
	}
	return a, err
}

func (a *against) close() {
	if a != nil && a.matcher != nil {
		a.matcher.close()
	}
}

// check sets the outside match of each item. It is safe for concurrent use.
func (a *against) check(ctx context.Context, items []item) error {
	if a == nil {
		return nil
	}
	var checked []*item
	for i := range items {
		if len(items[i].shingles) > 0 {
			checked = append(checked, &items[i])
		}
	}
	w := a.x.searcher()
	defer w.release()
	if a.references != nil {
		return a.references.find(ctx, w, checked)
	}
	return a.matcher.findOutside(ctx, w, checked)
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
		if best := bestOf(it.probe.candidates); best != nil {
			it.outside = best.match(it.Text)
		}
	}
	var unsure []*item
	searches = searches[:0]
	for _, it := range items {
		if settle(it); it.outside == nil && (it.probe.narrowed() || m.exact != nil) {
			unsure, searches = append(unsure, it), append(searches, &it.probe)
		}
	}
	return m.run(ctx, w, searches, func(int, uint32) bool { return true }, func(i int) { settle(unsure[i]) })
}
