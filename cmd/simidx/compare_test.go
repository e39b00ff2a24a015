package main

import (
	"encoding/json"
	"math"
	"strings"
	"testing"

	"github.com/simidx/simidx/internal/testkit"
)

// compareScores runs compare, and returns the numbers that it printed.
func compareScores(s shell, args ...string) map[string]float64 {
	s.t.Helper()
	scores := map[string]float64{}
	for key, raw := range decode[map[string]json.RawMessage](s.t, s.ok(append([]string{"compare", "--json"}, args...)...).stdout)[0] {
		var value *float64
		if json.Unmarshal(raw, &value) == nil && value != nil {
			scores[key] = *value
		}
	}
	return scores
}

func TestCompareScores(t *testing.T) {
	s := newShell(t)
	s.write("short.txt", testkit.Words(1, 20))
	s.write("long.txt", testkit.Words(1, 2000))
	s.write("empty.txt", "")
	s.write("latin.txt", "se\xf1or")
	s.write("page.html", "<p>one <b>two</b> three<script>four</script></p>")
	type scores = map[string]float64
	empty := scores{
		"jaccard": 1, "containment": 1, "cosine": 1, "cosine_distance": 0, "tfidf": 1, "euclidean": 0, "manhattan": 0,
		"chebyshev": 0, "kl": 0, "js": 0, "kendall_tau": 1, "edit_distance": 0, "edit_similarity": 1,
	}
	for _, c := range []struct {
		args []string
		want scores
	}{
		{[]string{"short.txt", "long.txt", "--shingle", "word:1"}, scores{"containment": 1, "jaccard": 0.01}},
		{[]string{"--text", "", ""}, empty},
		{[]string{"empty.txt", "empty.txt"}, empty},
		{[]string{"--text", "intention", "execution"}, scores{"edit_distance": 5}},
		{[]string{"--text", "intention", "execution", "--substitute-cost", "2"}, scores{"edit_distance": 8}},
		{[]string{"--text", "abc", "bcd", "--insert-cost", "2", "--delete-cost", "5", "--substitute-cost", "9"}, scores{"edit_distance": 7}},
		{[]string{"--text", "señor", "senor"}, scores{"edit_distance": 1}},
		{[]string{"--text", "señor", "sen\u0303or"}, scores{"edit_distance": 0}},
		{[]string{"--text", "the red fox", "the grey fox runs", "--words"}, scores{"edit_distance": 2, "edit_similarity": 0.5}},
		{[]string{"--text", "a a a b b b b", "c c c c c", "--minkowski", "3"}, scores{"minkowski": 6, "manhattan": 12, "chebyshev": 5}},
		{[]string{"--text", "dogs were running", "dog were runs", "--stem", "english"}, scores{"jaccard": 1, "cosine": 1}},
		{[]string{"latin.txt", "latin.txt", "--encoding", "windows-1252"}, scores{"jaccard": 1}},
		{[]string{"page.html", "-"}, scores{"jaccard": 1}},
	} {
		got := compareScores(s.piping("one two three"), c.args...)
		for key, want := range c.want {
			if value, ok := got[key]; !ok || math.Abs(value-want) > 1e-12 {
				t.Errorf("%q: got %v, want %s %v", c.args, got, key, want)
			}
		}
	}
	if s.exists(".simidx") {
		t.Error("compare made an index")
	}
}

func TestCompareAlignmentJoinsToTheTexts(t *testing.T) {
	a, b := "El sen\u0303or <b>vino</b> ayer\n", " el señor vino hoy"
	for _, unit := range []string{"--words=false", "--words"} {
		type piece struct{ Op, A, B string }
		var joinedA, joinedB string
		for _, p := range decode[struct{ Alignment []piece }](t, newShell(t).ok("compare", "--json", unit, "--text", a, b).stdout)[0].Alignment {
			joinedA, joinedB = joinedA+p.A, joinedB+p.B
			if !strings.Contains(" equal insert delete substitute ", " "+p.Op+" ") {
				t.Errorf("unknown op %q", p.Op)
			}
		}
		if joinedA != a || joinedB != b {
			t.Errorf("%s: the pieces join to %q and %q", unit, joinedA, joinedB)
		}
	}
}

func TestCompareForPeople(t *testing.T) {
	got := newShell(t).ok("compare", "--text", "the quick fox jumps over it", "the \x1b[2Jslow fox jumps over it").stdout
	for _, want := range []string{
		"containment\t0.5\n", "\n\nChanges:\n  the [-quick-]{+\\x1b[2Jslow+} fox jumps over it\n",
		"4 tokens at bytes 10-27 and 13-30: fox jumps over it\n",
	} {
		if !strings.Contains(got, want) || strings.Contains(got, "\x1b") {
			t.Errorf("got %q, want %q in it", got, want)
		}
	}
}

func TestCompareSaysWhenItGaveUp(t *testing.T) {
	s := newShell(t)
	args := []string{"compare", "--text", "intention", "execution", "--cut-off", "4"}
	if got := s.ok(args...); !strings.Contains(got.stdout, "edit_distance\tnot computed\n") || !strings.Contains(got.stderr, "--cut-off 4") {
		t.Errorf("got %+v", got)
	}
	if got := s.ok(append(args, "--json")...).stdout; !strings.Contains(got, `"edit_similarity":null,"edit_not_computed":true,"alignment":null`) {
		t.Errorf("got %s", got)
	}
}

func TestCompareWithAnIndex(t *testing.T) {
	s := newShell(t)
	s.piping(jsonLines("common rare", "common other", "common third")).ok("add", "-", "-i", "stored", "--shingle", "word:1")
	got := compareScores(s, "-i", "stored", "--text", "common rare", "common other")
	rare := math.Log(4.0/2) + 1
	if math.Abs(got["tfidf"]-1/(1+rare*rare)) > 1e-12 || got["jaccard"] != 1.0/3 {
		t.Errorf("got %v", got)
	}
	s.fails("word:2", "compare", "-i", "stored", "--shingle", "word:2", "--text", "a", "b")
}

func TestCompareRefusesBadInput(t *testing.T) {
	s := newShell(t)
	s.write("latin.txt", "se\xf1or")
	s.fails("two files", "compare", "only.txt")
	s.fails("add --text", "compare", "some words", "other words")
	s.fails("--encoding", "compare", "latin.txt", "latin.txt")
	s.fails("standard input", "compare", "-", "-")
	for flag, want := range map[string]string{
		"--substitute-cost=0": "from 1 to", "--insert-cost=1000001": "from 1 to", "--cut-off=0": "at least 1",
		"--minkowski=0.5": "at least 1", "--minkowski=NaN": "at least 1", "--shingle=word:0": "word",
	} {
		s.fails(want, "compare", "--text", "a", "b", flag)
	}
}
