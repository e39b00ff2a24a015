package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/simidx/simidx/bench/internal/corpus"
)

const ourselves = "simidx"

// A result is one program's line of a row.
type result struct {
	program   string
	wall, cpu time.Duration
	peak      int64 // Resident bytes.
	inside    bool  // The program timed a call itself, so cpu is not that call's.
	notes     []string
	stderr    string
	err       error
}

type session struct {
	scratch string
	peers   []peer
	times   map[string]time.Duration // Ours, by row.
	indexed string                   // The file and shingle that the shared index holds.
	firstID string
}

func (s *session) path(name string) string { return filepath.Join(s.scratch, name) }

func (s *session) output(r row) string {
	if r.task.name == "dedup" {
		return s.path("output" + filepath.Ext(r.file))
	}
	return s.path("output")
}

func (s *session) expand(r row, template []string) []string {
	replacer := strings.NewReplacer("{job}", r.peerJob, "{input}", workloadPath(r.file), "{output}", s.output(r),
		"{shingle}", r.shingle, "{threshold}", r.threshold, "{index}", s.path("index"),
		"{id}", s.firstID, "{first}", s.path("first.txt"), "{second}", s.path("second.txt"))
	words := make([]string, len(template))
	for i, word := range template {
		words[i] = replacer.Replace(word)
	}
	return words
}

func simidx(arguments string) []string {
	return append([]string{program(ourselves)}, strings.Fields(arguments)...)
}

// runRow returns our result, then the peers'.
func (s *session) runRow(ctx context.Context, r row) []result {
	template := simidx(r.command)
	if r.library != "" {
		template = append([]string{program("library"), "{input}", "{shingle}", "{threshold}"}, strings.Fields(r.library)...)
	}
	if all := r.command + r.library + r.setup; strings.Contains(all, "{index}") || strings.Contains(all, "{first}") {
		if err := s.buildIndex(ctx, r); err != nil {
			return []result{{program: ourselves, err: err}}
		}
	}
	if r.against != "" {
		references := s.path("references")
		if err := s.execute(ctx, []string{program(ourselves), "add", workloadPath(r.against), "-i", references}, "").err; err != nil {
			return []result{{program: ourselves, err: err}}
		}
		template = append(template, "--against", references, "--contains")
	}
	ours := s.measure(ctx, r, ourselves, template)
	s.times[r.String()] = ours.wall
	if other := s.times[r.beside+"/"+r.task.name]; other > 0 && ours.err == nil {
		ours.notes = append(ours.notes, fmt.Sprintf("%.2f× the time of %s", ours.wall.Seconds()/other.Seconds(), r.beside))
	}
	results := []result{ours}
	r.env, r.setup = "", "" // Peers always run at full strength.
	for _, p := range s.peers {
		if r.peerJob != "" && !r.alone && !*alone && matches(p.rows, r.String()) {
			results = append(results, s.measure(ctx, r, p.name, p.template))
		}
	}
	return results
}

// buildIndex makes the index that a workload's reading tasks share, and saves
// its first two documents as files.
func (s *session) buildIndex(ctx context.Context, r row) error {
	if s.indexed == r.file+r.shingle {
		return nil
	}
	s.indexed = ""
	if err := os.RemoveAll(s.path("index")); err != nil {
		return err
	}
	if err := s.execute(ctx, s.expand(r, simidx("add {input} -i {index} --shingle {shingle}")), "").err; err != nil {
		return err
	}
	export := exec.CommandContext(ctx, program(ourselves), "export", "-i", s.path("index"))
	pipe, err := export.StdoutPipe()
	if err != nil {
		return err
	}
	if err := export.Start(); err != nil {
		return err
	}
	var first, second corpus.Document
	decoder := json.NewDecoder(pipe)
	err = errors.Join(decoder.Decode(&first), decoder.Decode(&second), pipe.Close())
	_ = export.Wait() // The closed pipe ends it.
	err = errors.Join(err, os.WriteFile(s.path("first.txt"), []byte(first.Text), 0o666), os.WriteFile(s.path("second.txt"), []byte(second.Text), 0o666))
	if err == nil {
		s.indexed, s.firstID = r.file+r.shingle, first.ID
	}
	return err
}

// measure reports the median run, and what the last one wrote.
func (s *session) measure(ctx context.Context, r row, name string, template []string) result {
	var all []result
	for len(all) < *runs && (len(all) == 0 || all[0].wall < 5*time.Second) {
		err := os.RemoveAll(s.output(r))
		if err == nil && r.setup != "" {
			err = s.execute(ctx, s.expand(r, simidx(r.setup)), "").err
		}
		one := result{err: err}
		if err == nil {
			one = s.execute(ctx, s.expand(r, template), r.env)
		}
		if one.err == nil && r.library != "" {
			one.err = s.readOwnTiming(&one)
		}
		if one.program = name; one.err != nil {
			return one
		}
		all = append(all, one)
	}
	slices.SortFunc(all, func(a, b result) int { return cmp.Compare(a.wall, b.wall) })
	median := all[len(all)/2]
	written := s.output(r)
	if _, err := os.Stat(written); err != nil {
		written = s.path("stdout")
	}
	note, err := describe(r, median, written)
	if median.err = err; note != "" {
		median.notes = append(median.notes, note)
	}
	return median
}

func (s *session) execute(ctx context.Context, words []string, env string) result {
	ctx, cancel := context.WithTimeout(ctx, *limit)
	defer cancel()
	stdout, err := os.Create(s.path("stdout"))
	if err != nil {
		return result{err: err}
	}
	defer stdout.Close()
	var stderr strings.Builder
	command := exec.CommandContext(ctx, words[0], words[1:]...)
	command.Stdout, command.Stderr, command.WaitDelay = stdout, &stderr, time.Second
	command.Env = append(os.Environ(), strings.Fields(env)...)
	syscall.Sync() // An earlier run's writes must not slow this one's.
	start := time.Now()
	err = command.Run()
	wall := time.Since(start)
	if err != nil {
		return result{err: fmt.Errorf("%s: %w: %s", strings.Join(words, " "), cmp.Or(ctx.Err(), err), stderr.String())}
	}
	state := command.ProcessState
	peak := state.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS != "darwin" {
		peak <<= 10
	}
	return result{wall: wall, cpu: state.UserTime() + state.SystemTime(), peak: peak, stderr: stderr.String()}
}

// readOwnTiming takes the line "SECONDS [NOTE]" that a program printed.
func (s *session) readOwnTiming(r *result) error {
	stdout, err := os.Open(s.path("stdout"))
	if err != nil {
		return err
	}
	defer stdout.Close()
	lines := bufio.NewScanner(stdout)
	lines.Scan()
	number, note, noted := strings.Cut(lines.Text(), " ")
	if noted {
		r.notes = append(r.notes, note)
	}
	seconds, err := strconv.ParseFloat(number, 64)
	r.wall, r.inside = time.Duration(seconds*float64(time.Second)), true
	return err
}
