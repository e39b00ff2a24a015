// Package treebank reads the English Web Treebank for the tests of the tagger
// and the lemmatiser.
package treebank

import (
	"strings"
	"testing"

	"github.com/simidx/simidx/analysis"
	"github.com/simidx/simidx/internal/testkit"
)

// A Word is one of the treebank's words, with the tokens that start in it.
type Word struct {
	Form, Lemma, Tag string
	Tokens           []analysis.Token
}

// Analyze gives the raw text of each sentence of the "dev" or "test" part to
// analyzer. It returns the words that are more than punctuation.
func Analyze(tb testing.TB, part string, analyzer *analysis.Analyzer) []Word {
	tb.Helper()
	var (
		plain  *analysis.Analyzer
		words  []Word
		text   string
		tokens []analysis.Token
		end    int
	)
	for line := range strings.Lines(string(testkit.Read(tb, "ud-english-ewt/en_ewt-ud-"+part+".conllu.gz"))) {
		if sentence, ok := strings.CutPrefix(line, "# text = "); ok {
			text, tokens, end = sentence, analyzer.Tokens(sentence), 0
			continue
		}
		fields := strings.Split(line, "\t")
		if len(fields) < 10 || strings.ContainsAny(fields[0], "-.") {
			continue
		}
		word := Word{Form: fields[1], Lemma: fields[2], Tag: fields[4]}
		at := strings.Index(text[end:], word.Form)
		if at < 0 {
			tb.Fatalf("%q is not in %q", word.Form, text)
		}
		for end += at + len(word.Form); len(tokens) > 0 && tokens[0].Start < end; tokens = tokens[1:] {
			word.Tokens = append(word.Tokens, tokens[0])
		}
		if fields[3] != "PUNCT" && (len(word.Tokens) > 0 || len(plain.Tokens(". "+word.Form+" x")) > 1) {
			words = append(words, word)
		}
	}
	return words
}
