package index

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/simidx/simidx/minhash"
	"github.com/simidx/simidx/storage"
)

// asked is a hook's answer, kept so that a retry does not ask again.
type asked struct {
	matchID string
	action  Action
	err     error
}

// decideAll fills l.batch, and returns how many items it decided.
func (l *loop) decideAll(ctx context.Context, x *Index, items []item) (int, error) {
	w := x.searcher()
	defer w.release()
	if l.exact != nil {
		if err := l.exact.load(ctx, x, l.base.Next); err != nil {
			return 0, err
		}
	}
	for i := range items {
		if request := items[i].request; request != nil {
			request.err = nil
		}
	}
	now := time.Now().UTC()
	l.startOver(x, items)
	for i := 0; i < len(items); i++ {
		it := &items[i]
		if it.request != nil && it.request.err != nil {
			continue
		}
		failure, err := l.decide(ctx, w, it, now)
		switch {
		case err != nil:
			return 0, err
		case failure == nil:
		case it.request == nil:
			l.failure = failure
			return i, nil
		default:
			if it.request.err = failure; i > 0 && items[i-1].request == it.request {
				l.startOver(x, items) // later decisions may rest on the request's earlier items
				i = -1
			}
		}
	}
	l.failure = nil
	return len(items), nil
}

// decide sets an item's outcome. A failure is the item's fault, and an error the store's.
func (l *loop) decide(ctx context.Context, w *searcher, it *item, now time.Time) (failure, err error) {
	out := &it.outcome
	*out = Outcome{Document: it.Document, Blank: len(it.shingles) == 0, Match: it.outside}
	if it.err != nil || it.refused {
		out.Status = Refused
		return it.err, nil
	}
	if it.repeated != nil {
		out.Status, out.Blank, out.Nearest, out.matches = Duplicate, false, 1, it.repeated
		out.Match = &Match{Document: *it.repeated[0].document, Jaccard: 1, Identical: true}
		return nil, nil
	}
	s := it.probe
	if !l.overlay.update(&s) {
		if err := w.find(ctx, &l.overlay, l.lend(s)); err != nil {
			return nil, err
		}
		s = l.search
	}
	if it.rule.remove {
		if s.holder == nil {
			return fmt.Errorf("%w: %q", ErrNotFound, it.ID), nil
		}
		l.remove(s.holder.Number)
		return nil, nil
	}

	replaced := s.holder
	if it.rule.ids == Label {
		replaced = nil
	} else if replaced != nil {
		same := replaced.Text == it.Text && replaced.Scope == it.Scope
		if same && (it.rule.ids == Unique || maps.Equal(replaced.Meta, it.Meta)) {
			out.Added, out.Status, out.Match = replaced.Added, Unchanged, nil
			return nil, nil
		} else if it.rule.ids == Unique {
			return fmt.Errorf("%w: %q is stored with another text or scope", ErrExists, it.ID), nil
		}
	}

	if it.checked() {
		if err := l.findMatches(ctx, w, it, l.lend(s)); err != nil {
			return nil, err
		}
		s = l.search
	}
	out.Status = Stored
	if out.Match != nil {
		switch action, err := l.ask(ctx, it); {
		case err != nil:
			return err, nil
		case action == Drop:
			out.Status = Duplicate
			return nil, nil
		case action == Replace:
			out.Status = Replaced
			best := bestOf(s.candidates).number
			if l.remove(best); s.holder != nil && s.holder.Number == best {
				s.holder = nil
			}
		}
	}
	if it.rule.pass || out.Blank && it.rule.ids == Label {
		out.Status = Passed
		return nil, nil
	}
	if replaced != nil {
		out.Status = Replaced
		l.remove(replaced.Number)
	}
	return nil, l.store(ctx, w, it, &s, now)
}

// lend gives the searcher a search to work on that needs no allocation.
func (l *loop) lend(s search) *search {
	l.search = s
	return &l.search
}

// findMatches finishes an item's search, and records what it found.
func (l *loop) findMatches(ctx context.Context, w *searcher, it *item, s *search) (err error) {
	if s.reach == nil {
		if s.reach = it.rule.reach; l.exact != nil {
			err = l.exact.find(ctx, w, s)
		} else {
			err = w.compareAll(ctx, &l.overlay, s, l.nextNumber())
		}
	}
	if err == nil && slices.ContainsFunc(s.candidates, func(c candidate) bool { return !c.compared }) {
		err = w.compare(ctx, &l.overlay, s)
	}
	if err == nil && s.cut && l.crowd != nil && bestOf(s.candidates) == nil {
		s.candidates = l.crowd.likeliest(slices.Clip(s.candidates), w, s)
		err = w.compare(ctx, &l.overlay, s)
	}
	out := &it.outcome
	out.Bounded, out.matches = s.cut, s.candidates
	for _, c := range s.candidates {
		out.Nearest = max(out.Nearest, c.jaccard)
	}
	if best := bestOf(s.candidates); best != nil {
		out.Match = best.match(it.Text)
		if m := out.Match; best.number >= l.base.Next {
			// The caller may reuse a document's memory once it has that one's outcome.
			m.ID, m.Text, m.Scope = strings.Clone(m.ID), strings.Clone(m.Text), strings.Clone(m.Scope)
		}
	}
	return err
}

func (l *loop) ask(ctx context.Context, it *item) (Action, error) {
	if l.onDuplicate == nil {
		return Drop, nil
	}
	match := it.outcome.Match
	if it.asked == nil || it.asked.matchID != match.ID {
		a := &asked{matchID: match.ID}
		a.err = guard("OnDuplicate", func() (err error) {
			a.action, err = l.onDuplicate(ctx, it.Document, *match)
			return err
		})
		switch {
		case a.err != nil:
		case a.action == Stop:
			a.err = fmt.Errorf("%w: %q is like %q", ErrStopped, it.ID, match.ID)
		case a.action == Replace && it.outside != nil:
			a.err = fmt.Errorf("%w: %q cannot be replaced in the index that is checked against", ErrReadOnly, match.ID)
		case a.action > Stop:
			a.err = fmt.Errorf("%w: OnDuplicate chose the unknown action %d", ErrInvalid, a.action)
		}
		it.asked = a
	}
	return it.asked.action, it.asked.err
}

func (l *loop) nextNumber() uint32 { return l.base.Next + uint32(len(l.batch.Documents)) }

func (l *loop) remove(number uint32) {
	l.batch.Remove = append(l.batch.Remove, number)
	l.overlay.removed.Add(number)
}

func (l *loop) store(ctx context.Context, w *searcher, it *item, s *search, now time.Time) error {
	out, stored := &it.outcome, &it.subject
	out.number = l.nextNumber()
	if out.Added.IsZero() {
		out.Added = now
	}
	if it.rule.ids == Label && s.holder != nil {
		out.ID = freshID(&it.Document, out.number)
		stored = &subject{Document: out.Document, shingles: it.shingles, entry: it.entry}
		stored.entry.Keys[storage.IDTable] = idKey(out.ID)
	}
	l.overlay.add(out.number, stored)
	l.batch.Documents, l.batch.Entries = append(l.batch.Documents, &out.Document), append(l.batch.Entries, &stored.entry)
	if l.exact != nil && !out.Blank {
		return l.exact.add(ctx, shingleSet{out.number, it.Scope, w.setFor(&it.subject).Distinct()})
	} else if l.crowd != nil && s.crowded {
		l.crowd.add(w, out.number, &it.subject)
	}
	return nil
}

// freshID makes an id that is free without looking, as no number is used twice.
func freshID(d *Document, number uint32) string {
	suffix := fmt.Sprintf("~%016x", minhash.Element(xxhash.Sum64String(d.Text)+uint64(number)))
	return strings.ToValidUTF8(d.ID[:min(len(d.ID), MaxID-len(suffix))], "") + suffix
}
