package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/simidx/simidx/index"
	"github.com/simidx/simidx/index/httpapi"
	"github.com/simidx/simidx/internal/testkit"
	"github.com/simidx/simidx/internal/testkit/databases"
)

func TestDatabaseGivesTheSameOutputAsAFolder(t *testing.T) {
	databases.Each(t, func(t *testing.T, server databases.Server) {
		address, _ := server.NewIndex(t)
		words := testkit.Words
		folder, shared := newShell(t), newShell(t)
		for _, s := range []shell{folder, shared} {
			s.write("a.jsonl", jsonLines(words(1, 40), words(1, 42), words(100, 140), "nul \x00 inside", words(30, 70)))
			s.write("b.jsonl", jsonLines(words(1, 41), words(300, 340), words(300, 341)))
			s.write("c.jsonl", jsonLines(words(100, 141), words(400, 440)))
		}
		added := regexp.MustCompile(`"added":"[^"]*"`)
		for _, command := range []struct {
			code int
			line string
		}{
			{2, "stats"}, {2, "delete 1"}, {0, "add a.jsonl"}, {0, "add a.jsonl"}, {2, "add b.jsonl"}, {2, "add a.jsonl --shingle word:2"},
			{0, "query --id 0 --json"}, {0, "query --batch b.jsonl"}, {1, "query nothing"}, {0, "get 3 --json"},
			{0, "pairs"}, {0, "clusters --json"}, {0, "recommend --like 0"}, {0, "topics --topics 2 --json"},
			{0, "dedup b.jsonl --against INDEX"}, {0, "dedup b.jsonl --index INDEX"}, {0, "dedup c.jsonl --index INDEX --stream"},
			{0, "add c.jsonl --replace"}, {0, "delete 2"}, {0, "check"}, {0, "check --repair"}, {0, "export"},
			{0, "backup copy"}, {0, "export --index copy"}, {0, "delete --older-than 0.001s"}, {0, "export"},
			{0, "merge copy"}, {0, "merge INDEX --index back"}, {0, "export --index back"},
		} {
			run := func(s shell, location string) string {
				s.env = []string{"SIMIDX_INDEX=" + location}
				r := s.run(strings.Fields(strings.ReplaceAll(command.line, "INDEX", location))...)
				if r.code != command.code {
					t.Errorf("%s on %.8s: exit %d, want %d\n%s", command.line, location, r.code, command.code, r.stderr)
				}
				return added.ReplaceAllString(r.stdout, "")
			}
			if got, want := run(shared, address), run(folder, "index"); got != want {
				t.Errorf("%s printed\n%s\nwant\n%s", command.line, got, want)
			}
		}
		mentions(t, shared.ok("topics", "--topics", "2", "--index", address).stderr, "not saved")
		if there, back := shared.ok("export", "-i", "copy").stdout, shared.ok("export", "-i", "back").stdout; there != back || there == "" {
			t.Errorf("merging there and back turned\n%s\ninto\n%s", there, back)
		}
	})
}

func TestDatabaseForgetsAKilledDedup(t *testing.T) {
	databases.Each(t, func(t *testing.T, server databases.Server) {
		address, _ := server.NewIndex(t)
		s, input := newShell(t), jsonLines(testkit.Words(1, 40), testkit.Words(1, 41), testkit.Words(100, 140))
		cmd := s.command("dedup", "-", "--index", address)
		in, err := cmd.StdinPipe()
		testkit.Must(t, err)
		out, err := cmd.StdoutPipe()
		testkit.Must(t, err)
		testkit.Must(t, cmd.Start())
		_, err = in.Write([]byte(input))
		testkit.Must(t, err)
		_, err = bufio.NewReader(out).ReadString('\n')
		testkit.Must(t, err)
		testkit.Must(t, cmd.Process.Kill())
		_ = cmd.Wait() // it was killed

		again := s.piping(input).ok("dedup", "-", "--index", address)
		if want := s.piping(input).ok("dedup", "-").stdout; again.stdout != want || !strings.Contains(again.stderr, "waiting") {
			t.Errorf("the second run printed\n%s%s\nwant\n%s", again.stdout, again.stderr, want)
		}
		s.ok("check", "--index", address)
	})
}

func TestDatabaseErrorsShowNoPassword(t *testing.T) {
	s := newShell(t)
	hides := func(t *testing.T, location string) {
		for _, args := range [][]string{{"add", "-", "-i", location}, {"stats", "-i", location}, {"merge", location}, {"dedup", "-", "--against", location}} {
			if r := s.piping(jsonLines("text")).run(args...); r.code != exitError || strings.Contains(r.stdout+r.stderr, "hunter") {
				t.Errorf("%q: exit %d with %s", args, r.code, r.stderr)
			}
		}
		if made, err := os.ReadDir(s.dir); err != nil || len(made) > 0 {
			t.Errorf("%q left %v behind (%v)", location, made, err)
		}
	}
	for _, location := range []string{
		"postgres://u:hunter/2@h/d", "postgres:/u:hunter2@h/d", "POSTGRES://u:hunter2@h/d", "jdbc:postgresql://h/d?password=hunter2",
		"u:hunter2@h/d", "u:hunter2@postgres://h", "host=h password = hunter2", "mysql://u:hunter2@h/d",
	} {
		hides(t, location)
	}
	t.Run("refused by the server", func(t *testing.T) {
		hides(t, databases.With(databases.With(databases.Postgres.Address(t), "user", "nobody"), "password", "hunter2"))
	})
}

func TestDatabaseBehindTwoServers(t *testing.T) {
	databases.Each(t, func(t *testing.T, database databases.Server) {
		address, _ := database.NewIndex(t)
		s, ctx := newShell(t), t.Context()
		s.env = []string{"SIMIDX_INDEX=" + address, "SIMIDX_TOKEN=secret"}
		servers := []*server{s.serve("--backup-dir", "backups"), s.serve()}
		var clients [2]*httpapi.Client
		for i := range clients {
			client, err := httpapi.NewClient(servers[i].address, httpapi.ClientOptions{Token: "secret"})
			testkit.Must(t, err)
			defer client.Close()
			clients[i] = client
		}

		// Each text goes to both servers at once, and exactly one copy may get in.
		const texts = 10
		var (
			racers errgroup.Group
			kept   [texts]atomic.Int32
		)
		for i := range 2 * texts {
			racers.Go(func() error {
				document := index.Document{ID: fmt.Sprint(i), Text: testkit.Words(i/2*100, i/2*100+60+i%2)}
				outcome, err := clients[i%2].Admit(ctx, document, index.AdmitOptions{})
				if outcome.Kept() {
					kept[i/2].Add(1)
				}
				return err
			})
		}
		testkit.Must(t, racers.Wait())
		for i := range kept {
			expect(t, kept[i].Load(), 1)
		}

		// Each of them sees the writes of the other, and of a command.
		text := testkit.Words(5000, 5040)
		s.piping(`{"id":"direct","text":"`+text+`"}`).ok("add", "-")
		testkit.Must(t, errors.Join(clients[0].Add(ctx, index.Document{ID: "gone", Text: text}), clients[1].Delete(ctx, "gone")))
		for _, server := range servers {
			expect(t, s.ok("query", text, "--measures", "jaccard", "--index", server.address).stdout, "direct\t1\n")
			expect(t, server.call(http.MethodGet, "health"), `{"status":"ok"}`+"\n")
			mentions(t, server.call(http.MethodGet, "metrics"), fmt.Sprint("simidx_documents ", texts+1))
		}
		backup := decode[struct{ Name string }](t, servers[0].call(http.MethodPost, "backup"))[0].Name
		expect(t, s.ok("export", "--index", filepath.Join("backups", backup)).stdout, s.ok("export").stdout)
		s.ok("check")
	})
}

// call sends a request with no body and with the token "secret", and returns the answer.
func (s *server) call(method, route string) string {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.address+"/"+route, nil)
	testkit.Must(s.t, err)
	request.Header = http.Header{"Authorization": {"Bearer secret"}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(request)
	testkit.Must(s.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	testkit.Must(s.t, err)
	return string(body)
}
