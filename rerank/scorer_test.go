package rerank_test

import (
	"encoding/json"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/simidx/simidx/internal/parallel"
	"github.com/simidx/simidx/internal/testkit"
	"github.com/simidx/simidx/minhash"
	"github.com/simidx/simidx/rerank"
)

var singleWords = minhash.Shingler{Size: 1}

func score(t *testing.T, a, b string, options rerank.Options) rerank.Scores {
	t.Helper()
	scorer, err := rerank.NewScorer(a, options)
	testkit.Must(t, err)
	scores, err := scorer.Score(t.Context(), b)
	testkit.Must(t, err)
	return scores
}

func compare(t *testing.T, a, b string, options rerank.Options) rerank.Comparison {
	t.Helper()
	comparison, err := rerank.Compare(t.Context(), a, b, options)
	testkit.Must(t, err)
	return comparison
}

// roundTrip returns the JSON of a value that is the same when read back.
func roundTrip[T any](t *testing.T, value T) string {
	t.Helper()
	data, err := json.Marshal(value)
	testkit.Must(t, err)
	var read T
	testkit.Must(t, json.Unmarshal(data, &read))
	if !reflect.DeepEqual(read, value) {
		t.Errorf("%s was read as %+v, want %+v", data, read, value)
	}
	return string(data)
}

func TestEmptyTexts(t *testing.T) {
	const both = `{"jaccard":1,"containment":1,"cosine":1,"cosine_distance":0,"tfidf":1,"euclidean":0,"manhattan":0,` +
		`"chebyshev":0,"kl":0,"js":0,"kendall_tau":1,"edit_distance":0,"edit_similarity":1,"alignment":[],"passages":[]}`
	if got := roundTrip(t, compare(t, "", "", rerank.Options{})); got != both {
		t.Errorf("got  %s\nwant %s", got, both)
	}
	for _, pair := range [][2]string{{"", "some words"}, {"some words", " "}, {"!!!", "???"}, {"oak", "elm"}} {
		got := compare(t, pair[0], pair[1], rerank.Options{})
		roundTrip(t, got) // JSON has no NaN
		if got.Jaccard != 0 || got.Cosine != 0 || got.TFIDF != 0 || got.JS != 1 || got.KendallTau != 0 {
			t.Errorf("%q: got %+v", pair, got.Scores)
		}
	}
}

func TestOnlyWhatWasAskedForAppears(t *testing.T) {
	topic := rerank.RankFunc("topic", func(query, text string) float64 { return float64(len(text) - len(query)) })
	edit := []rerank.Measure{rerank.Edit}
	for want, options := range map[string]rerank.Options{
		`{"jaccard":0.25}`: {},
		`{"manhattan":3}`:  {Rank: rerank.RankBy(rerank.Manhattan)},
		`{"jaccard":0.25,"containment":0.5,"minkowski":1}`:                                      {Measures: []rerank.Measure{rerank.Minkowski(math.Inf(1)), rerank.Containment}},
		`{"edit_distance":4,"edit_similarity":0.5,"topic":3}`:                                   {Measures: edit, Rank: topic},
		`{"jaccard":0.25,"edit_distance":null,"edit_similarity":null,"edit_not_computed":true}`: {Measures: edit, Edit: rerank.EditOptions{CutOff: 1}},
	} {
		options.Shingler = singleWords
		scores := score(t, "aa bb", "aa cb dd", options)
		if got := roundTrip(t, scores); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		if scores.Has(rerank.Edit) != strings.Contains(want, `"edit_distance":4`) {
			t.Errorf("%s: Has(Edit) is %v", want, scores.Has(rerank.Edit))
		}
	}
	hit, err := score(t, "x", "x", rerank.Options{}).MarshalWith(struct{ ID string }{"7"}, struct{}{})
	if string(hit) != `{"ID":"7","jaccard":1}` {
		t.Errorf("got %s, %v", hit, err)
	}
}

func TestRank(t *testing.T) {
	custom := map[string]func(query, text string) float64{"topic": func(string, string) float64 { return 0.75 }}
	for spec, want := range map[string]float64{
		"": 0.25, "Containment": 0.5, "edit": 0.5, "manhattan": -3, "minkowski:2": -math.Sqrt(3), "topic": 0.75,
		"jaccard=0.6, edit=0.4": 0.35, "jaccard=3,edit=2": 0.35, "jaccard,topic": 0.5,
	} {
		rank, err := rerank.ParseRank(spec, custom)
		testkit.Must(t, err)
		again, err := rerank.ParseRank(rank.String(), custom)
		testkit.Must(t, err)
		scores := score(t, "aa bb", "aa cb dd", rerank.Options{Shingler: singleWords, Rank: rank})
		if got := rank.Value(scores); !near(got, want) || again.Value(scores) != got {
			t.Errorf("%q: got %v, and %v as %q, want %v", spec, got, again.Value(scores), rank, want)
		}
	}
	for spec, want := range map[string]string{
		"jacard": "choose from jaccard, containment", "topics": "minkowski:P, topic", "jaccard,": "unknown measure",
		"jaccard=1,kl=1": "kl is a distance", "edit,edit": "twice", "minkowski": "needs an order",
		"minkowski:0.5": "at least 1", "minkowski:nan": "at least 1", "edit=0": "above 0", "edit=nan": "above 0",
		"edit=x": "above 0", "edit=inf": "too large",
	} {
		if _, err := rerank.ParseRank(spec, custom); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q in it", spec, err, want)
		}
	}
	measures, err := rerank.ParseMeasures("edit, minkowski:3.0,edit")
	if !slices.Equal(measures, []rerank.Measure{rerank.Edit, rerank.Minkowski(3)}) {
		t.Errorf("got %v, %v", measures, err)
	}
}

func TestBadOptions(t *testing.T) {
	notANumber := func(string, string) float64 { return math.NaN() }
	for want, options := range map[string]rerank.Options{
		"unknown measure":  {Measures: []rerank.Measure{"hamming"}},
		"lower case":       {Rank: rerank.RankBy("Cosine")},
		"choose one order": {Measures: []rerank.Measure{rerank.Minkowski(3)}, Rank: rerank.RankBy(rerank.Minkowski(4))},
		"may not be named": {Rank: rerank.RankFunc("cosine", notANumber)},
		"must be finite":   {Rank: rerank.RankFunc("mine", notANumber)},
	} {
		if _, err := rerank.Compare(t.Context(), "a", "b", options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q in it", err, want)
		}
	}
}

func TestReusedAndClonedScorersAgreeWithFreshOnes(t *testing.T) {
	measures, err := rerank.ParseMeasures("containment,cosine,tfidf,edit,euclidean,kl,js,kendall")
	testkit.Must(t, err)
	options := rerank.Options{Measures: measures, IDF: func(token uint64) float64 { return float64(1 + token%5) }}
	query := testkit.Words(1, 40)
	text := func(i int) string { return testkit.Words(i, i+i*37%60) }
	first, err := rerank.NewScorer(query, options)
	testkit.Must(t, err)
	scorers, got := []*rerank.Scorer{first, first.Clone(), first.Clone()}, make([]rerank.Scores, 60)
	testkit.Must(t, parallel.For(t.Context(), len(scorers), len(got), func(worker, i int) (err error) {
		got[i], err = scorers[worker].Score(t.Context(), text(i))
		return err
	}))
	for i := range got {
		if want := score(t, query, text(i), options); !reflect.DeepEqual(got[i], want) {
			t.Errorf("text %d: got %+v, want %+v", i, got[i], want)
		}
	}
}

func TestCountsOfMillionsOfTokens(t *testing.T) {
	const n = 400_000
	long := strings.Repeat("a b c ", n) + strings.Repeat("c d e f g ", n/2)
	got := score(t, long, "a h", rerank.Options{Measures: []rerank.Measure{rerank.Chebyshev}, Rank: rerank.RankBy(rerank.Manhattan)})
	if got.Chebyshev != n+n/2 || got.Manhattan != 3*n+5*n/2 {
		t.Errorf("got %+v", got)
	}
}

func TestSharedPassages(t *testing.T) {
	a := "Gates open at nine. Bring a warm coat, please. No dogs."
	b := "BRING a warm  coat! Sadly, gates open at nine; no dogs"
	explanation, err := rerank.Explain(t.Context(), a, b, rerank.Options{})
	testkit.Must(t, err)
	var got []string
	for _, passage := range explanation.Passages {
		got = append(got, passage.Text, a[passage.AStart:passage.AEnd], b[passage.BStart:passage.BEnd])
	}
	want := []string{
		"Gates open at nine", "Gates open at nine", "gates open at nine",
		"Bring a warm coat", "Bring a warm coat", "BRING a warm  coat",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}

	repeated := strings.Repeat("la ", 20_000)
	if passages := compare(t, repeated+repeated, repeated, rerank.Options{}).Passages; len(passages) != 2 || passages[1].Tokens != 20_000 {
		t.Errorf("a text twice has %d passages of itself", len(passages))
	}
	passages, err := rerank.SharedPassages(t.Context(), strings.Repeat(" ", rerank.MaxPassageText+1), b, minhash.Shingler{})
	if passages != nil || err != nil {
		t.Errorf("past the limit: got %v, %v", passages, err)
	}
}

func TestCompareGoesOnPastTheWorkLimit(t *testing.T) {
	got := compare(t, testkit.Words(1, 20), testkit.Words(1, 2000), rerank.Options{Shingler: singleWords})
	if got.Containment != 1 || got.Jaccard != 0.01 || got.EditNotComputed {
		t.Errorf("got %+v", got.Scores)
	}
	got = compare(t, testkit.Words(1, 100), testkit.Words(51, 150), rerank.Options{Edit: rerank.EditOptions{WorkLimit: 10}})
	if !got.EditNotComputed || got.Alignment != nil || got.Cosine != 0.5 || len(got.Passages) != 1 {
		t.Errorf("got %s", roundTrip(t, got))
	}
}
