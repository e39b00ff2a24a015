//go:build !purego

package minhash

// lower uses NEON, which every arm64 CPU has. It needs at least one shingle.
//
//go:noescape
func lower(s *Signature, h *Hasher, shingles []uint64)
