//go:build (amd64 || arm64) && !purego

package analysis

import "math/bits"

// bitPlaces has, for each value of a byte, the positions of its set bits, one to a byte.
var bitPlaces = func() (places [256]uint64) {
	for b := 1; b < len(places); b++ {
		places[b] = places[b&(b-1)]<<8 | uint64(bits.TrailingZeros(uint(b)))
	}
	return places
}()
