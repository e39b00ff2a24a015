//go:build purego || !(amd64 || arm64)

package minhash

func widen(s *Signature, h *Hasher, shingles []uint64) { widenGo(s, h, shingles) }
