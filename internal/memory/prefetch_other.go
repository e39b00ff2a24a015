//go:build !(amd64 || arm64) || purego

package memory

// Prefetch does nothing on this processor.
func Prefetch([]*uint32) {}
