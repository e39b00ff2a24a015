package align

import (
	"encoding/binary"
	"math/bits"
)

// The bit-parallel band (Myers, 1999) works in strips of 64 rows, each swept from
// left to right over the columns that can still lie on a path within the bound. One
// strip's match masks are all that it needs, so large alphabets cost nothing. The
// first strip is the short one: its rows take the high bits, and the bits below them
// pass the top row's deltas down unchanged.

const stripRows = 64

// A delta says how a cell differs from its left neighbour.
const (
	notRising = 1 << iota // unset: it is 1 more
	falling               // it is 1 less
)

// An edge is a stretch of the row between two strips.
type edge struct {
	first  int    // its first column
	score  int    // at that column
	deltas []byte // for each column after it
}

func (e edge) last() int { return e.first + len(e.deltas) }

func (e edge) scoreAt(column int) int {
	deltas := e.deltas[:column-e.first]
	score := e.score + len(deltas)
	for ; len(deltas) >= 8; deltas = deltas[8:] {
		score -= bits.OnesCount64(binary.LittleEndian.Uint64(deltas))
	}
	for _, delta := range deltas {
		score -= bits.OnesCount8(delta)
	}
	return score
}

// from drops the columns before column.
func (e edge) from(column int) edge {
	return edge{column, e.scoreAt(column), e.deltas[column-e.first:]}
}

// A column holds a strip's vertical deltas: the rows that are 1 more than the row
// above, and those that are 1 less.
type column struct{ plus, minus uint64 }

// step moves one column right. match marks the rows that have the column's symbol.
// It returns the delta at the bottom of the strip for the one at the top.
func (c column) step(match uint64, delta byte) (column, byte) {
	fall := uint64(delta >> 1)
	notUp, down := c.horizontal(match | fall)
	return c.next(match, notUp*2+uint64(delta&notRising), down*2+fall), byte(notUp>>63 + down>>63*2)
}

// horizontal and next are the halves of step, each small enough to be inlined.
// horizontal finds the rows that do not rise, and those that fall, to the right.
func (c column) horizontal(entered uint64) (notUp, down uint64) {
	carried := entered & c.plus
	sum := carried + c.plus
	return (sum | (c.plus | entered)) &^ c.minus, c.plus&^sum | carried
}

// next takes the horizontal deltas of the row above each row.
func (c column) next(match, notUp, down uint64) column {
	across := match | c.minus
	return column{down | notUp&^across, across &^ notUp}
}

// lastEdit finds the step into a cell whose symbols differ, from its column, the one
// before, and the bit of its row. It says how far up and left that step starts.
func lastEdit(before, at column, bit int) (op Op, up, left int) {
	deleted := int(at.plus >> (bit & 63) & 1)
	inserted := int((before.minus &^ at.plus) >> (bit & 63) & 1)
	return Substitute + Op(inserted+2*deleted), 1 - inserted, 1 - deleted
}

func leftWall(rows int) column { return column{plus: ^uint64(0) << (stripRows - rows)} }

func markRows[S Symbol](matches []uint64, rows []S) {
	bit := uint64(1) << (stripRows - len(rows))
	for _, symbol := range rows {
		matches[symbol] |= bit
		bit <<= 1
	}
}

func unmarkRows[S Symbol](matches []uint64, rows []S) {
	for _, symbol := range rows {
		matches[symbol] = 0
	}
}

// sweep turns the deltas above a strip into those below it.
func sweep[S Symbol](matches []uint64, state column, symbols []S, deltas []byte) {
	deltas = deltas[:len(symbols)]
	for j, symbol := range symbols {
		state, deltas[j] = state.step(matches[symbol], deltas[j])
	}
}

// bitBandSteps bounds the columns that all strips sweep.
func bitBandSteps(n, m, bound int) int64 {
	return int64((n+stripRows-1)/stripRows) * int64(bitBandWidth(m, bound))
}

func bitBandWidth(m, bound int) int { return min(m, bound+stripRows+8) }

// bitBand runs down to lastRow and returns the edge there. When it records, it keeps
// the edge above each strip.
func (s *search[S]) bitBand(a, b []S, bound, lastRow int, record bool) (edge, outcome) {
	n, m := len(a), len(b)
	// The edge slides right through window, and is moved back when it meets the end.
	windowSize := 2 * bitBandWidth(m, bound)
	if record {
		s.deltas = resize(s.deltas, windowSize+int(bitBandSteps(n, m, bound)))
		s.edges = s.edges[:0]
	} else {
		s.deltas = resize(s.deltas, windowSize)
	}
	window, kept := s.deltas[:windowSize:windowSize], s.deltas[windowSize:windowSize]
	current := edge{deltas: window[:0]}
	for row := 0; row < lastRow; {
		rows := a[row : row+(lastRow-row-1)%stripRows+1]

		// Going further right than this, and back to the final diagonal, costs too much.
		last := current.last()
		diagonal := (bound - current.scoreAt(last) + last - row + m - n) >> 1
		row += len(rows)
		width := min(m, row+diagonal) - current.first
		if width > cap(current.deltas) {
			current.deltas = append(window[:0], current.deltas...)
		}
		known := min(width, len(current.deltas))
		current.deltas = current.deltas[:width]
		clear(current.deltas[known:])

		if record {
			kept = append(kept, current.deltas...)
			s.edges = append(s.edges, edge{current.first, current.score, kept[len(kept)-width:]})
		}
		if !s.spend(width + stripRows) {
			return edge{}, outcome{}
		}
		markRows(s.matches, rows)
		sweep(s.matches, leftWall(len(rows)), b[current.first:current.last()], current.deltas)
		unmarkRows(s.matches, rows)
		current.score += len(rows)

		// Left of the final diagonal, a score plus the way to that diagonal only falls.
		final := row + m - n
		for current.first+8 <= final {
			next := current.from(current.first + 8)
			if next.score+final-next.first <= bound {
				break
			}
			current = next
		}
		if current.first <= final && final < current.first+8 && current.scoreAt(final) > bound {
			return edge{}, outcome{reached: final - stripRows/2}
		}
	}
	if lastRow < n {
		return current, outcome{}
	}
	return current, outcome{found: true, distance: current.scoreAt(m)}
}

func (s *search[S]) bitBandRow(a, b []S, bound, row int) rowScores {
	bottom, _ := s.bitBand(a, b, bound, row, false)
	scores := make([]int, 1+len(bottom.deltas))
	scores[0] = bottom.score
	for j, delta := range bottom.deltas {
		scores[j+1] = scores[j] + 1 - bits.OnesCount8(delta)
	}
	return rowScores{bottom.first, scores}
}

// traceBitBand walks up through the strips, sweeping again only near the path.
func (s *search[S]) traceBitBand(a, b []S, score int) {
	i, j := len(a), len(b)
	for strip := len(s.edges) - 1; strip >= 0; strip-- {
		top := max(0, i-stripRows)
		first := s.resweep(s.edges[strip], a[top:i], b[:j], score)
		for bottom := i; i > top; {
			if j == first {
				s.emit(Delete, i-top)
				score, i = score-(i-top), top
			} else if run := commonSuffix(a[top:i], b[first:j]); run > 0 {
				s.emit(Equal, run)
				i, j = i-run, j-run
			} else {
				op, up, left := lastEdit(s.columns[j-first-1], s.columns[j-first], stripRows-1-bottom+i)
				s.emit(op, 1)
				score, i, j = score-1, i-up, j-left
			}
		}
	}
	s.emit(Insert, j)
}

// resweep fills s.columns for enough of the last columns of b that the strip's
// corner has the score, and returns the first of them.
func (s *search[S]) resweep(above edge, rows, b []S, score int) int {
	markRows(s.matches, rows)
	defer unmarkRows(s.matches, rows)
	corner := above.scoreAt(len(b))
	for width := stripRows + 8; ; width *= 2 {
		first := max(above.first, len(b)-width)
		symbols := b[first:]
		deltas := above.deltas[first-above.first:][:len(symbols)]
		s.columns = resize(s.columns, 1+len(symbols))
		state, matches, columns := leftWall(len(rows)), s.matches, s.columns[1:][:len(symbols)]
		s.columns[0] = state
		for j, symbol := range symbols {
			state, _ = state.step(matches[symbol], deltas[j])
			columns[j] = state
		}
		if first == above.first || corner+state.rise() == score {
			return first
		}
	}
}
