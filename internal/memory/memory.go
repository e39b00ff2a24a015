// Package memory allocates the large tables that are read at random.
package memory

import "unsafe"

const hugePage = 2 << 20

// Make is make for element types without pointers. It asks the system to back a
// large slice with huge pages, which saves most page faults and TLB misses.
func Make[T any](length, capacity int) []T {
	slice := make([]T, length, capacity)
	var element T
	if size := capacity * int(unsafe.Sizeof(element)); size >= hugePage {
		preferHugePages(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(slice))), size))
	}
	return slice
}

// Grow makes room for n more elements, at least doubling the capacity if it must.
func Grow[T any](slice []T, n int) []T {
	if len(slice)+n <= cap(slice) {
		return slice
	}
	return append(Make[T](0, max(2*cap(slice), len(slice)+n)), slice...)
}
