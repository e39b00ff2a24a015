package analysis

import (
	"math/bits"
	"slices"
)

// A chunk is a stretch of folded text, cut between tokens. In folded text every
// byte above ASCII is part of a word, so one set of rules splits all scripts.
type chunk struct {
	text         []byte
	origins      []span // of each byte of text, when offsets are wanted
	starts, ends []uint32
	blocks       []block
	hashed       []uint64
}

// A span is a range of bytes in the original text.
type span struct{ start, end int }

func (c *chunk) word(i int) []byte { return c.text[c.starts[i]:c.ends[i]] }

// padding is the room that split needs after the text.
const padding = 2 * blockSize

// split lowers the case of ASCII letters and finds the tokens. It overwrites
// the padding.
func (c *chunk) split() {
	count := len(c.text)/blockSize + 1
	padded := c.text[:len(c.text)+padding]
	clear(padded[len(c.text):])
	c.blocks = slices.Grow(c.blocks[:0], count+1)[:count+1]
	c.blocks[count] = block{}
	classify(padded[:count*blockSize], c.blocks[:count])

	starts, ends := c.starts[:cap(c.starts)], c.ends[:cap(c.ends)]
	var started, ended int
	var lastLetter, lastWord, lastSymbol uint64 // bit 63 of the block before
	for i := range count {
		this, next := &c.blocks[i], &c.blocks[i+1]
		afterLetter := this.letter<<1 | lastLetter
		trailingSharp := this.sharp & afterLetter &^ (this.letter>>1 | next.letter<<63)
		minusSign := this.minus &^ afterLetter & (this.number>>1 | next.number<<63)
		word := this.letter | trailingSharp | minusSign
		afterWord := word<<1 | lastWord
		startBits, endBits := word&^afterWord|this.symbol, afterWord&^word|this.symbol<<1|lastSymbol
		lastLetter, lastWord, lastSymbol = this.letter>>63, word>>63, this.symbol>>63

		if started+2*blockSize > len(starts) {
			starts, ends = doubled(starts), doubled(ends)
		}
		newStarts, newEnds := bits.OnesCount64(startBits), bits.OnesCount64(endBits)
		writeEdges(starts[started:], ends[ended:], uint32(i*blockSize), startBits, endBits)
		started, ended = started+newStarts, ended+newEnds
	}
	c.starts, c.ends = starts[:started], ends[:ended]
}

func doubled(edges []uint32) []uint32 {
	larger := make([]uint32, 2*len(edges)+4*blockSize)
	copy(larger, edges)
	return larger
}

const edgesAtOnce = 12

// writeEdges writes offset plus the position of each set bit. It writes in whole
// dozens, past the end if need be, so that its loop is predictable.
func writeEdges(starts, ends []uint32, offset uint32, startBits, endBits uint64) {
	for {
		s, e := (*[edgesAtOnce]uint32)(starts), (*[edgesAtOnce]uint32)(ends)
		write := func(i int) {
			s[i], e[i] = offset+uint32(bits.TrailingZeros64(startBits)), offset+uint32(bits.TrailingZeros64(endBits))
			startBits, endBits = startBits&(startBits-1), endBits&(endBits-1)
		}
		write(0)
		write(1)
		write(2)
		write(3)
		write(4)
		write(5)
		write(6)
		write(7)
		write(8)
		write(9)
		write(10)
		write(11)
		if startBits|endBits == 0 {
			return
		}
		starts, ends = starts[edgesAtOnce:], ends[edgesAtOnce:]
	}
}
