package topics

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/simidx/simidx/analysis"
	"github.com/simidx/simidx/analysis/filters"
	"github.com/simidx/simidx/index"
	"github.com/simidx/simidx/internal/modelfile"
	"github.com/simidx/simidx/internal/testkit"
)

func train(t *testing.T, c *Corpus, o Options) *Model {
	t.Helper()
	m, err := Train(t.Context(), c, o)
	testkit.Must(t, err)
	return m
}

func TestRecoversPlantedTopics(t *testing.T) {
	const topics = 10
	documents := planted(topics, 500, 50)
	c := corpusOf(t, documents, Vocabulary{})
	for seed := range uint64(5) {
		m := train(t, c, Options{Topics: topics, Iterations: 150, Seed: seed})
		found := map[int]bool{}
		for k, topic := range m.Topics(10, 3) {
			source := plantedTopic(topic.Terms)
			if source < 0 || found[source] {
				t.Fatalf("seed %d: topic %d is mixed or repeated: %v", seed, k, topic.Terms)
			}
			found[source] = true
			for _, typical := range topic.Typical {
				i, _ := strconv.Atoi(typical.ID)
				if mixture, _ := m.Infer(documents[i].Text); i%topics != source || math.Abs(typical.Weight-mixture[k]) > 0.05 {
					t.Errorf("seed %d: %v is not typical of planted topic %d", seed, typical, source)
				}
			}
		}
	}
}

func TestALargeCorpusGetsAFullRunOnlyIfItNeedsOne(t *testing.T) {
	iterations := func(c *Corpus, workers int) (*Model, int) {
		calls, share := 0, 0.0
		m := train(t, c, Options{Topics: 8, Workers: workers, Progress: func(done, total int) {
			if float64(done)/float64(total) < share {
				t.Errorf("progress fell to %d of %d", done, total)
			}
			calls, share = calls+1, float64(done)/float64(total)
		}})
		if share != 1 {
			t.Errorf("progress ended at %v", share)
		}
		return m, calls
	}
	m, made := iterations(corpusOf(t, planted(8, 2600, 100), Vocabulary{MaxShare: 1}), 0)
	found := map[int]bool{}
	for _, topic := range m.Topics(10, 0) {
		found[plantedTopic(topic.Terms)] = true
	}
	if made < fullIterations || len(found) != 8 || found[-1] {
		t.Errorf("%d iterations found the planted topics %v", made, found)
	}
	// Eight topics of three themes shade into each other, like those of real text.
	c := corpusOf(t, planted(3, 2600, 100), Vocabulary{MaxShare: 1})
	m, made = iterations(c, 1)
	if other, _ := iterations(c, 5); made > quickIterations+1 || !reflect.DeepEqual(m, other) {
		t.Errorf("after %d iterations, five workers give the same model as one: %v", made, reflect.DeepEqual(m, other))
	}
}

func TestInfersTheMixtureOfNewText(t *testing.T) {
	m := train(t, corpusOf(t, planted(4, 200, 50), Vocabulary{}), Options{Topics: 4, Iterations: 100})
	text := "unseen " + strings.Repeat("t0w0 t0w1 t0w2 t3w1 ", 25)
	mixture, known := m.Infer(text)
	for k, topic := range m.Topics(10, 0) {
		if want := []float64{0.75, 0, 0, 0.25}[plantedTopic(topic.Terms)]; math.Abs(mixture[k]-want) > 0.02 || known != 100 {
			t.Errorf("topic %d has weight %v from %d words, want %v from 100", k, mixture[k], known, want)
		}
	}
	for _, text := range []string{text, "", "unseen"} {
		if mixture, _ := m.Infer(text); !(math.Abs(sum(mixture)-1) < 1e-9) {
			t.Errorf("the mixture of %q is %v", text, mixture)
		}
	}
}

func TestVocabulary(t *testing.T) {
	var documents []index.Document
	for i := range 40 {
		documents = append(documents, index.Document{Text: fmt.Sprintf("everywhere once%d %s", i, []string{"The oaks 42 x $", "Der elm elm", "", ""}[i%4])})
	}
	stem := func(language string) *analysis.Analyzer {
		chain, err := filters.FromFlags(language, "", "", false)
		testkit.Must(t, err)
		analyzer, err := analysis.New(chain...)
		testkit.Must(t, err)
		return analyzer
	}
	for want, v := range map[string]Vocabulary{
		"elm oaks der":            {},
		"elm the oaks der":        {KeepStopWords: true},
		"everywhere elm oaks der": {MaxShare: 1},
		"elm":                     {MaxTerms: 1},
		"elm oak der":             {Analyzer: stem("english")},
		"elm the oak":             {Analyzer: stem("german")},
	} {
		if got := strings.Join(corpusOf(t, documents, v).words, " "); got != want {
			t.Errorf("the terms are %q, want %q", got, want)
		}
	}
}

func TestBadInputIsRefused(t *testing.T) {
	for want, documents := range map[error][]index.Document{ErrNoDocuments: nil, ErrNoTerms: texts("", "the 42")} {
		if _, err := NewCorpus(t.Context(), index.Values(documents...), Vocabulary{}); !errors.Is(err, want) {
			t.Errorf("%v gave %v", documents, err)
		}
	}
	failing := func(yield func(index.Document, error) bool) { yield(index.Document{}, io.ErrUnexpectedEOF) }
	if _, err := NewCorpus(t.Context(), failing, Vocabulary{}); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("a failed read gave %v", err)
	}
	c := corpusOf(t, texts("oak elm"), Vocabulary{})
	if _, err := Train(t.Context(), c, Options{Topics: 3}); !errors.Is(err, ErrTooManyTopics) {
		t.Errorf("three topics of two words gave %v", err)
	}
	for _, o := range []Options{{Topics: -1}, {Topics: MaxTopics + 1}, {Iterations: -1}, {Alpha: -1}, {Alpha: math.NaN()}, {Beta: math.Inf(1)}} {
		if o.Validate() == nil {
			t.Errorf("%+v was accepted", o)
		}
	}
}

func TestTinyCorporaAndExtremePriorsStayFinite(t *testing.T) {
	c := corpusOf(t, texts("oak elm", "ash"), Vocabulary{})
	for _, o := range []Options{{Topics: 1}, {Topics: 3}, {Topics: 3, Alpha: minPrior, Beta: minPrior}, {Topics: 2, Alpha: maxPrior, Beta: maxPrior}} {
		if mixture, _ := train(t, c, o).Infer("oak ash"); !(math.Abs(sum(mixture)-1) < 1e-9) {
			t.Errorf("%+v gave %v", o, mixture)
		}
	}
	if _, curve, err := Auto(t.Context(), c, Options{}); err != nil || len(curve) != 2 {
		t.Errorf("Auto gave %v, %v", curve, err)
	}
}

func TestTrainingStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	last := 0
	_, err := Train(ctx, corpusOf(t, planted(3, 30, 20), Vocabulary{}), Options{Progress: func(done, _ int) { last = done; cancel() }})
	if !errors.Is(err, context.Canceled) || last != 1 {
		t.Errorf("got %v after iteration %d", err, last)
	}
}

func TestAutoFindsThePlantedNumber(t *testing.T) {
	for _, want := range []int{4, 6} {
		c := corpusOf(t, planted(want, 40*want, 50), Vocabulary{})
		m, curve, err := Auto(t.Context(), c, Options{Iterations: 100})
		testkit.Must(t, err)
		if m.Len() != want || !curve[want-2].Chosen || len(curve) < want {
			t.Errorf("chose %d topics, want %d: %v", m.Len(), want, curve)
		}
		if !slices.Equal(m.cells, train(t, c, Options{Topics: want, Iterations: 100}).cells) {
			t.Error("the model is not the one that Train gives")
		}
	}
}

func TestOnlyWidespreadTermsPersist(t *testing.T) {
	documents := planted(3, 300, 50)
	documents[0].Text += strings.Repeat(" burst", 110)
	c := corpusOf(t, documents, Vocabulary{MinDocuments: 1})
	o := Options{Topics: 3, Iterations: 100}
	m := train(t, c, o)
	found, err := m.Persistence(t.Context(), c, 3, 20, o)
	testkit.Must(t, err)
	batches := map[string]int{}
	for k, topic := range m.Topics(20, 0) {
		for rank, term := range topic.Terms {
			batches[term.Text] = found[k][rank]
		}
	}
	if n, top := batches["burst"]; !top || n > 1 || batches["t0w0"] != 3 || batches["t1w0"] != 3 || batches["t2w1"] != 3 {
		t.Errorf("batches by term: %v", batches)
	}
	if _, err := m.Persistence(t.Context(), c, 301, 8, o); err == nil {
		t.Error("more batches than documents were accepted")
	}
}

func TestCoherence(t *testing.T) {
	c := corpusOf(t, texts("oak elm", "oak elm ash", "oak fir", "yew"), Vocabulary{})
	for pair, want := range map[[2]string]float64{{"oak", "yew"}: -1, {"elm", "ash"}: 0.5, {"oak", "elm"}: math.Log2(4.0 / 3)} {
		if got := c.Coherence([]Topic{{Terms: []Term{{Text: pair[0]}, {Text: pair[1]}}}}); math.Abs(got-want) > 1e-12 {
			t.Errorf("%v: got %v, want %v", pair, got, want)
		}
	}
}

func TestASavedModelAnswersTheSame(t *testing.T) {
	chain, err := filters.FromFlags("english", "", "", false)
	testkit.Must(t, err)
	analyzer, err := analysis.New(chain...)
	testkit.Must(t, err)
	documents := append(planted(3, 60, 30), texts("connected", "connecting")...)
	m := train(t, corpusOf(t, documents, Vocabulary{Analyzer: analyzer}), Options{Topics: 3, Iterations: 50})
	path := filepath.Join(t.TempDir(), "model")
	testkit.Must(t, m.Save(path))
	if _, err := Load(path, nil); err == nil || !strings.Contains(err.Error(), "analysis/filters") {
		t.Errorf("loading without the stemmer gave %v", err)
	}
	loaded, err := Load(path, filters.Load)
	testkit.Must(t, err)
	want, _ := m.Infer("connections t1w0")
	if got, known := loaded.Infer("connections t1w0"); !slices.Equal(got, want) || known != 2 {
		t.Errorf("the mixture is %v from %d words, want %v from 2", got, known, want)
	}
	if !reflect.DeepEqual(loaded.Topics(1000, 1000), m.Topics(1000, 1000)) {
		t.Error("the topics differ")
	}
}

func TestFileLayout(t *testing.T) {
	const head = `{"documents":2,"alpha":[0.1,0.1],"beta":1,"typical":[[],[]]}` + "\noak elm\n"
	load := func(body string) (*Model, error) {
		path := filepath.Join(t.TempDir(), "model")
		testkit.Must(t, modelfile.Save(path, "topics", 1, func(w io.Writer) error {
			_, err := io.WriteString(w, body)
			return err
		}))
		return Load(path, nil)
	}
	m, err := load(head + "\x01\x00\x05" + "\x02\x00\x01\x01\x03")
	testkit.Must(t, err)
	if got, want := m.Topics(5, 5)[0].Terms, []Term{{"oak", 0.75}, {"elm", 0.25}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	for _, bad := range []string{"", "{}\n\n", head, head + "\x01\x02\x05\x00"} {
		if _, err := load(bad); !errors.Is(err, modelfile.ErrDamaged) {
			t.Errorf("%q gave %v", bad, err)
		}
	}
}

func TestThePageKeepsTextAsText(t *testing.T) {
	const markup = `<script>"x"</script>`
	var page strings.Builder
	testkit.Must(t, Report{
		Title:   markup,
		Topics:  []Topic{{Share: 1, Terms: []Term{{markup, 0.5}, {"elm", 0.25}}, Typical: []Typical{{markup, 1}}}, {Topic: 1}},
		Curve:   []Candidate{{Topics: 2, Fit: 1, Chosen: true}},
		Batches: 3, Persistence: [][]int{{3, 1}},
	}.WriteHTML(&page))
	for text, want := range map[string]bool{"<script": false, "ZgotmplZ": false, "NaN": false, "&lt;script&gt;": true, "--width: 50.0%": true, "1/3": true, "<polyline": true} {
		if strings.Contains(page.String(), text) != want {
			t.Errorf("the page has %q: %v", text, !want)
		}
	}
}

func TestNearDuplicatesCountOnce(t *testing.T) {
	documents := texts(testkit.Words(1, 100), testkit.Words(200, 300), testkit.Words(1, 99), testkit.Words(200, 300), "oak")
	c, err := NewCorpus(t.Context(), Distinct(t.Context(), index.Values(documents...), index.Options{}), Vocabulary{})
	testkit.Must(t, err)
	if want := []string{"text 0", "text 1", "text 4"}; !slices.Equal(c.ids, want) {
		t.Errorf("the corpus has %q, want %q", c.ids, want)
	}
}

func TestSimilarityFollowsTopicsNotWords(t *testing.T) {
	similarity := train(t, corpusOf(t, planted(4, 200, 50), Vocabulary{}), Options{Topics: 4, Iterations: 100}).Similarity()
	text := func(topic, first int) string {
		return strings.Repeat(plantedWord(topic, first)+" "+plantedWord(topic, first+1)+" ", 20)
	}
	for topic := range 2 {
		if same, other := similarity(text(topic, 0), text(topic, 2)), similarity(text(topic, 0), text(3, 0)); same < 0.99 || other > 0.1 {
			t.Errorf("topic %d: %v with its own topic, and %v with another", topic, same, other)
		}
	}
}

func TestDivergenceAgreesWithAFullDecomposition(t *testing.T) {
	m := train(t, corpusOf(t, planted(3, 90, 40), Vocabulary{}), Options{Topics: 5, Iterations: 30})
	matrix := mat.NewDense(m.Len(), len(m.words), nil)
	matrix.Apply(func(topic, term int, _ float64) float64 { return m.probability(term, topic) }, matrix)
	var svd mat.SVD
	svd.Factorize(matrix, mat.SVDNone)
	values, want := svd.Values(nil), 0.0
	for k, share := range m.shares() {
		p := values[k] / sum(values)
		want += (p - share) * math.Log2(p/share)
	}
	if got, err := m.divergence(t.Context()); err != nil || !(math.Abs(got-want) < 1e-5) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}
