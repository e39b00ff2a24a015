package modelfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/simidx/simidx/internal/testkit"
)

func save(path, body string, failure error) error {
	return Save(path, "toy", 3, func(w io.Writer) error {
		_, err := io.WriteString(w, body)
		return errors.Join(err, failure)
	})
}

func load(path, kind string, version int) (body string, err error) {
	err = Load(path, kind, version, func(r io.Reader) error {
		data, err := io.ReadAll(r)
		body = string(data)
		return err
	})
	return body, err
}

func TestFailedSaveKeepsTheOldModel(t *testing.T) {
	path := filepath.Join(t.TempDir(), "model")
	testkit.Must(t, save(path, "old", nil))
	if err := save(path, "new", io.ErrShortWrite); !errors.Is(err, io.ErrShortWrite) {
		t.Fatalf("failed save returned %v", err)
	}
	if body, err := load(path, "toy", 3); body != "old" || err != nil {
		t.Fatalf("loaded %q, %v", body, err)
	}
}

func TestWrongFilesAreRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "model")
	if _, err := load(path, "toy", 3); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("missing file: %v", err)
	}
	testkit.Must(t, save(path, "weights", nil))
	if _, err := load(path, "other", 3); !errors.Is(err, ErrKind) {
		t.Errorf("other kind: %v", err)
	}
	if _, err := load(path, "toy", 4); !errors.Is(err, errVersion) {
		t.Errorf("other version: %v", err)
	}
}

func TestAnyDamageIsFoundBeforeDecoding(t *testing.T) {
	path := filepath.Join(t.TempDir(), "model")
	testkit.Must(t, save(path, "weights", nil))
	good, err := os.ReadFile(path)
	testkit.Must(t, err)
	if !strings.HasPrefix(string(good), "simidx model toy 3\nweights") || len(good) != 19+7+8 {
		t.Fatalf("the file is %q", good)
	}
	for i := range good {
		flipped := slices.Clone(good)
		flipped[i] ^= 1
		for _, bad := range [][]byte{flipped, good[:i]} {
			testkit.Must(t, os.WriteFile(path, bad, 0o600))
			if body, err := load(path, "toy", 3); err == nil || body != "" {
				t.Errorf("%q gave %q, %v", bad, body, err)
			}
		}
	}
}

func TestOnlyAModelOfTheSameKindMayBeReplaced(t *testing.T) {
	path := filepath.Join(t.TempDir(), "model")
	testkit.Must(t, CheckTarget(path, "toy"))
	for content, allowed := range map[string]bool{"": true, "simidx model toy 1\ncut": true, "simidx model other 3\n": false, "a,b\n": false} {
		testkit.Must(t, os.WriteFile(path, []byte(content), 0o600))
		if err := CheckTarget(path, "toy"); (err == nil) != allowed {
			t.Errorf("%q: %v", content, err)
		}
	}
}
