package memory

import "golang.org/x/sys/unix"

// preferHugePages needs a page-aligned start, which large allocations have.
func preferHugePages(region []byte) {
	_ = unix.Madvise(region, unix.MADV_HUGEPAGE) // only advice
}
