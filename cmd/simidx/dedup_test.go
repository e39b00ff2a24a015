package main

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/simidx/simidx/internal/testkit"
)

func expect[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got\n%v\nwant\n%v", got, want)
	}
}

func mentions(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q lacks %q", text, part)
		}
	}
}

// pick returns some of the lines of a text.
func pick(text string, numbers ...int) (picked string) {
	lines := strings.SplitAfter(text, "\n")
	for _, number := range numbers {
		picked += lines[number]
	}
	return picked
}

func TestDedupReportsWhatItDropped(t *testing.T) {
	sh := newShell(t)
	input := jsonLines(testkit.Words(1, 10), testkit.Words(2, 11), testkit.Words(3, 12), testkit.Words(1, 10), "", "") +
		`{"id":"=1+1", "text":"W1 w2 w3 w4 w5 w6 w7 w8 w9 w10","note":"some other words"}` + "\n"
	sh.write("in.jsonl", input)
	r := sh.ok("dedup", "in.jsonl", "--shingle", "word:1", "-o", "out.jsonl", "--report", "report.csv", "--html", "page.html")
	expect(t, sh.read("out.jsonl"), pick(input, 0, 2, 4, 5))
	expect(t, sh.read("report.csv"), "id,duplicate_of,jaccard,identical\n1,0,0.8181818181818182,false\n3,0,1,true\n'=1+1,0,1,false\n")
	mentions(t, r.stderr, "read 7 records", "kept 4, dropped 3 (1 identical, 2 near)", "2 records with no text", "not compared: note")
	mentions(t, sh.read("page.html"), "w11")
	expect(t, sh.exists(".simidx"), false)

	sh.ok("dedup", "in.jsonl", "--report", "report.jsonl")
	expect(t, pick(sh.read("report.jsonl"), 0), `{"id":"3","duplicate_of":"0","jaccard":1,"identical":true}`+"\n")
}

func TestDedupKeepsTheChosenOne(t *testing.T) {
	input := jsonLines(testkit.Words(1, 20), "", testkit.Words(1, 22), "other", testkit.Words(1, 21), "other")
	sh := newShell(t).piping(input)
	expect(t, sh.ok("dedup", "-").stdout, pick(input, 0, 1, 3))
	expect(t, sh.ok("dedup", "-", "--keep", "last").stdout, pick(input, 1, 4, 5))
	expect(t, sh.ok("dedup", "-", "--keep", "longest").stdout, pick(input, 1, 2, 3))
}

func TestDedupOfAFolderTouchesNothing(t *testing.T) {
	sh := newShell(t)
	sh.write("docs/a.txt", "the same text")
	sh.write("docs/b.txt", "the same text")
	sh.write("docs/c.pdf", "%PDF-1.7\x00")
	r := sh.ok("dedup", "docs")
	expect(t, r.stdout, "docs/a.txt\ndocs/c.pdf\n")
	mentions(t, r.stderr, "c.pdf")
	expect(t, sh.exists("docs/b.txt"), true)
}

func TestOutputDoesNotDependOnWorkers(t *testing.T) {
	var lines strings.Builder
	for i := range 6000 {
		fmt.Fprintln(&lines, "line", i%3000, "of the input")
	}
	sh := newShell(t).piping(lines.String())
	for _, workers := range []string{"1", "16"} {
		expect(t, sh.ok("dedup", "-", "--format", "lines", "--workers", workers).stdout, lines.String()[:lines.Len()/2])
	}
}

func TestDedupAgainst(t *testing.T) {
	sh, item := newShell(t), testkit.Words(1, 60)
	sh.piping(`{"id":"X","text":"`+item+`"}`).ok("add", "-", "-i", "tests")
	input := jsonLines(item, item, item, testkit.Words(100, 270)+" "+item+" "+testkit.Words(300, 470), "other", "other")
	sh = sh.piping(input)
	expect(t, sh.ok("dedup", "-", "--against", "tests", "--report", "report").stdout, pick(input, 3, 4))
	expect(t, strings.Count(sh.read("report"), `"duplicate_of":"X"`), 3)
	expect(t, sh.ok("dedup", "-", "--against", "tests", "--contains").stdout, pick(input, 4))
	expect(t, sh.ok("dedup", "-", "--against", "tests", "--contains", "--against-only").stdout, pick(input, 4, 5))
	mentions(t, sh.ok("stats", "-i", "tests").stdout, "documents\t1\n")
	sh.fails("word:3", "dedup", "-", "--against", "tests", "--shingle", "char:5")
	sh.fails("no index", "dedup", "-", "--against", "missing")
}

func TestDedupRemembersFinishedRuns(t *testing.T) {
	sh := newShell(t)
	today, tomorrow := jsonLines("old zero", "old one"), jsonLines("old zero", "new one")
	sh.write("in.jsonl", today+"{broken\n")
	sh.fails("in.jsonl:3", "dedup", "in.jsonl", "-i", "seen", "-o", "out.jsonl")
	expect(t, sh.exists("out.jsonl"), false)

	sh.write("in.jsonl", today)
	sh.ok("dedup", "in.jsonl", "-i", "seen", "-o", "out.jsonl")
	sh.write("in.jsonl", tomorrow)
	sh.fails("--force", "dedup", "in.jsonl", "-i", "seen", "-o", "out.jsonl")
	expect(t, sh.read("out.jsonl"), today)
	sh.ok("dedup", "in.jsonl", "-i", "seen", "-o", "out.jsonl", "--force")
	expect(t, sh.read("out.jsonl"), pick(tomorrow, 1))
	mentions(t, sh.ok("export", "-i", "seen").stdout, `"id":"1","text":"old one"`, "new one")

	sh.env = []string{"SIMIDX_INDEX=seen"} // only a typed flag makes dedup remember
	expect(t, sh.ok("dedup", "in.jsonl").stdout, tomorrow)
}

func TestDedupPassesRecordsOnAsTheyCome(t *testing.T) {
	for _, flags := range [][]string{nil, {"--index", "seen", "--stream"}} {
		sh := newShell(t)
		cmd := sh.command(append([]string{"dedup", "-", "--format", "lines"}, flags...)...)
		in, err := cmd.StdinPipe()
		testkit.Must(t, err)
		out, err := cmd.StdoutPipe()
		testkit.Must(t, err)
		testkit.Must(t, cmd.Start())
		lines := bufio.NewReader(out)
		for _, step := range [][2]string{{"one\n", "one\n"}, {"ONE\ntwo\n", "two\n"}, {"three\n", "three\n"}} {
			_, err := io.WriteString(in, step[0])
			testkit.Must(t, err)
			got, err := lines.ReadString('\n')
			testkit.Must(t, err)
			expect(t, got, step[1])
		}
		testkit.Must(t, cmd.Process.Kill())
		_ = cmd.Wait()
		if flags != nil { // "three" may not have been noted yet
			expect(t, sh.piping("one\ntwo\nfour\n").ok("dedup", "-", "--format", "lines", "-i", "seen").stdout, "four\n")
		}
	}
}

func TestStreamWritesEachRecordOnce(t *testing.T) {
	var lines strings.Builder
	for i := range 5000 {
		fmt.Fprintln(&lines, "line", i%4000)
	}
	sh := newShell(t).piping(lines.String())
	expect(t, sh.ok("dedup", "-", "--format", "lines", "-i", "seen", "--stream").stdout, sh.ok("dedup", "-", "--format", "lines").stdout)
}

func TestShortRunsTakeTurns(t *testing.T) {
	sh := newShell(t)
	sh.write("in.jsonl", jsonLines("one", "two", "three"))
	outputs := make(chan string)
	for range 6 {
		go func() {
			output, err := sh.command("dedup", "in.jsonl", "-i", "seen").Output()
			if err != nil {
				t.Error(err)
			}
			outputs <- string(output)
		}()
	}
	all := ""
	for range 6 {
		all += <-outputs
	}
	expect(t, all, sh.read("in.jsonl"))
}

func TestBadFlags(t *testing.T) {
	sh := newShell(t)
	sh.write("in.jsonl", jsonLines("a"))
	for want, args := range map[string]string{
		"--threshold 1.2":  "dedup in.jsonl --threshold 1.2",
		"--threshold -1":   "query a --threshold -1",
		"--threshold NaN":  "pairs in.jsonl --threshold NaN",
		"word:N":           "add in.jsonl --shingle word:0",
		"unknown flag":     "dedup in.jsonl --bands 4",
		"unknown command":  "dedupe",
		"--keep":           "dedup in.jsonl --keep best",
		"need --against":   "dedup in.jsonl --contains",
		"needs --index":    "dedup in.jsonl --stream",
		"also an input":    "dedup in.jsonl --report in.jsonl",
		"different files":  "dedup in.jsonl -o x.jsonl --report ./x.jsonl",
		"--memory":         "dedup in.jsonl --memory 1",
		"missing.jsonl":    "add missing.jsonl",
		"no index":         "query a",
		"one of TEXT":      "query a --id 1",
		"KEY=VALUE":        "query a --where x",
		"is not an age":    "delete --older-than soon",
		"give either ids":  "delete",
		"holds other file": "add in.jsonl -i .",
	} {
		sh.fails(want, strings.Fields(args)...)
	}
	expect(t, sh.exists(".simidx"), false)
}

func TestMisplacedAddressKeepsItsPassword(t *testing.T) {
	const address = `postgres://me:sec"ret@db.invalid/simidx`
	for _, args := range [][]string{{address}, {"add", address}, {"dedup", "-", "-o", address}, {"stats", "--wait=" + address}} {
		if r := newShell(t).fails("simidx:", args...); strings.Contains(r.stderr, "ret@") {
			t.Errorf("%q printed %s", args, r.stderr)
		}
	}
}

func TestOutputsSpoilNothing(t *testing.T) {
	sh := newShell(t)
	sh.write("in.jsonl", jsonLines("a"))
	sh.ok("add", "in.jsonl")
	sh.fails("outside --against", "dedup", "in.jsonl", "--against", ".simidx", "-o", ".simidx/simidx.json")
	sh.fails("outside --output", "dedup", "in.jsonl", "-o", "out/", "--report", "out/in.jsonl")
	for _, command := range []string{"clusters", "topics"} {
		sh.fails("outside the index", command, "--html", ".simidx/simidx.json")
		sh.fails("also an input", command, "in.jsonl", "--index", ".simidx", "--html", "in.jsonl")
	}
	sh.fails("outside the index", "backup", ".simidx/scratch/copy")
	sh.fails("--against is empty", "dedup", "in.jsonl", "--against", "")

	sh.write("texts/a.txt", "same")
	sh.write("texts/b.txt", "same")
	sh.ok("dedup", "texts", "-o", "clean/", "--keep", "last")
	sh.fails("new or empty folder", "dedup", "texts", "-o", "clean/")

	sh.write("stray.tsv", "id\ttext\n1\t\"open\n2\tb\n3\tan inch\"\n")
	sh.fails("plain-tsv", "dedup", "stray.tsv")
}
