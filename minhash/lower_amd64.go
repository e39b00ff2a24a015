//go:build !purego

package minhash

import "golang.org/x/sys/cpu"

//go:noescape
func lowerAVX2(s *Signature, h *Hasher, shingles []uint64)

//go:noescape
func lowerAVX512(s *Signature, h *Hasher, shingles []uint64)

// lower needs at least one shingle.
func lower(s *Signature, h *Hasher, shingles []uint64) {
	switch {
	case cpu.X86.HasAVX512F:
		lowerAVX512(s, h, shingles)
	case cpu.X86.HasAVX2:
		lowerAVX2(s, h, shingles)
	default:
		lowerGo(s, h, shingles)
	}
}
