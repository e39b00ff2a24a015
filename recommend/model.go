package recommend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"sync"
	"sync/atomic"
)

// A Method is a way to learn from ratings.
type Method string

const (
	// ItemItem works from the user's own ratings of similar items.
	ItemItem Method = "item"
	// UserUser works from the ratings of similar users.
	UserUser Method = "user"
	// Factorisation fits a short vector to each user and item.
	Factorisation Method = "factors"
)

// A Similarity compares two items, or two users, over their co-rated entries.
// Each is scaled down when there are few such entries.
type Similarity string

const (
	// PearsonBaseline is Pearson's correlation, with each rating centred on what
	// its user's and its item's averages predict.
	PearsonBaseline Similarity = "pearson-baseline"
	// Pearson is the textbook correlation, centred on the co-rated entries' means.
	Pearson Similarity = "pearson"
	// Cosine is the cosine of the ratings as they are.
	Cosine Similarity = "cosine"
)

// ErrBadOptions is returned for a setting that is out of range.
var ErrBadOptions = errors.New("bad options")

// Options configure [Train]. The zero value is the most accurate choice measured.
type Options struct {
	Method     Method     // Default ItemItem.
	Similarity Similarity // For the neighbour methods. Default PearsonBaseline.
	Neighbours int        // How many a prediction draws on. Default 40.
	Factors    int        // For Factorisation. Default 16, at most 256.
	Seed       uint64     // For Factorisation; the other methods use no randomness.
	Workers    int        // Default all cores. Results never depend on it.
}

func (o Options) withDefaults() (Options, error) {
	o.Method = cmp.Or(o.Method, ItemItem)
	o.Similarity = cmp.Or(o.Similarity, PearsonBaseline)
	o.Neighbours = cmp.Or(o.Neighbours, 40)
	o.Factors = cmp.Or(o.Factors, 16)
	switch {
	case o.Method != ItemItem && o.Method != UserUser && o.Method != Factorisation:
		return o, fmt.Errorf("%w: method %q is not %s, %s or %s", ErrBadOptions, o.Method, ItemItem, UserUser, Factorisation)
	case o.Similarity != PearsonBaseline && o.Similarity != Pearson && o.Similarity != Cosine:
		return o, fmt.Errorf("%w: similarity %q is not %s, %s or %s", ErrBadOptions, o.Similarity, PearsonBaseline, Pearson, Cosine)
	case o.Neighbours < 0:
		return o, fmt.Errorf("%w: neighbours must be positive, not %d", ErrBadOptions, o.Neighbours)
	case o.Factors < 0 || o.Factors > maxFactors:
		return o, fmt.Errorf("%w: factors must be from 1 to %d, not %d", ErrBadOptions, maxFactors, o.Factors)
	}
	return o, nil
}

// A Model predicts ratings and recommends items. A rating at or above the mean
// of all ratings counts as a like.
type Model struct {
	options         Options
	users, items    side
	mean, deviation float64
	lowest, highest float64
	likes           []int    // For each item.
	popular         []scored // Every item, most liked first.

	// nearest holds short neighbour lists, made on first use.
	nearest    []atomic.Pointer[[]scored]
	workspaces sync.Pool
}

// Train fits a model. If a user rated an item more than once, the last rating counts.
func Train(ctx context.Context, ratings iter.Seq2[Rating, error], options Options) (*Model, error) {
	options, err := options.withDefaults()
	if err != nil {
		return nil, err
	}
	m := &Model{options: options}
	err = eachRating(ctx, ratings, func(r Rating) {
		m.users.rate(r.User, cell{at: m.items.add(r.Item), value: r.Value})
	})
	if err == nil {
		err = m.derive(ctx)
	}
	if err == nil && options.Method == Factorisation {
		err = m.factorise(ctx)
	}
	if err != nil {
		return nil, err
	}
	return m, nil
}

// derive computes what follows from the users' rows, but for the factors.
func (m *Model) derive(ctx context.Context) error {
	if err := m.users.sortRows(ctx); err != nil {
		return err
	}
	m.items.transpose(&m.users)
	m.measureScale()
	m.rankByLikes()
	peers, _ := m.sides()
	m.nearest = make([]atomic.Pointer[[]scored], len(peers.rows))
	return m.fitBaseline(ctx)
}

// Size counts what the model was trained on.
func (m *Model) Size() (users, items, ratings int) {
	for _, row := range m.users.rows {
		ratings += len(row)
	}
	return len(m.users.ids), len(m.items.ids), ratings
}

// Knows reports whether the user has ratings in the model.
func (m *Model) Knows(user string) bool {
	return m.users.find(user) != unknown
}

func (m *Model) measureScale() {
	m.lowest, m.highest = math.Inf(1), math.Inf(-1)
	var count, sum, squares float64
	for _, row := range m.users.rows {
		for _, c := range row {
			count++
			sum += c.value
			m.lowest, m.highest = min(m.lowest, c.value), max(m.highest, c.value)
		}
	}
	m.mean = m.clamp(sum / count)
	for _, row := range m.users.rows {
		for _, c := range row {
			squares += (c.value - m.mean) * (c.value - m.mean)
		}
	}
	m.deviation = cmp.Or(math.Sqrt(squares/count), 1)
}

func (m *Model) clamp(rating float64) float64 {
	return min(max(rating, m.lowest), m.highest)
}

func (m *Model) liked(rating float64) bool {
	return rating >= m.mean
}

func (m *Model) rankByLikes() {
	m.likes = make([]int, len(m.items.rows))
	top := best{limit: len(m.likes)}
	for item, row := range m.items.rows {
		for _, c := range row {
			if m.liked(c.value) {
				m.likes[item]++
			}
		}
		top.offer(int32(item), float64(m.likes[item]))
	}
	m.popular = top.sorted()
}

// The baseline is the mean plus a bias for the user and one for the item. Each
// bias is pulled towards 0 as if by this many more ratings at the mean.
const (
	userBiasPrior  = 10.0
	itemBiasPrior  = 4.0
	baselineRounds = 10
)

func (m *Model) fitBaseline(ctx context.Context) error {
	m.users.bias, m.items.bias = make([]float64, len(m.users.rows)), make([]float64, len(m.items.rows))
	fit := func(s, other *side, prior float64) {
		for i, row := range s.rows {
			sum := 0.0
			for _, c := range row {
				sum += c.value - m.mean - other.bias[c.at]
			}
			s.bias[i] = sum / (prior + float64(len(row)))
		}
	}
	for range baselineRounds {
		if err := ctx.Err(); err != nil {
			return err
		}
		fit(&m.items, &m.users, itemBiasPrior)
		fit(&m.users, &m.items, userBiasPrior)
	}
	subtract := func(s, other *side) {
		for i, row := range s.rows {
			for j, c := range row {
				row[j].residual = c.value - m.mean - (s.bias[i] + other.bias[c.at])
			}
		}
	}
	subtract(&m.users, &m.items)
	subtract(&m.items, &m.users)
	return nil
}

// baseline accepts an unknown user or item.
func (m *Model) baseline(user, item int32) float64 {
	rating := m.mean
	if user != unknown {
		rating += m.users.bias[user]
	}
	if item != unknown {
		rating += m.items.bias[item]
	}
	return rating
}

func (m *Model) ratingOf(user, item int32) (value float64, rated bool) {
	if user == unknown {
		return 0, false
	}
	row := m.users.rows[user]
	i, rated := slices.BinarySearchFunc(row, item, func(c cell, item int32) int { return cmp.Compare(c.at, item) })
	if !rated {
		return 0, false
	}
	return row[i].value, true
}
