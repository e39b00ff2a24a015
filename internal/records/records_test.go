package records

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/simidx/simidx/internal/testkit"
)

// lay writes files, given as name and content in turn, in a new working folder.
func lay(t *testing.T, files ...string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for pair := range slices.Chunk(files, 2) {
		testkit.Must(t, os.MkdirAll(filepath.Dir(pair[0]), 0o755))
		testkit.Must(t, os.WriteFile(pair[0], []byte(pair[1]), 0o644))
	}
}

func content(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	testkit.Must(t, err)
	return string(data)
}

// read returns the records that come before any error.
func read(options Options, paths ...string) ([]Record, error) {
	in, err := Open(paths, options)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	return collect(in)
}

func collect(in *Input) (all []Record, _ error) {
	for b, err := range in.Batches(context.Background()) {
		if err != nil {
			return all, err
		}
		all = append(all, b.Records...)
	}
	return all, nil
}

// brief spells records as id=text, with ! for the text of one with a problem.
func brief(all []Record) string {
	var parts []string
	for _, r := range all {
		if r.Problem != nil {
			r.Text += "!"
		}
		parts = append(parts, filepath.ToSlash(r.ID)+"="+r.Text)
	}
	return strings.Join(parts, "|")
}

// filter copies the records for which keep is true to out, and returns what went to standard output.
func filter(options Options, out string, keep func(Record) bool, paths ...string) (string, error) {
	var stdout bytes.Buffer
	err := filterTo(&stdout, options, out, keep, paths...)
	return stdout.String(), err
}

func filterTo(stdout io.Writer, options Options, out string, keep func(Record) bool, paths ...string) error {
	in, err := Open(paths, options)
	if err != nil {
		return err
	}
	defer in.Close()
	output, err := in.NewOutput(out, stdout)
	if err != nil {
		return err
	}
	defer output.Abort()
	var kept []bool
	for b, err := range in.Batches(context.Background()) {
		if err != nil {
			return err
		}
		kept = kept[:0]
		for _, r := range b.Records {
			kept = append(kept, keep(r))
		}
		if err := output.Write(b, kept); err != nil {
			return err
		}
		b.Release()
	}
	return output.Commit()
}

func keepAll(Record) bool { return true }

func notDrop(r Record) bool { return r.Text != "drop" }

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want one with %q", err, part)
		}
	}
}

func wantEqual[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got  %#v\nwant %#v", got, want)
	}
}
