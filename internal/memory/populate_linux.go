package memory

import "golang.org/x/sys/unix"

// Huge pages would be faster still on bare metal, but cost three times as much in
// a virtual machine that hands its free ones back to the host.
func populate(region []byte) {
	_ = unix.Madvise(region, unix.MADV_POPULATE_WRITE) // only advice
}
