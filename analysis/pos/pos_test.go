package pos_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/simidx/simidx/analysis"
	"github.com/simidx/simidx/analysis/internal/treebank"
	"github.com/simidx/simidx/analysis/pos"
	"github.com/simidx/simidx/internal/testkit"
)

var plain *analysis.Analyzer

func TestKeepsOnlyTheChosenParts(t *testing.T) {
	for _, c := range []struct{ keep, text, want string }{
		{"noun", "Give me your answer", "answer"},
		{"verb", "Give me your answer", "give"},
		{"verb", "Answer the question", "answer"},
		{"noun", "Answer the question", "question"},
		{"verb", "Give me your answer. Answer the question!", "give answer"},
		{"verb", "> **Answer** the\r\n> question", "answer"},
		{"verb", "ANSWER THE QUESTION", "answer"},
		{"Noun, adj", "The old dog didn't bark at Mr. Smith.", "old dog mr smith"},
		{"proper", "The old dog lives in Paris.", "paris"},
	} {
		filter, err := pos.New(strings.Split(c.keep, ",")...)
		testkit.Must(t, err)
		var kept []string
		for _, token := range filter.Tokens(c.text, plain.Tokens(c.text)) {
			kept = append(kept, token.Text)
		}
		if got := strings.Join(kept, " "); got != c.want {
			t.Errorf("%s of %q: got %q, want %q", c.keep, c.text, got, c.want)
		}
	}
}

func TestSpecIsCanonical(t *testing.T) {
	filter, err := pos.New("VERB", "adj", "verb")
	testkit.Must(t, err)
	if got := filter.Spec().Value; got != "adjective,verb" {
		t.Errorf("the spec is %q", got)
	}
	if _, err := pos.New("noun", "nown"); err == nil || !strings.Contains(err.Error(), `"nown"`) {
		t.Errorf("a misspelt class gave %v", err)
	}
}

func TestEveryTokenOfAnyTextIsTagged(t *testing.T) {
	pieces := []string{"a", "n", "t", "s", "'", "’", ".", " ", "\n", "-", "_", "½", "ﬁ", "İ", "字", "👍", "\xff", "Mr", "7", "@", `"`}
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 2000 {
		var text strings.Builder
		for range 1 + round%20 + round/1995*5000 {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		tokens := plain.Tokens(text.String())
		pos.Tag(text.String(), tokens)
		for _, token := range tokens {
			if token.Tag == "" {
				t.Fatalf("%q in %q has no tag", token.Text, text.String())
			}
		}
	}
}

// tagOnly tags without dropping anything.
type tagOnly struct{ analysis.Filter }

func (tagOnly) Tokens(text string, tokens []analysis.Token) []analysis.Token {
	pos.Tag(text, tokens)
	return tokens
}

func TestTreebankTags(t *testing.T) {
	nouns, err := pos.New("noun")
	testkit.Must(t, err)
	analyzer, err := analysis.New(tagOnly{nouns})
	testkit.Must(t, err)
	for _, part := range []string{"dev", "test"} {
		t.Run(part, func(t *testing.T) {
			var tags, classes float64
			words := treebank.Analyze(t, part, analyzer)
			for _, word := range words {
				if len(word.Tokens) > 0 && word.Tokens[0].Tag == word.Tag {
					tags++
				}
				if len(word.Tokens) > 0 && pos.Class(word.Tokens[0].Tag) == pos.Class(word.Tag) {
					classes++
				}
			}
			total := float64(len(words))
			t.Logf("of %d words: %.2f%% of tags, %.2f%% of classes", len(words), 100*tags/total, 100*classes/total)
			if tags/total < 0.9 || classes/total < 0.93 {
				t.Error("want at least 90% of tags and 93% of classes")
			}
		})
	}
}

func BenchmarkTag(b *testing.B) {
	text := strings.Repeat("The committee didn't answer, so Mr. Smith wrote to the papers about rising costs. ", 20)
	tokens := plain.Tokens(text)
	for b.Loop() {
		tokens[0].Tag = ""
		pos.Tag(text, tokens)
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(tokens)), "ns/token")
}
