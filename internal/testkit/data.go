// Package testkit holds what the tests of several packages share.
package testkit

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Must fails the test on an error.
func Must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// Path locates public test data under SIMIDX_TESTDATA, and skips the test when
// that is unset.
func Path(tb testing.TB, name string) string {
	tb.Helper()
	root := os.Getenv("SIMIDX_TESTDATA")
	if root == "" {
		tb.Skip("SIMIDX_TESTDATA is not set")
	}
	return filepath.Join(root, name)
}

// Read returns a file of public test data, decompressed if its name ends in .gz.
func Read(tb testing.TB, name string) []byte {
	tb.Helper()
	data, err := os.ReadFile(Path(tb, name))
	Must(tb, err)
	if !strings.HasSuffix(name, ".gz") {
		return data
	}
	reader, err := gzip.NewReader(bytes.NewReader(data))
	Must(tb, err)
	data, err = io.ReadAll(reader)
	Must(tb, err)
	return data
}

// Corpus returns the records of the file that SIMIDX_CORPUS names, and skips the
// benchmark when that is unset.
func Corpus[T any](b *testing.B) []T {
	b.Helper()
	path := os.Getenv("SIMIDX_CORPUS")
	if path == "" {
		b.Skip("SIMIDX_CORPUS is not set")
	}
	lines, err := os.ReadFile(path)
	Must(b, err)
	return Decode[T](b, lines)
}

// Decode parses JSON Lines.
func Decode[T any](tb testing.TB, lines []byte) []T {
	tb.Helper()
	var values []T
	for line := range bytes.Lines(lines) {
		var value T
		Must(tb, json.Unmarshal(line, &value))
		values = append(values, value)
	}
	return values
}

// Words returns the text "wFIRST … wLAST".
func Words(first, last int) string {
	words := make([]string, 0, last-first+1)
	for i := first; i <= last; i++ {
		words = append(words, fmt.Sprint("w", i))
	}
	return strings.Join(words, " ")
}
