package records

import (
	"encoding/binary"
	"math/bits"
	"unicode/utf16"
	"unicode/utf8"
)

// unescapeSlack is how far past its result unescape may write.
const unescapeSlack = 128

// unescape decodes the inside of a JSON string. It stops at a quote, a control
// character, a bad escape or the end of src. Half a surrogate pair is U+FFFD.
func unescape(dst, src []byte) (w, r int) {
	for {
		written, read := unescapeBlocks(dst[w:], src[r:])
		w, r = w+written, r+read
		if r == len(src) || w+utf8.UTFMax > len(dst) || src[r] == '"' || src[r] < ' ' {
			return w, r
		}
		switch {
		case src[r] != '\\':
			dst[w] = src[r]
			w, r = w+1, r+1
		case r+1 < len(src) && escaped[src[r+1]] != 0:
			dst[w] = escaped[src[r+1]]
			w, r = w+1, r+2
		default:
			if written, read = unescapeCodes(dst[w:], src[r:]); read == 0 {
				return w, r
			}
			w, r = w+written, r+read
		}
	}
}

// escaped is what each character stands for after a backslash.
var escaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// unescapeWords decodes plain bytes and two-byte escapes, eight bytes at a time.
// It stops at anything else, and short of the end of either slice.
func unescapeWords(dst, src []byte) (w, r int) {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for r+8 < len(src) && w+8 <= len(dst) {
		x := binary.LittleEndian.Uint64(src[r:])
		binary.LittleEndian.PutUint64(dst[w:], x)
		// Flipping bit 1 puts the quote next to the control characters.
		special := ((x ^ 0x02*ones - 0x21*ones) | (x ^ '\\'*ones - ones)) &^ x & highs
		if special == 0 {
			w, r = w+8, r+8
			continue
		}
		n := bits.TrailingZeros64(special) / 8
		w, r = w+n, r+n
		c := escaped[src[r+1]]
		if src[r] != '\\' || c == 0 {
			break
		}
		dst[w] = c
		w, r = w+1, r+2
	}
	return w, r
}

// unescapeCodes decodes a run of \uXXXX, and the single spaces between them.
func unescapeCodes(dst, src []byte) (w, r int) {
	for w+utf8.UTFMax < len(dst) {
		c := code(src[r:])
		if c < 0 {
			break
		}
		r += 6
		if utf16.IsSurrogate(c) {
			if c = utf16.DecodeRune(c, code(src[r:])); c != utf8.RuneError {
				r += 6
			}
		}
		switch {
		case c >= 0x800 && c <= 0xffff:
			binary.LittleEndian.PutUint32(dst[w:], uint32(0x8080e0|c>>12|c>>6&0x3f<<8|c&0x3f<<16))
			w += 3
		case c >= 0x80 && c < 0x800:
			binary.LittleEndian.PutUint16(dst[w:], uint16(0x80c0|c>>6|c&0x3f<<8))
			w += 2
		default:
			w += utf8.EncodeRune(dst[w:], c)
		}
		if r < len(src) && src[r] == ' ' {
			dst[w] = ' '
			w, r = w+1, r+1
		}
	}
	return w, r
}

// code is the value of the \uXXXX that starts src, or negative.
func code(src []byte) rune {
	if len(src) < 6 || string(src[:2]) != `\u` {
		return -1
	}
	return (hexPlusOne[src[2]]-1)<<12 | (hexPlusOne[src[3]]-1)<<8 | (hexPlusOne[src[4]]-1)<<4 | (hexPlusOne[src[5]] - 1)
}

var hexPlusOne = [256]rune{
	'0': 1, 2, 3, 4, 5, 6, 7, 8, 9, 10,
	'A': 11, 12, 13, 14, 15, 16,
	'a': 11, 12, 13, 14, 15, 16,
}
