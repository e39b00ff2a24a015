package main

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/simidx/simidx/internal/testkit"
	"github.com/simidx/simidx/recommend"
)

func TestRecommendLike(t *testing.T) {
	s := newShell(t)
	s.fails("no index", "recommend", "--like", "0")
	s.piping(jsonLines("rye bread oven", "Rye bread, oven!", "oven bread tin", "oven gloves", "distant star", "star chart")).ok("add", "-")
	type line struct {
		ID    string
		TFIDF float64
		Terms []recommend.Term
	}
	check := func(want string, args ...string) []line {
		t.Helper()
		lines := decode[line](t, s.ok(append([]string{"recommend", "--json", "--like"}, args...)...).stdout)
		var ids []string
		for _, l := range lines {
			ids = append(ids, l.ID)
		}
		if got := strings.Join(ids, " "); got != want {
			t.Fatalf("like %q: got %q, want %q", args, got, want)
		}
		return lines
	}
	first := check("2 3", "0")[0]
	if terms := first.Terms; len(terms) != 2 || terms[0].Word != "bread" || math.Abs(terms[0].Weight+terms[1].Weight-first.TFIDF) > 1e-12 {
		t.Errorf("got %+v", first)
	}
	check("1 2", "0", "--keep-duplicates", "--top", "2")
	check("2 5 3", "0", "4")
	s.ok("delete", "2", "5")
	s.piping(`{"id":"new","text":"bread of rye"}`+"\n"+`{"id":"theirs","text":"rye oven","tenant":"b"}`).ok("add", "-", "--scope-field", "tenant")
	check("new 3", "0")
	if r := s.run("recommend", "--like", "4"); r.code != exitNoMatch || r.stdout != "" {
		t.Errorf("nothing alike: %+v", r)
	}
	s.fails(`"2"`, "recommend", "--like", "2")
	s.fails("different scopes", "recommend", "--like", "0", "--like", "theirs")
}

const fewRatings = "userId,movieId,rating,timestamp\n" +
	"ann,oak,5,1\nann,elm,5,1\nann,fir,1,1\nbob,oak,5,1\nbob,elm,4.5,1\nbob,fir,1,1\ncat,oak,5,1\ncat,fir,2,1\n"

func TestRecommendFromRatings(t *testing.T) {
	s := newShell(t)
	s.write("ratings.csv", fewRatings)
	direct := s.ok("recommend", "--ratings", "ratings.csv", "--user", "cat", "--json", "--save", "model")
	list := decode[recommend.Suggestion](t, direct.stdout)
	if len(list) != 1 || list[0].Item != "elm" || list[0].Rating < 4 || !slices.Equal(list[0].Because, []recommend.Rating{{User: "cat", Item: "oak", Value: 5}}) {
		t.Fatalf("got %+v", list)
	}
	s.ok("recommend", "--ratings", "ratings.csv", "--save", "model") // an older model may be replaced
	if saved := s.ok("recommend", "--model", "model", "--user", "cat", "--json"); saved.stdout != direct.stdout {
		t.Errorf("the saved model gives %s", saved.stdout)
	}
	renamed := s.piping(strings.Replace(fewRatings, "userId,movieId,rating", "who,what,stars", 1)+"cat,yew,lots,1\n").ok("recommend", "--ratings", "-", "--format", "csv",
		"--user-field", "who", "--item-field", "what", "--rating-field", "stars", "--skip-bad", "--user", "cat", "--item", "elm", "--json")
	if got := decode[recommend.Rating](t, renamed.stdout); got[0].Value != list[0].Rating || !strings.Contains(renamed.stderr, "lots") {
		t.Errorf("got %+v", renamed)
	}
	stranger := s.ok("recommend", "--model", "model", "--user", "dan", "--top", "1")
	if !strings.HasPrefix(stranger.stdout, "oak\t") || !strings.HasSuffix(stranger.stdout, "liked by 3 users\n") || !strings.Contains(stranger.stderr, `"dan" has no ratings`) {
		t.Errorf("got %+v", stranger)
	}
	if r := s.ok("recommend", "--model", "model", "--evaluate", "ratings.csv"); !strings.HasPrefix(r.stdout, "rmse\t") || !strings.Contains(r.stderr, "trained on 8") {
		t.Errorf("got %+v", r)
	}
	if s.exists(".simidx") {
		t.Error("an index was made")
	}
}

func TestRecommendRefusesBadInput(t *testing.T) {
	s := newShell(t)
	s.write("good.csv", fewRatings)
	s.write("test.csv", fewRatings)
	s.write("word.csv", fewRatings+"cat,yew,lots,1\n")
	s.write("blank.csv", fewRatings+"cat,yew,,1\n")
	s.write("nan.csv", fewRatings+"cat,yew,NaN,1\n")
	s.write("nobody.jsonl", `{"user":1,"item":2,"rating":3}`+"\n"+`{"item":2,"rating":3}`)
	s.write("empty.csv", "user,item,rating\n")
	s.write("other.csv", "user,item,stars\na,b,1\n")
	for args, want := range map[string]string{
		"":                                  "give --like",
		"--ratings good.csv":                "--user ID",
		"--ratings word.csv --user cat":     `word.csv:10: the rating "lots" is not a number`,
		"--ratings blank.csv --user cat":    "blank.csv:10: the rating is missing (--skip-bad",
		"--ratings nan.csv --user cat":      "nan.csv:10",
		"--ratings nobody.jsonl --user 1":   "nobody.jsonl:2",
		"--ratings empty.csv --user cat":    "empty.csv",
		"--ratings other.csv --user cat":    "stars",
		"--model good.csv --user cat":       "not a simidx ratings model",
		"--like a --user cat":               "--user does not go with --like",
		"--ratings good.csv --user ann bob": `"bob"`,

		"--ratings good.csv --evaluate word.csv":                 "word.csv:10",
		"--ratings good.csv --user cat --item ash":               `unknown item "ash"`,
		"--ratings good.csv --user cat --method guess":           "guess",
		"--ratings good.csv --save good.csv":                     "not a ratings model",
		"--ratings good.csv --save test.csv":                     "not a ratings model",
		"--ratings word.csv --save missing/model":                "cannot write",
		"--ratings good.csv --evaluate test.csv --save test.csv": "not a ratings model",
	} {
		s.fails(want, strings.Fields("recommend "+args)...)
	}
	if s.read("good.csv") != fewRatings || s.read("test.csv") != fewRatings {
		t.Error("an input was overwritten")
	}
}

func TestRecommendOnMovieLens(t *testing.T) {
	header, rows, _ := strings.Cut(string(testkit.Read(t, "movielens-small/ratings.csv.gz")), "\n")
	train, test := []string{header}, []string{header}
	for i, row := range strings.Fields(rows) {
		if i%5 == 4 {
			test = append(test, row)
		} else {
			train = append(train, row)
		}
	}
	s := newShell(t)
	s.write("train.csv", strings.Join(train, "\n"))
	s.write("test.csv", strings.Join(test, "\n"))
	args := []string{"recommend", "--ratings", "train.csv", "--evaluate", "test.csv", "--json"}
	output := s.ok(args...).stdout
	if e := decode[recommend.Evaluation](t, output)[0]; e.Ratings != 20167 || e.RMSE > 0.848 || e.NDCG <= e.Popular.NDCG {
		t.Errorf("got %s", output)
	}
	if alone := s.ok(append(args, "--workers", "1")...).stdout; alone != output {
		t.Errorf("one worker gives %s, and all give %s", alone, output)
	}
}
