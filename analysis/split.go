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

	c.starts, c.ends = c.starts[:0], c.ends[:0]
	var lastLetter, lastWord, lastSymbol uint64 // bit 63 of the block before
	for i := range count {
		this, next := &c.blocks[i], &c.blocks[i+1]
		afterLetter := this.letter<<1 | lastLetter
		trailingSharp := this.sharp & afterLetter &^ (this.letter>>1 | next.letter<<63)
		minusSign := this.minus &^ afterLetter & (this.number>>1 | next.number<<63)
		word := this.letter | trailingSharp | minusSign
		afterWord := word<<1 | lastWord

		offset := uint32(i * blockSize)
		c.starts = appendBits(c.starts, offset, word&^afterWord|this.symbol)
		c.ends = appendBits(c.ends, offset, afterWord&^word|this.symbol<<1|lastSymbol)
		lastLetter, lastWord, lastSymbol = this.letter>>63, word>>63, this.symbol>>63
	}
}

// appendBits appends offset plus the position of each set bit. It writes in
// whole dozens, past the end if need be, so that its loop is predictable.
func appendBits(dst []uint32, offset uint32, set uint64) []uint32 {
	at := len(dst)
	end := at + bits.OnesCount64(set)
	dst = slices.Grow(dst, blockSize+12)
	next := func() uint32 {
		position := offset + uint32(bits.TrailingZeros64(set|1<<63))
		set &= set - 1
		return position
	}
	for ; at < end; at += 12 {
		out := (*[12]uint32)(dst[at : at+12])
		out[0], out[1], out[2], out[3] = next(), next(), next(), next()
		out[4], out[5], out[6], out[7] = next(), next(), next(), next()
		out[8], out[9], out[10], out[11] = next(), next(), next(), next()
	}
	return dst[:end]
}
