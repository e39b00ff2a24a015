//go:build !purego

package records

import "golang.org/x/sys/cpu"

func unescapeBlocks(dst, src []byte) (w, r int) {
	if cpu.X86.HasAVX2 && cpu.X86.HasBMI1 {
		return unescapeAVX2(dst, src, &escaped)
	}
	return unescapeWords(dst, src)
}

// unescapeAVX2 is unescapeWords for 64 bytes at a time.
//
//go:noescape
func unescapeAVX2(dst, src []byte, escaped *[256]byte) (w, r int)
