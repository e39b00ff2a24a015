// Generate writes the lemma table from WordNet's database, as Debian's
// wordnet-base installs it:
//
//	generate /usr/share/wordnet table.txt
package main

import (
	"fmt"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/simidx/simidx/analysis/lemma/internal/suffix"
)

// A part is one part of speech. Its endings pair the end of a dictionary form
// with what replaces it in an inflected one.
type part struct {
	class      suffix.Class
	file       string
	senseTypes string // its digits in a sense key
	endings    [][2]string
}

var (
	plural   = [][2]string{{"", "s"}, {"s", "ses"}, {"x", "xes"}, {"z", "zes"}, {"h", "hes"}, {"o", "oes"}, {"y", "ies"}}
	compared = [][2]string{{"", "er"}, {"", "est"}, {"e", "er"}, {"e", "est"}}
	parts    = []part{
		{suffix.Adjective, "adj", "35", compared},
		{suffix.Noun, "noun", "1", append(plural, [2]string{"man", "men"})},
		{suffix.Adverb, "adv", "4", compared},
		{suffix.Verb, "verb", "2", append(plural, [][2]string{{"", "ed"}, {"", "ing"}, {"e", "ed"}, {"e", "ing"}}...)},
	}
)

type database string

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: generate WORDNET-FOLDER TABLE")
	}
	db := database(os.Args[1])
	var table strings.Builder
	for _, line := range db.lines("index.noun") {
		if strings.HasPrefix(line, " ") { // the licence, in numbered lines
			fmt.Fprintln(&table, strings.TrimSpace("# "+strings.Join(strings.Fields(line)[1:], " ")))
		}
	}
	for _, p := range parts {
		lemmas := db.lemmas(p)
		if p.class == suffix.Verb {
			write(&table, suffix.Uninflected, db.onlyInflected(lemmas))
			for adjective := range db.uses(parts[0]) {
				if lemmas[adjective] == "" && strings.HasSuffix(adjective, "ed") && strings.HasPrefix(adjective, "un") {
					lemmas[adjective] = adjective // there is no "to unlimit"
				}
			}
		}
		write(&table, p.class, lemmas)
	}
	if err := os.WriteFile(os.Args[2], []byte(table.String()), 0o644); err != nil {
		log.Fatal(err)
	}
}

func write(table *strings.Builder, class suffix.Class, lemmas map[string]string) {
	for _, form := range slices.Sorted(maps.Keys(lemmas)) {
		if suffix.Strip(class, form) != lemmas[form] {
			fmt.Fprintf(table, "%c %s %s\n", class, form, lemmas[form])
		}
	}
}

// onlyInflected picks the irregular forms, such as "ate", that are hardly ever
// words in their own right. They hold even when the tagger misses the tense.
func (db database) onlyInflected(verbs map[string]string) map[string]string {
	nouns, bases := db.uses(parts[1]), db.uses(parts[3])
	forms := map[string]string{}
	for form, lemma := range verbs {
		_, base := bases[form]
		regular := strings.HasSuffix(form, "ed") || strings.HasSuffix(form, "ing") || strings.HasSuffix(form, "s")
		if !regular && !base && nouns[form] == 0 && bases[lemma] >= 20 && len(form) > 2 {
			forms[form] = lemma
		}
	}
	return forms
}

func (db database) lines(name string) []string {
	data, err := os.ReadFile(filepath.Join(string(db), name))
	if err != nil {
		log.Fatal(err)
	}
	return strings.Split(strings.TrimSuffix(string(data), "\n"), "\n")
}

// lemmas maps each form to its likeliest dictionary form, given that the form
// was tagged as inflected. The commoner word wins where two share a form.
func (db database) lemmas(p part) map[string]string {
	uses := db.uses(p)
	words := slices.Sorted(maps.Keys(uses))
	lemmas := map[string]string{}
	for _, word := range words {
		for _, ending := range p.endings {
			base, ok := strings.CutSuffix(word, ending[0])
			if !ok || !spellable(word, ending) {
				continue
			}
			form := base + ending[1]
			if rival, taken := lemmas[form]; !taken || uses[word] >= uses[rival] {
				lemmas[form] = word
			}
		}
	}
	// A word in its own right, such as "news" or "seed", stays unless it is a
	// form of a word that is at least half as common.
	for _, word := range words {
		if other, taken := lemmas[word]; !taken || 2*uses[other] < uses[word] {
			lemmas[word] = word
		}
	}
	for _, line := range db.lines(p.file + ".exc") {
		fields := strings.Fields(line)
		form, best := fields[0], fields[1]
		for _, word := range fields[2:] {
			if uses[word] > uses[best] {
				best = word
			}
		}
		rival := lemmas[form]
		if letters(form) && letters(best) && (rival == form || uses[best] >= uses[rival]) {
			lemmas[form] = best
		}
	}
	return lemmas
}

// uses counts how often each single word was seen in WordNet's tagged texts.
func (db database) uses(p part) map[string]int {
	uses := map[string]int{}
	for _, line := range db.lines("index." + p.file) {
		if word, _, _ := strings.Cut(line, " "); letters(word) {
			uses[word] = 0
		}
	}
	for _, line := range db.lines("cntlist.rev") {
		fields := strings.Fields(line)
		word, sense, _ := strings.Cut(fields[0], "%")
		count, err := strconv.Atoi(fields[2])
		if err != nil {
			log.Fatal(err)
		}
		if _, known := uses[word]; known && strings.Contains(p.senseTypes, sense[:1]) {
			uses[word] += count
		}
	}
	return uses
}

// spellable rules out forms that English never makes, such as "hoped" from
// "hop", "boxs" and "seed" from "see".
func spellable(word string, ending [2]string) bool {
	n := len(word)
	vowel := func(i int) bool { return i >= 0 && strings.Contains("aeiou", word[i:i+1]) }
	switch {
	case n < 2 || word == "be" || word == "see" && ending[1] == "ed":
		return false
	case n > 6 && slices.Contains(compared, ending), strings.HasSuffix(word, "sis"):
		return false // "more beautiful", "analyses"
	case ending[0] == "y":
		return !vowel(n - 2)
	case ending[0] == "h":
		return word[n-2] == 'c' || word[n-2] == 's'
	case ending[0] == "e" && ending[1] == "ing":
		return word[n-2] != 'e' && word[n-2] != 'i'
	case ending[0] != "":
		return true
	case ending[1] == "s":
		return !strings.ContainsAny(word[n-1:], "sxz")
	case word[n-1] == 'e':
		return ending[1] == "ing" && (vowel(n-2) || word[n-2] == 'y')
	case word[n-1] == 'y':
		return ending[1] == "ing" || vowel(n-2)
	}
	doubles := strings.IndexAny(word, "aeiou") == n-2 && !strings.ContainsAny(word[n-1:], "aeiouwx")
	return !doubles
}

func letters(word string) bool {
	return word != "" && strings.Trim(word, "abcdefghijklmnopqrstuvwxyz") == ""
}
