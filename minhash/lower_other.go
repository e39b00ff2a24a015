//go:build purego || !(amd64 || arm64)

package minhash

func lower(s *Signature, h *Hasher, shingles []uint64) { lowerGo(s, h, shingles) }
