//go:build !purego

package minhash

// widen uses NEON, which every arm64 CPU has. It needs at least one shingle.
//
//go:noescape
func widen(s *Signature, h *Hasher, shingles []uint64)
