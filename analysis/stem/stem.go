// Package stem cuts words to their Snowball stems, so that "connected" and
// "connecting" are one token.
package stem

import (
	"fmt"
	"strings"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/arabic"
	"github.com/blevesearch/snowballstem/danish"
	"github.com/blevesearch/snowballstem/dutch"
	"github.com/blevesearch/snowballstem/english"
	"github.com/blevesearch/snowballstem/finnish"
	"github.com/blevesearch/snowballstem/french"
	"github.com/blevesearch/snowballstem/german"
	"github.com/blevesearch/snowballstem/hungarian"
	"github.com/blevesearch/snowballstem/irish"
	"github.com/blevesearch/snowballstem/italian"
	"github.com/blevesearch/snowballstem/norwegian"
	"github.com/blevesearch/snowballstem/porter"
	"github.com/blevesearch/snowballstem/portuguese"
	"github.com/blevesearch/snowballstem/romanian"
	"github.com/blevesearch/snowballstem/russian"
	"github.com/blevesearch/snowballstem/spanish"
	"github.com/blevesearch/snowballstem/swedish"
	"github.com/blevesearch/snowballstem/tamil"
	"github.com/blevesearch/snowballstem/turkish"

	"github.com/simidx/simidx/analysis"
)

// Kind names this filter in an [analysis.Spec].
const Kind = "stem"

// maxWord is the longest word that is stemmed, in bytes. Snowball copies the
// word at each change, which is quadratic on a long run of letters.
const maxWord = 256

type algorithm struct {
	language string
	run      func(*snowballstem.Env) bool
}

var algorithms = [...]algorithm{
	{"arabic", arabic.Stem},
	{"danish", danish.Stem},
	{"dutch", dutch.Stem},
	{"english", english.Stem},
	{"finnish", finnish.Stem},
	{"french", french.Stem},
	{"german", german.Stem},
	{"hungarian", hungarian.Stem},
	{"irish", irish.Stem},
	{"italian", italian.Stem},
	{"norwegian", norwegian.Stem},
	{"porter", porter.Stem},
	{"portuguese", portuguese.Stem},
	{"romanian", stemRomanian},
	{"russian", russian.Stem},
	{"spanish", spanish.Stem},
	{"swedish", swedish.Stem},
	{"tamil", tamil.Stem},
	{"turkish", stemTurkish},
}

// Languages lists the names that [New] takes. "porter" is the older stemmer
// for English.
func Languages() []string {
	names := make([]string, len(algorithms))
	for i, a := range algorithms {
		names[i] = a.language
	}
	return names
}

// New returns the stemmer for one of [Languages].
func New(language string) (analysis.WordFilter, error) {
	for i, a := range algorithms {
		if strings.EqualFold(a.language, language) {
			return &algorithms[i], nil
		}
	}
	return nil, fmt.Errorf("no stemmer for %q: use one of %s", language, strings.Join(Languages(), ", "))
}

func (a *algorithm) Spec() analysis.Spec { return analysis.Spec{Kind: Kind, Value: a.language} }

func (a *algorithm) Fingerprint() string { return "snowballstem 0.9.0" }

func (a *algorithm) Word(word string) string {
	if len(word) > maxWord {
		return word
	}
	env := snowballstem.NewEnv(word)
	a.run(env)
	if env.Current() == "" {
		return word // a word that is all suffix must not be dropped
	}
	return env.Current()
}

// stemRomanian accepts today's ș and ț, which the stemmer knows only as ş and ţ.
func stemRomanian(env *snowballstem.Env) bool {
	env.SetCurrent(strings.ReplaceAll(strings.ReplaceAll(env.Current(), "ș", "ş"), "ț", "ţ"))
	return romanian.Stem(env)
}

// stemTurkish restores the dotless ı, which tokens have lost to case folding:
// the stemmer removes only suffixes that obey vowel harmony. An i is taken to
// be in harmony with the next other vowel or, after the last, with that one.
func stemTurkish(env *snowballstem.Env) bool {
	const back, front = "aouâû", "eöü"
	letters := []rune(env.Current())
	dotless := strings.LastIndexAny(env.Current(), back) > strings.LastIndexAny(env.Current(), front)
	for i := len(letters) - 1; i >= 0; i-- {
		switch {
		case letters[i] == 'i' && dotless:
			letters[i] = 'ı'
		case strings.ContainsRune(back+front, letters[i]):
			dotless = strings.ContainsRune(back, letters[i])
		}
	}
	env.SetCurrent(string(letters))
	changed := turkish.Stem(env)
	env.SetCurrent(strings.ReplaceAll(env.Current(), "ı", "i"))
	return changed
}
