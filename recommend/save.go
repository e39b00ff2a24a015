package recommend

import (
	"context"
	"encoding/gob"
	"fmt"
	"io"

	"github.com/simidx/simidx/internal/modelfile"
)

const (
	modelKind    = "ratings"
	modelVersion = 1
)

// savedModel is the body of a model file. Baselines and neighbours follow from
// the ratings, so they are not stored.
type savedModel struct {
	Options                  Options
	Users, Items             []string
	Rated                    [][]int32 // For each user, the items.
	Values                   [][]float64
	UserFactors, ItemFactors []float64
}

// Save writes the model, ratings included, to a file that appears whole or not at all.
func (m *Model) Save(path string) error {
	saved := savedModel{
		Options: m.options,
		Users:   m.users.ids, UserFactors: m.users.factors,
		Items: m.items.ids, ItemFactors: m.items.factors,
	}
	saved.Options.Workers = 0
	for _, row := range m.users.rows {
		rated, values := make([]int32, len(row)), make([]float64, len(row))
		for i, c := range row {
			rated[i], values[i] = c.at, c.value
		}
		saved.Rated, saved.Values = append(saved.Rated, rated), append(saved.Values, values)
	}
	return modelfile.Save(path, modelKind, modelVersion, func(w io.Writer) error {
		return gob.NewEncoder(w).Encode(saved)
	})
}

// Load reads a model that [Model.Save] wrote. It refuses a damaged file, or one
// of another version. workers is as in [Options].
func Load(ctx context.Context, path string, workers int) (*Model, error) {
	m := &Model{}
	err := modelfile.Load(path, modelKind, modelVersion, func(r io.Reader) error {
		var saved savedModel
		if err := gob.NewDecoder(r).Decode(&saved); err != nil {
			return fmt.Errorf("%w: %w", modelfile.ErrDamaged, err)
		}
		if !m.restore(saved) {
			return fmt.Errorf("%w: its parts do not agree; train it again", modelfile.ErrDamaged)
		}
		return nil
	})
	if err == nil {
		m.options.Workers = workers
		err = m.derive(ctx)
	}
	if err != nil {
		return nil, err
	}
	return m, nil
}

// restore reports whether the saved parts make a sound model.
func (m *Model) restore(saved savedModel) bool {
	var err error
	m.options, err = saved.Options.withDefaults()
	if err != nil || len(saved.Users) == 0 || len(saved.Rated) != len(saved.Users) || len(saved.Values) != len(saved.Users) {
		return false
	}
	for _, id := range saved.Items {
		m.items.add(id)
	}
	for user, id := range saved.Users {
		if len(saved.Rated[user]) == 0 || len(saved.Values[user]) != len(saved.Rated[user]) {
			return false
		}
		for i, item := range saved.Rated[user] {
			if item < 0 || int(item) >= len(m.items.ids) {
				return false
			}
			m.users.rate(id, cell{at: item, value: saved.Values[user][i]})
		}
	}
	m.users.factors, m.items.factors = saved.UserFactors, saved.ItemFactors
	size := m.options.Factors
	return m.options.Method != Factorisation ||
		len(m.users.factors) == size*len(m.users.ids) && len(m.items.factors) == size*len(m.items.ids)
}
