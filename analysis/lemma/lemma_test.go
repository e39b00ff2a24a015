package lemma_test

import (
	"strings"
	"testing"

	"github.com/simidx/simidx/analysis"
	"github.com/simidx/simidx/analysis/internal/treebank"
	"github.com/simidx/simidx/analysis/lemma"
	"github.com/simidx/simidx/internal/testkit"
)

func joined(tokens []analysis.Token) string {
	words := make([]string, len(tokens))
	for i, token := range tokens {
		words[i] = token.Text
	}
	return strings.Join(words, " ")
}

func TestLemmasFollowThePartOfSpeech(t *testing.T) {
	analyzer, err := analysis.New(lemma.New())
	testkit.Must(t, err)
	for text, want := range map[string]string{
		"She ate the apples.":                  "she eat the apple",
		"I saw the mice.":                      "i see the mouse",
		"He cut it with a saw.":                "he cut it with a saw",
		"The leaves fell before he leaves.":    "the leaf fall before he leave",
		"They were hoping for better news.":    "they be hope for good news",
		"We stopped at the meeting.":           "we stop at the meeting",
		"I don't know why she won’t, or can't": "i do not know why she will not or can not",
		"It's Ann's, and we've won.":           "it be ann s and we have win",
		"THE CHILDREN WERE RUNNING.":           "the child be run",
		"He is googling the podcasts.":         "he be google the podcast",
		"":                                     "",
	} {
		if got := joined(analyzer.Tokens(text)); got != want {
			t.Errorf("%q gave %q, want %q", text, got, want)
		}
	}
}

func TestTreebankLemmas(t *testing.T) {
	analyzer, err := analysis.New(lemma.New())
	testkit.Must(t, err)
	var plain *analysis.Analyzer
	for _, part := range []string{"dev", "test"} {
		t.Run(part, func(t *testing.T) {
			words, right := treebank.Analyze(t, part, analyzer), 0
			for _, word := range words {
				if joined(word.Tokens) == joined(plain.Tokens(word.Lemma)) {
					right++
				}
			}
			share := float64(right) / float64(len(words))
			t.Logf("%.2f%% of %d words", 100*share, len(words))
			if share < 0.95 {
				t.Error("want at least 95%")
			}
		})
	}
}
