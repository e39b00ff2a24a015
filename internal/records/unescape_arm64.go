//go:build !purego

package records

func unescapeBlocks(dst, src []byte) (w, r int) { return unescapeNEON(dst, src, &escaped) }

// unescapeNEON is unescapeWords for 64 bytes at a time.
//
//go:noescape
func unescapeNEON(dst, src []byte, escaped *[256]byte) (w, r int)
