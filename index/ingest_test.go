package index_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/simidx/simidx/index"
)

func TestWhatIsKept(t *testing.T) {
	const plain = "It's a naïve idea, Istanbul said: \"visit the old city first\".\nThen rest."
	for _, c := range []struct {
		options index.Options
		texts   []string
		kept    string
	}{
		{byWord, []string{words(1, 10), words(2, 11), words(3, 12)}, "0 2"},
		{index.Options{}, []string{"oak", "elm", "oak"}, "0 1"},
		{index.Options{}, []string{"القطة نائمة فوق السطح", "وصل القطار إلى المحطة", "14;27;903", "58;61;770"}, "0 1 2 3"},
		{index.Options{}, []string{"C developer", "C++ developer", "C# developer", "costs $5", "costs €5", "balance 500", "balance -500", "great 👍", "great 👎"}, "0 1 2 3 4 5 6 7 8"},
		{index.Options{}, []string{"", "", " ", "!!!", "???", "!!!"}, "0 1 2 3 4"},
		{index.Options{}, []string{"今天早上我们一起去河边散步看花", "今天早上我们一起去河边散步看鸟"}, "0"},
	} {
		equal(t, keptIDs(ingest(t, throwaway(t, c.options), numbered(c.texts...), index.IngestOptions{})), c.kept)
	}
	variants := []string{
		plain,
		strings.ToUpper(plain),
		strings.ReplaceAll(strings.ToUpper(plain), "I", "İ"),
		strings.NewReplacer("\n", "\r\n", "'", "’", `"`, "“", " ", "\u00A0").Replace(plain),
		strings.NewReplacer("idea", "ｉｄｅａ", "ï", "i\u0308", "old", "**old**", "city", "_city_").Replace(plain),
		"> " + strings.ReplaceAll(plain, "\n", "\n> "),
	}
	equal(t, keptIDs(ingest(t, throwaway(t, index.Options{}), numbered(variants...), index.IngestOptions{Threshold: 1})), "0")

	scoped := []index.Document{{ID: "a", Text: plain, Scope: "one"}, {ID: "b", Text: plain, Scope: "two"}, {ID: "c", Text: plain, Scope: "two"}}
	for _, exhaustive := range []bool{false, true} {
		equal(t, keptIDs(ingest(t, throwaway(t, index.Options{}), scoped, index.IngestOptions{Exhaustive: exhaustive})), "a b")
	}
}

func TestMatchIsTheMostSimilarThenTheEarliest(t *testing.T) {
	documents := numbered(words(1, 80), words(16, 100), words(1, 100), words(201, 280), words(221, 300), words(201, 300))
	outcomes := ingest(t, throwaway(t, byWord), documents, index.IngestOptions{Exhaustive: true})
	equal(t, outcomes[2].Match.ID+outcomes[5].Match.ID, "13")
}

func TestLabelsNeverOverwrite(t *testing.T) {
	x := fresh(t, index.Options{}, numbered("old zero", "old one")...)
	outcomes := ingest(t, x, numbered("old zero", "new one", ""), index.IngestOptions{IDs: index.Label})
	equal(t, fmt.Sprint(outcomes[0].Status, outcomes[1].Status, outcomes[2].Status), "duplicate stored passed")
	stored := contents(t, x)
	equal(t, fmt.Sprint(len(stored), stored["1"], ", ", stored[outcomes[1].ID]), "3old one, new one")
}

func TestCopiesAreFoundInACrowd(t *testing.T) {
	outcomes := ingest(t, throwaway(t, byWord), templated(5000), index.IngestOptions{})
	missed := 0
	for _, outcome := range outcomes {
		if isCopy := strings.HasSuffix(outcome.ID, "copy"); !isCopy && !outcome.Kept() {
			t.Fatalf("%s was dropped", outcome.ID)
		} else if isCopy && outcome.Kept() {
			missed++
		}
	}
	if missed > 5 || !outcomes[4998].Bounded {
		t.Errorf("missed %d of 500 copies; bounded: %v", missed, outcomes[4998].Bounded)
	}
}

// TestBoundsDependOnlyOnTheDocuments works where bounds decide the result: few
// words, so that every bucket is crowded.
func TestBoundsDependOnlyOnTheDocuments(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 7))
	var texts []string
	for range 2500 {
		text := words(100, 107)
		for range 14 {
			text += fmt.Sprint(" w", random.IntN(60))
		}
		texts = append(texts, text)
	}
	run := func(x *index.Index) (decisions []string) {
		for _, o := range ingest(t, x, numbered(texts...), index.IngestOptions{Threshold: 0.6}) {
			decisions = append(decisions, fmt.Sprint(o.Status, o.Bounded, o.Nearest))
		}
		return decisions
	}
	want := run(throwaway(t, index.Options{Shingle: "word:1", Workers: 1}))
	if all := strings.Join(want, " "); strings.Count(all, "stored true") < 100 || strings.Count(all, "duplicate true") < 100 {
		t.Fatal("the bounds were hardly reached")
	}
	for _, x := range []*index.Index{
		throwaway(t, index.Options{Shingle: "word:1", Workers: 16}),
		throwaway(t, index.Options{Shingle: "word:1", Workers: 3}),
		fresh(t, index.Options{Shingle: "word:1", Workers: 2, Memory: 2 << 20}),
	} {
		if !slices.Equal(run(x), want) {
			t.Error("the decisions differ")
		}
	}
}

func TestExhaustiveOutgrowsItsMemory(t *testing.T) {
	random := rand.New(rand.NewPCG(8, 8))
	var texts []string
	for i := range 400 {
		text := randomWords(random, 1+random.IntN(40))
		if i > 0 && i%2 == 0 {
			earlier := strings.Fields(texts[random.IntN(i)])
			text = strings.Join(earlier[random.IntN(len(earlier)):], " ") + " " + randomWords(random, random.IntN(4))
		}
		texts = append(texts, text)
	}
	similarity := make([][]float64, len(texts))
	for b := range texts {
		for a := range b {
			similarity[b] = append(similarity[b], wordJaccard(texts[a], texts[b]))
		}
	}
	small := index.Options{Shingle: "word:1", Memory: tinyMemory / 8}
	stored := fresh(t, small, numbered(texts...)...)
	for _, threshold := range []float64{0.1, 0.5, 0.8} {
		var pairs []index.Pair
		outcomes := ingest(t, throwaway(t, small), numbered(texts...), index.IngestOptions{Threshold: threshold, Exhaustive: true})
		dropped := make([]bool, len(texts))
		for a := range texts {
			equal(t, outcomes[a].Kept(), !dropped[a])
			for b := a + 1; b < len(texts); b++ {
				if jaccard := similarity[b][a]; jaccard >= threshold {
					pairs, dropped[b] = append(pairs, index.Pair{A: fmt.Sprint(a), B: fmt.Sprint(b), Jaccard: jaccard}), dropped[b] || !dropped[a]
				}
			}
		}
		if got := collect(t, stored.Pairs(t.Context(), index.PairOptions{Threshold: threshold, Exhaustive: true})); !slices.Equal(got, pairs) || len(pairs) < 30 {
			t.Errorf("at %v: found %d pairs, and by brute force %d", threshold, len(got), len(pairs))
		}
	}
}

func TestAgainst(t *testing.T) {
	against := fresh(t, byWord, index.Document{ID: "X", Text: words(1, 10)})
	documents := numbered(words(1, 10), words(1, 10), words(1, 9), "other", "other")
	for _, options := range []index.IngestOptions{{}, {Exhaustive: true}, {Contains: true}, {AgainstOnly: true}} {
		options.Against = against
		outcomes := ingest(t, throwaway(t, byWord), documents, options)
		equal(t, outcomes[0].Match.ID+outcomes[1].Match.ID+outcomes[2].Match.ID, "XXX")
		equal(t, outcomes[4].Kept(), options.AgainstOnly)
	}
	equal(t, len(contents(t, against)), 1)

	// In a crowd, the search of the other index goes on to the end.
	var originals, copies []index.Document
	for _, d := range templated(2000) {
		if strings.HasSuffix(d.ID, "copy") {
			copies = append(copies, d)
		} else {
			originals = append(originals, d)
		}
	}
	crowd := fresh(t, byWord, originals...)
	for i, outcome := range ingest(t, throwaway(t, byWord), copies, index.IngestOptions{Against: crowd, AgainstOnly: true}) {
		if outcome.Kept() {
			equal(t, hits(t, crowd, copies[i].Text, index.QueryOptions{Threshold: 0.8}), "")
		}
	}
}

func TestContainsMissesNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 9))
	text := func(n int) (all []string) {
		for range n {
			all = append(all, fmt.Sprint("w", random.IntN(1+random.IntN(3000))))
		}
		return all
	}
	var references, records []string
	for range 150 {
		reference := text(1 + random.IntN(60))
		references = append(references, strings.Join(reference, " "))
		part := reference[:len(reference)*(60+random.IntN(41))/100]
		records = append(records, strings.Join(slices.Concat(text(200), part, text(200)), " "))
	}
	scoped := func(texts []string) []index.Document {
		documents := numbered(texts...)
		for i := range documents {
			documents[i].Scope = "s"
		}
		return documents
	}
	against := fresh(t, byWord, scoped(references)...)
	for i, outcome := range ingest(t, throwaway(t, byWord), scoped(records), index.IngestOptions{Against: against, Contains: true, AgainstOnly: true}) {
		best, has := 0.0, map[string]bool{}
		for word := range strings.FieldsSeq(records[i]) {
			has[word] = true
		}
		for _, reference := range references {
			distinct := slices.Compact(slices.Sorted(strings.FieldsSeq(reference)))
			size := len(distinct)
			best = max(best, float64(len(slices.DeleteFunc(distinct, func(word string) bool { return !has[word] })))/float64(size))
		}
		if outcome.Kept() != (best < 0.8) || !outcome.Kept() && outcome.Match.Containment != best {
			t.Errorf("record %d contains %v of a reference, and got %+v", i, best, outcome.Match)
		}
	}
}

func TestHooks(t *testing.T) {
	documents := numbered("a b c FOOTER", "secret", "a b c", "d e f")
	before := func(_ context.Context, d *index.Document) error {
		if d.Text == "secret" {
			return fmt.Errorf("private: %w", index.ErrRefused)
		}
		d.Text = strings.TrimSuffix(d.Text, " FOOTER")
		return nil
	}
	for action, want := range map[index.Action]string{
		index.Drop:     "[stored refused duplicate stored] map[0:a b c 3:d e f]",
		index.KeepBoth: "[stored refused stored stored] map[0:a b c 2:a b c 3:d e f]",
		index.Replace:  "[stored refused replaced stored] map[2:a b c 3:d e f]",
		index.Stop:     "[stored refused] map[0:a b c]",
	} {
		x := fresh(t, index.Options{})
		var durable []index.Status
		for _, err := range x.Ingest(t.Context(), index.Values(documents...), index.IngestOptions{
			Before:      before,
			OnDuplicate: func(context.Context, index.Document, index.Match) (index.Action, error) { return action, nil },
			OnDurable: func(outcome index.Outcome) error {
				durable = append(durable, outcome.Status)
				return nil
			},
		}) {
			if err != nil {
				is(t, err, index.ErrStopped)
			}
		}
		equal(t, fmt.Sprintf("%v %v", durable, contents(t, x)), want)
	}
}

func TestAFailingHookLeavesTheIndexSound(t *testing.T) {
	failure := errors.New("no")
	for _, c := range []struct {
		options index.IngestOptions
		want    error
		stored  int
	}{
		{index.IngestOptions{Before: func(_ context.Context, d *index.Document) error {
			if d.ID == "1" {
				panic("no")
			}
			return nil
		}}, index.ErrPanic, 1},
		{index.IngestOptions{OnDuplicate: func(context.Context, index.Document, index.Match) (index.Action, error) { panic("no") }}, index.ErrPanic, 2},
		{index.IngestOptions{OnDuplicate: func(context.Context, index.Document, index.Match) (index.Action, error) { return 0, failure }}, failure, 2},
		{index.IngestOptions{Deliver: func([]index.Outcome) error { return failure }}, failure, 0},
	} {
		x := fresh(t, index.Options{})
		var last error
		for _, last = range x.Ingest(t.Context(), index.Values(numbered("a", "b", "a", "c")...), c.options) {
		}
		is(t, last, c.want)
		equal(t, len(contents(t, x)), c.stored)
		must(t, x.Add(t.Context(), index.Document{ID: "later"}))
	}
}

func TestNoDocumentWaitsForTheNext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	answered := make(chan bool)
	source := func(yield func(index.Document, error) bool) {
		for _, d := range numbered("a", "b", "a") {
			if !yield(d, nil) {
				return
			}
			<-answered
		}
		cancel()
		<-t.Context().Done() // as a pipe that stays open
	}
	outcomes := 0
	for _, err := range throwaway(t, index.Options{}).Ingest(ctx, source, index.IngestOptions{}) {
		if err != nil {
			is(t, err, context.Canceled)
			continue
		}
		outcomes++
		answered <- true
	}
	equal(t, outcomes, 3)
}

func TestClusters(t *testing.T) {
	x := fresh(t, byWord, numbered(words(1, 20), "alone", words(5, 24), words(1, 20), words(3, 22), words(6, 25), "", "")...)
	clusters := func(transitive bool) string {
		return fmt.Sprintf("%.2v", collect(t, x.Clusters(t.Context(), index.ClusterOptions{Transitive: transitive, Exhaustive: true})))
	}
	equal(t, clusters(false), "[{0 [{3 1 } {4 0.82 }] false} {2 [{5 0.9 }] false}]")
	equal(t, clusters(true), "[{0 [{2 0.82 4} {3 1 } {4 0.82 } {5 0.9 2}] false}]")

	copies := index.Values(numbered(slices.Repeat([]string{"one line"}, 100_000)...)...)
	all := collect(t, x.Clusters(t.Context(), index.ClusterOptions{Documents: copies, Transitive: true}))
	equal(t, fmt.Sprint(len(all), len(all[0].Members)), "1 99999")
}
