// Bench runs simidx and its peers in turn, and prints one Markdown table. Run it
// from this folder; README.md describes the rows.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"time"
)

var (
	corpusPath = flag.String("corpus", "", "the benchmark corpus, as JSON Lines")
	manpages   = flag.String("manpages", "/usr/share/man", "the folder of translated manual pages")
	data       = flag.String("data", "data", "the folder that keeps the workloads and the built programs")
	pattern    = flag.String("rows", "", "run the rows whose whole WORKLOAD/TASK name matches this regular expression (default: the standard table)")
	list       = flag.Bool("list", false, "name the rows and stop")
	shrink     = flag.Int("shrink", 1, "divide every workload by this, to try the harness")
	runs       = flag.Int("runs", 3, "report the median of this many runs; a run of over 5 s is not repeated")
	limit      = flag.Duration("limit", 15*time.Minute, "give up on a run after this long")
	python     = flag.String("python", "", "a Python that has datasketch and xxhash; adds that peer")
	alone      = flag.Bool("alone", false, "run no peers")
	chart      = flag.String("chart", "", "draw the "+headline+" row to this SVG file")
	noBuild    = flag.Bool("no-build", false, "use the programs that the last run built")
)

// A peer is a command with placeholders.
type peer struct {
	name     string
	template []string
	rows     string // A pattern.
}

const peerArguments = "{job} {input} {output} {shingle} {threshold}"

func main() {
	log.SetFlags(0)
	var outside []peer
	flag.Func("peer", "an outside peer, as NAME=COMMAND with any of "+peerArguments+"; may be repeated", func(value string) error {
		name, command, _ := strings.Cut(value, "=")
		if !strings.Contains(command, "{input}") {
			return errors.New("want NAME=COMMAND, with {input} in the command")
		}
		rows := ".*/dedup"
		if strings.Contains(command, "{job}") {
			rows = ".*"
		}
		outside = append(outside, peer{name, strings.Fields(command), rows})
		return nil
	})
	flag.Parse()
	if _, err := whole(*pattern); err != nil {
		log.Fatal(err)
	}
	rows := selectRows(*pattern)
	if len(rows) == 0 || *shrink < 1 || *runs < 1 {
		log.Fatal("nothing to run: -shrink and -runs must be positive, and -rows must match a name that -rows '.*' -list prints")
	}
	if *list {
		for _, r := range rows {
			fmt.Println(r)
		}
		return
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if err := run(ctx, rows, outside); err != nil {
		log.Fatal(err)
	}
}

func program(name string) string { return filepath.Join(*data, "bin", name) }

func workloadPath(file string) string {
	if *shrink > 1 {
		return filepath.Join(*data, fmt.Sprint("shrunk-", *shrink), file)
	}
	return filepath.Join(*data, file)
}

// prepare builds and generates in other processes: a child's peak memory is
// never reported as less than this one's, so this one must stay small.
func prepare(ctx context.Context, rows []row) error {
	bin, err := filepath.Abs(program(""))
	if err != nil {
		return err
	}
	generate := []string{program("generate"), "-corpus", *corpusPath, "-manpages", *manpages, "-data", workloadPath(""), "-shrink", fmt.Sprint(*shrink)}
	for _, r := range rows {
		if generate = append(generate, r.file); r.judged() {
			generate = append(generate, truthFile)
		}
		if r.against != "" {
			generate = append(generate, r.against)
		}
	}
	commands := [][]string{generate}
	if !*noBuild {
		commands = [][]string{
			{"go", "build", "-C", "..", "-o", bin + "/", "./cmd/simidx"},
			{"go", "build", "-o", bin + "/", "./generate", "./library", "./peers/codefang"},
			generate,
		}
	}
	for _, words := range commands {
		command := exec.CommandContext(ctx, words[0], words[1:]...)
		command.Stderr = os.Stderr
		if err := command.Run(); err != nil {
			return fmt.Errorf("%s: %w", words[0], err)
		}
	}
	return nil
}

func run(ctx context.Context, rows []row, outside []peer) error {
	if err := prepare(ctx, rows); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp(*data, "run-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	arguments := strings.Fields(peerArguments)
	peers := append([]peer{{"codefang", append([]string{program("codefang")}, arguments...), ".*"}}, outside...)
	if *python != "" {
		// It is too slow to run on every workload.
		peers = append(peers, peer{"datasketch", append([]string{*python, "peers/datasketch_lsh.py"}, arguments...), "kernel/(" + mainJobs + ")|plain-0.8/.*"})
	}
	s := &session{scratch: scratch, peers: peers, times: map[string]time.Duration{}}
	fmt.Println(tableHead)
	failed := 0
	for _, r := range rows {
		results := s.runRow(ctx, r)
		if err := ctx.Err(); err != nil {
			return err
		}
		for _, result := range results {
			fmt.Println(tableLine(r, result, results[0]))
			if result.err != nil {
				failed++
				log.Printf("%s, %s: %v", r, result.program, result.err)
			}
		}
		if *chart != "" && r.String() == headline && failed == 0 {
			if err := os.WriteFile(*chart, []byte(drawChart(results)), 0o666); err != nil {
				return err
			}
		}
	}
	if failed > 0 {
		return fmt.Errorf("%d runs failed", failed)
	}
	return nil
}
