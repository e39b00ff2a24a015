// Package pos tags English words with their part of speech, in context, and
// keeps only the chosen parts.
//
// The tagger is the averaged perceptron of github.com/jdkato/prose, whose model
// was trained on CC BY-SA data; see NOTICE.
package pos

import (
	"fmt"
	"slices"
	"strings"

	"github.com/simidx/simidx/analysis"
)

// Kind names this filter in an [analysis.Spec].
const Kind = "pos"

// Version changes whenever a text may get other tags. A filter that uses [Tag] puts
// it in its fingerprint.
const Version = "prose 3.3.1, rules 1"

// classes groups the Penn Treebank tags under the names that users give.
var classes = [...]struct{ name, short, tags string }{
	{"adjective", "adj", "JJ JJR JJS"},
	{"adverb", "adv", "RB RBR RBS WRB"},
	{"conjunction", "conj", "CC"},
	{"determiner", "det", "DT PDT WDT"},
	{"interjection", "intj", "UH"},
	{"modal", "md", "MD"},
	{"noun", "n", "NN NNS NNP NNPS"},
	{"number", "num", "CD"},
	{"particle", "part", "RP TO POS"},
	{"preposition", "prep", "IN"},
	{"pronoun", "pron", "PRP PRP$ WP WP$ EX"},
	{"proper", "propn", "NNP NNPS"},
	{"verb", "v", "VB VBD VBG VBN VBP VBZ"},
}

// Classes lists the parts of speech that [New] takes. A "proper" noun is also
// a "noun".
func Classes() []string {
	names := make([]string, len(classes))
	for i, class := range classes {
		names[i] = class.name
	}
	return names
}

// Class returns the part of speech that a Penn Treebank tag belongs to, or
// "other".
func Class(tag string) string {
	for _, class := range classes {
		if slices.Contains(strings.Fields(class.tags), tag) {
			return class.name
		}
	}
	return "other"
}

type filter struct {
	names []string
	tags  map[string]bool
}

// New returns a filter that keeps only the given [Classes].
func New(keep ...string) (analysis.TextFilter, error) {
	if len(keep) == 0 {
		return nil, unknownClass("")
	}
	f := &filter{tags: map[string]bool{}}
	for _, name := range keep {
		name = strings.ToLower(strings.TrimSpace(name))
		before := len(f.names)
		for _, class := range classes {
			if name != class.name && name != class.short {
				continue
			}
			f.names = append(f.names, class.name)
			for tag := range strings.FieldsSeq(class.tags) {
				f.tags[tag] = true
			}
		}
		if len(f.names) == before {
			return nil, unknownClass(name)
		}
	}
	slices.Sort(f.names)
	f.names = slices.Compact(f.names)
	return f, nil
}

func unknownClass(name string) error {
	return fmt.Errorf("unknown part of speech %q: use %s", name, strings.Join(Classes(), ", "))
}

func (f *filter) Spec() analysis.Spec {
	return analysis.Spec{Kind: Kind, Value: strings.Join(f.names, ",")}
}

func (f *filter) Fingerprint() string { return Version }

func (f *filter) Tokens(text string, tokens []analysis.Token) []analysis.Token {
	Tag(text, tokens)
	return slices.DeleteFunc(tokens, func(t analysis.Token) bool { return !f.tags[t.Tag] })
}
