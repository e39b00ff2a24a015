package index_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/simidx/simidx/index"
	"github.com/simidx/simidx/internal/testkit"
)

var (
	must  = testkit.Must
	words = testkit.Words
)

// tinyMemory makes a few dozen documents fill a tail, so that tests seal and merge.
const tinyMemory = 200 << 10

var byWord = index.Options{Shingle: "word:1"}

// open opens an index that is checked and closed when the test ends.
func open(t *testing.T, folder string, options index.Options) *index.Index {
	t.Helper()
	x, err := index.Open(t.Context(), folder, options)
	must(t, err)
	checkAtEnd(t, x)
	return x
}

func fresh(t *testing.T, options index.Options, documents ...index.Document) *index.Index {
	t.Helper()
	x := open(t, t.TempDir(), options)
	must(t, x.Add(t.Context(), documents...))
	return x
}

func throwaway(t *testing.T, options index.Options) *index.Index {
	t.Helper()
	x, err := index.OpenThrowaway(t.Context(), options)
	must(t, err)
	checkAtEnd(t, x)
	return x
}

func checkAtEnd(t *testing.T, x *index.Index) {
	t.Cleanup(func() {
		if err := errors.Join(x.Check(context.Background()), x.Close()); !errors.Is(err, index.ErrClosed) {
			must(t, err)
		}
	})
}

// numbered makes documents with the ids 0, 1 and so on.
func numbered(texts ...string) []index.Document {
	documents := make([]index.Document, len(texts))
	for i, text := range texts {
		documents[i] = index.Document{ID: fmt.Sprint(i), Text: text}
	}
	return documents
}

func collect[T any](t *testing.T, values iter.Seq2[T, error]) (all []T) {
	t.Helper()
	for value, err := range values {
		must(t, err)
		all = append(all, value)
	}
	return all
}

func ingest(t *testing.T, x *index.Index, documents []index.Document, options index.IngestOptions) []index.Outcome {
	t.Helper()
	return collect(t, x.Ingest(t.Context(), index.Values(documents...), options))
}

func keptIDs(outcomes []index.Outcome) string {
	var ids []string
	for _, outcome := range outcomes {
		if outcome.Kept() {
			ids = append(ids, outcome.ID)
		}
	}
	return strings.Join(ids, " ")
}

// hits returns a query's hits as "id=jaccard …".
func hits(t *testing.T, x *index.Index, text string, options index.QueryOptions) string {
	t.Helper()
	result, err := x.Query(t.Context(), text, options)
	must(t, err)
	var found []string
	for _, hit := range result.Hits {
		found = append(found, fmt.Sprintf("%s=%.3g", hit.ID, hit.Jaccard))
	}
	return strings.Join(found, " ")
}

// contents maps each stored id to its text.
func contents(t *testing.T, x *index.Index) map[string]string {
	t.Helper()
	all := map[string]string{}
	for _, d := range collect(t, x.Documents(t.Context())) {
		if _, twice := all[d.ID]; twice {
			t.Errorf("%q is stored twice", d.ID)
		}
		all[d.ID] = d.Text
	}
	return all
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func is(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got error %v, want %v", err, want)
	}
}

// wordJaccard is the oracle for word:1 shingles of plain words.
func wordJaccard(a, b string) float64 {
	distinct := func(text string) int { return len(slices.Compact(slices.Sorted(strings.FieldsSeq(text)))) }
	union := distinct(a + " " + b)
	return float64(distinct(a)+distinct(b)-union) / float64(union)
}

func randomWords(random *rand.Rand, n int) string {
	var text strings.Builder
	for range n {
		fmt.Fprintf(&text, "r%x ", random.Uint64())
	}
	return text.String()
}

// templated makes records that share 82 of 100 words, so each pair is near 0.7.
// Every tenth is a copy, at 0.82, of an earlier one, and its id ends in "copy".
func templated(n int) []index.Document {
	random := rand.New(rand.NewPCG(5, 5))
	template := words(1, 82) + " "
	var documents []index.Document
	var inherited []string
	for i := range n {
		if i%10 == 9 {
			at := random.IntN(len(inherited))
			if i%20 == 9 {
				at = len(inherited) - 1
			}
			documents = append(documents, index.Document{ID: fmt.Sprint(i, "copy"), Text: template + inherited[at] + randomWords(random, 10)})
			continue
		}
		inherited = append(inherited, randomWords(random, 8))
		documents = append(documents, index.Document{ID: fmt.Sprint(i), Text: template + inherited[len(inherited)-1] + randomWords(random, 10)})
	}
	return documents
}
