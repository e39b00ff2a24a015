package embedded

import (
	"encoding/binary"
	"math/bits"

	"github.com/simidx/simidx/lsh"
)

// keys are sorted little-endian 64-bit numbers.
type keys []byte

func (k keys) len() int        { return len(k) / 8 }
func (k keys) at(i int) uint64 { return binary.LittleEndian.Uint64(k[8*i:]) }

// seek returns the position of the first key that is at least key.
func (k keys) seek(key uint64) int {
	at, n := 0, k.len()
	for ; n > 1; n -= n / 2 {
		_, below := bits.Sub64(k.at(at+n/2-1), key, 0) // no branch to mispredict
		at += n / 2 & -int(below)
	}
	if n == 1 && k.at(at) < key {
		at++
	}
	return at
}

// seekNear is seek for a key that is likely to lie close to a position.
func (k keys) seekNear(guess int, key uint64) int {
	at := guess
	for ; at > 0 && k.at(at-1) >= key; at-- {
		if guess-at == nearby {
			return k[:8*at].seek(key)
		}
	}
	for ; at < k.len() && k.at(at) < key; at++ {
		if at-guess == nearby {
			return at + k[8*at:].seek(key)
		}
	}
	return at
}

// nearby is how far a search walks before it halves.
const nearby = 16

// interpolate guesses a key's position among n that are spread evenly from first to last.
func interpolate(key, first, last uint64, n int) int {
	if key <= first {
		return 0
	} else if key >= last {
		return n - 1
	}
	// Halved, they convert as signed numbers, which is one instruction.
	return min(int(float64(int64((key-first)>>1))/float64(int64((last-first)>>1|1))*float64(n)), n-1)
}

type page struct {
	keys   keys
	values []byte
}

func splitPage(data []byte, table int) page {
	cut := len(data) / (8 + 4) * 8
	if table == sketchTable {
		cut = len(data) / (8 + sketchSize) * 8
	}
	return page{data[:cut], data[cut:]}
}

// A guidedPage is a cached page, with the last key of each stretch before it. Common
// shingles make keys too uneven to interpolate, and halving waits for one miss after another.
type guidedPage struct {
	page
	guide keys
}

const (
	stretch   = 16
	guideSize = 8 * keysPerPage / stretch
)

func (p guidedPage) writeGuide() {
	for i := range p.guide.len() {
		binary.LittleEndian.PutUint64(p.guide[8*i:], p.keys.at(min((i+1)*stretch, p.keys.len())-1))
	}
}

// stretchOf returns the positions between which the first key at or above key lies, if any does.
func (p guidedPage) stretchOf(key uint64) (first, end int) {
	first = min(p.guide.seek(key), (p.keys.len()-1)/stretch) * stretch
	return first, min(first+stretch, p.keys.len())
}

func (p page) number(i int) uint32 { return binary.LittleEndian.Uint32(p.values[4*i:]) }

func (p page) sketch(i int) *[sketchSize]byte { return (*[sketchSize]byte)(p.values[sketchSize*i:]) }

func decodeSketch(stored *[sketchSize]byte) (sketch lsh.Sketch) {
	for word := range sketch {
		sketch[word] = binary.LittleEndian.Uint64(stored[8*word:])
	}
	return sketch
}
