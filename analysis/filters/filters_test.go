package filters_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/simidx/simidx/analysis"
	"github.com/simidx/simidx/analysis/filters"
	"github.com/simidx/simidx/analysis/stem"
	"github.com/simidx/simidx/analysis/stopwords"
	"github.com/simidx/simidx/internal/testkit"
)

func words(t *testing.T, chain []analysis.Filter, text string) string {
	t.Helper()
	analyzer, err := analysis.New(chain...)
	testkit.Must(t, err)
	var kept []string
	analyzer.Words(text, func(word []byte, _ uint64) { kept = append(kept, string(word)) })
	return strings.Join(kept, " ")
}

func listFile(t *testing.T, contents string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "list.txt")
	testkit.Must(t, os.WriteFile(path, []byte(contents), 0o600))
	return path
}

func TestSpecsRebuildTheFiltersWithoutTheirFiles(t *testing.T) {
	const text, want = "The mice ate Ann's strawberries and her cheese quickly.", "eat strawberri chees"
	path := listFile(t, "\ufeff# cheese\r\nMOUSE | eat\r\nann\n")
	made, err := filters.FromFlags("english", path, "verb,noun", true)
	testkit.Must(t, err)
	testkit.Must(t, os.Remove(path))
	var loaded []analysis.Filter
	for i, spec := range []analysis.Spec{
		{Kind: "pos", Value: "noun,verb"},
		{Kind: "lemma", Value: "english"},
		{Kind: "stopwords", Value: "list:ann mouse"},
		{Kind: "stem", Value: "english"},
	} {
		filter, err := filters.Load(spec)
		testkit.Must(t, err)
		if made[i].Spec() != spec || filter.Spec() != spec || filter.Fingerprint() != made[i].Fingerprint() {
			t.Errorf("filter %d is %v, and %v when loaded; want %v", i, made[i].Spec(), filter.Spec(), spec)
		}
		loaded = append(loaded, filter)
	}
	if a, b := words(t, made, text), words(t, loaded, text); a != want || b != want {
		t.Errorf("got %q and %q, want %q", a, b, want)
	}
}

func TestStopWordFilesAsEditorsSaveThem(t *testing.T) {
	for _, contents := range []string{
		"a | note\r# b\rc\r",
		"a | note\r\n# b\r\nc",
		"\xff\xfea\x00\r\x00\n\x00c\x00",
		"\xfe\xff\x00a\x00\n\x00c",
	} {
		chain, err := filters.FromFlags("", listFile(t, contents), "", false)
		testkit.Must(t, err)
		if got := words(t, chain, "a b c note"); got != "b note" {
			t.Errorf("%q left %q", contents, got)
		}
	}
}

func TestBuiltInStopWords(t *testing.T) {
	for _, c := range []struct{ language, text, want string }{
		{"english", "It isn't the cat that won", "cat won"},
		{"French", "L'eau est dans le verre", "eau verre"},
		{"german", "Ich weiß, daß er für uns kocht", "weiss kocht"},
		{"turkish", "NASIL bir kitap", "kitap"},
		{"russian", "Он был в городе", "городе"},
	} {
		chain, err := filters.FromFlags("", c.language, "", false)
		testkit.Must(t, err)
		if got := words(t, chain, c.text); got != c.want {
			t.Errorf("%q gave %q, want %q", c.text, got, c.want)
		}
	}
	for _, language := range stem.Languages() {
		if _, err := stopwords.New(language); err != nil && language != "porter" {
			t.Error(err)
		}
	}
}

func TestBadFlagsNameTheCause(t *testing.T) {
	for _, c := range []struct{ stem, stopwords, pos, want string }{
		{stem: "elvish", want: `"elvish"`},
		{stopwords: "englsh", want: "english"},
		{stopwords: t.TempDir(), want: "reading stop words"},
		{stopwords: listFile(t, "# nothing\n"), want: "no words"},
		{stopwords: listFile(t, "caf\xe9"), want: "UTF-8"},
		{stopwords: listFile(t, "t\x00h\x00e\x00"), want: "UTF-8"},
		{pos: "noun,", want: "unknown part of speech"},
	} {
		if _, err := filters.FromFlags(c.stem, c.stopwords, c.pos, false); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v gave %v", c, err)
		}
	}
	if _, err := filters.Load(analysis.Spec{Kind: "soundex"}); err == nil {
		t.Error("an unknown kind was loaded")
	}
}

func TestThePlainAnalyzerLinksNoFilter(t *testing.T) {
	linked, err := exec.Command("go", "list", "-deps", "github.com/simidx/simidx/analysis").Output()
	testkit.Must(t, err)
	for _, data := range []string{"snowballstem", "jdkato/prose", "simidx/analysis/"} {
		if strings.Contains(string(linked), data) {
			t.Errorf("%s is linked", data)
		}
	}
}
