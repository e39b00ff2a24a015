//go:build (amd64 || arm64) && !purego

package memory

// Prefetch starts loading the cache lines of some slots. Unlike a read it does not
// wait for them, so many more cache misses overlap.
//
//go:noescape
func Prefetch(slots []*uint32)
