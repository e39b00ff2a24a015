package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/valyala/fastjson"

	"github.com/simidx/simidx/bench/internal/corpus"
)

const truthFile = "plain-pairs.jsonl"

// describe checks what a program wrote, so that no time stands without its outcome.
func describe(r row, timed result, written string) (string, error) {
	switch {
	case r.judged():
		return describeAccuracy(r, written)
	case strings.HasPrefix(r.task.name, "pairs") || r.task.name == "clusters":
		found, err := count(written)
		return fmt.Sprint(found.lines, " found"), err
	case !r.countable():
		return regexp.MustCompile(`kept [0-9,]*[0-9]`).FindString(timed.stderr), nil
	case strings.HasPrefix(r.task.name, "dedup"):
		return describeDedup(r, timed, written)
	case r.task.name == "add" && timed.program == ourselves:
		return describeAdd(r, timed, written)
	}
	return "", nil
}

type tally struct {
	lines, copies int   // A folder's files count as its lines.
	bytes         int64 // Of the records' texts, or of a folder's files.
}

func count(path string) (t tally, err error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		err = filepath.Walk(path, func(_ string, info fs.FileInfo, err error) error {
			if err == nil && !info.IsDir() {
				t.lines, t.bytes = t.lines+1, t.bytes+info.Size()
			}
			return err
		})
		return t, err
	}
	file, err := os.Open(path)
	if err != nil {
		return t, err
	}
	defer file.Close()
	var parser fastjson.Parser
	lines := bufio.NewScanner(file)
	lines.Buffer(nil, 1<<30)
	for lines.Scan() {
		t.lines++
		if record, err := parser.ParseBytes(lines.Bytes()); err == nil { // A list of paths is not JSON.
			t.bytes += int64(len(record.GetStringBytes("text")))
			if bytes.HasSuffix(record.GetStringBytes("id"), []byte("-copy")) {
				t.copies++
			}
		}
	}
	return t, lines.Err()
}

func perDocument(timed result, in tally) string {
	return fmt.Sprintf("%.1f µs a document", timed.wall.Seconds()*1e6/float64(in.lines))
}

func describeDedup(r row, timed result, written string) (string, error) {
	in, err := count(workloadPath(r.file))
	if err != nil {
		return "", err
	}
	kept, err := count(written)
	note := fmt.Sprintf("kept %d of %d", kept.lines, in.lines)
	if in.copies > 0 {
		note += fmt.Sprintf("; %.2f%% of copies dropped", 100-100*float64(kept.copies)/float64(in.copies))
	}
	if r.alone {
		note += "; " + perDocument(timed, in)
	}
	return note, err
}

func describeAdd(r row, timed result, written string) (string, error) {
	in, err := count(workloadPath(r.file))
	if err != nil {
		return "", err
	}
	index, err := count(written)
	return fmt.Sprintf("%.1f MB on disk for %.1f MB of text; %s", float64(index.bytes)/1e6, float64(in.bytes)/1e6, perDocument(timed, in)), err
}

// A reportedPair is a line of pairs, or one of query.
type reportedPair struct{ A, B, Query, ID string }

// describeAccuracy gives the recall within 0.05 above the threshold, and the precision.
func describeAccuracy(r row, written string) (string, error) {
	threshold, err := strconv.ParseFloat(r.threshold, 64)
	if err != nil {
		return "", err
	}
	truth, err := corpus.Read[corpus.Pair](workloadPath(truthFile))
	if err != nil {
		return "", err
	}
	reported, err := corpus.Read[reportedPair](written)
	if err != nil {
		return "", err
	}
	key := func(p corpus.Pair) [2]string { return [2]string{min(p.A, p.B), max(p.A, p.B)} }
	found := map[[2]string]bool{}
	for _, line := range reported {
		if pair := (corpus.Pair{A: line.A + line.Query, B: line.B + line.ID}); pair.A != pair.B {
			found[key(pair)] = true
		}
	}
	var right, inBand, foundInBand float64
	for _, pair := range truth {
		hit := 0.0
		if found[key(pair)] {
			hit = 1
		}
		if pair.Jaccard >= threshold {
			right += hit
			if pair.Jaccard <= threshold+0.05 {
				inBand, foundInBand = inBand+1, foundInBand+hit
			}
		}
	}
	return fmt.Sprintf("recall %.3f of %.0f pairs; precision %.3f", foundInBand/inBand, inBand, right/float64(len(found))), nil
}
