package align

import (
	"math"
	"math/bits"
)

// A plainBand is the diagonals that a path within a bound can touch, at any costs.
type plainBand struct{ lowest, highest, columns, width int }

func newPlainBand(n, m, bound int, costs Costs) plainBand {
	detour := (bound - (n-m)*costs.Delete) / (costs.Insert + costs.Delete)
	return plainBand{m - n - detour, detour, m, min(m, n-m+2*detour) + 1}
}

func (p plainBand) span(row int) (first, last int) {
	return max(0, row+p.lowest), min(p.columns, row+p.highest)
}

const outside = math.MaxInt / 2

// plainBand runs the dynamic programme down to lastRow, and returns that row as a
// ring indexed by column. When it records, it keeps the last move into each cell.
func (s *search[S]) plainBand(a, b []S, bound, lastRow int, record bool) ([]int, outcome) {
	n, m, costs := len(a), len(b), s.job.Costs
	band := newPlainBand(n, m, bound, costs)
	s.scores = resize(s.scores, 1<<bits.Len(uint(band.width+1)))
	ring, mask := s.scores, len(s.scores)-1
	if record {
		s.moves = resize(s.moves, n*band.width)
	}
	_, last := band.span(0)
	for j := range last + 1 {
		ring[j&mask] = j * costs.Insert
	}
	for i := 1; i <= lastRow; i++ {
		ring[(last+1)&mask] = outside
		var first int
		first, last = band.span(i)
		if !s.spend(last - first + 1) {
			return nil, outcome{}
		}
		diagonal, left, start := ring[(first-1)&mask], outside, first
		if first == 0 {
			diagonal, left, start = ring[0], i*costs.Delete, 1
			ring[0] = left
		}
		for j := start; j <= last; j++ {
			above := ring[j&mask]
			price := costs.Substitute
			if a[i-1] == b[j-1] {
				price = 0
			}
			left = min(diagonal+price, above+costs.Delete, left+costs.Insert)
			if record {
				s.moves[(i-1)*band.width+j-first] = lastMove(left, diagonal, price, above+costs.Delete)
			}
			ring[j&mask], diagonal = left, above
		}
		// Scores never fall along a diagonal.
		if final := i + m - n; final >= 0 && ring[final&mask] > bound {
			return nil, outcome{reached: final}
		}
	}
	return ring, outcome{found: lastRow == n, distance: ring[m&mask]}
}

func lastMove(score, diagonal, price, deleted int) Op {
	switch {
	case price == 0 && score == diagonal:
		return Equal
	case score == diagonal+price:
		return Substitute
	case score == deleted:
		return Delete
	}
	return Insert
}

func (s *search[S]) plainBandRow(a, b []S, bound, row int) rowScores {
	ring, _ := s.plainBand(a, b, bound, row, false)
	if ring == nil {
		return rowScores{}
	}
	first, last := newPlainBand(len(a), len(b), bound, s.job.Costs).span(row)
	scores := make([]int, last-first+1)
	for j := range scores {
		scores[j] = ring[(first+j)&(len(ring)-1)]
	}
	return rowScores{first, scores}
}

func (s *search[S]) tracePlainBand(i, j, bound int) {
	band := newPlainBand(i, j, bound, s.job.Costs)
	for i > 0 && j > 0 {
		first, _ := band.span(i)
		op := s.moves[(i-1)*band.width+j-first]
		s.emit(op, 1)
		if op != Insert {
			i--
		}
		if op != Delete {
			j--
		}
	}
	s.emit(Delete, i)
	s.emit(Insert, j)
}
