package main

import (
	"bufio"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/simidx/simidx/internal/testkit"
)

// A server is `simidx serve`, running on a free loopback port.
type server struct {
	t       *testing.T
	cmd     *exec.Cmd
	address string
	log     *bufio.Reader
}

func (s shell) serve(args ...string) *server {
	s.t.Helper()
	cmd := s.command(append([]string{"serve", "--listen", "127.0.0.1:0"}, args...)...)
	stderr, err := cmd.StderrPipe()
	testkit.Must(s.t, err)
	testkit.Must(s.t, cmd.Start())
	s.t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	log := bufio.NewReader(stderr)
	line, _ := log.ReadString('\n')
	address, listening := strings.CutPrefix(strings.TrimSpace(line), "listening on ")
	if !listening {
		s.t.Fatalf("serve said %q", line)
	}
	return &server{s.t, cmd, address, log}
}

// stream opens a stream, to write lines to and read answers from.
func (s *server) stream(route string) (io.WriteCloser, *bufio.Scanner) {
	s.t.Helper()
	body, input := io.Pipe()
	response, err := http.Post(s.address+"/stream/"+route, "application/x-ndjson", body) //nolint:bodyclose // in the cleanup
	testkit.Must(s.t, err)
	s.t.Cleanup(func() { _, _ = input.Close(), response.Body.Close() })
	return input, bufio.NewScanner(response.Body)
}

func serverShell(t *testing.T, token string) shell {
	t.Parallel()
	s := newShell(t)
	s.env = []string{"SIMIDX_TOKEN=" + token}
	return s
}

func TestServedIndexAnswersAsItsFolder(t *testing.T) {
	const token = "very-secret"
	s := serverShell(t, token)
	var records strings.Builder
	for i := range 30 {
		fmt.Fprintf(&records, `{"id":"d/%d#%%","text":"%s <é>","team":"t%d","tenant":"%s"}`+"\n", i, testkit.Words(i%5, 20+i), i%2, []string{"", "", "acme"}[i%3])
	}
	s.write("in.jsonl", records.String())
	s.write("query.txt", testkit.Words(1, 30))
	s.write("token", token+"\n")
	s.ok("add", "in.jsonl", "--meta-field", "team", "--scope-field", "tenant", "--shingle", "word:2", "--stem", "english")
	address := s.serve("--read-only", "--token-file", "token").address

	for _, line := range []string{
		"query -f query.txt",
		"query -f query.txt --json --top 0 --threshold 0.3 --work --shingle word:2 --stem english",
		"query -f query.txt --contains --explain",
		"query -f query.txt --exhaustive --explain --json --scope acme --where team=t1",
		"query -f query.txt --rank tfidf=2,edit=1 --measures kl,minkowski:3 --json",
		"query -f query.txt --measures= --threshold 0",
		"query --id d/2#% --json",
		"query --batch in.jsonl --scope-field tenant --top 2",
		"query nothing",
		"query --id missing",
		"get d/1#% missing d/2#% --json",
		"get d/5#%",
	} {
		args := strings.Fields(line)
		if here, there := s.run(args...), s.run(append(args, "--index", address)...); here != there || here.stdout == "" && here.code == 0 {
			t.Errorf("%s\non the folder: %+v\non the server: %+v", line, here, there)
		}
	}
	s.fails("made with shingle word:2, stem english, not shingle word:3", "query", "x", "-i", address, "--shingle", "word:3")
	s.fails("settings differ", "get", "x", "-i", address, "--lemma")
	s.fails("topic model", "query", "x", "-i", address, "--rank", "topic")
	s.fails("cannot use", "stats", "-i", address)
	s.fails("no such route", "query", "x", "-i", address+"/wrong")
	s.env = []string{"SIMIDX_TOKEN=wrong-" + token}
	for _, r := range []result{
		s.fails("token is missing or wrong", "query", "x", "-i", address),
		s.fails("SIMIDX_TOKEN", "query", "x", "-i", strings.Replace(address, "://", "://me:"+token+"@", 1)),
		s.fails("--token-file cannot be read", "serve", "--token-file", token),
	} {
		if strings.Contains(r.stderr, token) {
			t.Errorf("the token is shown: %s", r.stderr)
		}
	}
}

func TestServeRefusesBadSettings(t *testing.T) {
	s := serverShell(t, "")
	s.write("empty", "\n")
	s.fails("needs a token", "serve", "--listen", ":0")
	s.fails("needs a token", "serve", "--listen", "0.0.0.0:0")
	s.fails("not HOST:PORT", "serve", "--listen", "7878")
	s.fails("is empty", "serve", "--token-file", "empty")
	s.fails("does not fit", "serve", "--max-body", "1GiB")
	s.fails("--timeout", "serve", "--timeout", "0")
	s.fails("go together", "serve", "--tls-key", "key.pem")
	if s.exists(".simidx") {
		t.Error("an index was made")
	}
}

func TestServeOverTLS(t *testing.T) {
	s := serverShell(t, "")
	donor := httptest.NewTLSServer(http.NotFoundHandler()) // of a certificate, and a client that trusts it
	defer donor.Close()
	key, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	testkit.Must(t, err)
	s.write("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw})))
	s.write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	address := s.serve("--tls-cert", "cert.pem", "--tls-key", "key.pem").address
	response, err := donor.Client().Get(address + "/health")
	testkit.Must(t, err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK || response.TLS == nil {
		t.Errorf("%s: %s", address, response.Status)
	}
}

func TestServeFinishesAStreamAfterSIGTERM(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("no signals")
	}
	s := serverShell(t, "")
	running := s.serve("--grace", "1m")
	input, answers := running.stream("add")
	testkit.Must(t, running.cmd.Process.Signal(syscall.SIGTERM))
	time.Sleep(patience + 200*time.Millisecond)
	fmt.Fprint(input, jsonLines("sent after the signal"))
	testkit.Must(t, input.Close())
	for _, want := range []string{`"stored"`, `"done":true`} {
		if !answers.Scan() || !strings.Contains(answers.Text(), want) {
			t.Fatalf("got %q and %v, want %s", answers.Text(), answers.Err(), want)
		}
	}
	log, _ := io.ReadAll(running.log)
	if err := running.cmd.Wait(); err != nil {
		t.Fatalf("%v: %s", err, log)
	}
	s.ok("get", "0")
}

func TestServeLosesNoAnsweredLineWhenKilled(t *testing.T) {
	s := serverShell(t, "")
	running := s.serve()
	input, answers := running.stream("admit")
	go func() {
		for i, err := 0, error(nil); err == nil; i++ {
			_, err = fmt.Fprintf(input, `{"id":%d,"text":"%s"}`+"\n", i, testkit.Words(10*i, 10*i+9))
		}
	}()
	answered := 0
	for answers.Scan() && strings.HasSuffix(answers.Text(), `"kept":true}}`) {
		if answered++; answered == 3000 {
			testkit.Must(t, running.cmd.Process.Kill())
		}
	}
	if answered < 3000 {
		t.Fatalf("the stream ended at %q", answers.Text())
	}
	s.ok("check")
	s.ok("get", "0", fmt.Sprint(answered-1))
	if stored := strings.Count(s.ok("export").stdout, "\n"); stored < answered {
		t.Errorf("%d lines were answered, and %d are stored", answered, stored)
	}
}
