package records

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/simidx/simidx/internal/testkit"
)

// BenchmarkFiles reads each path in the list SIMIDX_BENCH_FILES, and copies it in its own format.
func BenchmarkFiles(b *testing.B) {
	for _, path := range filepath.SplitList(os.Getenv("SIMIDX_BENCH_FILES")) {
		name := filepath.Base(path)
		b.Run("read/"+name, func(b *testing.B) {
			for b.Loop() {
				in, err := Open([]string{path}, Options{})
				testkit.Must(b, err)
				for batch, err := range in.Batches(context.Background()) {
					testkit.Must(b, err)
					batch.Release()
				}
			}
		})
		b.Run("copy/"+name, func(b *testing.B) {
			out := filepath.Join(b.TempDir(), name)
			for b.Loop() {
				testkit.Must(b, filterTo(io.Discard, Options{}, out, keepAll, path))
			}
		})
	}
}
