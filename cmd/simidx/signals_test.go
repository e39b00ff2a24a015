//go:build unix

package main

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/simidx/simidx/internal/testkit"
)

// manyLines have no ids, and each tenth is a repeat.
func manyLines(n int) string {
	var lines strings.Builder
	for i := range n {
		if i%10 == 9 {
			i -= 5
		}
		fmt.Fprintf(&lines, "{\"text\":\"%s\"}\n", testkit.Words(100*i, 100*i+40))
	}
	return lines.String()
}

func TestRerunAfterKillGivesTheCleanResult(t *testing.T) {
	kills := 100
	if testing.Short() {
		kills = 10
	}
	sh, input := newShell(t), manyLines(30_000)
	sh.write("in.jsonl", input)
	// With this little memory, a run seals segments.
	add, dedup := strings.Fields("add in.jsonl -i index --memory 128MiB"), strings.Fields("dedup - -i index --memory 128MiB")
	sh.stdin = input
	started := time.Now()
	clean := sh.ok(dedup...).stdout
	usual := time.Since(started)

	random := rand.New(rand.NewPCG(1, 1))
	for killed := 0; killed < kills; {
		testkit.Must(t, os.RemoveAll(sh.path("index")))
		adding, args := killed%2 == 0, dedup
		if adding {
			args = add
		}
		var written strings.Builder
		cmd := sh.command(args...)
		cmd.Stdin, cmd.Stdout = strings.NewReader(input), &written
		testkit.Must(t, cmd.Start())
		time.Sleep(time.Duration(random.Int64N(int64(usual))))
		_ = cmd.Process.Kill()
		if _ = cmd.Wait(); cmd.ProcessState.Exited() {
			continue
		}
		killed++
		again := sh.ok(args...).stdout
		// A kill between the last sync and the exit comes after all the output.
		if !adding && again != clean && (again != "" || written.String() != clean) {
			t.Fatalf("kill %d: the rerun wrote %d of %d bytes", killed, len(again), len(clean))
		}
		want := "27,000 documents"
		if adding {
			want = "30,000 documents"
		}
		mentions(t, sh.ok("check", "-i", "index").stderr, want)
	}
}

func TestInterruptLeavesNothing(t *testing.T) {
	sh := newShell(t)
	temporary := t.TempDir()
	sh.env = []string{"TMPDIR=" + temporary}
	cmd := sh.command("dedup", "-", "-o", "out.jsonl", "--report", "report.csv", "--memory", "128MiB")
	in, err := cmd.StdinPipe()
	testkit.Must(t, err)
	testkit.Must(t, cmd.Start())
	entries := func(folder string) int {
		names, err := os.ReadDir(folder)
		testkit.Must(t, err)
		return len(names)
	}
	for i := 0; entries(temporary) == 0; i++ { // until it has spilled
		_, err := io.WriteString(in, strings.ReplaceAll(manyLines(1000), "w", fmt.Sprint("x", i, "y")))
		testkit.Must(t, err)
	}
	testkit.Must(t, cmd.Process.Signal(os.Interrupt))
	_ = cmd.Wait()
	expect(t, cmd.ProcessState.ExitCode(), exitInterrupted)
	expect(t, entries(sh.dir)+entries(temporary), 0)
}

func TestInterruptedAddSaysWhatItStored(t *testing.T) {
	sh := newShell(t)
	var stderr strings.Builder
	cmd := sh.command("add", "-", "--workers", "1")
	cmd.Stderr = &stderr
	in, err := cmd.StdinPipe()
	testkit.Must(t, err)
	testkit.Must(t, cmd.Start())
	_, err = io.WriteString(in, manyLines(60_000)) // more than it reads ahead
	testkit.Must(t, err)
	testkit.Must(t, cmd.Process.Signal(os.Interrupt))
	_ = cmd.Wait()
	expect(t, cmd.ProcessState.ExitCode(), exitInterrupted)

	var said int
	if _, err := fmt.Sscanf(strings.ReplaceAll(stderr.String(), ",", ""), "added %d document", &said); err != nil {
		t.Fatalf("%v in %q", err, stderr.String())
	}
	if stored := strings.Count(sh.ok("export").stdout, "\n"); said == 0 || said > stored {
		t.Errorf("%d are stored, after %q", stored, stderr.String())
	}
}

func TestClosedPipeEndsQuietly(t *testing.T) {
	sh := newShell(t)
	sh.write("in.jsonl", manyLines(3000))
	for flags, code := range map[string]int{"": 0, "-i seen": exitCutShort} {
		var stderr strings.Builder
		cmd := sh.command(strings.Fields("dedup in.jsonl " + flags)...)
		out, err := cmd.StdoutPipe()
		testkit.Must(t, err)
		cmd.Stderr = &stderr
		testkit.Must(t, cmd.Start())
		testkit.Must(t, out.Close())
		_ = cmd.Wait()
		expect(t, fmt.Sprint(cmd.ProcessState.ExitCode(), stderr.String()), fmt.Sprint(code))
	}
	mentions(t, sh.ok("stats", "-i", "seen").stdout, "documents\t0\n")
}

// TestFullDiskAndReadOnlyFolder mounts a small file system, in a namespace of its own.
func TestFullDiskAndReadOnlyFolder(t *testing.T) {
	sh := newShell(t)
	sh.write("in.jsonl", manyLines(20_000))
	sh.write("disk/.keep", "")
	mounted := func(script string) (string, error) {
		cmd := exec.Command("unshare", "--map-root-user", "--mount", "sh", "-ec", "mount -t tmpfs -o size=4m none disk\n"+script, binary)
		cmd.Dir = sh.dir
		output, err := cmd.CombinedOutput()
		return string(output), err
	}
	if _, err := mounted(""); err != nil {
		t.Skip("cannot mount a file system here")
	}
	output, err := mounted(`
		"$0" add in.jsonl -i disk/index || echo "exit $?"
		"$0" check -i disk/index
		mount -o remount,size=100m disk
		"$0" add in.jsonl -i disk/index
		mount -o remount,ro disk
		"$0" check -i disk/index
		"$0" query --id in.jsonl:5 -i disk/index`)
	if err != nil {
		t.Fatal(err, output)
	}
	mentions(t, output, "no space left on device", "free some space", "exit 2", "checked 20,000 documents", "in.jsonl:10\t1")
	if said := regexp.MustCompile(`now holds ([\d,]+ documents?); running again`).FindStringSubmatch(output); said == nil {
		t.Errorf("the failed add does not say what it stored:\n%s", output)
	} else {
		mentions(t, output, "checked "+said[1])
	}
}
