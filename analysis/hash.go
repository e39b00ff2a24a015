package analysis

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/cespare/xxhash/v2"
)

// paddedWord is the length to which short words are filled with zeros before
// hashing, so that the hash has no branches to mispredict.
const paddedWord = 16

// Hash returns a token's 64-bit hash: XXH64 of its bytes, padded with zeros to
// at least 16.
func Hash(word string) uint64 {
	if len(word) > paddedWord {
		return xxhash.Sum64String(word)
	}
	var padded [paddedWord]byte
	copy(padded[:], word)
	return xxhash.Sum64(padded[:])
}

// wordMasks[n] keeps the first n of 16 little-endian bytes.
var wordMasks = func() (masks [paddedWord + 1][2]uint64) {
	for n := range masks {
		masks[n] = [2]uint64{1<<(8*n) - 1, 1<<(8*max(n-8, 0)) - 1}
	}
	return masks
}()

// XXH64's constants.
const (
	prime1 = 0x9E3779B185EBCA87
	prime2 = 0xC2B2AE3D27D4EB4F
	prime3 = 0x165667B19E3779F9
	prime4 = 0x85EBCA77C2B2AE63
	prime5 = 0x27D4EB2F165667C5
)

// appendHashes appends [Hash] of each token. XXH64 is unrolled here for exactly
// 16 bytes, because a call for each word costs more than the hash does.
func (c *chunk) appendHashes(dst []uint64) []uint64 {
	starts, ends, before := c.starts, c.ends[:len(c.starts)], len(dst)
	dst = slices.Grow(dst, len(starts))[:before+len(starts)]
	hashes := dst[before:][:len(starts)]
	text := unsafe.Pointer(unsafe.SliceData(c.text))
	for i, start := range starts {
		length := ends[i] - start
		if length > paddedWord {
			hashes[i] = xxhash.Sum64(c.word(i))
			continue
		}
		// split pads the text, so 16 bytes can be read from any token's start.
		word, mask := (*[paddedWord]byte)(unsafe.Add(text, start)), &wordMasks[length]
		low, high := binary.LittleEndian.Uint64(word[:])&mask[0], binary.LittleEndian.Uint64(word[8:])&mask[1]
		h := (prime5 + paddedWord) ^ bits.RotateLeft64(low*prime2, 31)*prime1
		h = (bits.RotateLeft64(h, 27)*prime1 + prime4) ^ bits.RotateLeft64(high*prime2, 31)*prime1
		h = bits.RotateLeft64(h, 27)*prime1 + prime4
		h = (h ^ h>>33) * prime2
		h = (h ^ h>>29) * prime3
		hashes[i] = h ^ h>>32
	}
	return dst
}

// hashes returns the tokens' hashes, valid until the next chunk.
func (c *chunk) hashes() []uint64 {
	c.hashed = c.appendHashes(c.hashed[:0])
	return c.hashed
}
