//go:build unix

package atomicfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/simidx/simidx/internal/testkit"
)

func put(path, text string) error {
	return WriteFile(path, func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	})
}

func expect(t *testing.T, path, text string, entries int) {
	t.Helper()
	got, err := os.ReadFile(path)
	testkit.Must(t, err)
	found, err := os.ReadDir(filepath.Dir(path))
	testkit.Must(t, err)
	if string(got) != text || len(found) != entries {
		t.Fatalf("got %q among %v, want %q among %d entries", got, found, text, entries)
	}
}

func TestReplacesOnlyAtCommitAndKeepsPermissions(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out")
	testkit.Must(t, put(path, "old"))
	testkit.Must(t, os.Chmod(path, 0o660))
	failure := errors.New("no")
	err := WriteFile(path, func(w io.Writer) error {
		_, _ = w.Write(make([]byte, writeBackStep+1))
		if runtime.GOOS == "linux" {
			expect(t, path, "old", 1) // so a kill leaves nothing
		}
		return failure
	})
	if !errors.Is(err, failure) {
		t.Fatal(err)
	}
	expect(t, path, "old", 1)
	testkit.Must(t, put(path, "new"))
	expect(t, path, "new", 1)
	if info, _ := os.Stat(path); info.Mode().Perm() != 0o660 {
		t.Fatal(info.Mode())
	}
}

func TestFolderChangesOnlyAtCommit(t *testing.T) {
	root := filepath.Join(t.TempDir(), "out")
	fill := func(name, text string) *Dir {
		d, err := CreateDir(root + "/")
		testkit.Must(t, err)
		w, err := d.Create(name, 0o644)
		testkit.Must(t, err)
		_, err = io.WriteString(w, text)
		testkit.Must(t, errors.Join(err, w.Close()))
		return d
	}
	fill("sub/a", "dropped").Abort()
	if left, _ := os.ReadDir(filepath.Dir(root)); len(left) > 0 {
		t.Fatal(left)
	}
	testkit.Must(t, fill("sub/a", "old").Commit())
	testkit.Must(t, fill("b", "beside").Commit())
	d := fill("sub/a", "new")
	expect(t, filepath.Join(root, "sub/a"), "old", 1)
	testkit.Must(t, d.Commit())
	expect(t, filepath.Join(root, "sub/a"), "new", 1)
	expect(t, filepath.Join(root, "b"), "beside", 2)
}

func TestWritesThroughDanglingLink(t *testing.T) {
	dir := t.TempDir()
	testkit.Must(t, os.Symlink("real", filepath.Join(dir, "link")))
	testkit.Must(t, put(filepath.Join(dir, "link"), "text"))
	expect(t, filepath.Join(dir, "real"), "text", 2)
}

func TestWritesPipeAndDescriptorInPlace(t *testing.T) {
	fifo := filepath.Join(t.TempDir(), "fifo")
	testkit.Must(t, syscall.Mkfifo(fifo, 0o600))
	done := make(chan error)
	go func() { done <- put(fifo, "piped") }()
	expect(t, fifo, "piped", 1)
	testkit.Must(t, <-done)

	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	testkit.Must(t, err)
	defer log.Close()
	_, _ = log.WriteString("before ")
	testkit.Must(t, put(fmt.Sprint("/dev/fd/", log.Fd()), "after"))
	expect(t, log.Name(), "before after", 1)
}

func TestErrorNamesThePath(t *testing.T) {
	for _, path := range []string{t.TempDir(), filepath.Join(t.TempDir(), "missing", "out")} {
		if err := put(path, ""); err == nil || !strings.HasPrefix(err.Error(), "cannot write "+path+": ") {
			t.Error(err)
		}
	}
}
