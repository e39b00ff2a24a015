// Package suffix undoes regular English inflection by rule. The lemma table
// lists only the words that these rules get wrong, so it must be generated
// again when they change.
package suffix

import "strings"

// A Class is a part of speech, by WordNet's letter for it.
type Class byte

// The classes that inflect.
const (
	Noun      Class = 'n'
	Verb      Class = 'v'
	Adjective Class = 'a'
	Adverb    Class = 'r'
)

// Uninflected is the class of a word that was tagged as a dictionary form.
const Uninflected Class = '-'

// Strip guesses the dictionary form of an inflected word.
func Strip(class Class, word string) string {
	if len(word) <= 2 || class == Uninflected {
		return word
	}
	switch class {
	case Noun:
		return stripS(word)
	case Verb:
		return stripBeforeVowel(stripS(word), "ed", "ing")
	default:
		return stripBeforeVowel(word, "er", "est")
	}
}

func stripS(word string) string {
	switch {
	case len(word) > 4 && endsIn(word, "ies"):
		return word[:len(word)-3] + "y"
	case endsIn(word, "sses", "xes", "zzes", "ches", "shes"):
		return word[:len(word)-2]
	case endsIn(word, "ss", "us", "sis"):
		return word
	}
	return strings.TrimSuffix(word, "s")
}

// stripBeforeVowel removes an ending that starts with a vowel, and undoes what
// that did to the spelling: "tried", "stopped", "making".
func stripBeforeVowel(word string, endings ...string) string {
	for _, ending := range endings {
		base, ok := strings.CutSuffix(word, ending)
		if !ok || len(base) < 2 || !strings.ContainsAny(base, "aeiouy") {
			continue
		}
		switch {
		case ending[0] == 'e' && endsIn(base, "i"):
			return base[:len(base)-1] + "y"
		case endsIn(base, "bb", "dd", "gg", "mm", "nn", "pp", "rr", "tt"):
			return base[:len(base)-1]
		case endsIn(base, "at", "iz", "is", "c", "v", "u", "ur", "dg", "rg", "ag", "bl", "dl", "gl", "kl", "pl", "tl", "zl", "rs", "ns", "os", "as", "us", "id", "od", "ud", "in"):
			return base + "e"
		}
		return base
	}
	return word
}

func endsIn(word string, endings ...string) bool {
	for _, ending := range endings {
		if strings.HasSuffix(word, ending) {
			return true
		}
	}
	return false
}
