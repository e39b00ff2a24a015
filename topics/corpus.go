package topics

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/simidx/simidx/analysis"
	"github.com/simidx/simidx/analysis/stopwords"
	"github.com/simidx/simidx/index"
	"github.com/simidx/simidx/internal/parallel"
)

// The errors of a corpus that has nothing to find topics in.
var (
	ErrNoDocuments = errors.New("no documents to find topics in")
	ErrNoTerms     = errors.New("no words to find topics in")
)

// Vocabulary says which words of a corpus become its terms. The zero value
// drops English stop words, and very rare and very common words. Numbers,
// symbols and single Latin letters are never terms.
type Vocabulary struct {
	// Analyzer makes the words. If it has no stop words, those of its stemmer's
	// language are added, or else the English ones.
	Analyzer *analysis.Analyzer
	// KeepStopWords adds no stop words.
	KeepStopWords bool
	// MinDocuments must use a word. The default is 5; it is 2 in a corpus of
	// under 1,000 documents, and 1 in one of under 20.
	MinDocuments int
	// MaxShare of the documents may use a word. The default is 0.75, but at
	// least two documents.
	MaxShare float64
	// MaxTerms keeps only the commonest words. The default is 50,000.
	MaxTerms int
	// Workers defaults to all cores.
	Workers int
}

// A Corpus is documents reduced to their terms, ready for any number of runs of
// [Train]. It keeps four bytes for each use of a term, and no text.
type Corpus struct {
	analyzer *analysis.Analyzer
	words    []string // the terms, commonest first
	ids      []string
	uses     []uint32 // the terms of every document, end to end
	starts   []int    // where each document starts in uses, and the last ends
}

// Documents counts the documents that have a term.
func (c *Corpus) Documents() int { return len(c.ids) }

// Terms counts the distinct terms.
func (c *Corpus) Terms() int { return len(c.words) }

func (c *Corpus) document(i int) []uint32 { return c.uses[c.starts[i]:c.starts[i+1]] }

// NewCorpus reads documents once. Each counts, even if it repeats another; see
// [Distinct].
func NewCorpus(ctx context.Context, documents iter.Seq2[index.Document, error], v Vocabulary) (*Corpus, error) {
	if v.MinDocuments < 0 || v.MaxTerms < 0 || !(v.MaxShare >= 0 && v.MaxShare <= 1) {
		return nil, errors.New("a vocabulary's limits may not be negative, and its share is at most 1")
	}
	analyzer, err := v.analyzer()
	if err != nil {
		return nil, err
	}
	all := &Corpus{analyzer: analyzer, starts: []int{0}}
	numbers := map[string]uint32{}
	read := func(batch []index.Document) (*Corpus, error) { return tokenize(analyzer, batch), nil }
	for part, err := range parallel.Map(ctx, v.Workers, batched(documents), read) {
		if err != nil {
			return nil, err
		}
		if len(all.uses)+len(part.uses) > math.MaxInt32 {
			return nil, fmt.Errorf("the corpus has over %d words; find topics in a sample of it", math.MaxInt32)
		}
		all.extend(part, numbers)
	}
	if all.Documents() == 0 {
		return nil, ErrNoDocuments
	}
	all.keep(v.choose(all))
	if all.Documents() == 0 {
		return nil, fmt.Errorf("%w: each is a stop word, a number, too rare or too common", ErrNoTerms)
	}
	return all, nil
}

// Distinct leaves out each document that is a near-duplicate of an earlier one,
// at [index.DefaultThreshold], so that a text that was copied often does not
// become a topic. It works in a throwaway index with the given options.
func Distinct(ctx context.Context, documents iter.Seq2[index.Document, error], options index.Options) iter.Seq2[index.Document, error] {
	return func(yield func(index.Document, error) bool) {
		seen, err := index.OpenThrowaway(ctx, options)
		if err != nil {
			yield(index.Document{}, err)
			return
		}
		defer seen.Close()
		for outcome, err := range seen.Ingest(ctx, documents, index.IngestOptions{IDs: index.Label}) {
			if (err != nil || outcome.Kept()) && !yield(outcome.Document, err) {
				return
			}
		}
	}
}

func (v Vocabulary) analyzer() (*analysis.Analyzer, error) {
	filters, language := v.Analyzer.Filters(), "english"
	for _, filter := range filters {
		switch spec := filter.Spec(); {
		case spec.Kind == stopwords.Kind:
			return v.Analyzer, nil
		case spec.Kind == "stem" && slices.Contains(stopwords.Languages(), spec.Value):
			language = spec.Value
		}
	}
	if v.KeepStopWords {
		return v.Analyzer, nil
	}
	stop, err := stopwords.New(language)
	if err != nil {
		return nil, err
	}
	return analysis.New(append([]analysis.Filter{stop}, filters...)...)
}

// batched groups documents into enough work for a goroutine.
func batched(documents iter.Seq2[index.Document, error]) iter.Seq2[[]index.Document, error] {
	const batchBytes = 1 << 19
	return func(yield func([]index.Document, error) bool) {
		var batch []index.Document
		size := 0
		for document, err := range documents {
			if err != nil {
				yield(nil, err)
				return
			}
			batch = append(batch, document)
			if size += len(document.Text) + 64; size >= batchBytes {
				if !yield(batch, nil) {
					return
				}
				batch, size = nil, 0
			}
		}
		yield(batch, nil)
	}
}

// tokenize makes a corpus of one batch, with its words numbered as they appear.
func tokenize(analyzer *analysis.Analyzer, batch []index.Document) *Corpus {
	c := &Corpus{starts: []int{0}}
	numbers := make(map[uint64]uint32, 4096)
	for _, document := range batch {
		analyzer.Words(document.Text, func(word []byte, hash uint64) {
			if !readable(word) {
				return
			}
			number, seen := numbers[hash]
			if !seen {
				number = uint32(len(c.words))
				numbers[hash] = number
				c.words = append(c.words, string(word))
			}
			c.uses = append(c.uses, number)
		})
		c.ids, c.starts = append(c.ids, strings.Clone(document.ID)), append(c.starts, len(c.uses))
	}
	return c
}

func readable(word []byte) bool {
	const longest = 96 // bytes; anything longer is a hash or encoded data
	initial, _ := utf8.DecodeRune(word)
	return len(word) > 1 && len(word) <= longest && unicode.IsLetter(initial)
}

// extend appends part's documents. numbers holds the place of each of c's words.
func (c *Corpus) extend(part *Corpus, numbers map[string]uint32) {
	renumbered := make([]uint32, len(part.words))
	for i, word := range part.words {
		number, seen := numbers[word]
		if !seen {
			number = uint32(len(c.words))
			numbers[word] = number
			c.words = append(c.words, word)
		}
		renumbered[i] = number
	}
	for _, end := range part.starts[1:] {
		c.starts = append(c.starts, len(c.uses)+end)
	}
	for i, word := range part.uses {
		part.uses[i] = renumbered[word]
	}
	c.uses, c.ids = append(c.uses, part.uses...), append(c.ids, part.ids...)
}

// choose returns the words of c that become terms, commonest first.
func (v Vocabulary) choose(c *Corpus) []uint32 {
	type usage struct{ uses, documents, lastDoc int32 }
	usages, withWords := make([]usage, len(c.words)), 0
	for doc := range c.Documents() {
		withWords += min(1, len(c.document(doc)))
		for _, word := range c.document(doc) {
			u := &usages[word]
			if u.uses++; u.lastDoc != int32(withWords) {
				u.documents, u.lastDoc = u.documents+1, int32(withWords)
			}
		}
	}
	least, most := 5, max(2, 0.75*float64(withWords))
	switch {
	case v.MinDocuments > 0:
		least = v.MinDocuments
	case withWords < 20:
		least = 1
	case withWords < 1000:
		least = 2
	}
	if v.MaxShare > 0 {
		most = v.MaxShare * float64(withWords)
	}
	var chosen []uint32
	for word, u := range usages {
		if int(u.documents) >= least && float64(u.documents) <= most {
			chosen = append(chosen, uint32(word))
		}
	}
	slices.SortFunc(chosen, func(a, b uint32) int {
		return cmp.Or(cmp.Compare(usages[b].uses, usages[a].uses), cmp.Compare(a, b))
	})
	return chosen[:min(len(chosen), cmp.Or(v.MaxTerms, 50_000))]
}

// keep drops all other words, and the documents that are then empty.
func (c *Corpus) keep(chosen []uint32) {
	termOf, words := make([]uint32, len(c.words)), make([]string, len(chosen))
	for term, word := range chosen {
		termOf[word], words[term] = uint32(term)+1, c.words[word]
	}
	ids, uses, starts := c.ids[:0], c.uses[:0], []int{0}
	for doc, id := range c.ids {
		for _, word := range c.document(doc) {
			if term := termOf[word]; term > 0 {
				uses = append(uses, term-1)
			}
		}
		if len(uses) > starts[len(ids)] {
			ids, starts = append(ids, id), append(starts, len(uses))
		}
	}
	c.words, c.ids, c.uses, c.starts = words, ids, uses, starts
}

// subset returns a corpus of some of c's documents, with all of its terms.
func (c *Corpus) subset(docs []int) *Corpus {
	part := &Corpus{analyzer: c.analyzer, words: c.words, starts: []int{0}}
	for _, doc := range docs {
		part.ids, part.uses = append(part.ids, c.ids[doc]), append(part.uses, c.document(doc)...)
		part.starts = append(part.starts, len(part.uses))
	}
	return part
}
