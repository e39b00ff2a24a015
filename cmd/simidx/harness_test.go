package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/simidx/simidx/internal/testkit"
)

// binary is the real program, built once for all tests.
var binary string

func TestMain(m *testing.M) {
	os.Exit(func() int {
		folder, err := os.MkdirTemp("", "simidx-test-")
		if err != nil {
			fmt.Println(err)
			return 1
		}
		defer os.RemoveAll(folder)
		binary = filepath.Join(folder, "simidx.exe")
		if output, err := exec.Command("go", "build", "-o", binary, ".").CombinedOutput(); err != nil {
			fmt.Printf("%v\n%s", err, output)
			return 1
		}
		return m.Run()
	}())
}

// A shell runs the program in a folder of its own.
type shell struct {
	t     *testing.T
	dir   string
	stdin string
	env   []string
}

func newShell(t *testing.T) shell { return shell{t: t, dir: t.TempDir()} }

type result struct {
	stdout, stderr string
	code           int
}

// piping returns a shell whose commands read input.
func (s shell) piping(input string) shell {
	s.stdin = input
	return s
}

func (s shell) path(name string) string { return filepath.Join(s.dir, name) }

func (s shell) write(name, content string) {
	s.t.Helper()
	testkit.Must(s.t, os.MkdirAll(filepath.Dir(s.path(name)), 0o777))
	testkit.Must(s.t, os.WriteFile(s.path(name), []byte(content), 0o666))
}

func (s shell) read(name string) string {
	s.t.Helper()
	content, err := os.ReadFile(s.path(name))
	testkit.Must(s.t, err)
	return string(content)
}

func (s shell) exists(name string) bool {
	_, err := os.Stat(s.path(name))
	return err == nil
}

func (s shell) command(args ...string) *exec.Cmd {
	cmd := exec.Command(binary, args...)
	cmd.Dir, cmd.Env = s.dir, append(append(os.Environ(), "SIMIDX_INDEX="), s.env...)
	return cmd
}

func (s shell) run(args ...string) result {
	s.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := s.command(args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(s.stdin), &stdout, &stderr
	err := cmd.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		testkit.Must(s.t, err)
	}
	return result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// ok runs a command that must succeed.
func (s shell) ok(args ...string) result {
	s.t.Helper()
	r := s.run(args...)
	if r.code != 0 {
		s.t.Fatalf("simidx %q: exit %d\n%s", args, r.code, r.stderr)
	}
	return r
}

// fails runs a command that must exit with 2 and say want.
func (s shell) fails(want string, args ...string) result {
	s.t.Helper()
	r := s.run(args...)
	if r.code != exitError || !strings.Contains(r.stderr, want) {
		s.t.Errorf("simidx %q: exit %d with %q, want exit 2 with %q", args, r.code, r.stderr, want)
	}
	return r
}

// jsonLines makes records with the ids 0, 1 and so on.
func jsonLines(texts ...string) string {
	var lines strings.Builder
	for id, text := range texts {
		quoted, _ := json.Marshal(text)
		fmt.Fprintf(&lines, "{\"id\":%d,\"text\":%s}\n", id, quoted)
	}
	return lines.String()
}

func decode[T any](t *testing.T, lines string) []T {
	t.Helper()
	return testkit.Decode[T](t, []byte(lines))
}
