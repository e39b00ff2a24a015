//go:build !purego

package minhash

import "golang.org/x/sys/cpu"

//go:noescape
func widenAVX2(s *Signature, h *Hasher, shingles []uint64)

//go:noescape
func widenAVX512(s *Signature, h *Hasher, shingles []uint64)

// widen needs at least one shingle.
func widen(s *Signature, h *Hasher, shingles []uint64) {
	switch {
	case cpu.X86.HasAVX512F:
		widenAVX512(s, h, shingles)
	case cpu.X86.HasAVX2:
		widenAVX2(s, h, shingles)
	default:
		widenGo(s, h, shingles)
	}
}
