//go:build !purego

package analysis

//go:noescape
func classifyNEON(text []byte, blocks []block, classes *[256]byte)

func classify(text []byte, blocks []block) { classifyNEON(text, blocks, &byteClasses) }

//go:noescape
func listEdgesNEON(starts, ends []uint32, blocks []edges, places *[256]uint64)

func listEdges(starts, ends []uint32, blocks []edges) {
	listEdgesNEON(starts, ends, blocks, &bitPlaces)
}

// NEON cannot multiply 64-bit lanes, and building that from 32-bit ones takes more
// cycles than the scalar multiplier does.
func hashPadded(hashes []uint64, text []byte, starts, ends []uint32) (anyLonger bool) {
	return hashPaddedGo(hashes, text, starts, ends)
}
