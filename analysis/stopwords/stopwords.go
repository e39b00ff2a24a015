// Package stopwords drops words that carry grammar but little meaning.
//
// The built-in lists are model-written for this project and hold function words
// only: articles, pronouns, prepositions, conjunctions and auxiliaries.
package stopwords

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/simidx/simidx/analysis"
)

// Kind names this filter in an [analysis.Spec].
const Kind = "stopwords"

// listPrefix marks a Spec value that holds the words themselves.
const listPrefix = "list:"

//go:embed lists/*.txt
var lists embed.FS

type filter struct {
	language string // empty for a caller's own list
	words    map[string]bool
}

// Languages lists the names that [New] takes.
func Languages() []string {
	names, _ := fs.Glob(lists, "lists/*.txt") // only a bad pattern fails
	for i, name := range names {
		names[i] = strings.TrimSuffix(strings.TrimPrefix(name, "lists/"), ".txt")
	}
	return names
}

// New returns the built-in list for one of [Languages].
func New(language string) (analysis.WordFilter, error) {
	name := strings.ToLower(language)
	list, err := lists.ReadFile("lists/" + name + ".txt")
	if err != nil {
		return nil, fmt.Errorf("no stop words for %q: use one of %s", language, strings.Join(Languages(), ", "))
	}
	return &filter{language: name, words: wordsOf(string(list))}, nil
}

// Parse makes a filter from a list of words, which is tokenised like any text:
// case is ignored, and "don't" lists both "don" and "t". A line that starts
// with # is a comment, and so is whatever follows a |, as in Snowball's lists.
func Parse(list string) (analysis.WordFilter, error) {
	if !utf8.ValidString(list) || strings.Contains(list, "\x00") {
		return nil, errors.New("the stop-word list is not UTF-8 text: save it as that")
	}
	words := wordsOf(strings.TrimPrefix(list, "\ufeff"))
	if len(words) == 0 {
		return nil, errors.New("the stop-word list has no words")
	}
	return &filter{words: words}, nil
}

// Load makes a filter again from the Value of its Spec.
func Load(value string) (analysis.WordFilter, error) {
	list, ok := strings.CutPrefix(value, listPrefix)
	if !ok {
		return New(value)
	}
	words := map[string]bool{}
	for word := range strings.FieldsSeq(list) {
		words[word] = true
	}
	return &filter{words: words}, nil
}

func wordsOf(list string) map[string]bool {
	var plain *analysis.Analyzer
	words := map[string]bool{}
	for line := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == '\n' || r == '\r' }) {
		if strings.HasPrefix(strings.TrimSpace(line), "#") {
			continue
		}
		line, _, _ = strings.Cut(line, "|")
		plain.Words(line, func(word []byte, _ uint64) { words[string(word)] = true })
	}
	return words
}

func (f *filter) contents() string { return strings.Join(slices.Sorted(maps.Keys(f.words)), " ") }

func (f *filter) Spec() analysis.Spec {
	if f.language != "" {
		return analysis.Spec{Kind: Kind, Value: f.language}
	}
	return analysis.Spec{Kind: Kind, Value: listPrefix + f.contents()}
}

func (f *filter) Fingerprint() string { return strconv.FormatUint(analysis.Hash(f.contents()), 16) }

func (f *filter) Word(word string) string {
	if f.words[word] {
		return ""
	}
	return word
}
