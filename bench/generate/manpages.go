package main

import (
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/simidx/simidx/bench/internal/corpus"
)

const passageBytes = 1000

var (
	roffRequest = regexp.MustCompile(`(?m)^[.'].*\n`)
	roffEscape  = regexp.MustCompile(`\\(?:[f*n]?(?:\[[^]]*]|\(..)|[f*n].|.)`)
)

// manualPassages cuts the prose of manual pages into passages.
func manualPassages(languages []string) ([]corpus.Document, error) {
	var passages []corpus.Document
	for _, language := range languages {
		paths, err := filepath.Glob(filepath.Join(*manpages, language, "man*", "*.gz"))
		if err != nil || len(paths) == 0 {
			return nil, fmt.Errorf("no manual pages in %s: install them, or set -manpages", filepath.Join(*manpages, language))
		}
		for _, path := range paths {
			if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
				continue
			}
			page, err := readGzip(path)
			if err != nil {
				return nil, err
			}
			page = strings.ReplaceAll(roffRequest.ReplaceAllString(page, ""), `\-`, "-")
			passage := ""
			for line := range strings.Lines(roffEscape.ReplaceAllString(page, "")) {
				if passage += line; len(passage) >= passageBytes {
					id := fmt.Sprintf("%s/%s#%d", language, filepath.Base(path), len(passages))
					passages, passage = append(passages, corpus.Document{ID: id, Text: passage}), ""
				}
			}
		}
	}
	return passages, nil
}

func readGzip(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	reader, err := gzip.NewReader(file)
	if err != nil {
		return "", err
	}
	page, err := io.ReadAll(reader)
	return string(page), err
}
