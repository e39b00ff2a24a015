package stem_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/simidx/simidx/analysis"
	"github.com/simidx/simidx/analysis/stem"
	"github.com/simidx/simidx/internal/testkit"
)

func TestEnglishMatchesTheReferenceStemmer(t *testing.T) {
	english, err := stem.New("English")
	testkit.Must(t, err)
	for line := range strings.Lines(string(testkit.Read(t, "snowball/english-2021.tsv.gz"))) {
		word, want, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		if got := english.Word(word); got != want {
			t.Errorf("%q gave %q, want %q", word, got, want)
		}
	}
}

// inflected holds forms of one word, which differ until they are stemmed.
var inflected = map[string]string{
	"arabic":     "الكتاب كتاب",
	"danish":     "hunden hundene",
	"dutch":      "boeken boek",
	"english":    "Connected connecting connections",
	"finnish":    "talossa talosta",
	"french":     "continuait continuer",
	"german":     "Straße Straßen",
	"hungarian":  "házban házak",
	"irish":      "bhfear fear",
	"italian":    "abbandonato abbandonare",
	"norwegian":  "bilene bilen",
	"porter":     "connected connecting",
	"portuguese": "gostava gostar",
	"romanian":   "absență absenţa",
	"russian":    "книга книгами",
	"spanish":    "hablaba hablando",
	"swedish":    "bilarna bilar",
	"tamil":      "அவர்கள் அவர்",
	"turkish":    "kitapları KİTAPLARI kitabı kitaplarımız",
}

func TestEveryLanguageJoinsInflections(t *testing.T) {
	for _, language := range stem.Languages() {
		filter, err := stem.New(language)
		testkit.Must(t, err)
		analyzer, err := analysis.New(filter)
		testkit.Must(t, err)
		stems := map[string]bool{}
		for _, token := range analyzer.Tokens(inflected[language]) {
			stems[token.Text] = true
		}
		if len(stems) != 1 {
			t.Errorf("%s: %q gave %v", language, inflected[language], stems)
		}
	}
}

func TestNoWordIsDropped(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, language := range stem.Languages() {
		filter, err := stem.New(language)
		testkit.Must(t, err)
		letters := []rune(strings.ReplaceAll(inflected[language], " ", "") + "y字👍")
		for range 3000 {
			word := make([]rune, 1+random.IntN(8))
			for i := range word {
				word[i] = letters[random.IntN(len(letters))]
			}
			if filter.Word(string(word)) == "" {
				t.Fatalf("%s dropped %q", language, string(word))
			}
		}
	}
}

func TestUnknownLanguageListsTheKnown(t *testing.T) {
	if _, err := stem.New("klingon"); err == nil || !strings.Contains(err.Error(), "english") {
		t.Errorf("got %v", err)
	}
}
