package recommend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"
)

// maxRating keeps the sums of squares, and their products, finite.
const maxRating = 1e15

var (
	// ErrNoRatings is returned when there is nothing to train or evaluate on.
	ErrNoRatings = errors.New("no ratings")
	// ErrBadRating is returned for a rating that lacks its user or item, or whose
	// value is not a usable number.
	ErrBadRating = errors.New("bad rating")
)

// A Rating is what one user thought of one item, on any scale where more is better.
type Rating struct {
	User  string  `json:"user"`
	Item  string  `json:"item"`
	Value float64 `json:"rating"`
}

// Validate reports why the rating cannot be used, or nil.
func (r Rating) Validate() error {
	switch {
	case r.User == "":
		return fmt.Errorf("%w: the user is empty", ErrBadRating)
	case r.Item == "":
		return fmt.Errorf("%w: the item is empty", ErrBadRating)
	case !(math.Abs(r.Value) <= maxRating):
		return fmt.Errorf("%w: %v is not a number between %g and %g", ErrBadRating, r.Value, -maxRating, maxRating)
	}
	return nil
}

// Ratings streams a slice, for [Train] and [Model.Evaluate].
func Ratings(ratings []Rating) iter.Seq2[Rating, error] {
	return func(yield func(Rating, error) bool) {
		for _, r := range ratings {
			if !yield(r, nil) {
				return
			}
		}
	}
}

// eachRating visits checked ratings, and fails if there are none.
func eachRating(ctx context.Context, ratings iter.Seq2[Rating, error], visit func(Rating)) error {
	count := 0
	for r, err := range ratings {
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		count++
		if err := r.Validate(); err != nil {
			return fmt.Errorf("rating %d: %w", count, err)
		}
		visit(r)
	}
	if count == 0 {
		return ErrNoRatings
	}
	return nil
}

// unknown is the number of a user or item that has no ratings.
const unknown = -1

// names numbers ids in order of first appearance.
type names struct {
	ids     []string
	numbers map[string]int32
}

func (n *names) add(id string) int32 {
	number, known := n.numbers[id]
	if !known {
		if n.numbers == nil {
			n.numbers = map[string]int32{}
		}
		id = strings.Clone(id) // The id may be a slice of a large input buffer.
		number = int32(len(n.ids))
		n.numbers[id] = number
		n.ids = append(n.ids, id)
	}
	return number
}

func (n *names) find(id string) int32 {
	if number, known := n.numbers[id]; known {
		return number
	}
	return unknown
}

// A cell is one rating in a sparse row. Its residual is what the baseline
// leaves unexplained.
type cell struct {
	at              int32
	value, residual float64
}

// A side is the rating matrix seen from the users, or from the items.
type side struct {
	names
	rows    [][]cell // Each is sorted by cell.at, a number on the other side.
	bias    []float64
	factors []float64 // Options.Factors for each row; only the Factors method has them.
}

// rate appends a rating to a row, in any order, until sortRows is called.
func (s *side) rate(id string, c cell) {
	row := s.add(id)
	if int(row) == len(s.rows) {
		s.rows = append(s.rows, nil)
	}
	s.rows[row] = append(s.rows[row], c)
}

// sortRows orders each row, and keeps the last of repeated ratings.
func (s *side) sortRows(ctx context.Context) error {
	for i, row := range s.rows {
		if err := ctx.Err(); err != nil {
			return err
		}
		slices.Reverse(row)
		slices.SortStableFunc(row, func(a, b cell) int { return cmp.Compare(a.at, b.at) })
		s.rows[i] = slices.Clone(slices.CompactFunc(row, func(a, b cell) bool { return a.at == b.at }))
	}
	return nil
}

// transpose fills the rows of s from those of the other side.
func (s *side) transpose(other *side) {
	sizes := make([]int, len(s.ids))
	for _, row := range other.rows {
		for _, c := range row {
			sizes[c.at]++
		}
	}
	s.rows = make([][]cell, len(sizes))
	for i, size := range sizes {
		s.rows[i] = make([]cell, 0, size)
	}
	for i, row := range other.rows {
		for _, c := range row {
			s.rows[c.at] = append(s.rows[c.at], cell{at: int32(i), value: c.value})
		}
	}
}
