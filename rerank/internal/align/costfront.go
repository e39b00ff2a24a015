package align

import "unsafe"

// costFronts is the wavefront method for costs that differ: for each cost up to the
// bound, the furthest row that it or less reaches on each diagonal of the band. All
// fronts are kept, so it serves only when they fit the allowance.
type costFronts struct {
	rows         []int32
	first, width int
	costs        Costs
}

func newCostFronts(n, m, bound int, costs Costs) costFronts {
	band := newPlainBand(n, m, bound, costs)
	first := max(band.lowest, -n)
	return costFronts{first: first, width: min(band.highest, m) - first + 1, costs: costs}
}

func (f *costFronts) row(cost, diagonal int) int {
	if i := diagonal - f.first; cost >= 0 && i >= 0 && i < f.width {
		return int(f.rows[cost*f.width+i])
	}
	return unreached
}

// entry finds the edit that enters a diagonal furthest down, at a cost.
func (f *costFronts) entry(cost, diagonal int) (Op, int) {
	return furthest(
		f.row(cost-f.costs.Substitute, diagonal),
		f.row(cost-f.costs.Delete, diagonal+1),
		f.row(cost-f.costs.Insert, diagonal-1))
}

func (s *search[S]) costFront(a, b []S, bound int) outcome {
	n, m := len(a), len(b)
	f := newCostFronts(n, m, bound, s.job.Costs)
	s.fronts = resize(s.fronts, (bound+1)*f.width)
	f.rows = s.fronts
	for cost := range bound + 1 {
		for i := range f.width {
			diagonal := f.first + i
			_, row := f.entry(cost, diagonal)
			if cost == 0 && diagonal == 0 {
				row = 0
			}
			row, run := min(row, n, m-diagonal), 0
			if before := f.row(cost-1, diagonal); row < 0 || row <= before {
				row = before
			} else {
				run = commonPrefix(a[row:], b[row+diagonal:])
			}
			f.rows[cost*f.width+i] = int32(row + run)
			if !s.spend(2 + runSteps[S](run)) {
				return outcome{}
			}
		}
		if f.row(cost, m-n) == n {
			return outcome{found: true, distance: cost}
		}
	}
	return outcome{reached: f.row(bound, m-n) + m - n}
}

// runSteps is the work of passing a run of equal symbols.
func runSteps[S Symbol](run int) int { return run * int(unsafe.Sizeof(S(0))) / 32 }

func (s *search[S]) traceCostFront(n, m, cost, bound int) {
	f := newCostFronts(n, m, bound, s.job.Costs)
	f.rows = s.fronts
	prices := [...]int{Substitute: f.costs.Substitute, Insert: f.costs.Insert, Delete: f.costs.Delete}
	row, diagonal := n, m-n
	for cost > 0 {
		op, entry := f.entry(cost, diagonal)
		row, diagonal = s.retreat(op, entry, row, diagonal)
		cost -= prices[op]
	}
	s.emit(Equal, row)
}
