package topics

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/simidx/simidx/analysis"
	"github.com/simidx/simidx/analysis/stopwords"
	"github.com/simidx/simidx/internal/modelfile"
)

// Inside the frame of package modelfile, a model is a header as one line of
// JSON, a line of its terms with spaces between, and then for each term the
// uvarints: number of topics that use it, and topic and count for each of them.
const fileVersion = 1

type header struct {
	Filters   []analysis.Spec `json:"filters"`
	Documents int             `json:"documents"`
	Alpha     []float64       `json:"alpha"`
	Beta      float64         `json:"beta"`
	Typical   [][]Typical     `json:"typical"`
}

// Save writes the model to path, which is replaced whole or not at all.
func (m *Model) Save(path string) error {
	h := header{Documents: m.documents, Alpha: m.alpha, Beta: m.beta, Typical: m.typical}
	for _, filter := range m.analyzer.Filters() {
		h.Filters = append(h.Filters, filter.Spec())
	}
	return modelfile.Save(path, modelfile.Topics, fileVersion, func(w io.Writer) error {
		if err := json.NewEncoder(w).Encode(h); err != nil {
			return err
		}
		body := []byte(strings.Join(m.words, " ") + "\n")
		for term := range m.words {
			body = binary.AppendUvarint(body, uint64(len(m.row(term))))
			for _, c := range m.row(term) {
				body = binary.AppendUvarint(binary.AppendUvarint(body, uint64(c.topic)), uint64(c.count))
			}
		}
		_, err := w.Write(body)
		return err
	})
}

// Load reads a model that [Model.Save] wrote. loadFilter makes its word filters
// again, as the Load of package analysis/filters does. It may be nil if the model
// has none but stop words.
func Load(path string, loadFilter func(analysis.Spec) (analysis.Filter, error)) (*Model, error) {
	m := new(Model)
	err := modelfile.Load(path, modelfile.Topics, fileVersion, func(file io.Reader) error {
		specs, err := m.decode(bufio.NewReader(file))
		if err != nil {
			return fmt.Errorf("%w: %w; train it again", modelfile.ErrDamaged, err)
		}
		m.analyzer, err = loadAnalyzer(specs, loadFilter)
		return err
	})
	if err != nil {
		return nil, err
	}
	m.prepare()
	return m, nil
}

func (m *Model) decode(r *bufio.Reader) ([]analysis.Spec, error) {
	var h header
	line, err := r.ReadBytes('\n')
	if err == nil {
		err = json.Unmarshal(line, &h)
	}
	if err == nil {
		line, err = r.ReadBytes('\n')
	}
	if err != nil {
		return nil, err
	}
	if len(h.Alpha) == 0 || len(h.Alpha) > MaxTopics || len(h.Typical) != len(h.Alpha) || min(slices.Min(h.Alpha), h.Beta) < minPrior {
		return nil, errors.New("its header is inconsistent")
	}
	m.documents, m.alpha, m.beta, m.typical = h.Documents, h.Alpha, h.Beta, h.Typical
	m.words = strings.Split(string(line[:len(line)-1]), " ")
	m.starts = make([]int, 1, len(m.words)+1)
	below := func(limit int) int {
		var n uint64
		if err == nil {
			n, err = binary.ReadUvarint(r)
		}
		if err == nil && n >= uint64(limit) {
			err = errors.New("a count is out of range")
		}
		if err != nil {
			return 0
		}
		return int(n)
	}
	for range m.words {
		for range below(m.Len() + 1) {
			m.cells = append(m.cells, cell{int32(below(m.Len())), int32(below(math.MaxInt32))})
		}
		m.starts = append(m.starts, len(m.cells))
	}
	return h.Filters, err
}

func loadAnalyzer(specs []analysis.Spec, load func(analysis.Spec) (analysis.Filter, error)) (*analysis.Analyzer, error) {
	filters := make([]analysis.Filter, len(specs))
	for i, spec := range specs {
		var err error
		switch {
		case spec.Kind == stopwords.Kind:
			filters[i], err = stopwords.Load(spec.Value)
		case load != nil:
			filters[i], err = load(spec)
		default:
			err = fmt.Errorf("the model needs the %q filter: pass the Load of package analysis/filters", spec.Kind)
		}
		if err != nil {
			return nil, err
		}
	}
	return analysis.New(filters...)
}
