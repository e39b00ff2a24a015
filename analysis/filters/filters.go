// Package filters makes any of the word filters from its name. Importing it
// links them all, with their data; an application that needs one imports that
// package alone.
package filters

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/simidx/simidx/analysis"
	"github.com/simidx/simidx/analysis/lemma"
	"github.com/simidx/simidx/analysis/pos"
	"github.com/simidx/simidx/analysis/stem"
	"github.com/simidx/simidx/analysis/stopwords"
)

// Load makes the filter that spec describes. It reads no file.
func Load(spec analysis.Spec) (analysis.Filter, error) {
	switch spec.Kind {
	case pos.Kind:
		return pos.New(strings.Split(spec.Value, ",")...)
	case lemma.Kind:
		return lemma.New(), nil
	case stopwords.Kind:
		return stopwords.Load(spec.Value)
	case stem.Kind:
		return stem.New(spec.Value)
	}
	return nil, fmt.Errorf("unknown word filter %q: a newer version or another program made it", spec.Kind)
}

// FromFlags makes the filters that the command line's flags of the same names
// ask for; an empty value asks for none. They come in the order in which they
// must run: parts of speech, lemmas, stop words, stems.
func FromFlags(stemLanguage, stopWords, partsOfSpeech string, lemmas bool) ([]analysis.Filter, error) {
	var (
		made     []analysis.Filter
		failures []error
	)
	add := func(filter analysis.Filter, err error) {
		made, failures = append(made, filter), append(failures, err)
	}
	if partsOfSpeech != "" {
		add(Load(analysis.Spec{Kind: pos.Kind, Value: partsOfSpeech}))
	}
	if lemmas {
		add(lemma.New(), nil)
	}
	if stopWords != "" {
		add(languageOrFile(stopWords))
	}
	if stemLanguage != "" {
		add(stem.New(stemLanguage))
	}
	if err := errors.Join(failures...); err != nil {
		return nil, err
	}
	return made, nil
}

func languageOrFile(name string) (analysis.Filter, error) {
	builtIn, unknown := stopwords.New(name)
	if unknown == nil {
		return builtIn, nil
	}
	list, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w, or a file that exists", unknown)
	}
	if err == nil {
		list, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), list)
	}
	if err != nil {
		return nil, fmt.Errorf("reading stop words: %w", err)
	}
	own, err := stopwords.Parse(string(list))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return own, nil
}
