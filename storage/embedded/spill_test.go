package embedded

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/simidx/simidx/internal/testkit"
	"github.com/simidx/simidx/storage"
)

func TestSpillingRemovesOnlyAbandonedFolders(t *testing.T) {
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	t.Setenv("TMP", temporary)
	spilled := func() *store {
		opened, err := Throwaway(t.Context(), storage.Config{
			Memory:    1 << 20,
			Negotiate: func(string, string) (storage.Analysis, error) { return storage.Analysis{}, nil },
		})
		testkit.Must(t, err)
		s := opened.(*store)
		testkit.Must(t, s.spill())
		return s
	}
	running := spilled()
	lockedAt := map[string]time.Time{
		filepath.Join(running.folder.path, spillLockName):          time.Now().Add(-time.Hour),
		filepath.Join(temporary, "simidx-killed", spillLockName):   time.Now().Add(-time.Hour),
		filepath.Join(temporary, "simidx-starting", spillLockName): time.Now(),
		filepath.Join(temporary, "simidx-index", lockName):         time.Now().Add(-time.Hour),
	}
	for path, when := range lockedAt {
		testkit.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		testkit.Must(t, os.WriteFile(path, nil, 0o600))
		testkit.Must(t, os.Chtimes(path, when, when))
	}
	testkit.Must(t, spilled().Close())
	left, err := filepath.Glob(filepath.Join(temporary, "*"))
	testkit.Must(t, err)
	if want := []string{running.folder.path, filepath.Join(temporary, "simidx-index"), filepath.Join(temporary, "simidx-starting")}; !slices.Equal(left, want) {
		t.Errorf("got %v, want %v", left, want)
	}
	testkit.Must(t, running.Close())
}
