package topics

import (
	"math"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/simidx/simidx/index"
	"github.com/simidx/simidx/internal/testkit"
)

func TestEveryKernelGivesTheSameModel(t *testing.T) {
	c := corpusOf(t, planted(20, 60, 40), Vocabulary{MinDocuments: 1})
	for _, topics := range []int{1, 7, 8, 17, 33, 520} {
		var first *Model
		for _, k := range kernels() {
			s, err := fit(t.Context(), c, Options{Topics: topics, Iterations: min(60, 2000/topics)}, k)
			testkit.Must(t, err)
			if m := s.model(); first == nil {
				first = m
			} else if !reflect.DeepEqual(m, first) {
				t.Errorf("with %d topics, the %s kernel gives another model", topics, k.name)
			}
		}
	}
}

func TestOnlyTheSeedChangesTheModel(t *testing.T) {
	documents := planted(5, 700, 200) // enough for a square of sixteen blocks
	train := func(seed uint64, workers int) *Model {
		c := corpusOf(t, documents, Vocabulary{Workers: workers, MaxShare: 1})
		m, err := Train(t.Context(), c, Options{Topics: 6, Iterations: 60, Seed: seed, Workers: workers})
		testkit.Must(t, err)
		m.analyzer = nil
		return m
	}
	one := train(1, 1)
	if !reflect.DeepEqual(one, train(1, 7)) {
		t.Error("seven workers give another model than one")
	}
	if reflect.DeepEqual(one, train(2, 1)) {
		t.Error("another seed gives the same model")
	}
}

// Six tokens have few enough states to work out the posterior exactly.
func TestSamplesFollowThePosterior(t *testing.T) {
	const alpha, beta, sweeps = 0.5, 0.3, 100_000
	c := corpusOf(t, texts("oak oak elm", "elm ash ash"), Vocabulary{})
	s, err := newSampler(t.Context(), c, Options{Topics: 2}, kernels()[0])
	testkit.Must(t, err)
	s.alpha, s.beta = []float64{alpha, alpha}, beta
	tokens := s.blocks[0]
	var seen, exact [64]float64
	for range sweeps {
		testkit.Must(t, s.sweep(t.Context()))
		state := 0
		for i, token := range tokens {
			state |= int(token.topic) << i
		}
		seen[state]++
	}
	for state := range exact {
		var docs, terms [3][2]float64
		var totals [2]float64
		exact[state] = 1
		for i, token := range tokens { // the chain rule, a token at a time
			k := state >> i & 1
			exact[state] *= (docs[token.doc][k] + alpha) * (terms[token.term][k] + beta) / (totals[k] + 3*beta)
			docs[token.doc][k]++
			terms[token.term][k]++
			totals[k]++
		}
	}
	distance := 0.0
	for state := range exact {
		distance += math.Abs(seen[state]/sweeps-exact[state]/sum(exact[:])) / 2
	}
	t.Logf("total variation distance %.3f", distance)
	if distance > 0.025 {
		t.Error("the samples are far from the posterior")
	}
}

func TestPriorsAreLearnedUnlessGiven(t *testing.T) {
	const topics, terms, alpha, beta = 5, 400, 0.3, 0.05
	source := rand.NewPCG(3, 4)
	dirichlet := func(n int, prior float64) distuv.Categorical {
		weights := make([]float64, n)
		for i := range weights {
			weights[i] = distuv.Gamma{Alpha: prior, Beta: 1, Src: source}.Rand()
		}
		return distuv.NewCategorical(weights, source)
	}
	var (
		words     []distuv.Categorical
		documents []index.Document
	)
	for range topics {
		words = append(words, dirichlet(terms, beta))
	}
	for range 400 {
		mixture, text := dirichlet(topics, alpha), make([]string, 60)
		for i := range text {
			text[i] = plantedWord(0, int(words[int(mixture.Rand())].Rand()))
		}
		documents = append(documents, index.Document{Text: strings.Join(text, " ")})
	}
	c := corpusOf(t, documents, Vocabulary{MinDocuments: 1, MaxShare: 1})
	m, err := Train(t.Context(), c, Options{Topics: topics, Iterations: 200})
	testkit.Must(t, err)
	for _, learned := range m.Alpha() {
		if learned < alpha/1.4 || learned > alpha*1.4 {
			t.Errorf("alpha is %v, want about %v", m.Alpha(), alpha)
		}
	}
	// Terms that were never drawn are not in the corpus, so compare the totals.
	if ratio := m.Beta() * float64(c.Terms()) / (beta * terms); ratio < 0.7 || ratio > 1.4 {
		t.Errorf("beta is %v for %d terms, want about %v for %d", m.Beta(), c.Terms(), beta, terms)
	}
	m, err = Train(t.Context(), c, Options{Topics: 2, Iterations: 50, Alpha: 2, Beta: 0.5})
	testkit.Must(t, err)
	if !reflect.DeepEqual(m.Alpha(), []float64{2, 2}) || m.Beta() != 0.5 {
		t.Errorf("given priors became %v and %v", m.Alpha(), m.Beta())
	}
}
