package topics

import (
	"cmp"
	"slices"

	"github.com/simidx/simidx/analysis"
)

// MaxTypical is how many typical documents a model remembers for each topic.
const MaxTypical = 20

// A Model is a trained set of topics, numbered from 0, largest first. It is
// safe for concurrent use.
type Model struct {
	analyzer  *analysis.Analyzer
	documents int
	alpha     []float64
	beta      float64
	words     []string
	cells     []cell // every term's, in order of topic
	starts    []int  // where each term starts in cells, and the last ends
	typical   [][]Typical

	// Derived by prepare.
	termOf map[uint64]uint32
	totals []float64
	scale  []float64 // turns a smoothed count into a probability
}

// A cell counts the uses of a term in a topic, if there are any.
type cell struct{ topic, count int32 }

// A Topic is a distribution over terms.
type Topic struct {
	Topic   int       `json:"topic"`
	Share   float64   `json:"share"` // of the corpus's words
	Terms   []Term    `json:"terms"`
	Typical []Typical `json:"documents"`
}

// A Term is a word and its probability in a topic.
type Term struct {
	Text   string  `json:"term"`
	Weight float64 `json:"weight"`
}

// A Typical document is mostly about one topic, which had Weight in its mixture
// when training ended.
type Typical struct {
	ID     string  `json:"id"`
	Weight float64 `json:"weight"`
}

// model copies the sampler's counts, with the topics ordered by size.
func (s *sampler) model() *Model {
	order := best(s.topics, s.topics, func(k int) float64 { return float64(s.totals[k]) + 1 })
	c := s.corpus
	m := &Model{analyzer: c.analyzer, documents: c.Documents(), beta: s.beta, words: c.words, starts: []int{0}}
	for term := range c.words {
		row := s.termRow(term)
		for topic, k := range order {
			if row[k] > 0 {
				m.cells = append(m.cells, cell{int32(topic), row[k]})
			}
		}
		m.starts = append(m.starts, len(m.cells))
	}
	for _, k := range order {
		m.alpha = append(m.alpha, s.alpha[k])
	}
	m.prepare()
	// A few words are all of one topic by chance, so short documents are held back.
	padding := float64(len(c.uses)) / float64(c.Documents()) / 4
	alphas := sum(s.alpha)
	for _, k := range order {
		typical := []Typical{}
		for _, doc := range best(c.Documents(), MaxTypical, func(doc int) float64 {
			return float64(s.docRow(doc)[k]) / (float64(len(c.document(doc))) + padding)
		}) {
			weight := (float64(s.docRow(doc)[k]) + s.alpha[k]) / (float64(len(c.document(doc))) + alphas)
			typical = append(typical, Typical{c.ids[doc], weight})
		}
		m.typical = append(m.typical, typical)
	}
	return m
}

func (m *Model) prepare() {
	m.termOf = make(map[uint64]uint32, len(m.words))
	m.totals, m.scale = make([]float64, m.Len()), make([]float64, m.Len())
	for term, word := range m.words {
		m.termOf[analysis.Hash(word)] = uint32(term)
	}
	for _, c := range m.cells {
		m.totals[c.topic] += float64(c.count)
	}
	for k, total := range m.totals {
		m.scale[k] = 1 / (total + m.beta*float64(len(m.words)))
	}
}

func (m *Model) row(term int) []cell { return m.cells[m.starts[term]:m.starts[term+1]] }

func (m *Model) count(term, topic int) float64 {
	row := m.row(term)
	if at, used := slices.BinarySearchFunc(row, topic, func(c cell, topic int) int { return int(c.topic) - topic }); used {
		return float64(row[at].count)
	}
	return 0
}

func (m *Model) probability(term, topic int) float64 {
	return (m.count(term, topic) + m.beta) * m.scale[topic]
}

// best returns the top of the numbers below n that have a positive score, best
// first and the lower first on a tie.
func best(n, top int, score func(int) float64) []int {
	type scored struct {
		i     int
		score float64
	}
	var kept []scored
	floor := 0.0
	trim := func() {
		slices.SortFunc(kept, func(a, b scored) int { return cmp.Or(cmp.Compare(b.score, a.score), a.i-b.i) })
		kept = kept[:min(top, len(kept))]
	}
	for i := 0; i < n && top > 0; i++ {
		if s := score(i); s > floor {
			if kept = append(kept, scored{i, s}); len(kept)/2 >= top {
				trim()
				floor = kept[top-1].score
			}
		}
	}
	trim()
	numbers := make([]int, len(kept))
	for i, k := range kept {
		numbers[i] = k.i
	}
	return numbers
}

// Len is the number of topics.
func (m *Model) Len() int { return len(m.alpha) }

// Documents counts those that the model was trained on.
func (m *Model) Documents() int { return m.documents }

// Alpha returns each topic's prior weight in a document, as given or learned.
func (m *Model) Alpha() []float64 { return slices.Clone(m.alpha) }

// Beta returns each term's prior weight in a topic, as given or learned.
func (m *Model) Beta() float64 { return m.beta }

// Topics describes every topic by at most so many terms and typical documents.
func (m *Model) Topics(terms, documents int) []Topic {
	topics, shares := make([]Topic, m.Len()), m.shares()
	for k := range topics {
		typical := m.typical[k][:max(0, min(documents, len(m.typical[k])))]
		topics[k] = Topic{Topic: k, Share: shares[k], Terms: []Term{}, Typical: slices.Clone(typical)}
		slices.SortStableFunc(topics[k].Typical, func(a, b Typical) int { return cmp.Compare(b.Weight, a.Weight) })
		for _, term := range m.topTerms(k, terms) {
			topics[k].Terms = append(topics[k].Terms, Term{m.words[term], m.probability(term, k)})
		}
	}
	return topics
}

func (m *Model) shares() []float64 {
	shares, words := slices.Clone(m.totals), sum(m.totals)
	for k := range shares {
		shares[k] /= words
	}
	return shares
}

func (m *Model) topTerms(topic, n int) []int {
	return best(len(m.words), max(n, 0), func(term int) float64 { return m.count(term, topic) })
}
