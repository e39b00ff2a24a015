package main

import (
	"slices"
	"testing"
)

func TestAnalyzeShowsEachToken(t *testing.T) {
	s := newShell(t)
	if got, want := s.ok("analyze", "--stem", "english", "--stopwords", "english", "The Connections").stdout, "Connections\tconnect\t4\t15\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	got := decode[tokenRow](t, s.piping("She ate it").ok("analyze", "--file", "-", "--lemma", "--pos", "verb", "--all", "--json").stdout)
	if want := []tokenRow{{"She", "", 0, 3, "PRP", "pronoun"}, {"ate", "eat", 4, 7, "VBD", "verb"}, {"it", "", 8, 10, "PRP", "pronoun"}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	s.fails("one of TEXT and --file", "analyze")
	s.fails("english", "analyze", "--stem", "en", "text")
}

func TestAnIndexRemembersItsWordAnalysis(t *testing.T) {
	s := newShell(t)
	s.write("stop.txt", "the\nslowly\n")
	s.piping(jsonLines("The children slowly ate the green apples")).ok("add", "-", "-i", "idx", "--lemma", "--stopwords", "stop.txt")
	s.write("stop.txt", "green\n")
	if got, want := s.ok("analyze", "-i", "idx", "the mice").stdout, "mice\tmouse\t4\t8\tNNS\tnoun\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	s.ok("query", "-i", "idx", "--threshold", "1", "The child eats the green apple")
	s.fails("settings differ", "query", "-i", "idx", "--stopwords", "stop.txt", "text")
}
