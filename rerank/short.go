package rerank

import (
	"encoding/binary"
	"math/bits"
	"sync"
	"unicode/utf8"

	"github.com/simidx/simidx/rerank/internal/align"
)

// Short texts, such as names and titles, skip the editor, which takes longer to set
// up than they take to compare. Their symbols are bytes if both are ASCII, and else
// code points, if all are in the basic plane and settled (see [isSettled]).

const (
	basicPlane      = 1 << 16
	basicPlaneBytes = 3 // the most that one of its characters takes
	maxShortBytes   = basicPlaneBytes * align.ShortLimit
)

func shortASCII(a, b string) bool {
	return max(len(a), len(b)) <= align.ShortLimit && isASCII(a) && isASCII(b)
}

func shortDistance(a, b string) (edits Edits, ok bool) {
	if shortASCII(a, b) {
		var matches [asciiSymbols]uint64
		return editsOutOf(align.ShortDistance(matches[:], []byte(a), []byte(b)), max(len(a), len(b))), true
	}
	// Decoding takes longer than comparing, so what b shares with a is not decoded again.
	start, end := sharedEnds(a, b)
	d, first := decodeFirst(a, b)
	if d == nil {
		return Edits{}, false
	}
	rest := first[d.ordinals[uint8(start)]:d.ordinals[uint8(len(a)-end)]]
	if second := d.decode(&d.points[1], b[start:len(b)-end]); second != nil {
		longer := len(first) + max(0, len(second)-len(rest))
		edits, ok = editsOutOf(align.ShortDistance(d.matches[:], rest, second), longer), true
	}
	d.release(rest)
	return edits, ok
}

// sharedEnds returns how many bytes a and b share at the start and at the end, or a
// few less. They are whole characters of a, if it has only those of the basic plane.
func sharedEnds(a, b string) (start, end int) {
	shorter := min(len(a), len(b))
	if shorter <= 8 || shorter > maxShortBytes {
		return 0, 0
	}
	for same := 8; same == 8 && start+8 < shorter; start += same {
		same = bits.TrailingZeros64(load(a[start:])^load(b[start:])) / 8
	}
	for same := 8; same == 8 && end+8 < shorter; end += same {
		same = bits.LeadingZeros64(load(a[len(a)-end-8:])^load(b[len(b)-end-8:])) / 8
	}
	inner := func(at int) int { return int(a[at]&^(a[at]<<1)) >> 7 }
	end = min(end, shorter-start)
	for range basicPlaneBytes - 1 {
		start = max(0, start-inner(start))
		end = max(0, end-inner(len(a)-max(end, 1)))
	}
	return start, end
}

// shortAlignment returns nil runs unless the texts are short.
func shortAlignment(a, b string) (Edits, []align.Run, unit) {
	if shortASCII(a, b) {
		var matches [asciiSymbols]uint64
		distance, runs := align.ShortAlignment(matches[:], []byte(a), []byte(b))
		return editsOutOf(distance, max(len(a), len(b))), runs, byByte
	}
	d, first := decodeFirst(a, b)
	if d == nil {
		return Edits{}, nil, byCharacter
	}
	second := d.decode(&d.points[1], b)
	if second == nil {
		d.release(nil)
		return Edits{}, nil, byCharacter
	}
	distance, runs := align.ShortAlignment(d.matches[:], first, second)
	d.release(first)
	return editsOutOf(distance, max(len(first), len(second))), runs, byCharacter
}

// A shortDecoder's tables are by code point, so few of their pages are ever touched.
type shortDecoder struct {
	matches [basicPlane]uint64 // all zero between uses
	// settled has the UTF-8 of each settled character met so far, as a big-endian
	// number. So one comparison shows that bytes are both well formed and in NFC.
	settled  [basicPlane]uint32
	text     [512]byte
	points   [2][256]uint16
	ordinals [256]uint8 // the number of the last text's character that starts at each byte
}

var shortDecoders = sync.Pool{New: func() any { return new(shortDecoder) }}

// decodeFirst returns a decoder to release and the code points of a, or nil unless
// both texts may be short.
func decodeFirst(a, b string) (*shortDecoder, []uint16) {
	if max(len(a), len(b)) > maxShortBytes {
		return nil, nil
	}
	d := shortDecoders.Get().(*shortDecoder)
	if first := d.decode(&d.points[0], a); first != nil {
		return d, first
	}
	d.release(nil)
	return nil, nil
}

func (d *shortDecoder) release(marked []uint16) {
	for _, point := range marked {
		d.matches[point] = 0
	}
	shortDecoders.Put(d)
}

// decode returns the code points of text, or nil unless it is short and settled.
func (d *shortDecoder) decode(points *[256]uint16, text string) []uint16 {
	copy(d.text[:], text)
	d.text[len(text)] = 0 // ends the last character
	var count uint8
	for at := 0; at < len(text); {
		inner := continuations((*[64]byte)(d.text[at:])) & (1<<min(len(text)-at, 64) - 1)
		// Each character ends where the next starts. A fourth byte is refused here.
		ends := ^inner >> 1 & (1<<min(len(text)-at, 63) - 1)
		if inner&(inner>>1)&(inner>>2) != 0 {
			return nil
		}
		decoded, stop := d.decodeKnown(points, count, uint8(at), ends)
		count, at, ends = decoded, int(stop), ends>>(stop-uint8(at))
		if count > align.ShortLimit || ends != 0 && !d.learn(text[at:at+1+bits.TrailingZeros64(ends)]) {
			return nil
		}
	}
	d.ordinals[len(text)] = count
	return points[:count]
}

// continuations has a bit for each byte of the form 10xxxxxx.
func continuations(window *[64]byte) uint64 {
	eight := func(at int) uint64 {
		word := binary.LittleEndian.Uint64(window[at:])
		return word &^ (word << 1) & highBits * 0x0002040810204081 >> 56 << at
	}
	return eight(0) | eight(8) | eight(16) | eight(24) | eight(32) | eight(40) | eight(48) | eight(56)
}

// decodeKnown decodes characters until one is new. ends has a bit for the last byte
// of each, so that none waits for the size of the one before, or branches on its own.
func (d *shortDecoder) decodeKnown(points *[256]uint16, count, start uint8, ends uint64) (uint8, uint8) {
	_, _ = points[0], d.text[0] // the checks for nil, once
	before := start - 1
	for first := start; ends != 0; ends &= ends - 1 {
		last := first + uint8(bits.TrailingZeros64(ends))
		encoded := binary.BigEndian.Uint32(d.text[int(before+1):int(before+1)+4]) >> ((before - last) * 8 & 31)
		point := encoded&0x7f | encoded>>2&0xfc0 | encoded>>4&0xf000
		if d.settled[point] != encoded {
			break
		}
		points[count], d.ordinals[before+1] = uint16(point), count
		count, before = count+1, last
	}
	return count, before + 1
}

// learn reports whether character is one settled character, and if so notes it.
func (d *shortDecoder) learn(character string) bool {
	point, size := utf8.DecodeRuneInString(character)
	if size != len(character) || size != utf8.RuneLen(point) || !isSettled(character) {
		return false
	}
	var encoded uint32
	for i := range size {
		encoded = encoded<<8 | uint32(character[i])
	}
	d.settled[point] = encoded
	return true
}
