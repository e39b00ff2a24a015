package report

import (
	"slices"

	"github.com/simidx/simidx/internal/diff"
)

// What one pair may add to the page.
const (
	pairBytes   = 5 << 10
	pairChanges = 60
	changeBytes = 1 << 10
)

type memberView struct {
	ID        string
	Score     float64
	Identical bool
	Remark    string
	Rows      []row
}

// A row is a stretch of the two texts side by side, or a note on what is left out.
type row struct {
	Keep, Duplicate []span
	Note            string
}

type span struct {
	Text    string
	Changed bool
	Clipped bool // the change goes on
}

func newMemberView(m member, segments []diff.Segment) memberView {
	view := memberView{ID: m.id, Score: m.score, Identical: m.identical}
	note := func(text string) { view.Rows = append(view.Rows, row{Note: text}) }
	isChange := func(s diff.Segment) bool { return s.Kind == diff.Changed }
	if !m.identical && !m.cutEnd && !slices.ContainsFunc(segments, isChange) {
		view.Remark = "differs only in spacing or Unicode normalisation"
	}
	if m.cutStart {
		note("the start is the same, and is not shown")
	}
	// Cutting the texts at different words looks like a change at their end.
	for last := len(segments) - 1; m.cutEnd && last >= max(1, len(segments)-2); last-- {
		if isChange(segments[last]) && slices.ContainsFunc(segments[:last], isChange) {
			segments = segments[:last]
			break
		}
	}

	cut, size, changes := m.cutEnd, 0, 0
	for _, segment := range segments {
		if size > pairBytes || changes > pairChanges {
			cut = true
			break
		}
		if segment.Kind == diff.Folded {
			note(segment.Note())
			continue
		}
		if len(view.Rows) == 0 || view.Rows[len(view.Rows)-1].Note != "" {
			view.Rows = append(view.Rows, row{})
		}
		current := &view.Rows[len(view.Rows)-1]
		add := func(side *[]span, text string) {
			if shown := text[:diff.Boundary(text, changeBytes)]; text != "" {
				*side = append(*side, span{shown, isChange(segment), len(shown) < len(text)})
				size += len(shown)
			}
		}
		add(&current.Keep, segment.A)
		add(&current.Duplicate, segment.B)
		if isChange(segment) {
			changes++
		}
	}
	if cut {
		note("the rest is not shown; simidx compare shows a pair in full")
	}
	return view
}
