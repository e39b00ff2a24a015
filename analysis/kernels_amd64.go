//go:build !purego

package analysis

import "golang.org/x/sys/cpu"

var hasAVX512 = cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ && cpu.X86.HasAVX512BW

//go:noescape
func classifyAVX2(text []byte, blocks []block)

func classify(text []byte, blocks []block) {
	if cpu.X86.HasAVX2 {
		classifyAVX2(text, blocks)
	} else {
		classifyGo(text, blocks)
	}
}

//go:noescape
func listEdgesAVX2(starts, ends []uint32, blocks []edges, places *[256]uint64)

func listEdges(starts, ends []uint32, blocks []edges) {
	if cpu.X86.HasAVX2 {
		listEdgesAVX2(starts, ends, blocks, &bitPlaces)
	} else {
		listEdgesGo(starts, ends, blocks)
	}
}

//go:noescape
func hashPaddedAVX512(hashes []uint64, text []byte, starts, ends []uint32) (anyLonger bool)

//go:noescape
func hashPaddedAVX2(hashes []uint64, text []byte, starts, ends []uint32) (anyLonger bool)

func hashPadded(hashes []uint64, text []byte, starts, ends []uint32) (anyLonger bool) {
	const leastForKernels = 8
	switch {
	case len(starts) < leastForKernels || !cpu.X86.HasAVX2:
		return hashPaddedGo(hashes, text, starts, ends)
	case hasAVX512:
		return hashPaddedAVX512(hashes, text, starts, ends)
	default:
		return hashPaddedAVX2(hashes, text, starts, ends)
	}
}
