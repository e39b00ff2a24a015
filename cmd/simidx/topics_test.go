package main

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/simidx/simidx/internal/testkit"
	"github.com/simidx/simidx/topics"
)

var themes = []string{"bread", "star", "wave"}

// themedShell has in.jsonl, whose record i is about theme i%3. The last of its 91
// records repeats the first.
func themedShell(t *testing.T) shell {
	random := rand.New(rand.NewPCG(1, 2))
	texts := make([]string, 90)
	for i := range texts {
		for range 40 {
			texts[i] += fmt.Sprintf("the %s%d ", themes[i%3], min(random.IntN(20), random.IntN(20)))
		}
	}
	s := newShell(t)
	s.write("in.jsonl", jsonLines(append(texts, texts[0])...))
	return s
}

func themeOf(word string) int { return slices.Index(themes, strings.TrimRight(word, "0123456789")) }

func TestTopicsOfFiles(t *testing.T) {
	s := themedShell(t)
	r := s.ok("topics", "in.jsonl", "--topics", "3", "--terms", "4", "--batches", "2", "--json", "--html", "page.html", "--model", "m")
	type line struct {
		topics.Topic
		Persistent []string
	}
	topicOf := map[int]int{}
	for _, topic := range decode[line](t, r.stdout) {
		theme := themeOf(topic.Terms[0].Text)
		topicOf[theme] = topic.Topic.Topic
		if len(topic.Terms) != 4 || themeOf(topic.Terms[3].Text) != theme || len(topic.Typical) != 3 || len(topic.Persistent) == 0 {
			t.Errorf("got %+v", topic)
		}
	}
	if len(topicOf) != 3 || !strings.Contains(r.stderr, "90 documents") || !strings.Contains(s.read("page.html"), "bread0") || s.exists(".simidx") {
		t.Fatalf("got %v", r)
	}

	trained := s.piping(s.read("in.jsonl")).ok("topics", "-", "--topics", "3", "--documents", "--json", "--workers", "1").stdout
	mixtures := decode[mixtureRow](t, trained)
	for i, m := range mixtures {
		if m.ID != fmt.Sprint(i) || m.Topics[topicOf[i%3]] < 0.9 {
			t.Errorf("record %d has %+v", i, m)
		}
	}
	if saved := s.ok("topics", "in.jsonl", "--model", "m", "--saved", "--documents", "--json").stdout; len(mixtures) != 91 || saved != trained {
		t.Errorf("%d mixtures; the saved model gives the same: %v", len(mixtures), saved == trained)
	}
	if m := decode[mixtureRow](t, s.ok("topics", "--model", "m", "--infer", "Star1 star2", "--json").stdout); m[0].Topics[topicOf[1]] < 0.9 {
		t.Errorf("inferred %+v", m)
	}
}

func TestTopicsAutoShowsItsCurve(t *testing.T) {
	s := themedShell(t)
	r := s.ok("topics", "in.jsonl", "--topics", "auto", "--iterations", "100")
	if strings.Count(r.stdout, "\n") != 3 || !strings.Contains(r.stderr, "<- chosen") {
		t.Errorf("got %v", r)
	}
	curve := decode[topics.Candidate](t, s.ok("topics", "in.jsonl", "--topics", "auto", "--iterations", "100", "--max-topics", "4", "--curve", "--json").stdout)
	if len(curve) != 3 || !curve[1].Chosen {
		t.Errorf("got %v", curve)
	}
}

func TestQueryRanksByTheIndexsTopics(t *testing.T) {
	s := themedShell(t)
	s.ok("add", "in.jsonl")
	query := []string{"query", "wave1 wave3", "--exhaustive", "--rank", "topic", "--top", "30", "--json"}
	s.fails("run simidx topics first", query...)
	trained := s.ok("topics", "--topics", "3").stdout
	hits := decode[struct {
		ID    int     `json:"id,string"`
		Topic float64 `json:"topic"`
	}](t, s.ok(query...).stdout)
	for _, hit := range hits {
		if hit.ID%3 != 2 || hit.Topic < 0.9 || len(hits) != 30 {
			t.Fatalf("got %v", hits)
		}
	}
	if saved := s.ok("topics", "--saved").stdout; saved != trained {
		t.Errorf("the saved topics are %q, not %q", saved, trained)
	}
	s.ok("check")
}

func TestTopicsKeepToAScope(t *testing.T) {
	s := newShell(t).piping(`{"text":"oak elm","team":"a"}` + "\n" + `{"text":"secret plan","team":"b"}`)
	if out := s.ok("topics", "-", "--scope-field", "team", "--scope", "a", "--topics", "1").stdout; !strings.Contains(out, "oak elm") || strings.Contains(out, "secret") {
		t.Errorf("got %q", out)
	}
}

func TestTopicsRefuseBadInput(t *testing.T) {
	s := themedShell(t)
	before := s.read("in.jsonl")
	s.write("empty.jsonl", "")
	s.write("stop.jsonl", jsonLines("the 42"))
	for want, args := range map[string]string{
		"no documents":           "empty.jsonl",
		"no words":               "stop.jsonl",
		"more topics than words": "in.jsonl --topics 100",
		"neither auto":           "in.jsonl --topics 0",
		"from 1 to 1000":         "in.jsonl --topics 5000",
		"--alpha":                "in.jsonl --alpha NaN",
		"--iterations":           "in.jsonl --iterations 0",
		"number of batches":      "in.jsonl --batches 500",
		"also an input":          "in.jsonl --html in.jsonl",
		"not a topics model":     "in.jsonl --model in.jsonl",
		"not a simidx topics":    "--saved --model in.jsonl",
		"does not go with":       "--saved --seed 1",
		"no topic model":         "--infer text",
	} {
		s.fails(want, append([]string{"topics"}, strings.Fields(args)...)...)
	}
	if s.read("in.jsonl") != before || s.exists(".simidx") {
		t.Error("a refused run changed the folder")
	}
}

func TestTopicsOfATinyCorpus(t *testing.T) {
	s := newShell(t)
	sample, err := filepath.Abs("../../examples/sample.jsonl")
	testkit.Must(t, err)
	r := s.ok("topics", sample, "--json", "--html", "page.html")
	filled := slices.DeleteFunc(decode[topics.Topic](t, r.stdout), func(topic topics.Topic) bool { return len(topic.Terms) == 0 })
	mentions(t, r.stderr, fmt.Sprintf("only %d of the 10 topics", len(filled)))
	mentions(t, s.read("page.html"), "No words")
	// Few words repeat, and yet a recipe and a news item must not share a topic.
	for _, topic := range filled {
		has := func(word string) bool {
			return slices.ContainsFunc(topic.Terms, func(term topics.Term) bool { return term.Text == word })
		}
		if has("beans") && has("council") {
			t.Errorf("topic %d has %v", topic.Topic, topic.Terms)
		}
	}
	if said := themedShell(t).ok("topics", "in.jsonl", "--topics", "3").stderr; strings.Contains(said, "only") {
		t.Errorf("with no empty topic, it said %q", said)
	}
}
