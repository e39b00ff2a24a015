package align

import (
	"math"
	"math/bits"
	"slices"
	"unsafe"
)

// A front holds, for one cost, the furthest row reached on each diagonal from first.
// Two guards lie on either side, so that the next front needs no special cases.
type front struct {
	first int
	rows  []int32
}

const (
	guards    = 2
	unreached = math.MinInt32 / 2
)

func (f front) row(diagonal int) int {
	if i := diagonal - f.first + guards; i >= 0 && i < len(f.rows) {
		return int(f.rows[i])
	}
	return unreached
}

// diagonals gives the range that cost can reach, and from which the end is still
// within the bound.
func diagonals(n, m, cost, bound int) (first, last int) {
	return max(-cost, -n, m-n-(bound-cost)), min(cost, m, m-n+(bound-cost))
}

func frontSize(n, m, cost, bound int) int {
	first, last := diagonals(n, m, cost, bound)
	return last - first + 1 + 2*guards
}

// wavefrontCells bounds the size of all fronts together.
func wavefrontCells(n, m, bound int) int64 {
	k, gap := int64(bound), int64(n-m)
	return (k*k-gap*gap)/2 + (k+1)*(1+2*guards)
}

// wavefront runs the diagonal-transition method up to lastCost, and returns the last front.
func (s *search[S]) wavefront(a, b []S, bound, lastCost int, record bool) (front, outcome) {
	n, m := len(a), len(b)
	widest := bound - (n - m) + 2 + 2*guards
	if record {
		s.fronts = resize(s.fronts, int(wavefrontCells(n, m, bound)))
	} else {
		s.fronts = resize(s.fronts, 2*widest)
	}
	current := front{rows: s.fronts[:1+2*guards]}
	copy(current.rows, []int32{unreached, unreached, int32(commonPrefix(a, b)), unreached, unreached})
	used := len(current.rows)
	for cost := 0; ; {
		if current.row(m-n) == n {
			return current, outcome{found: true, distance: cost}
		}
		if cost == lastCost {
			return current, outcome{reached: current.row(m-n) + m - n}
		}
		cost++
		if !record {
			used = cost % 2 * widest
		}
		first, last := diagonals(n, m, cost, bound)
		size := last - first + 1
		rows := s.fronts[used : used+size+2*guards]
		used += len(rows)
		rows[0], rows[1], rows[size+guards], rows[size+guards+1] = unreached, unreached, unreached, unreached
		if !s.spend(len(rows)) || !s.advance(rows[guards:size+guards], current.rows[first-current.first+guards-1:], a, b, first) {
			return front{}, outcome{}
		}
		current = front{first, rows}
	}
}

// advance fills rows, which starts at diagonal first, from the previous front, which
// starts one diagonal before.
func (s *search[S]) advance(rows, previous []int32, a, b []S, first int) bool {
	for i := 0; ; i++ {
		if i += advanceShort(rows[i:], previous[i:], a, b, first+i); i == len(rows) {
			return true
		}
		row := int(rows[i])
		run := commonPrefix(a[row:], b[row+first+i:])
		rows[i] += int32(run)
		if !s.spend(runSteps[S](run)) {
			return false
		}
	}
}

// advanceShort stops at the first diagonal that has eight equal bytes ahead or is
// at its end, and returns its place. With no call in it, its loop stays in registers.
func advanceShort[S Symbol](rows, previous []int32, a, b []S, first int) int {
	x, y := unsafe.SliceData(a), unsafe.SliceData(b)
	n, end := len(a), len(b)-first
	previous = previous[:len(rows)+2]
	for i := range rows {
		limit := min(n, end-i)
		row := min(limit, int(max(previous[i], max(previous[i+1], previous[i+2])+1)))
		differing := load(x, row) ^ load(y, row+first+i)
		if differing == 0 {
			rows[i] = int32(row)
			return i
		}
		rows[i] = int32(min(limit, row+bits.TrailingZeros64(differing)/(8*int(unsafe.Sizeof(*x)))))
	}
	return len(rows)
}

// traceWavefront walks the recorded fronts from the end.
func (s *search[S]) traceWavefront(n, m, distance, bound int) {
	end := 0
	for cost := range distance {
		end += frontSize(n, m, cost, bound)
	}
	row, diagonal := n, m-n
	for cost := distance - 1; cost >= 0; cost-- {
		first, _ := diagonals(n, m, cost, bound)
		start := end - frontSize(n, m, cost, bound)
		previous := front{first, s.fronts[start:end]}
		end = start

		op, entry := furthest(previous.row(diagonal), previous.row(diagonal+1), previous.row(diagonal-1))
		row, diagonal = s.retreat(op, entry, row, diagonal)
	}
	s.emit(Equal, row)
}

// furthest picks the edit that ends furthest down, from the rows at which each would
// start, and returns the row at which it ends.
func furthest(substituteFrom, deleteFrom, insertFrom int) (Op, int) {
	op, entry := Substitute, substituteFrom+1
	if deleteFrom+1 > entry {
		op, entry = Delete, deleteFrom+1
	}
	if insertFrom > entry {
		op, entry = Insert, insertFrom
	}
	return op, entry
}

// retreat emits the equal run from entry to row and the edit before it, and returns
// the row and diagonal at which that edit starts.
func (s *search[S]) retreat(op Op, entry, row, diagonal int) (int, int) {
	entry = min(entry, row) // a front may point past the edge of the matrix
	s.emit(Equal, row-entry)
	s.emit(op, 1)
	switch op {
	case Insert:
		return entry, diagonal - 1
	case Delete:
		return entry - 1, diagonal + 1
	}
	return entry - 1, diagonal
}

// cutByWavefront finds where fronts from both ends meet.
func (s *search[S]) cutByWavefront(a, b []S, distance int) cut {
	n, m, half := len(a), len(b), distance/2
	forward, _ := s.wavefront(a, b, distance, half, false)
	forward.rows = slices.Clone(forward.rows)
	reverse(a, b)
	backward, _ := s.wavefront(a, b, distance, distance-half, false)
	reverse(a, b)
	first, last := diagonals(n, m, half, distance)
	for diagonal := first; diagonal <= last; diagonal++ {
		if row := forward.row(diagonal); row+backward.row(m-n-diagonal) >= n {
			return cut{row, row + diagonal, half}
		}
	}
	return cut{} // only after an error
}
