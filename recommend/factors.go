package recommend

import (
	"context"
	"math"
	"math/rand/v2"

	"github.com/simidx/simidx/internal/parallel"
)

const (
	maxFactors   = 256
	factorRounds = 8
	// A vector's squared length costs factorPenalty, and penaltyPerRating for
	// each rating that it explains.
	factorPenalty    = 6.0
	penaltyPerRating = 0.05
)

func (m *Model) vector(s *side, row int32) []float64 {
	size := m.options.Factors
	return s.factors[int(row)*size:][:size]
}

// factorise fits the baseline's residuals, in units of the ratings' deviation,
// by alternating least squares. Each vector is solved alone from the other
// side's, so the number of workers cannot change the result.
func (m *Model) factorise(ctx context.Context) error {
	size := m.options.Factors
	m.users.factors = make([]float64, len(m.users.rows)*size)
	m.items.factors = make([]float64, len(m.items.rows)*size)
	random := rand.New(rand.NewPCG(m.options.Seed, 0))
	for i := range m.users.factors {
		m.users.factors[i] = random.Float64() - 0.5
	}
	grams := make([][]float64, parallel.Workers(m.options.Workers))
	fit := func(s, other *side) error {
		return parallel.For(ctx, m.options.Workers, len(s.rows), func(worker, row int) error {
			if grams[worker] == nil {
				grams[worker] = make([]float64, size*size)
			}
			m.fitVector(m.vector(s, int32(row)), grams[worker], s.rows[row], other)
			return nil
		})
	}
	for range factorRounds {
		if err := fit(&m.items, &m.users); err != nil {
			return err
		}
		if err := fit(&m.users, &m.items); err != nil {
			return err
		}
	}
	return nil
}

// fitVector is one ridge regression. Only the lower triangle of gram is used.
func (m *Model) fitVector(vector, gram []float64, row []cell, other *side) {
	size := len(vector)
	clear(vector)
	clear(gram)
	for _, c := range row {
		known, target := m.vector(other, c.at), c.residual/m.deviation
		for i, x := range known {
			vector[i] += x * target
			line := gram[i*size:][:i+1]
			for j, y := range known[:len(line)] {
				line[j] += x * y
			}
		}
	}
	for i := range size {
		gram[i*size+i] += factorPenalty + penaltyPerRating*float64(len(row))
	}
	solveCholesky(gram, vector)
}

// solveCholesky overwrites b with the x for which ax = b, and a with its factor.
func solveCholesky(a, b []float64) {
	size := len(b)
	for i := range size {
		line := a[i*size:][:i+1]
		for j := range i {
			line[j] = (line[j] - dot(line[:j], a[j*size:])) / a[j*size+j]
		}
		line[i] = math.Sqrt(line[i] - dot(line[:i], line))
		b[i] = (b[i] - dot(line[:i], b)) / line[i]
	}
	for i := size - 1; i >= 0; i-- {
		b[i] /= a[i*size+i]
		for j := range i {
			b[j] -= a[i*size+j] * b[i]
		}
	}
}

func dot(a, b []float64) (sum float64) {
	b = b[:len(a)]
	for i, x := range a {
		sum += x * b[i]
	}
	return sum
}

func (m *Model) factorOffset(user, item int32) float64 {
	return m.deviation * dot(m.vector(&m.users, user), m.vector(&m.items, item))
}
