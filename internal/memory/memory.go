// Package memory speeds up the large tables that are read at random.
package memory

import "unsafe"

// worthPopulating is a size from which the runtime aligns an allocation to a page.
const worthPopulating = 64 << 10

// Make returns a zeroed slice that will be used in full. The system maps it at once,
// which costs far less than a fault for each page, or two if it is read first.
func Make[T any](length int) []T {
	slice := make([]T, length)
	var element T
	if size := length * int(unsafe.Sizeof(element)); size >= worthPopulating {
		populate(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(slice))), size))
	} else {
		clear(slice) // a write maps a fresh page in one fault
	}
	return slice
}

// Grow makes room for n more elements, at least doubling the capacity if it must.
func Grow[T any](slice []T, n int) []T {
	if len(slice)+n <= cap(slice) {
		return slice
	}
	return append(Make[T](max(2*cap(slice), len(slice)+n))[:0], slice...)
}

// PrefetchStart starts loading the first few kilobytes of a slice. The processor
// follows on by itself from there.
func PrefetchStart[T any](slice []T) {
	const line = 64
	var lines [32]*uint32
	var element T
	start, size := unsafe.Pointer(unsafe.SliceData(slice)), len(slice)*int(unsafe.Sizeof(element))
	count := min(size/line, len(lines))
	for i := range count {
		lines[i] = (*uint32)(unsafe.Add(start, i*line))
	}
	Prefetch(lines[:count])
}

// PrefetchText is [PrefetchStart] for a string.
func PrefetchText(text string) { PrefetchStart(unsafe.Slice(unsafe.StringData(text), len(text))) }
