package recommend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/simidx/simidx/index"
	"github.com/simidx/simidx/internal/testkit"
)

func indexOf(tb testing.TB, options index.Options, documents ...index.Document) *index.Index {
	tb.Helper()
	x, err := index.Open(tb.Context(), tb.TempDir(), options)
	testkit.Must(tb, err)
	tb.Cleanup(func() { testkit.Must(tb, x.Close()) })
	testkit.Must(tb, x.Add(tb.Context(), documents...))
	return x
}

func like(tb testing.TB, c *Content, options LikeOptions, ids ...string) []Recommendation {
	tb.Helper()
	list, err := c.Like(tb.Context(), ids, options)
	testkit.Must(tb, err)
	return list
}

func idsOf(list []Recommendation) (ids []string) {
	for _, r := range list {
		ids = append(ids, r.ID)
	}
	return ids
}

func randomText(random *rand.Rand) string {
	words := make([]string, 5+random.IntN(30))
	for i := range words {
		words[i] = fmt.Sprint("w", int(math.Exp(6*random.Float64())))
	}
	return strings.Join(words, " ")
}

// textbookTerms gives each word's part of each document's cosine with the liked
// ones, by dense arithmetic on strings.
func textbookTerms(texts map[string]string, liked []string) map[string]map[string]float64 {
	vectors, frequencies := map[string]map[string]float64{}, map[string]float64{}
	for id, text := range texts {
		vectors[id] = map[string]float64{}
		for word := range strings.FieldsSeq(text) {
			if vectors[id][word]++; vectors[id][word] == 1 {
				frequencies[word]++
			}
		}
	}
	unit := func(vector map[string]float64) {
		squares := 0.0
		for _, weight := range vector {
			squares += weight * weight
		}
		for word := range vector {
			vector[word] /= math.Sqrt(squares)
		}
	}
	profile := map[string]float64{}
	for id, vector := range vectors {
		for word := range vector {
			vector[word] *= math.Log(float64(1+len(texts))/(1+frequencies[word])) + 1
		}
		if unit(vector); slices.Contains(liked, id) {
			for word, weight := range vector {
				profile[word] += weight
			}
			delete(vectors, id)
		}
	}
	unit(profile)
	for _, vector := range vectors {
		for word := range vector {
			vector[word] *= profile[word]
		}
	}
	return vectors
}

func near(a, b float64) bool { return math.Abs(a-b) < 1e-12 }

func TestLikeEqualsBruteForceThroughChanges(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	x := indexOf(t, index.Options{})
	content, texts := NewContent(x, 3), map[string]string{}
	for round := range 30 {
		var puts []index.Document
		for _, id := range random.Perm(400)[:random.IntN(20)+300*max(1-round, 0)] {
			d := index.Document{ID: fmt.Sprint(id), Text: randomText(random)}
			if delete(texts, d.ID); random.IntN(4) == 0 {
				d.Scope = "other"
			} else {
				texts[d.ID] = d.Text
			}
			puts = append(puts, d)
		}
		testkit.Must(t, x.Put(t.Context(), puts...))
		ids := slices.Sorted(maps.Keys(texts))
		random.Shuffle(len(ids), func(i, j int) { ids[i], ids[j] = ids[j], ids[i] })
		for _, id := range ids[10:][:round%3] {
			testkit.Must(t, x.Delete(t.Context(), id))
			delete(texts, id)
		}

		liked := ids[:1+round%4]
		terms, cosines := textbookTerms(texts, liked), map[string]float64{}
		for id, parts := range terms {
			for _, part := range parts {
				if part > 0 {
					cosines[id] += part
				}
			}
		}
		want := slices.SortedFunc(maps.Values(cosines), func(a, b float64) int { return cmp.Compare(b, a) })
		top := 10 * (round % 2)
		got := like(t, content, LikeOptions{Top: top, KeepDuplicates: true}, liked...)
		if len(got) != cmp.Or(top, len(want)) {
			t.Fatalf("round %d: %d results of %d, for top %d", round, len(got), len(want), top)
		}
		for i, r := range got {
			if !near(r.TFIDF, want[i]) || !near(r.TFIDF, cosines[r.ID]) || r.Text != texts[r.ID] {
				t.Fatalf("round %d, place %d: got %+v, want a cosine of %v", round, i, r, want[i])
			}
			first := r.Terms[0]
			if !near(first.Weight, terms[r.ID][first.Word]) || !near(first.Weight, slices.Max(slices.Collect(maps.Values(terms[r.ID])))) {
				t.Fatalf("round %d: got %v, want the largest of %v", round, r.Terms, terms[r.ID])
			}
		}
	}
}

func TestNearDuplicatesAreLeftOut(t *testing.T) {
	documents := []index.Document{
		{ID: "liked", Text: testkit.Words(1, 10)},
		{ID: "at-threshold", Text: testkit.Words(1, 8)},
		{ID: "better", Text: testkit.Words(4, 13)},
		{ID: "copy-of-better", Text: testkit.Words(5, 14)},
		{ID: "copy-of-copy", Text: testkit.Words(6, 15)},
		{ID: "unrelated", Text: "oak elm"},
		{ID: "blank"},
	}
	for i := range 300 {
		documents = append(documents, index.Document{ID: fmt.Sprint("copy", i), Text: documents[0].Text})
	}
	content := NewContent(indexOf(t, index.Options{Shingle: "word:1"}, documents...), 0)
	if got, want := idsOf(like(t, content, LikeOptions{Top: 3}, "liked")), []string{"better", "copy-of-copy"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if got := like(t, content, LikeOptions{Threshold: 1}, "liked"); len(got) != 4 {
		t.Errorf("at threshold 1: %v", idsOf(got))
	}
	if got := like(t, content, LikeOptions{}, "blank"); len(got) != 0 {
		t.Errorf("like a blank: %v", idsOf(got))
	}
}

func TestSieveEqualsBruteForce(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	for _, threshold := range []float64{0.1, 0.5, 0.7, 0.8, 1} {
		s := sieve{threshold: threshold}
		for range 300 {
			var set []uint64
			for _, element := range slices.Sorted(slices.Values(random.Perm(12)[:1+random.IntN(11)])) {
				set = append(set, uint64(element+1)<<40)
			}
			want := slices.ContainsFunc(s.kept, func(other []uint64) bool {
				union := len(slices.Compact(slices.Sorted(slices.Values(slices.Concat(set, other)))))
				return float64(len(set)+len(other)-union)/float64(union) >= threshold
			})
			if s.repeats(set) != want {
				t.Fatalf("at %v, %v: want %v", threshold, set, want)
			}
			if !want {
				s.keep(set)
			}
		}
	}
}

func TestEachCallSeesItsOwnWrites(t *testing.T) {
	x := indexOf(t, index.Options{}, index.Document{ID: "liked", Text: "oak elm"})
	content := NewContent(x, 0)
	var group sync.WaitGroup
	for writer := range 4 {
		group.Go(func() {
			id := fmt.Sprint("writer", writer)
			for round := range 20 {
				stored := round%2 == 0
				var err error
				if stored {
					err = x.Add(t.Context(), index.Document{ID: id, Text: "oak " + id})
				} else {
					err = x.Delete(t.Context(), id)
				}
				list, likeErr := content.Like(t.Context(), []string{"liked"}, LikeOptions{})
				if err != nil || likeErr != nil || slices.Contains(idsOf(list), id) != stored {
					t.Errorf("%s, round %d: %v, %v, %v", id, round, idsOf(list), err, likeErr)
				}
			}
		})
	}
	group.Wait()
}

func TestBadLikes(t *testing.T) {
	content := NewContent(indexOf(t, index.Options{}, index.Document{ID: "a", Text: "oak"}, index.Document{ID: "b", Text: "oak", Scope: "other"}), 0)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for i, c := range []struct{ got, want error }{
		{second(content.Like(t.Context(), nil, LikeOptions{})), ErrBadOptions},
		{second(content.Like(t.Context(), []string{"a", "b"}, LikeOptions{})), ErrBadOptions},
		{second(content.Like(t.Context(), []string{"a"}, LikeOptions{Top: -1})), ErrBadOptions},
		{second(content.Like(t.Context(), []string{"a"}, LikeOptions{Threshold: math.NaN()})), ErrBadOptions},
		{second(content.Like(t.Context(), []string{"c"}, LikeOptions{})), index.ErrNotFound},
		{second(content.Like(cancelled, []string{"a"}, LikeOptions{})), context.Canceled},
	} {
		if !errors.Is(c.got, c.want) {
			t.Errorf("case %d: got %v, want %v", i, c.got, c.want)
		}
	}
}

func BenchmarkLike(b *testing.B) {
	documents := testkit.Corpus[index.Document](b)
	x := indexOf(b, index.Options{}, documents...)
	content := NewContent(x, 0)
	b.Run("first", func(b *testing.B) {
		for b.Loop() {
			content = NewContent(x, 0)
			like(b, content, LikeOptions{Top: 10}, documents[0].ID)
		}
	})
	b.Run("warm", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			like(b, content, LikeOptions{Top: 10}, documents[i*997%len(documents)].ID)
		}
	})
}
