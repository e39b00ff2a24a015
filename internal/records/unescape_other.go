//go:build (!amd64 && !arm64) || purego

package records

func unescapeBlocks(dst, src []byte) (w, r int) { return unescapeWords(dst, src) }
