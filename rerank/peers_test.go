package rerank_test

import (
	"encoding/json"
	"math"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/simidx/simidx/internal/testkit"
	"github.com/simidx/simidx/minhash"
	"github.com/simidx/simidx/rerank"
)

// A peerCase holds the values that testdata/expected.py got from scipy, scikit-learn
// and rapidfuzz.
type peerCase struct {
	A, B string
	Want map[string]float64
}

func peerCases(t *testing.T, group string) []peerCase {
	data, err := os.ReadFile("testdata/expected.json")
	testkit.Must(t, err)
	var groups map[string][]peerCase
	testkit.Must(t, json.Unmarshal(data, &groups))
	if len(groups[group]) == 0 {
		t.Fatalf("no cases in %q", group)
	}
	return groups[group]
}

func TestAgreesWithPeersOnWrittenTexts(t *testing.T) {
	cases, texts := peerCases(t, "written"), map[string]string{}
	for _, c := range cases {
		texts[c.A], texts[c.B] = c.A, c.B
	}
	checkAgainstPeers(t, cases, texts)
}

func TestAgreesWithPeersOnLicences(t *testing.T) {
	texts := map[string]string{}
	for _, licence := range testkit.Decode[struct{ ID, Text string }](t, testkit.Read(t, "spdx/licenses.jsonl.gz")) {
		texts[licence.ID] = licence.Text
	}
	checkAgainstPeers(t, peerCases(t, "licences"), texts)
}

func checkAgainstPeers(t *testing.T, cases []peerCase, texts map[string]string) {
	letters := regexp.MustCompile("[A-Za-z]+")
	words := func(text string) string { return strings.ToLower(strings.Join(letters.FindAllString(text, -1), " ")) }
	frequencies := map[uint64]int{}
	for _, text := range texts {
		for _, term := range rerank.Count(minhash.Shingler{}.Analyzer.AppendHashes(nil, words(text))) {
			frequencies[term.Key]++
		}
	}
	idf := func(token uint64) float64 { return rerank.IDF(len(texts), frequencies[token]) }

	for _, c := range cases {
		a, b := words(texts[c.A]), words(texts[c.B])
		got := map[string]float64{}
		for _, column := range compare(t, a, b, rerank.Options{Measures: []rerank.Measure{rerank.Minkowski(3.5)}}).Columns() {
			got[column.Key] = column.Value
		}
		got["corpus_tfidf"] = score(t, a, b, rerank.Options{Rank: rerank.RankBy(rerank.TFIDF), IDF: idf}).TFIDF
		whole := checkedEdits(t, texts[c.A], texts[c.B], rerank.EditOptions{})
		got["edit_distance"], got["edit_similarity"] = float64(whole.Distance), whole.Similarity
		got["word_distance"] = float64(checkedEdits(t, a, b, rerank.EditOptions{Words: true}).Distance)
		weighted := checkedEdits(t, a, b, rerank.EditOptions{Words: true, Costs: rerank.Costs{Insert: 2, Delete: 3, Substitute: 4}})
		got["weighted_word_distance"], got["weighted_word_similarity"] = float64(weighted.Distance), weighted.Similarity

		if len(got) != len(c.Want) {
			t.Errorf("got %d scores, want %d", len(got), len(c.Want))
		}
		for key, want := range c.Want {
			if !near(got[key], want) {
				t.Errorf("%s of %q and %q is %v, want %v", key, c.A, c.B, got[key], want)
			}
		}
	}
}

func near(got, want float64) bool {
	return got == want || math.Abs(got-want) <= 1e-11*max(1, math.Abs(want))
}
