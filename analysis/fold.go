package analysis

import (
	"encoding/binary"
	"math/bits"
	"unicode/utf8"
	"unsafe"
)

// shortGap is how much ASCII between two other characters is copied with no branch.
const shortGap = 16

// A window is a block of the source, and what may be read after it.
type window [blockSize + shortGap]byte

// foldByRules writes the folded form of source, up to the first character that has no
// simple rule or starts at or past a limit. out needs room for that, and a window more.
func foldByRules(out, source []byte, limit int) (read, written int) {
	var last window
	for read < limit {
		run := copy(out[written:], source[read:read+asciiPrefix(source[read:limit])])
		if read, written = read+run, written+run; read == limit {
			break
		}
		w := &last
		if len(source)-read >= len(last) {
			w = (*window)(source[read:])
		} else {
			clear(last[copy(last[:], source[read:]):])
		}
		high := highBytes((*[blockSize]byte)(w[:])) & (1<<min(limit-read, blockSize) - 1)
		some, folded, stopped := w.fold(out[written:], high)
		if read, written = read+some, written+folded; stopped {
			break
		}
	}
	return read, written
}

// fold goes from one character above ASCII to the next by their bits, so that no
// branch depends on where words end.
func (w *window) fold(out []byte, high uint64) (read, written int, stopped bool) {
	to := unsafe.Pointer(unsafe.SliceData(out))
	for high != 0 {
		at := bits.TrailingZeros64(high) % blockSize
		for gap := read; ; gap += shortGap {
			*(*[shortGap]byte)(unsafe.Add(to, written+gap-read)) = *(*[shortGap]byte)(w[gap&(blockSize-1):])
			if gap+shortGap >= at {
				break
			}
		}
		written += at - read
		var r uint32
		switch four := binary.LittleEndian.Uint32(w[at:]); {
		case four&0xC0E0 == 0x80C0:
			r, read, high = four&0x1F<<6|four>>8&0x3F, at+2, high&^(3<<at)
		case four&0xC0C0F0 == 0x8080E0 && four&0x200F != 0:
			r, read, high = four&0x0F<<12|four>>2&0xFC0|four>>16&0x3F, at+3, high&^(7<<at)
		case four&0xC0C0F0FF == 0x808090F0: // the first plane above 16 bits, which has the emoji
			r, read, high = four&0x1F00<<4|four>>10&0xFC0|four>>24&0x3F, at+utf8.UTFMax, high&^(15<<at)
		}
		rule := rule(rules[r].Load())
		if uint(rule.kind()-1) >= longestRule {
			return at, written, true
		}
		binary.LittleEndian.PutUint64((*[8]byte)(unsafe.Add(to, written))[:], uint64(rule))
		written += rule.kind()
	}
	return read, written, false
}
