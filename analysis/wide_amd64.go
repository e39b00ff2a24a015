//go:build !purego

package analysis

import "golang.org/x/sys/cpu"

// These steps need instructions that only AVX-512 has: one that packs chosen bytes,
// and a 64-bit multiplication. AVX2 and NEON take the plain Go path.
var wide = cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ && cpu.X86.HasAVX512BW && cpu.X86.HasAVX512VBMI2

//go:noescape
func listEdgesAVX512(starts, ends []uint32, blocks []edges)

// hashPaddedAVX512 needs eight tokens or more.
//
//go:noescape
func hashPaddedAVX512(hashes []uint64, text []byte, starts, ends []uint32) (anyLonger bool)

func listEdges(starts, ends []uint32, blocks []edges) {
	if wide {
		listEdgesAVX512(starts, ends, blocks)
	} else {
		listEdgesGo(starts, ends, blocks)
	}
}

func hashPadded(hashes []uint64, text []byte, starts, ends []uint32) (anyLonger bool) {
	if wide && len(starts) >= 8 {
		return hashPaddedAVX512(hashes, text, starts, ends)
	}
	return hashPaddedGo(hashes, text, starts, ends)
}
