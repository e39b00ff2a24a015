// Package align computes Levenshtein distances and alignments of symbol sequences.
//
// A search tries growing bounds on the distance (Ukkonen, 1985). Each attempt takes
// the cheapest method for its bound: a wavefront when the distance is small beside
// the length, and else a band, which is bit-parallel unless costs differ. An
// attempt that fits in a fixed allowance of memory is recorded and traced back. A
// larger problem is cut in two at a point of an optimal path (Hirschberg, 1975).
//
// Throughout, a is the longer sequence and gives the rows, b gives the columns, and
// the cell at row i and column j lies on diagonal j-i.
package align

import (
	"context"
	"errors"
	"math"
	"slices"
)

// The ways in which a search gives up.
var (
	ErrCutOff    = errors.New("the edit distance is above the cut-off")
	ErrWorkLimit = errors.New("the edit distance was not computed: the texts are too long and too unlike for the work limit")
)

// A Symbol numbers a character or a word.
type Symbol interface{ uint8 | uint16 | uint32 }

// Padding is the spare capacity, in symbols, that a sequence must have, so that it
// can be read eight bytes at a time.
const Padding = 8

// An Op is a kind of step through two sequences.
type Op uint8

// The steps. Insert takes a symbol of the second sequence, and Delete of the first.
const (
	Equal Op = iota
	Substitute
	Insert
	Delete
)

// A Run is a step, repeated.
type Run struct {
	Op     Op
	Length int32
}

// Costs are the prices of the edits. Each is above 0.
type Costs struct{ Insert, Delete, Substitute int }

// A Job says what to find.
type Job struct {
	Costs    Costs
	Alphabet int   // every symbol is below it
	CutOff   int   // the largest distance of interest
	Work     int64 // the steps allowed for finding the distance
	Align    bool
}

// Scratch is memory that searches reuse. The zero value is ready.
type Scratch struct {
	// Runs is the alignment of the last search that asked for one.
	Runs []Run

	allowance int // bytes that an attempt may record; 0 is defaultAllowance

	fronts  []int32
	matches []uint64 // by symbol; all zero between uses
	deltas  []byte
	edges   []edge
	columns []column
	scores  []int
	moves   []Op
}

const (
	defaultAllowance = 8 << 20
	pollEvery        = 1 << 20 // steps between looks at the context
	// alignmentWork bounds the steps of cutting up a problem whose distance is known,
	// as a multiple of the job's limit. It usually needs less than 1.
	alignmentWork = 4
)

type search[S Symbol] struct {
	*Scratch
	ctx      context.Context
	job      Job
	swapped  bool // a is the caller's second sequence
	spent    int64
	nextPoll int64
	err      error
}

// Distance returns the edit distance of a and b. It may reverse parts of them while
// it runs.
func Distance[S Symbol](ctx context.Context, scratch *Scratch, a, b []S, job Job) (int, error) {
	s := search[S]{Scratch: scratch, ctx: ctx, job: job, nextPoll: min(pollEvery, job.Work)}
	scale := 1
	if c := job.Costs; c.Insert == c.Delete && c.Insert == c.Substitute {
		scale, s.job.Costs = c.Insert, Costs{1, 1, 1}
	}
	if s.allowance == 0 {
		s.allowance = defaultAllowance
	}
	if len(s.matches) < job.Alphabet {
		s.matches = make([]uint64, job.Alphabet)
	}
	s.Runs = s.Runs[:0]
	distance := s.solve(a, b, job.CutOff/scale, false)
	slices.Reverse(s.Runs)
	return distance * scale, s.err
}

// solve finds a distance of at most cutOff, which is that distance if known is set.
// It emits the alignment last step first.
func (s *search[S]) solve(a, b []S, cutOff int, known bool) int {
	prefix := commonPrefix(a, b)
	a, b = a[prefix:], b[prefix:]
	suffix := commonSuffix(a, b)
	a, b = a[:len(a)-suffix], b[:len(b)-suffix]

	s.emit(Equal, suffix)
	var distance int
	if len(a) >= len(b) {
		distance = s.solveTrimmed(a, b, cutOff, known)
	} else {
		s.swap()
		distance = s.solveTrimmed(b, a, cutOff, known)
		s.swap()
	}
	s.emit(Equal, prefix)
	return distance
}

func (s *search[S]) swap() {
	s.swapped = !s.swapped
	s.job.Costs.Insert, s.job.Costs.Delete = s.job.Costs.Delete, s.job.Costs.Insert
}

func (s *search[S]) solveTrimmed(a, b []S, cutOff int, known bool) int {
	costs := s.job.Costs
	least := (len(a) - len(b)) * costs.Delete
	most := min(cutOff, least+len(b)*min(costs.Substitute, costs.Insert+costs.Delete))
	if least > most {
		s.err = ErrCutOff
		return 0
	}
	if len(b) == 0 {
		s.emit(Delete, len(a))
		return least
	}
	slack := firstSlack * min(costs.Insert, costs.Delete)
	if known {
		slack = most - least
	}
	for s.err == nil {
		bound := min(most, least+slack)
		method, recorded := s.plan(len(a), len(b), bound)
		result := s.attempt(method, a, b, bound, recorded)
		switch {
		case s.err != nil:
		case result.found && recorded:
			s.trace(method, a, b, result.distance, bound)
			return result.distance
		case result.found:
			if s.job.Align {
				s.divide(a, b, result.distance, known)
			}
			return result.distance
		case bound == most:
			s.err = ErrCutOff
		default:
			slack = widen(slack, result.reached, len(b))
		}
	}
	return 0
}

const firstSlack = 16

// widen guesses the slack that all columns need, from those that the last one served.
func widen(slack, reached, columns int) int {
	growth := 1.2 * float64(columns) / float64(max(1, reached))
	return int(float64(slack) * max(1.5, min(8, growth)))
}

// An outcome is the end of one attempt.
type outcome struct {
	found    bool
	distance int // if found
	reached  int // if not: about the last column at which the final diagonal was within the bound
}

type method uint8

const (
	byWavefront method = iota
	byBitBand
	byCostFront
	byPlainBand
)

// plan picks the method for a bound, and says whether to record the attempt.
func (s *search[S]) plan(n, m, bound int) (how method, record bool) {
	var bytes int64
	if s.job.Costs != (Costs{1, 1, 1}) {
		how, bytes = byPlainBand, int64(n)*int64(newPlainBand(n, m, bound, s.job.Costs).width)
		if bound < int(min(bytes/4, int64(s.allowance/4)))/newCostFronts(n, m, bound, s.job.Costs).width {
			return byCostFront, s.job.Align
		}
	} else if cells, steps := wavefrontCells(n, m, bound), bitBandSteps(n, m, bound); cells <= steps {
		how, bytes = byWavefront, 4*cells
	} else {
		how, bytes = byBitBand, steps
	}
	// The smallest problems cannot be cut.
	return how, s.job.Align && (bytes <= int64(s.allowance) || n < 2 || bound < 2)
}

func (s *search[S]) attempt(how method, a, b []S, bound int, record bool) outcome {
	var result outcome
	switch how {
	case byWavefront:
		_, result = s.wavefront(a, b, bound, bound, record)
	case byBitBand:
		_, result = s.bitBand(a, b, bound, len(a), record)
	case byCostFront:
		result = s.costFront(a, b, bound)
	case byPlainBand:
		_, result = s.plainBand(a, b, bound, len(a), record)
	}
	return result
}

func (s *search[S]) trace(how method, a, b []S, distance, bound int) {
	switch how {
	case byWavefront:
		s.traceWavefront(len(a), len(b), distance, bound)
	case byBitBand:
		s.traceBitBand(a, b, distance)
	case byCostFront:
		s.traceCostFront(len(a), len(b), distance, bound)
	case byPlainBand:
		s.tracePlainBand(len(a), len(b), bound)
	}
}

// A cut is a cell on an optimal path, with the cost of reaching it.
type cut struct{ row, column, cost int }

// divide aligns a and b, whose distance is known, as two smaller problems.
func (s *search[S]) divide(a, b []S, distance int, nested bool) {
	if !nested && s.job.Work < math.MaxInt64/(1+alignmentWork) {
		s.job.Work *= 1 + alignmentWork
	}
	how, fits := s.plan(len(a), len(b), distance)
	if fits {
		s.solveTrimmed(a, b, distance, true)
		return
	}
	var middle cut
	switch how {
	case byWavefront:
		middle = s.cutByWavefront(a, b, distance)
	case byBitBand:
		middle = s.cutByRows(a, b, distance, s.bitBandRow)
	case byPlainBand:
		middle = s.cutByRows(a, b, distance, s.plainBandRow)
	}
	if s.err == nil {
		s.solve(a[middle.row:], b[middle.column:], distance-middle.cost, true)
	}
	if s.err == nil {
		s.solve(a[:middle.row], b[:middle.column], middle.cost, true)
	}
}

// A rowScores holds the costs of reaching a stretch of one row, from column first.
type rowScores struct {
	first  int
	scores []int
}

// cutByRows finds where the scores of the middle row, from both ends, sum to the distance.
func (s *search[S]) cutByRows(a, b []S, distance int, scoreRow func(a, b []S, bound, row int) rowScores) cut {
	row := len(a) / 2
	forward := scoreRow(a, b, distance, row)
	reverse(a, b)
	backward := scoreRow(a, b, distance, len(a)-row)
	reverse(a, b)
	for i, cost := range forward.scores {
		column := forward.first + i
		if j := len(b) - column - backward.first; j >= 0 && j < len(backward.scores) && cost+backward.scores[j] == distance {
			return cut{row, column, cost}
		}
	}
	return cut{} // only after an error
}

func reverse[S Symbol](a, b []S) {
	slices.Reverse(a)
	slices.Reverse(b)
}

// spend counts steps, and reports whether the search may go on.
func (s *search[S]) spend(steps int) bool {
	s.spent += int64(steps)
	return s.spent <= s.nextPoll || s.poll()
}

func (s *search[S]) poll() bool {
	if s.err == nil {
		s.err = s.ctx.Err()
	}
	if s.err == nil && s.spent > s.job.Work {
		s.err = ErrWorkLimit
	}
	if s.err == nil {
		s.nextPoll = min(s.spent+pollEvery, s.job.Work)
	}
	return s.err == nil
}

// emit puts steps before those emitted so far.
func (s *search[S]) emit(op Op, length int) {
	if length == 0 || !s.job.Align {
		return
	}
	if s.swapped && op >= Insert {
		op ^= Insert ^ Delete
	}
	s.Runs = extend(s.Runs, Run{op, int32(length)})
}

// extend appends a run, or joins it to the last one.
func extend(runs []Run, run Run) []Run {
	if last := len(runs) - 1; last >= 0 && runs[last].Op == run.Op {
		runs[last].Length += run.Length
		return runs
	}
	return append(runs, run)
}

// resize returns a slice of n elements with any contents, reusing buffer if it can.
func resize[T any](buffer []T, n int) []T {
	return slices.Grow(buffer[:0], n)[:n]
}
