package index_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/simidx/simidx/index"
	"github.com/simidx/simidx/internal/testkit"
	"github.com/simidx/simidx/rerank"
)

func TestScoresAndThresholds(t *testing.T) {
	x := fresh(t, byWord, numbered(words(1, 10))...)
	equal(t, hits(t, x, words(3, 12), index.QueryOptions{Threshold: 0.7}), "")
	equal(t, hits(t, x, words(1, 8), index.QueryOptions{Threshold: 0.8, Exhaustive: true}), "0=0.8")
	equal(t, hits(t, x, words(1, 10), index.QueryOptions{Threshold: 1}), "0=1")
	equal(t, hits(t, x, words(10, 19), index.QueryOptions{Threshold: 0.05}), "0=0.0526")
	equal(t, hits(t, x, "unrelated", index.QueryOptions{Exhaustive: true}), "0=0")
	equal(t, hits(t, x, " ", index.QueryOptions{Exhaustive: true}), "")

	x = fresh(t, byWord, numbered(words(1, 100), words(1, 95), words(1, 90), "")...)
	equal(t, hits(t, x, words(1, 100), index.QueryOptions{Top: 2}), "0=1 1=0.95")
	equal(t, hits(t, x, words(1, 100), index.QueryOptions{Exclude: "0", Exhaustive: true}), "1=0.95 2=0.9")
	equal(t, hits(t, x, words(89, 98), index.QueryOptions{Contains: true}), "0=0.1 1=0.0714")
}

func TestScopesAndMetadata(t *testing.T) {
	const text = "the same text in every one"
	x := fresh(t, index.Options{},
		index.Document{ID: "a", Text: text, Scope: "one"},
		index.Document{ID: "b", Text: text, Scope: "two"},
		index.Document{ID: "c", Text: text},
		index.Document{ID: "d", Text: text + " more", Meta: map[string]string{"team": "red"}})
	for _, exhaustive := range []bool{false, true} {
		equal(t, hits(t, x, text, index.QueryOptions{Scope: "one", Exhaustive: exhaustive}), "a=1")
		equal(t, hits(t, x, text, index.QueryOptions{Exhaustive: exhaustive}), "c=1 d=0.8")
		equal(t, hits(t, x, text, index.QueryOptions{Top: 1, Where: map[string]string{"team": "red"}, Exhaustive: exhaustive}), "d=0.8")
	}
}

func TestRanks(t *testing.T) {
	x := fresh(t, byWord, numbered("d c b a", "a b c x", "a b c rare", "x y", "x z")...)
	ranked := func(text string, rank rerank.Rank) string {
		return hits(t, x, text, index.QueryOptions{Rank: rank, Threshold: 0.4})
	}
	equal(t, ranked("a b c d", rerank.Rank{}), "0=1 1=0.6 2=0.6")
	equal(t, ranked("a b c d", rerank.RankBy(rerank.Edit)), "1=0.6 2=0.6 0=1")
	equal(t, ranked("a b c d", rerank.RankFunc("length", func(_, text string) float64 { return float64(len(text)) })), "2=0.6 0=1 1=0.6")
	equal(t, ranked("a b c x rare", rerank.RankBy(rerank.TFIDF)), "2=0.8 1=0.8 0=0.5")
	// The frequencies follow additions and deletions.
	must(t, x.Put(t.Context(), index.Document{ID: "3", Text: "rare y"}, index.Document{ID: "4", Text: "rare z"}))
	equal(t, ranked("a b c x rare", rerank.RankBy(rerank.TFIDF)), "1=0.8 2=0.8 0=0.5")

	_, err := x.Query(t.Context(), "a b c d", index.QueryOptions{Rank: rerank.RankFunc("bad", func(_, _ string) float64 { panic("no") })})
	is(t, err, index.ErrPanic)
}

func TestResultSurvivesJSON(t *testing.T) {
	x := fresh(t, byWord, index.Document{ID: "a", Text: "one two three", Meta: map[string]string{"k": "v"}})
	result, err := x.Query(t.Context(), "one two", index.QueryOptions{Measures: []rerank.Measure{rerank.Edit}, Explain: true})
	must(t, err)
	equal(t, result.Work, index.Work{Depth: 2, Entries: result.Work.Entries, Candidates: 1, Compared: 1, Matches: 1})
	encoded, err := json.Marshal(result)
	must(t, err)
	var decoded index.Result
	must(t, json.Unmarshal(encoded, &decoded))
	got, want := decoded.Hits[0], result.Hits[0]
	if got.EditDistance != 6 || !reflect.DeepEqual(got.Document, want.Document) || !reflect.DeepEqual(got.Explanation, want.Explanation) {
		t.Errorf("%s came back as %+v", encoded, got)
	}
}

func TestPairsJustAboveTheThresholdAreFound(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var texts []string
	for range 1000 {
		shared := randomWords(random, 82)
		texts = append(texts, shared+randomWords(random, 9), shared+randomWords(random, 9))
	}
	x := fresh(t, byWord, numbered(texts...)...)
	if found := len(collect(t, x.Pairs(t.Context(), index.PairOptions{}))); found < 990 || found > 1000 {
		t.Errorf("found %d of 1000 pairs", found)
	}
}

// realParagraphs are those of software licences, which copy each other with edits.
func realParagraphs(t *testing.T, most int) (texts []string) {
	seen := map[string]bool{}
	for _, licence := range testkit.Decode[struct{ Text string }](t, testkit.Read(t, "spdx/licenses.jsonl.gz")) {
		for paragraph := range strings.SplitSeq(licence.Text, "\n") {
			if len(paragraph) > 150 && !seen[paragraph] && len(texts) < most {
				texts, seen[paragraph] = append(texts, paragraph), true
			}
		}
	}
	return texts
}

// bruteForce scores every pair that shares a word 3-gram, with strings and maps.
func bruteForce(x *index.Index, texts []string) map[[2]int]float64 {
	holders, sizes := map[string][]int{}, make([]int, len(texts))
	scores := map[[2]int]float64{}
	for b, text := range texts {
		tokens := x.Shingler().Analyzer.Tokens(text)
		shingles := map[string]bool{}
		for i := 2; i < len(tokens); i++ {
			shingles[tokens[i-2].Text+" "+tokens[i-1].Text+" "+tokens[i].Text] = true
		}
		sizes[b] = len(shingles)
		shared := make([]int, b)
		for shingle := range shingles {
			for _, a := range holders[shingle] {
				shared[a]++
			}
			holders[shingle] = append(holders[shingle], b)
		}
		for a, n := range shared {
			if jaccard := float64(n) / float64(sizes[a]+sizes[b]-n); jaccard >= 0.2 {
				scores[[2]int{a, b}] = jaccard
			}
		}
	}
	return scores
}

func TestAgainstBruteForceOnRealText(t *testing.T) {
	texts := slices.DeleteFunc(realParagraphs(t, 6000), func(text string) bool { return len(strings.Fields(text)) < 10 })
	documents := numbered(texts...)
	x := fresh(t, index.Options{}, documents...)
	truth := bruteForce(x, texts)
	position := func(id string) (i int) {
		_, _ = fmt.Sscan(id, &i)
		return i
	}
	for _, threshold := range []float64{0.2, 0.3, 0.5, 0.8, 0.9} {
		found := map[[2]int]bool{}
		for b, text := range texts {
			if threshold < 0.3 {
				break // each query would scan
			}
			result, err := x.Query(t.Context(), text, index.QueryOptions{Threshold: threshold, Exclude: documents[b].ID})
			must(t, err)
			for _, hit := range result.Hits {
				pair := [2]int{min(position(hit.ID), b), max(position(hit.ID), b)}
				if found[pair] = true; hit.Jaccard != truth[pair] || hit.Jaccard < threshold {
					t.Fatalf("at %v: pair %v has %v, and by brute force %v", threshold, pair, hit.Jaccard, truth[pair])
				}
			}
		}
		all, borderline, borderlineFound := 0, 0, 0
		for pair, jaccard := range truth {
			if jaccard >= threshold {
				all++
			}
			if jaccard >= threshold && jaccard <= threshold+0.05 {
				if borderline++; found[pair] {
					borderlineFound++
				}
			}
		}
		exact := collect(t, x.Pairs(t.Context(), index.PairOptions{Threshold: threshold, Exhaustive: threshold >= 0.3}))
		equal(t, len(exact), all)
		if threshold < 0.3 {
			continue
		}
		t.Logf("at %v: found %d of %d pairs within 0.05", threshold, borderlineFound, borderline)
		if borderline < 100 || 100*borderlineFound < 99*borderline {
			t.Error("that is too few")
		}
		want := len(found)
		if threshold < 0.5 {
			want = all // Pairs does without the buckets
		}
		equal(t, len(collect(t, x.Pairs(t.Context(), index.PairOptions{Threshold: threshold}))), want)

		for _, exhaustive := range []bool{false, true} {
			outcomes := ingest(t, throwaway(t, index.Options{}), documents, index.IngestOptions{Threshold: threshold, Exhaustive: exhaustive})
			dropped, missed := 0, map[int]bool{}
			for b, outcome := range outcomes {
				if match := outcome.Match; match != nil {
					if dropped++; !outcomes[position(match.ID)].Kept() || match.Jaccard != truth[[2]int{position(match.ID), b}] || match.Jaccard < threshold {
						t.Fatalf("at %v: %d was dropped for %s at %v", threshold, b, match.ID, match.Jaccard)
					}
				}
			}
			for pair, jaccard := range truth {
				if jaccard >= threshold && outcomes[pair[0]].Kept() && outcomes[pair[1]].Kept() {
					missed[pair[1]] = true
				}
			}
			if exhaustive && len(missed) > 0 || 200*len(missed) > dropped {
				t.Errorf("at %v, exhaustive %v: dropped %d and missed %d", threshold, exhaustive, dropped, len(missed))
			}
		}
	}
}

func TestShortRecordsMatchAcrossSources(t *testing.T) {
	type record struct {
		ID, Text string
		Cluster  json.RawMessage
	}
	records, sizes := map[string]record{}, map[string]int{}
	var documents []index.Document
	for _, r := range testkit.Decode[record](t, testkit.Read(t, "dblp-acm/records.jsonl.gz")) {
		records[r.ID], documents = r, append(documents, index.Document{ID: r.ID, Text: r.Text})
		sizes[string(r.Cluster)]++
	}
	truePairs, found, right := len(records)-len(sizes), 0, 0
	for _, pair := range collect(t, fresh(t, byWord, documents...).Pairs(t.Context(), index.PairOptions{Threshold: 0.5})) {
		if a, b := records[pair.A], records[pair.B]; a.ID[:3] != b.ID[:3] {
			if found++; string(a.Cluster) == string(b.Cluster) {
				right++
			}
		}
	}
	f1 := 2 * float64(right) / float64(found+truePairs)
	if t.Logf("%d found, %d right, %d true: F1 %.4f", found, right, truePairs, f1); f1 < 0.931 || f1 > 0.941 {
		t.Error("want 0.936, give or take 0.005")
	}
}
