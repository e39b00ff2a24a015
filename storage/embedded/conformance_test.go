package embedded_test

import (
	"path/filepath"
	"testing"

	"github.com/simidx/simidx/storage/embedded"
	"github.com/simidx/simidx/storage/storagetest"
)

func TestConformance(t *testing.T) {
	const tiny = 256 << 10 // so that segments are sealed and merged
	for name, backend := range map[string]storagetest.Backend{
		"durable":        {Open: embedded.Open},
		"durable tiny":   {Open: embedded.Open, Memory: tiny},
		"throwaway":      {Open: embedded.Throwaway, Volatile: true},
		"throwaway tiny": {Open: embedded.Throwaway, Volatile: true, Memory: tiny},
	} {
		backend.NewLocation = func(t *testing.T) string { return filepath.Join(t.TempDir(), "index") }
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			storagetest.Run(t, backend)
		})
	}
}
