package recommend

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"math"

	"github.com/simidx/simidx/internal/modelfile"
)

// Inside the frame of package modelfile, a model is:
//
//	its options, as a text of JSON
//	a list of the items' ids
//	a list of users, each an id and a list of (item number, rating)
//	a list of the users' factors, and one of the items'
//
// Lists and texts start with their length. That and an item number are uvarints,
// and a rating or factor is a little-endian float64. Baselines and neighbours
// follow from the ratings, so they are not stored. Package gob would do, but its
// init slows every start of a program that links it.
const modelVersion = 1

// Save writes the model, ratings included, to a file that appears whole or not at all.
func (m *Model) Save(path string) error {
	options := m.options
	options.Workers = 0
	header, err := json.Marshal(options)
	if err != nil {
		return err
	}
	var e encoder
	e.text(string(header))
	e.number(len(m.items.ids))
	for _, id := range m.items.ids {
		e.text(id)
	}
	e.number(len(m.users.ids))
	for user, id := range m.users.ids {
		e.text(id)
		e.number(len(m.users.rows[user]))
		for _, c := range m.users.rows[user] {
			e.number(int(c.at))
			e.float(c.value)
		}
	}
	for _, factors := range [][]float64{m.users.factors, m.items.factors} {
		e.number(len(factors))
		for _, factor := range factors {
			e.float(factor)
		}
	}
	return modelfile.Save(path, modelfile.Ratings, modelVersion, func(w io.Writer) error {
		_, err := w.Write(e)
		return err
	})
}

// Load reads a model that [Model.Save] wrote. It refuses a damaged file, or one
// of another version. workers is as in [Options].
func Load(ctx context.Context, path string, workers int) (*Model, error) {
	m := &Model{}
	err := modelfile.Load(path, modelfile.Ratings, modelVersion, func(r io.Reader) error {
		body, err := io.ReadAll(r)
		if err == nil && !m.restore(&decoder{rest: body}) {
			err = fmt.Errorf("%w: its parts do not agree; train it again", modelfile.ErrDamaged)
		}
		return err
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
func (m *Model) restore(d *decoder) bool {
	err := json.Unmarshal([]byte(d.text()), &m.options)
	if err == nil {
		m.options, err = m.options.withDefaults()
	}
	for range d.length(1) {
		m.items.add(d.text())
	}
	for range d.length(1) {
		id, ratings := d.text(), d.length(1+floatSize)
		for range ratings {
			m.users.rate(id, cell{at: int32(d.below(len(m.items.ids))), value: d.float()})
		}
		if ratings == 0 {
			return false
		}
	}
	m.users.factors, m.items.factors = d.floats(), d.floats()
	if err != nil || d.failed || len(d.rest) > 0 || len(m.users.ids) == 0 {
		return false
	}
	size := m.options.Factors
	return m.options.Method != Factorisation ||
		len(m.users.factors) == size*len(m.users.ids) && len(m.items.factors) == size*len(m.items.ids)
}

const floatSize = 8

type encoder []byte

func (e *encoder) number(n int)    { *e = binary.AppendUvarint(*e, uint64(n)) }
func (e *encoder) float(f float64) { *e = binary.LittleEndian.AppendUint64(*e, math.Float64bits(f)) }

func (e *encoder) text(s string) {
	e.number(len(s))
	*e = append(*e, s...)
}

// A decoder gives only zeros once it has failed.
type decoder struct {
	rest   []byte
	failed bool
}

func (d *decoder) take(n int) []byte {
	if n > len(d.rest) {
		*d = decoder{failed: true}
		return make([]byte, n)
	}
	taken := d.rest[:n]
	d.rest = d.rest[n:]
	return taken
}

func (d *decoder) below(limit int) int {
	n, size := binary.Uvarint(d.rest)
	if size <= 0 || n >= uint64(limit) {
		*d = decoder{failed: true}
		return 0
	}
	d.rest = d.rest[size:]
	return int(n)
}

// length refuses a list whose elements, of at least that size, cannot all be there.
func (d *decoder) length(elementSize int) int { return d.below(len(d.rest)/elementSize + 1) }

func (d *decoder) text() string { return string(d.take(d.length(1))) }

func (d *decoder) float() float64 {
	return math.Float64frombits(binary.LittleEndian.Uint64(d.take(floatSize)))
}

func (d *decoder) floats() (list []float64) {
	for range d.length(floatSize) {
		list = append(list, d.float())
	}
	return list
}
