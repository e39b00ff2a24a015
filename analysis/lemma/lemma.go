// Package lemma replaces English words with their dictionary forms, using their
// part of speech: "ate" gives "eat", and "saw" gives "see" or "saw".
//
// Its table is generated from WordNet 3.0, Copyright 2006 by Princeton
// University; the notice opens table.txt and is repeated in NOTICE.
package lemma

//go:generate go run ./internal/generate /usr/share/wordnet table.txt

import (
	_ "embed"
	"fmt"
	"strings"
	"sync"

	"github.com/simidx/simidx/analysis"
	"github.com/simidx/simidx/analysis/lemma/internal/suffix"
	"github.com/simidx/simidx/analysis/pos"
)

// Kind names this filter in an [analysis.Spec].
const Kind = "lemma"

// rulesVersion changes with any rule that the table does not show.
const rulesVersion = 1

// table has a line "CLASS FORM LEMMA" for each form that package suffix gets wrong.
//
//go:embed table.txt
var table string

type form struct {
	class suffix.Class
	word  string
}

var exceptions = sync.OnceValue(func() map[form]string {
	lemmas := make(map[form]string, strings.Count(table, "\n"))
	for line := range strings.Lines(table) {
		if line[0] != '#' {
			word, lemma, _ := strings.Cut(strings.TrimSpace(line[2:]), " ")
			lemmas[form{suffix.Class(line[0]), word}] = lemma
		}
	}
	return lemmas
})

type filter struct{}

// New returns the filter. It tags the text unless an earlier filter has.
func New() analysis.TextFilter { return filter{} }

func (filter) Spec() analysis.Spec { return analysis.Spec{Kind: Kind, Value: "english"} }

func (filter) Fingerprint() string {
	return fmt.Sprintf("%s, lemmas %d, table %x", pos.Version, rulesVersion, analysis.Hash(table))
}

func (filter) Tokens(text string, tokens []analysis.Token) []analysis.Token {
	pos.Tag(text, tokens)
	for i := range tokens {
		token := &tokens[i]
		word := token.Text
		switch {
		case pos.Contraction(text, *token):
			token.Text = expand(word, token.Tag)
		case negated(text[token.End:]):
			token.Text = of(withoutNot(word), "VBD")
		default:
			token.Text = of(word, token.Tag)
		}
	}
	return tokens
}

// of returns the dictionary form of a word with a Penn Treebank tag.
func of(word, tag string) string {
	if lemma := functionWord(word, tag); lemma != "" {
		return lemma
	}
	var class suffix.Class
	switch tag {
	case "NNS", "NNPS":
		class = suffix.Noun
	case "VBD", "VBG", "VBN", "VBZ":
		class = suffix.Verb
	case "JJR", "JJS":
		class = suffix.Adjective
	case "RBR", "RBS":
		class = suffix.Adverb
	case "JJ", "NNP":
		return word
	default:
		class = suffix.Uninflected
	}
	for _, class := range [...]suffix.Class{class, suffix.Uninflected} {
		if lemma, listed := exceptions()[form{class, word}]; listed {
			return lemma
		}
	}
	return suffix.Strip(class, word)
}

// functionWord covers the closed classes, which WordNet leaves out. It returns
// "" for other words.
func functionWord(word, tag string) string {
	switch word {
	case "is", "are", "was", "were", "been":
		return "be"
	case "am":
		if strings.HasPrefix(tag, "V") {
			return "be"
		}
	case "an":
		return "a"
	case "these":
		return "this"
	case "those":
		return "that"
	case "me":
		return "i"
	case "him":
		return "he"
	case "them":
		return "they"
	case "her":
		if tag == "PRP" {
			return "she"
		}
	case "us":
		if tag == "PRP" {
			return "we"
		}
	case "more", "most", "less", "least":
		return word
	}
	return ""
}

// negated reports whether rest starts with the "'t" of a word such as "don't".
func negated(rest string) bool {
	after, ok := strings.CutPrefix(rest, "'")
	if !ok {
		after, ok = strings.CutPrefix(rest, "’")
	}
	if !ok || after == "" || after[0]|0x20 != 't' {
		return false
	}
	return len(after) == 1 || after[1]|0x20 < 'a' || after[1]|0x20 > 'z'
}

func withoutNot(word string) string {
	switch word {
	case "can", "n":
		return word
	case "won":
		return "will"
	case "shan":
		return "shall"
	case "ain":
		return "be"
	}
	return strings.TrimSuffix(word, "n")
}

// expand spells out the end of a contraction. A possessive "s" stays.
func expand(ending, tag string) string {
	switch {
	case ending == "t":
		return "not"
	case ending == "ll":
		return "will"
	case ending == "ve", ending == "d" && tag == "VBD":
		return "have"
	case ending == "d":
		return "would"
	case ending == "s" && tag == "PRP":
		return "we"
	case ending == "s" && !strings.HasPrefix(tag, "V"):
		return ending
	}
	return "be"
}
