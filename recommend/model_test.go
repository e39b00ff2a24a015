package recommend

import (
	"bytes"
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strconv"
	"testing"

	"github.com/simidx/simidx/internal/modelfile"
	"github.com/simidx/simidx/internal/testkit"
)

var methods = []Method{ItemItem, UserUser, Factorisation}

// tastes makes users who love the items of their own parity and dislike the rest.
func tastes(users, items int) (ratings []Rating) {
	random := rand.New(rand.NewPCG(1, 2))
	for user := range users {
		for item := range items {
			if random.IntN(2) == 0 {
				value := 4 + random.Float64() - 3*float64((user+item)%2)
				ratings = append(ratings, Rating{strconv.Itoa(user), strconv.Itoa(item), value})
			}
		}
	}
	return ratings
}

func holdOutFifths(ratings []Rating) (train, test []Rating) {
	for i, r := range ratings {
		if i%5 == 4 {
			test = append(test, r)
		} else {
			train = append(train, r)
		}
	}
	return train, test
}

func trained(tb testing.TB, ratings []Rating, options Options) *Model {
	tb.Helper()
	m, err := Train(tb.Context(), Ratings(ratings), options)
	testkit.Must(tb, err)
	return m
}

func listFor(t *testing.T, m *Model, user string, top int) []Suggestion {
	t.Helper()
	list, err := m.Recommend(t.Context(), user, top)
	testkit.Must(t, err)
	return list
}

func evaluated(tb testing.TB, m *Model, test []Rating, top int) Evaluation {
	tb.Helper()
	result, err := m.Evaluate(tb.Context(), Ratings(test), top)
	testkit.Must(tb, err)
	return result
}

// textbookSimilarity follows the definitions, over aligned co-rated entries.
func textbookSimilarity(x, y []float64, centre bool) float64 {
	count := float64(len(x))
	var meanX, meanY, xy, xx, yy float64
	if centre {
		for i := range x {
			meanX, meanY = meanX+x[i]/count, meanY+y[i]/count
		}
	}
	for i := range x {
		a, b := x[i]-meanX, y[i]-meanY
		xy, xx, yy = xy+a*b, xx+a*a, yy+b*b
	}
	return xy / math.Sqrt(xx*yy) * count / (count + shrinkage)
}

// textbookPrediction compares the target's item, or its user, with every other.
func textbookPrediction(m *Model, ratings []Rating, target Rating) float64 {
	baseline := func(r Rating) float64 { return m.baseline(m.users.find(r.User), m.items.find(r.Item)) }
	split := func(r Rating) (peer, witness string) {
		if m.options.Method == UserUser {
			return r.User, r.Item
		}
		return r.Item, r.User
	}
	table := map[string]map[string]float64{}
	for _, r := range ratings {
		peer, witness := split(r)
		if table[peer] == nil {
			table[peer] = map[string]float64{}
		}
		if table[peer][witness] = r.Value; m.options.Similarity == PearsonBaseline {
			table[peer][witness] -= baseline(r)
		}
	}
	var votes [][2]float64
	own, ownWitness := split(target)
	for _, r := range ratings {
		peer, witness := split(r)
		if witness != ownWitness {
			continue
		}
		var x, y []float64
		for shared, value := range table[own] {
			if other, both := table[peer][shared]; both {
				x, y = append(x, value), append(y, other)
			}
		}
		if similarity := textbookSimilarity(x, y, m.options.Similarity == Pearson); similarity > 0 {
			votes = append(votes, [2]float64{similarity, r.Value - baseline(r)})
		}
	}
	slices.SortFunc(votes, func(a, b [2]float64) int { return cmp.Compare(b[0], a[0]) })
	sum, weight := 0.0, baselineWeight
	for _, vote := range votes[:min(len(votes), m.options.Neighbours)] {
		sum, weight = sum+vote[0]*vote[1], weight+vote[0]
	}
	return m.clamp(baseline(target) + sum/weight)
}

func TestNeighboursEqualBruteForce(t *testing.T) {
	train, test := holdOutFifths(tastes(70, 71))
	for _, method := range []Method{ItemItem, UserUser} {
		for _, similarity := range []Similarity{PearsonBaseline, Pearson, Cosine} {
			m := trained(t, train, Options{Method: method, Similarity: similarity, Neighbours: 4})
			for _, r := range test[:40] {
				got, err := m.Predict(r.User, r.Item)
				if want := textbookPrediction(m, train, r); err != nil || !(math.Abs(got-want) < 1e-9) {
					t.Fatalf("%s, %s, %v: got %v, %v; want %v", method, similarity, r, got, err, want)
				}
			}
		}
	}
}

func TestPlantedTastesAreFound(t *testing.T) {
	train, test := holdOutFifths(tastes(200, 80))
	rated := map[[2]string]float64{}
	for _, r := range train {
		rated[[2]string{r.User, r.Item}] = r.Value
	}
	for _, method := range methods {
		m := trained(t, train, Options{Method: method})
		// The noise alone gives 0.29, and the mean 1.53.
		if result := evaluated(t, m, test, 10); result.RMSE > 0.6 || result.NDCG <= result.Popular.NDCG {
			t.Errorf("%s: %+v", method, result)
		}
		list := listFor(t, m, "7", 5)
		if len(list) != 5 {
			t.Fatalf("%s: %v", method, list)
		}
		for _, s := range list {
			item, _ := strconv.Atoi(s.Item)
			if _, seen := rated[[2]string{"7", s.Item}]; seen || item%2 != 1 || s.Rating < 3.5 || len(s.Because) == 0 {
				t.Errorf("%s suggests %+v", method, s)
			}
			for _, reason := range s.Because {
				if rated[[2]string{reason.User, reason.Item}] != reason.Value || reason.Value < 4 {
					t.Errorf("%s gives the reason %v for %s", method, reason, s.Item)
				}
			}
		}
	}
}

func TestWorkersAndSavingChangeNothing(t *testing.T) {
	train, test := holdOutFifths(tastes(60, 70))
	for _, method := range methods {
		one := trained(t, train, Options{Method: method, Seed: 3, Workers: 1})
		path := filepath.Join(t.TempDir(), "model")
		testkit.Must(t, one.Save(path))
		loaded, err := Load(t.Context(), path, 3)
		testkit.Must(t, err)
		for _, other := range []*Model{loaded, trained(t, train, Options{Method: method, Seed: 3, Workers: 16})} {
			if evaluated(t, one, test, 10) != evaluated(t, other, test, 10) || !reflect.DeepEqual(listFor(t, one, "3", 0), listFor(t, other, "3", 0)) {
				t.Errorf("%s: the models differ", method)
			}
		}
	}
}

func TestFileLayout(t *testing.T) {
	const (
		four = "\x00\x00\x00\x00\x00\x00\x10\x40"
		body = "\x02{}" + "\x02\x03oak\x03el\xff" + "\x01\x03ann\x01\x01" + four + "\x00\x00"
	)
	var m Model
	if !m.restore(&decoder{rest: []byte(body)}) || !reflect.DeepEqual(m.items.ids, []string{"oak", "el\xff"}) ||
		!m.Knows("ann") || !reflect.DeepEqual(m.users.rows[0], []cell{{at: 1, value: 4}}) {
		t.Errorf("got the items %q, and the users %q with %v", m.items.ids, m.users.ids, m.users.rows)
	}
	unsound := []string{body + "\x00", body[:18] + "\x02" + body[19:]}
	for end := range len(body) {
		unsound = append(unsound, body[:end])
	}
	for _, bad := range unsound {
		if new(Model).restore(&decoder{rest: []byte(bad)}) {
			t.Errorf("%q was accepted", bad)
		}
	}
}

func TestUnsoundModelIsRefused(t *testing.T) {
	m := trained(t, tastes(5, 5), Options{Method: Factorisation})
	path := filepath.Join(t.TempDir(), "model")
	m.items.factors = m.items.factors[1:]
	testkit.Must(t, m.Save(path))
	if _, err := Load(t.Context(), path, 0); !errors.Is(err, modelfile.ErrDamaged) {
		t.Errorf("short factors: %v", err)
	}
	testkit.Must(t, os.WriteFile(path, []byte("user,item,rating\n"), 0o600))
	if _, err := Load(t.Context(), path, 0); !errors.Is(err, modelfile.ErrKind) {
		t.Errorf("not a model: %v", err)
	}
}

var few = []Rating{{"a", "oak", 5}, {"b", "oak", 5}, {"c", "oak", 5}, {"a", "elm", 5}, {"b", "elm", 5}, {"c", "fir", 1}, {"d", "fir", 1}, {"a", "yew", 5}}

func TestUnknownUserGetsTheMostLiked(t *testing.T) {
	var items []string
	for _, s := range listFor(t, trained(t, few, Options{}), "stranger", 0) {
		items = append(items, fmt.Sprint(s.Item, s.Likes, s.Because))
	}
	if want := []string{"oak3 []", "elm2 []", "yew1 []", "fir0 []"}; !slices.Equal(items, want) {
		t.Errorf("got %q, want %q", items, want)
	}
}

func TestRankingMeasures(t *testing.T) {
	// The stranger's list is oak, elm. One of three likes is on it, in second place.
	got := evaluated(t, trained(t, few, Options{}), []Rating{{"x", "elm", 5}, {"x", "yew", 5}, {"x", "ash", 5}, {"x", "oak", 1}, {"d", "fir", 1}}, 2)
	second := 1 / math.Log2(3)
	want := Ranking{Precision: 0.5, Recall: 1.0 / 3, NDCG: second / (1 + second)}
	if got.Ranking != want || got.Popular != want || got.Users != 1 || got.Ratings != 5 || got.Unknown != 4 || got.Trained != 1 {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestEqualAndRepeatedRatings(t *testing.T) {
	ratings := []Rating{{"a", "oak", 9}, {"a", "elm", 0.1}, {"b", "oak", 0.1}, {"a", "oak", 0.1}}
	for _, method := range methods {
		m := trained(t, ratings, Options{Method: method, Similarity: Pearson})
		if list := listFor(t, m, "b", 0); len(list) != 1 || list[0].Item != "elm" || list[0].Rating != 0.1 || list[0].Likes != 1 {
			t.Errorf("%s: %+v", method, list)
		}
		if result := evaluated(t, m, []Rating{{"b", "elm", 3.1}, {"b", "ash", -3.9}}, 1); math.Abs(result.RMSE-math.Sqrt(12.5)) > 1e-9 || math.Abs(result.MAE-3.5) > 1e-9 {
			t.Errorf("%s: %+v", method, result)
		}
	}
}

func TestBadInput(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	m := trained(t, few, Options{})
	train := func(options Options, ratings ...Rating) error {
		return second(Train(t.Context(), Ratings(ratings), options))
	}
	for i, c := range []struct{ got, want error }{
		{train(Options{}), ErrNoRatings},
		{train(Options{}, Rating{"a", "b", math.NaN()}), ErrBadRating},
		{train(Options{}, Rating{"a", "b", math.Inf(1)}), ErrBadRating},
		{train(Options{}, Rating{"", "b", 1}), ErrBadRating},
		{train(Options{}, Rating{"a", "", 1}), ErrBadRating},
		{train(Options{Method: "guess"}, few...), ErrBadOptions},
		{train(Options{Similarity: "guess"}, few...), ErrBadOptions},
		{train(Options{Neighbours: -1}, few...), ErrBadOptions},
		{train(Options{Factors: 1 << 30}, few...), ErrBadOptions},
		{second(m.Predict("a", "ash")), ErrUnknownItem},
		{second(m.Recommend(t.Context(), "a", -1)), ErrBadOptions},
		{second(m.Evaluate(t.Context(), Ratings(nil), 10)), ErrNoRatings},
		{second(m.Evaluate(t.Context(), Ratings(few), 0)), ErrBadOptions},
		{second(Train(cancelled, Ratings(few), Options{})), context.Canceled},
		{second(m.Recommend(cancelled, "a", 1)), context.Canceled},
	} {
		if !errors.Is(c.got, c.want) {
			t.Errorf("case %d: got %v, want %v", i, c.got, c.want)
		}
	}
}

func second[T any](_ T, err error) error { return err }

func TestMemoryFollowsTheRatings(t *testing.T) {
	var ratings []Rating
	for i := range 60_000 {
		ratings = append(ratings, Rating{strconv.Itoa(i / 20), strconv.Itoa(i * 7 % 30_000), float64(i % 5)})
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	listFor(t, trained(t, ratings, Options{}), "1", 10)
	runtime.ReadMemStats(&after)
	// A byte for each pair of items would be 900 MB.
	if used := after.TotalAlloc - before.TotalAlloc; used > 40<<20 {
		t.Errorf("allocated %d bytes", used)
	}
}

func TestCholeskySolves(t *testing.T) {
	x := []float64{-20, -43, 192}
	solveCholesky([]float64{4, 0, 0, 12, 37, 0, -16, -43, 98}, x)
	if !slices.Equal(x, []float64{1, 2, 3}) {
		t.Errorf("got %v", x)
	}
}

func movieLens(tb testing.TB) (train, test []Rating) {
	rows, err := csv.NewReader(bytes.NewReader(testkit.Read(tb, "movielens-small/ratings.csv.gz"))).ReadAll()
	testkit.Must(tb, err)
	var ratings []Rating
	for _, row := range rows[1:] {
		value, err := strconv.ParseFloat(row[2], 64)
		testkit.Must(tb, err)
		ratings = append(ratings, Rating{row[0], row[1], value})
	}
	return holdOutFifths(ratings)
}

func TestMovieLens(t *testing.T) {
	train, test := movieLens(t)
	// scikit-surprise 1.1.4 on this split: KNNBaseline by item with
	// pearson_baseline, KNNBaseline by user, and BaselineOnly.
	for method, limit := range map[Method]float64{ItemItem: 0.848, UserUser: 0.8719, Factorisation: 0.8677} {
		result := evaluated(t, trained(t, train, Options{Method: method}), test, 10)
		t.Logf("%s: %+v", method, result)
		if result.RMSE > limit || result.Precision <= result.Popular.Precision || result.NDCG <= result.Popular.NDCG {
			t.Errorf("%s: want an RMSE of at most %v, and lists that beat the popular ones", method, limit)
		}
	}
}

func BenchmarkMovieLens(b *testing.B) {
	train, test := movieLens(b)
	for _, method := range methods {
		b.Run(string(method), func(b *testing.B) {
			for b.Loop() {
				evaluated(b, trained(b, train, Options{Method: method}), test, 10)
			}
		})
	}
}
