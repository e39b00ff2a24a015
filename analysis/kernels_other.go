//go:build purego || !(amd64 || arm64)

package analysis

func classify(text []byte, blocks []block) { classifyGo(text, blocks) }

func listEdges(starts, ends []uint32, blocks []edges) { listEdgesGo(starts, ends, blocks) }

func hashPadded(hashes []uint64, text []byte, starts, ends []uint32) (anyLonger bool) {
	return hashPaddedGo(hashes, text, starts, ends)
}
