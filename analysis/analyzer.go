// Package analysis answers one question: which tokens does this text have?
//
// Text is normalised to NFKC and case-folded. Letters, marks and digits form
// words; a symbol, a Han character or a kana is a token by itself; punctuation
// and spaces separate. docs/format.md has the full rules.
//
// Stemming, stop words, lemmas and tagging are a [Filter] each, in sub-packages,
// so that a program links only the data it uses.
package analysis

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// Version counts changes to the token rules.
const Version = 1

// rememberedWords bounds each goroutine's memory of word filter answers.
const rememberedWords = 1 << 18

// An Analyzer turns text into tokens. It is safe for concurrent use, and a nil
// *Analyzer is the plain one, with no filters.
type Analyzer struct {
	filters []Filter
	texts   []TextFilter
	words   []WordFilter
	memos   sync.Pool // of *memo
}

// New returns an Analyzer that applies filters: the text filters first, each
// kind in the order given.
func New(filters ...Filter) (*Analyzer, error) {
	a := &Analyzer{filters: slices.Clone(filters)}
	for _, filter := range filters {
		switch filter := filter.(type) {
		case TextFilter:
			a.texts = append(a.texts, filter)
		case WordFilter:
			a.words = append(a.words, filter)
		default:
			return nil, fmt.Errorf("filter %T is neither a WordFilter nor a TextFilter", filter)
		}
	}
	return a, nil
}

// Filters returns the filters that the Analyzer was made with.
func (a *Analyzer) Filters() []Filter {
	if a == nil {
		return nil
	}
	return slices.Clone(a.filters)
}

// Fingerprint changes whenever the same text may give other tokens, as when a
// Go upgrade brings a newer Unicode.
func (a *Analyzer) Fingerprint() string {
	parts := []string{fmt.Sprint("tokens=", Version), "unicode=" + unicode.Version, "nfkc=" + norm.Version, "fold=" + cases.UnicodeVersion}
	for _, filter := range a.Filters() {
		parts = append(parts, filter.Spec().Kind+"="+filter.Fingerprint())
	}
	return strings.Join(parts, " ")
}

func (a *Analyzer) plain() bool { return a == nil || len(a.filters) == 0 }

// AppendHashes appends the [Hash] of each token of text to dst.
func (a *Analyzer) AppendHashes(dst []uint64, text string) []uint64 {
	switch {
	case a.plain():
		scan(text, false, func(c *chunk) { dst = c.appendHashes(dst) })
	case len(a.texts) > 0:
		a.Words(text, func(_ []byte, hash uint64) { dst = append(dst, hash) })
	default:
		memo := a.memo()
		defer a.memos.Put(memo)
		scan(text, false, func(c *chunk) { dst = memo.appendHashes(dst, c) })
	}
	return dst
}

// Words calls visit with each token of text and its [Hash]. visit must neither
// keep nor change word.
func (a *Analyzer) Words(text string, visit func(word []byte, hash uint64)) {
	switch {
	case a.plain():
		scan(text, false, func(c *chunk) {
			for i, hash := range c.hashes() {
				visit(c.word(i), hash)
			}
		})
	case len(a.texts) > 0:
		var word []byte
		for _, token := range a.Tokens(text) {
			word = append(word[:0], token.Text...)
			visit(word, token.Hash)
		}
	default:
		memo := a.memo()
		defer a.memos.Put(memo)
		scan(text, false, func(c *chunk) {
			for i, hash := range c.hashes() {
				if word, hash := memo.filter(c.word(i), hash); len(word) > 0 {
					visit(word, hash)
				}
			}
		})
	}
}

// Tokens returns the tokens of text with their offsets. It is several times
// slower than [Analyzer.Words].
func (a *Analyzer) Tokens(text string) []Token {
	var tokens []Token
	scan(text, true, func(c *chunk) {
		folded := string(c.text)
		tokens = slices.Grow(tokens, len(c.starts))
		for i, hash := range c.hashes() {
			start, end := c.starts[i], c.ends[i]
			tokens = append(tokens, Token{Text: folded[start:end], Hash: hash, Start: c.origins[start].start, End: c.origins[end-1].end})
		}
	})
	if a.plain() {
		return tokens
	}
	for _, filter := range a.texts {
		tokens = filter.Tokens(text, tokens)
	}
	memo := a.memo()
	defer a.memos.Put(memo)
	kept := tokens[:0]
	for _, token := range tokens {
		token.Hash = Hash(token.Text)
		if len(a.words) > 0 {
			word, hash := memo.filter([]byte(token.Text), token.Hash)
			token.Text, token.Hash = string(word), hash
		}
		if token.Text != "" {
			kept = append(kept, token)
		}
	}
	return kept
}

// Visible returns text without its spaces and invisible characters.
func Visible(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || ignorable(r) {
			return -1
		}
		return r
	}, text)
}
