package analysis

import (
	"encoding/binary"
	"math/bits"
	"unicode/utf8"
)

const highBits = 0x8080808080808080

func load(bytes []byte) uint64 { return binary.LittleEndian.Uint64(bytes) }

// firstHighByte returns the position of the first of eight bytes that is not ASCII.
func firstHighByte(eight uint64) int { return bits.TrailingZeros64(eight&highBits) / 8 }

// asciiPrefix returns how many bytes of ASCII text starts with.
func asciiPrefix(text []byte) int {
	rest := text
	for len(rest) >= 32 && (load(rest)|load(rest[8:])|load(rest[16:])|load(rest[24:]))&highBits == 0 {
		rest = rest[32:]
	}
	for ; len(rest) >= 8; rest = rest[8:] {
		if eight := load(rest); eight&highBits != 0 {
			return len(text) - len(rest) + firstHighByte(eight)
		}
	}
	for len(rest) > 0 && rest[0] < utf8.RuneSelf {
		rest = rest[1:]
	}
	return len(text) - len(rest)
}

// highBytes returns a bit for each byte that is not ASCII.
func highBytes(bytes *[blockSize]byte) uint64 {
	eight := func(at int) uint64 { return load(bytes[at:]) & highBits * 0x0002040810204081 >> 56 << at }
	return eight(0) | eight(8) | eight(16) | eight(24) | eight(32) | eight(40) | eight(48) | eight(56)
}
