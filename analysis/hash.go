package analysis

import (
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

// wordMasks[n] keeps the first n of 16 little-endian bytes. Its length is a power of two.
var wordMasks = func() (masks [2 * paddedWord][2]uint64) {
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

// appendHashes appends [Hash] of each token.
func (c *chunk) appendHashes(dst []uint64) []uint64 {
	starts, ends, before := c.starts, c.ends[:len(c.starts)], len(dst)
	dst = slices.Grow(dst, len(starts))[:before+len(starts)]
	hashes := dst[before:][:len(starts)]
	if hashPadded(hashes, c.text, starts, ends) {
		for i, start := range starts {
			if ends[i]-start > paddedWord {
				hashes[i] = xxhash.Sum64(c.word(i))
			}
		}
	}
	return dst
}

// hashPaddedGo hashes each token of up to 16 bytes, and reports whether any
// has more. XXH64 is unrolled here for that length, because a call for each word
// costs more than the hash does. It reads 16 bytes from each start, as split allows.
func hashPaddedGo(hashes []uint64, text []byte, starts, ends []uint32) (anyLonger bool) {
	base := unsafe.Pointer(unsafe.SliceData(text))
	hashes, ends = hashes[:len(starts)], ends[:len(starts)]
	var room uint32
	for i, start := range starts {
		length := ends[i] - start
		room |= paddedWord - length
		word, mask := (*[paddedWord]byte)(unsafe.Add(base, start)), &wordMasks[length%uint32(len(wordMasks))]
		low, high := load(word[:])&mask[0], load(word[8:])&mask[1]
		h := (prime5 + paddedWord) ^ bits.RotateLeft64(low*prime2, 31)*prime1
		h = (bits.RotateLeft64(h, 27)*prime1 + prime4) ^ bits.RotateLeft64(high*prime2, 31)*prime1
		h = bits.RotateLeft64(h, 27)*prime1 + prime4
		h = (h ^ h>>33) * prime2
		h = (h ^ h>>29) * prime3
		hashes[i] = h ^ h>>32
	}
	return int32(room) < 0
}

// hashes returns the tokens' hashes, valid until the next chunk.
func (c *chunk) hashes() []uint64 {
	c.hashed = c.appendHashes(c.hashed[:0])
	return c.hashed
}
