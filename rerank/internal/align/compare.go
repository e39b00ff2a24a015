package align

import (
	"encoding/binary"
	"math/bits"
	"unsafe"
)

// load reads the eight bytes at symbol i of a sequence, which [Padding] allows for
// every i up to its length. Bounds checks would double the wavefront's time.
func load[S Symbol](sequence *S, i int) uint64 {
	at := unsafe.Add(unsafe.Pointer(sequence), uintptr(i)*unsafe.Sizeof(*sequence))
	return binary.LittleEndian.Uint64((*[8]byte)(at)[:])
}

// commonPrefix counts the equal symbols at the start of a and b.
func commonPrefix[S Symbol](a, b []S) int {
	size := int(unsafe.Sizeof(a[0]))
	limit := min(len(a), len(b))
	x, y := unsafe.SliceData(a), unsafe.SliceData(b)
	for i := 0; i < limit; i += 8 / size {
		if differing := load(x, i) ^ load(y, i); differing != 0 {
			return min(limit, i+bits.TrailingZeros64(differing)/(8*size))
		}
	}
	return limit
}

// commonSuffix counts the equal symbols at the end of a and b.
func commonSuffix[S Symbol](a, b []S) int {
	stride := 8 / int(unsafe.Sizeof(a[0]))
	i, j := len(a), len(b)
	x, y := unsafe.SliceData(a), unsafe.SliceData(b)
	for min(i, j) >= stride && load(x, i-stride) == load(y, j-stride) {
		i, j = i-stride, j-stride
	}
	for min(i, j) > 0 && a[i-1] == b[j-1] {
		i, j = i-1, j-1
	}
	return len(a) - i
}
