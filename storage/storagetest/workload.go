package storagetest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/simidx/simidx/index"
	"github.com/simidx/simidx/internal/testkit"
	"github.com/simidx/simidx/rerank"
	"github.com/simidx/simidx/storage"
	"github.com/simidx/simidx/storage/embedded"
)

// testSameAnswers runs one seeded workload through package index, on the back end
// and in memory with one worker, and compares all that the two said.
func testSameAnswers(t *testing.T, b Backend) {
	const seed = 7
	want := workload(t, seed, "", index.Options{Backend: embedded.Throwaway, Workers: 1})
	got := workload(t, seed, b.NewLocation(t), index.Options{Workers: 3, Backend: func(ctx context.Context, config storage.Config) (storage.Store, error) {
		config.Memory = b.config("", "").Memory
		return b.Open(ctx, config)
	}})
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("with seed %d, answer %d is\n%s\nwant\n%s", seed, i, got[i], want[i])
		}
	}
	if len(got) != len(want) {
		t.Errorf("got %d answers, want %d", len(got), len(want))
	}
	for _, kind := range []string{"duplicate", "replaced", "unchanged", "bounded=true", "hit ", "pair ", "cluster "} {
		if !slices.ContainsFunc(want, func(answer string) bool { return strings.Contains(answer, kind) }) {
			t.Errorf("the workload has no answer with %q", kind)
		}
	}
}

// corpus has copies, edits of all sizes, two scopes, blanks, ids that repeat, and
// a crowd made from one template.
func corpus(random *rand.Rand, count int) []index.Document {
	documents := make([]index.Document, count)
	for i := range documents {
		first := 1000 * (i + 1)
		words, edits := strings.Fields(testkit.Words(first, first+20+random.IntN(40))), 0
		switch kind := random.IntN(20); {
		case kind == 0:
			words = nil
		case kind < 8:
			words = strings.Fields(testkit.Words(1, 60) + " " + testkit.Words(first, first+7))
		case kind < 15 && i > 0:
			words, edits = strings.Fields(documents[random.IntN(i)].Text), random.IntN(5)
		}
		for range min(edits, len(words)) {
			words[random.IntN(len(words))] = fmt.Sprint("e", random.Uint32())
		}
		documents[i] = index.Document{ID: fmt.Sprint(i % (count - 40)), Text: strings.Join(words, " "), Meta: map[string]string{"half": fmt.Sprint(i % 2)}}
		if random.IntN(10) == 0 {
			documents[i].Scope = "other"
		}
	}
	return documents
}

func workload(t *testing.T, seed uint64, location string, options index.Options) (answers []string) {
	ctx, random := t.Context(), rand.New(rand.NewPCG(seed, seed))
	x, err := index.Open(ctx, location, options)
	testkit.Must(t, err)
	defer func() { testkit.Must(t, x.Close()) }()
	say := func(format string, values ...any) { answers = append(answers, fmt.Sprintf(format, values...)) }
	sayOutcome := func(o index.Outcome, err error) {
		testkit.Must(t, err)
		if say("%s %v bounded=%v", o.ID, o.Status, o.Bounded); o.Match != nil {
			say("like %s at %v", o.Match.ID, o.Match.Jaccard)
		}
	}

	documents := corpus(random, 500)
	testkit.Must(t, x.Add(ctx, documents[:200]...))
	for o, err := range x.Ingest(ctx, index.Values(documents[190:320]...), index.IngestOptions{}) {
		sayOutcome(o, err)
	}
	testkit.Must(t, x.Delete(ctx, "3", "4", "50"))
	for _, d := range documents[320:340] {
		sayOutcome(x.Admit(ctx, d, index.AdmitOptions{Threshold: 0.3 + 0.7*random.Float64()}))
	}
	testkit.Must(t, x.Transaction(ctx, func(tx *index.Index) error {
		for o, err := range tx.Ingest(ctx, index.Values(documents[340:480]...), index.IngestOptions{IDs: index.Overwrite, Threshold: 0.9}) {
			sayOutcome(o, err)
		}
		return nil
	}))
	for o, err := range x.Ingest(ctx, index.Values(documents[480:]...), index.IngestOptions{IDs: index.Label, Threshold: 0.6}) {
		sayOutcome(o, err)
	}
	deleted, err := x.DeleteFunc(ctx, func(d index.Document) bool { return strings.HasSuffix(d.ID, "7") })
	testkit.Must(t, err)
	say("deleted %d", deleted)

	for i := range 24 {
		d := documents[random.IntN(len(documents))]
		query := index.QueryOptions{Threshold: 0.2 + 0.8*random.Float64(), Scope: d.Scope, Contains: i%8 == 0, Measures: []rerank.Measure{rerank.Cosine, rerank.TFIDF}}
		if i%3 == 0 {
			query.Where, query.Top = d.Meta, 5
		}
		result, err := x.Query(ctx, d.Text, query)
		testkit.Must(t, err)
		say("work %+v", result.Work)
		for _, hit := range result.Hits {
			scores, err := hit.Scores.MarshalJSON()
			testkit.Must(t, err)
			say("hit %s %s", hit.ID, scores)
		}
	}
	for pair, err := range x.Pairs(ctx, index.PairOptions{Threshold: 0.85}) {
		testkit.Must(t, err)
		say("pair %v", pair)
	}
	for cluster, err := range x.Clusters(ctx, index.ClusterOptions{}) {
		testkit.Must(t, err)
		say("cluster %v", cluster)
	}
	for d, err := range x.Documents(ctx) {
		testkit.Must(t, err)
		say("document %q %q %q %v", d.ID, d.Scope, d.Text, d.Meta)
	}
	testkit.Must(t, x.Check(ctx))
	return answers
}
