package httpapi

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/simidx/simidx/index"
	"github.com/simidx/simidx/internal/testkit"
	"github.com/simidx/simidx/rerank"
)

func TestIDsAreAnyText(t *testing.T) {
	s := newSite(t, Options{})
	c, ctx := s.client(), t.Context()
	for _, id := range []string{"a/b", "../..", ".", "x#1?y=%2F%", " ", "naïve 文書 🙂", "line\nbreak\x00", `"\`} {
		want := index.Document{ID: id, Text: "text of " + id, Scope: id, Meta: map[string]string{id: id}}
		testkit.Must(t, c.Add(ctx, want))
		got, err := c.Get(ctx, id)
		if err != nil || got.ID != id || got.Text != want.Text || got.Scope != id || !maps.Equal(got.Meta, want.Meta) || got.Added.IsZero() {
			t.Errorf("get %q: %+v, %v", id, got, err)
		}
		if err := c.Add(ctx, index.Document{ID: id, Text: "another"}); !errors.Is(err, index.ErrExists) {
			t.Errorf("adding %q again: %v", id, err)
		}
		testkit.Must(t, c.Put(ctx, index.Document{ID: id, Text: "another"}))
		testkit.Must(t, c.Delete(ctx, id))
		if err := c.Delete(ctx, id); !errors.Is(err, index.ErrNotFound) {
			t.Errorf("deleting %q again: %v", id, err)
		}
	}
	for _, digits := range []string{"9007199254740993", "123456789012345678901234567890", "-1.50", "1e3"} {
		s.post("add", `{"id":`+digits+`,"text":"x"}`).expect(t, 200, `"id":"`+digits+`"`)
		s.post("get", `{"id":"`+digits+`"}`).expect(t, 200)
	}
}

func TestBadRequestsAreExplained(t *testing.T) {
	s := newSite(t, Options{MaxBody: 1000})
	for _, c := range []struct {
		route, body string
		status      int
		want        string
	}{
		{"add", "{\"id\":1,\"text\":\"caf\xe9\"}", 400, "invalid UTF-8"},
		{"add", `{"id":1,"text":"\ud800"}`, 400, "surrogate"},
		{"add", `{"id":1,"Text":"x"}`, 400, `unknown field \"Text\": the fields are id, text`},
		{"add", `{"id":1,"text":"x","text":"y"}`, 400, "duplicate"},
		{"add", `{"id":1,"text":null}`, 400, "needs"},
		{"add", `{"text":"x"}`, 400, "needs"},
		{"add", `{"id":true,"text":"x"}`, 400, `\"id\" must be a string`},
		{"add", `{"id":1,"text":"x","meta":{"n":1}}`, 400, `\"meta/n\" must be a string`},
		{"add", `{"id":1,"text":"x","added":"today"}`, 400, "must be a time"},
		{"add", `{"id":1,"text":"x"} {"id":2,"text":"y"}`, 400, "not one JSON object"},
		{"add", `[]`, 400, "must be a JSON object"},
		{"add", ``, 400, "not one JSON object"},
		{"add", documentLine("1", words(1, 300)), 413, "1000 bytes"},
		{"add?threshold=1", `{}`, 400, "unknown parameter"},
		{"admit?threshold=0", `{}`, 400, "above 0"},
		{"admit?threshold=NaN", `{}`, 400, "above 0"},
		{"admit?replace=maybe", `{}`, 400, "true or false"},
		{"query", `{}`, 400, "one of"},
		{"query", `{"text":"x","threshold":1.2}`, 400, "threshold"},
		{"query", `{"text":"x","top":-1}`, 400, "negative"},
		{"query", `{"text":"x","top":1.5}`, 400, "whole number"},
		{"query", `{"text":"x","rank":"topic"}`, 400, "unknown measure"},
		{"query", `{"text":"x","measures":["size"]}`, 400, "unknown measure"},
		{"compare", `{"a":"x"}`, 400, "two texts"},
		{"get", `null`, 400, "id"},
		{"backup", `{}`, 403, "--backup-dir"},
		{"x/query", `{}`, 404, "no_route"},
		{"stats", `{}`, 405, "GET"},
	} {
		t.Run(c.route, func(t *testing.T) { s.post(c.route, c.body).expect(t, c.status, c.want) })
	}
	s.expectDocuments(0)
}

func sameJSON[T any](t *testing.T, got, want T) {
	t.Helper()
	a, errA := json.Marshal(got)
	b, errB := json.Marshal(want)
	if testkit.Must(t, errors.Join(errA, errB)); string(a) != string(b) {
		t.Errorf("got %.600s\nwant %.600s", a, b)
	}
}

func TestClientAnswersAsTheIndexDoes(t *testing.T) {
	s := newSite(t, Options{})
	c, ctx := s.client(), t.Context()
	var documents []index.Document
	for i := range 3 * fewHits {
		documents = append(documents, index.Document{
			ID: fmt.Sprint(i), Text: words(i%7, 30+i%11) + " <é>", Scope: []string{"", "", "s"}[i%3], Meta: map[string]string{"odd": fmt.Sprint(i % 2)},
		})
	}
	testkit.Must(t, s.x.Add(ctx, documents...))
	blend, err := rerank.ParseRank("tfidf=0.1,edit=0.7", nil)
	testkit.Must(t, err)
	for _, options := range []index.QueryOptions{
		{},
		{Top: fewHits + 20, Threshold: 0.6, Exclude: "0"},
		{Top: 3, Contains: true, Explain: true},
		{Exhaustive: true, Scope: "s", Where: map[string]string{"odd": "1"}},
		{Top: 5, Rank: blend, Measures: []rerank.Measure{rerank.KL, rerank.Minkowski(3), rerank.Kendall}},
		{Top: 5, Contains: true, Rank: rerank.RankBy(rerank.Jaccard)},
	} {
		want, err := s.x.Query(ctx, words(2, 33), options)
		testkit.Must(t, err)
		got, err := c.Query(ctx, words(2, 33), options)
		if testkit.Must(t, err); len(want.Hits) == 0 {
			t.Fatalf("%+v finds nothing", options)
		}
		sameJSON(t, got, want)
	}
	for _, name := range []string{"mine", "edit"} {
		own := rerank.RankFunc(name, func(_, _ string) float64 { return 1 })
		if _, err := c.Query(ctx, "x", index.QueryOptions{Rank: own}); !errors.Is(err, index.ErrInvalid) {
			t.Errorf("a rank by the function %q: %v", name, err)
		}
	}
	s.post("query", `{"id":2,"threshold":1,"top":1}`).expect(t, 200, `"id":"233"`, `"cosine":1`, `"edit_distance":0`)

	comparison, err := c.Compare(ctx, "intention", "execution")
	if testkit.Must(t, err); comparison.EditDistance != 5 || len(comparison.Alignment) == 0 {
		t.Errorf("compare: %+v", comparison)
	}
}

func TestOneOfRacingCopiesIsAdmitted(t *testing.T) {
	s := newSite(t, Options{})
	var kept atomic.Int32
	var racers sync.WaitGroup
	for i := range 16 {
		racers.Go(func() {
			id, text := fmt.Sprint(i), words(1, 100+i%2)
			if i%2 == 0 {
				kept.Add(int32(strings.Count(s.post("stream/admit", documentLine(id, text)).expect(t, 200, `"done":true`).body, `"kept":true`)))
			} else if outcome, err := s.client().Admit(t.Context(), index.Document{ID: id, Text: text}, index.AdmitOptions{Threshold: 0.9}); err != nil {
				t.Error(err)
			} else if outcome.Kept() {
				kept.Add(1)
			} else if outcome.Status != index.Duplicate || outcome.Match.Jaccard < 0.99 {
				t.Errorf("outcome %+v", outcome)
			}
		})
	}
	if racers.Wait(); kept.Load() != 1 {
		t.Errorf("%d were kept", kept.Load())
	}
	s.expectDocuments(1)
}

func TestBackupWhileWritesGoOn(t *testing.T) {
	folder := t.TempDir()
	s := newSite(t, Options{BackupDir: folder})
	writer := s.converse("stream/add")
	writer.say(documentLine("before", "a"))
	writer.hear(`"line":1`)
	s.post("backup", `{"path":"elsewhere"}`).expect(t, 400, "unknown field")
	made := testkit.Decode[backupAnswer](t, []byte(s.post("backup", `{}`).expect(t, 200).body))[0]
	writer.say(documentLine("after", "b"))
	writer.hear(`"line":2`)

	copied, err := index.Open(t.Context(), filepath.Join(folder, made.Name), index.Options{ReadOnly: true})
	testkit.Must(t, err)
	defer copied.Close()
	testkit.Must(t, copied.Check(t.Context()))
	expectDocuments(t, copied, 1)
}

func TestAReadOnlyIndexIsHealthy(t *testing.T) {
	folder := t.TempDir()
	x, err := index.Open(t.Context(), folder, index.Options{})
	testkit.Must(t, err)
	testkit.Must(t, x.Close())
	x, err = index.Open(t.Context(), folder, index.Options{ReadOnly: true})
	testkit.Must(t, err)
	t.Cleanup(func() { _ = x.Close() })
	s := newSiteOn(t, x, Options{}, false)
	s.get("health").expect(t, 200)
	s.post("add", documentLine("1", "a")).expect(t, 403, codeReadOnly)
	s.post("stream/admit", documentLine("1", "a")).expect(t, 403, codeReadOnly)
}

func TestMetricsHaveBoundedLabels(t *testing.T) {
	s := newSite(t, Options{})
	s.post("stream/add", documentLine("1", "a")+documentLine("2", "b"))
	s.post("get", `{"id":"made-up"}`)
	s.get("made-up")
	eventually(t, "the requests to end", func() bool { return s.active() == 0 })
	page := s.get("metrics").expect(t, 200, "simidx_documents 2", `simidx_stream_lines_total{route="stream/add"} 2`,
		`simidx_requests_total{route="get",status="404"} 1`, `simidx_requests_total{route="unknown",status="404"} 1`, "simidx_bytes_in_flight 0")
	if strings.Contains(page.body, "made-up") {
		t.Error("a client chose a label")
	}
}

func TestClientKeepsItsTokenToItself(t *testing.T) {
	const token = "very-secret"
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") }))
	defer elsewhere.Close()
	for want, handler := range map[string]http.HandlerFunc{
		"redirect": func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, elsewhere.URL, http.StatusTemporaryRedirect)
		},
		"not as a simidx server": func(w http.ResponseWriter, r *http.Request) {
			_ = json.NewEncoder(w).Encode(r.Header)
		},
	} {
		server := httptest.NewServer(handler)
		client, err := NewClient(server.URL, ClientOptions{Token: token})
		testkit.Must(t, err)
		if _, err = client.Query(t.Context(), "x", index.QueryOptions{}); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), token) {
			t.Errorf("got %v, want %q", err, want)
		}
		server.Close()
	}
	for _, address := range []string{"http://me:" + token + "@localhost", "http://localhost/?token=" + token, "http://me:" + token + "/x", token} {
		if _, err := NewClient(address, ClientOptions{}); err == nil || strings.Contains(err.Error(), token) {
			t.Errorf("%s: %v", address, err)
		}
	}
}
