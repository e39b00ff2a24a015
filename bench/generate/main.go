// Generate writes the benchmark's workloads, the same bytes each time. It skips
// those that are already there.
package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"iter"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/simidx/simidx/bench/internal/corpus"
)

var (
	corpusPath = flag.String("corpus", "", "the benchmark corpus, as JSON Lines")
	manpages   = flag.String("manpages", "/usr/share/man", "the folder of translated manual pages")
	data       = flag.String("data", "data", "the folder to write to")
	shrink     = flag.Int("shrink", 1, "divide the number of documents by this")
)

type documents = iter.Seq[corpus.Document]

var source = sync.OnceValue(func() []corpus.Document {
	if *corpusPath == "" {
		log.Fatal("give the benchmark corpus with -corpus")
	}
	return corpus.Must(corpus.Read[corpus.Document](*corpusPath))
})

func sized(count int) int { return max(count / *shrink, 2) }

func first(count int) []corpus.Document { return source()[:min(sized(count), len(source()))] }

func workloads() map[string]func(path string) error {
	lines := func(all documents) func(string) error {
		return func(path string) error { return writeLines(path, all, nil) }
	}
	all := map[string]func(string) error{
		"kernel.jsonl":        func(path string) error { return lines(slices.Values(first(len(source()))))(path) },
		"hundred.jsonl":       func(path string) error { return lines(slices.Values(first(100)))(path) },
		"short.jsonl":         lines(prose{1, 1_000_000, 10, 20, 0.1}.documents),
		"long.jsonl":          lines(prose{2, 500, 35_000, 35_000, 0.1}.documents),
		"unique.jsonl":        lines(prose{3, 60_000, 130, 230, 0}.documents),
		"near-90.jsonl":       lines(prose{4, 60_000, 130, 230, 0.9}.documents),
		"scale-100k.jsonl":    lines(prose{5, 100_000, 30, 60, 0.1}.documents),
		"scale-1m.jsonl":      lines(prose{5, 1_000_000, 30, 60, 0.1}.documents),
		"scale-10m.jsonl":     lines(prose{5, 10_000_000, 30, 60, 0.1}.documents),
		"template-10k.jsonl":  lines(template(10_000)),
		"template-100k.jsonl": lines(template(100_000)),
		"one-line.jsonl":      lines(oneLine(100_000)),
		"plain.jsonl":         func(path string) error { return lines(slices.Values(plain()))(path) },
		"plain-pairs.jsonl":   func(path string) error { return writeLines(path, slices.Values(truePairs(plain())), nil) },
		"folder":              func(path string) error { return writeFolder(path, first(50_000)) },
	}
	all["kernel.csv"], all["kernel.parquet"] = writeCSV, writeParquet
	all["kernel.jsonl.gz"], all["kernel.jsonl.zst"] = compressed(all["kernel.jsonl"], true), compressed(all["kernel.jsonl"], false)
	for name, languages := range map[string][]string{"chinese": {"zh_CN", "zh_TW"}, "russian": {"ru"}, "european": {"de", "fr"}} {
		for suffix, rewrite := range map[string]func([]byte) []byte{".jsonl": nil, "-escaped.jsonl": escape} {
			all[name+suffix] = func(path string) error {
				passages, err := manualPassages(languages)
				if err != nil {
					return err
				}
				return writeLines(path, slices.Values(passages[:sized(len(passages))]), rewrite)
			}
		}
	}
	return all
}

func main() {
	log.SetFlags(0)
	flag.Parse()
	all := workloads()
	for _, name := range flag.Args() {
		write, known := all[name]
		if !known {
			log.Fatalf("no workload %q: there are %s", name, strings.Join(slices.Sorted(maps.Keys(all)), ", "))
		}
		path := filepath.Join(*data, name)
		if _, err := os.Stat(path); err == nil {
			continue
		}
		log.Println("generating", path)
		// An interrupted run must not leave a short workload to be found later.
		partial := path + ".partial"
		corpus.Check(errors.Join(os.MkdirAll(*data, 0o777), os.RemoveAll(partial), write(partial)))
		corpus.Check(os.Rename(partial, path))
	}
}

func writeLines[T corpus.Document | corpus.Pair](path string, values iter.Seq[T], rewrite func([]byte) []byte) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer file.Close()
	out := bufio.NewWriterSize(file, 1<<20)
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	for value := range values {
		buffer.Reset()
		if err := encoder.Encode(value); err != nil {
			return err
		}
		line := buffer.Bytes()
		if rewrite != nil {
			line = rewrite(line)
		}
		if _, err := out.Write(line); err != nil {
			return err
		}
	}
	return out.Flush()
}

// escape spells all but ASCII as \uXXXX, as Python's json module does.
func escape(line []byte) (escaped []byte) {
	for _, r := range string(line) {
		if r < utf8.RuneSelf {
			escaped = append(escaped, byte(r))
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, unit)
		}
	}
	return escaped
}

func writeFolder(root string, all []corpus.Document) error {
	for i, document := range all {
		path := filepath.Join(root, fmt.Sprintf("%03d/%05d.txt", i/500, i))
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(document.Text), 0o666)); err != nil {
			return err
		}
	}
	return nil
}
