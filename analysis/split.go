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
	edges        []edges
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

	c.edges = slices.Grow(c.edges[:0], count)[:count]
	tokens := 0
	var lastLetter, lastWord, lastSymbol uint64 // bit 63 of the block before
	for i := range c.edges {
		this, next := &c.blocks[i], &c.blocks[i+1]
		afterLetter := this.letter<<1 | lastLetter
		trailingSharp := this.sharp & afterLetter &^ (this.letter>>1 | next.letter<<63)
		minusSign := this.minus &^ afterLetter & (this.number>>1 | next.number<<63)
		word := this.letter | trailingSharp | minusSign
		afterWord := word<<1 | lastWord
		starts := word&^afterWord | this.symbol
		c.edges[i] = edges{starts, afterWord&^word | this.symbol<<1 | lastSymbol}
		lastLetter, lastWord, lastSymbol = this.letter>>63, word>>63, this.symbol>>63
		tokens += bits.OnesCount64(starts)
	}
	room := tokens + 2*blockSize
	c.starts, c.ends = slices.Grow(c.starts[:0], room)[:room], slices.Grow(c.ends[:0], room)[:room]
	listEdges(c.starts, c.ends, c.edges)
	c.starts, c.ends = c.starts[:tokens], c.ends[:tokens]
}

// edges have a bit for each byte of a block at which a token starts, and for each
// that follows a token's end.
type edges struct{ starts, ends uint64 }

// listEdgesGo writes the positions of the set bits. It writes in whole dozens, past
// the end if need be, so that its loop is predictable. It is the kernel's oracle.
func listEdgesGo(starts, ends []uint32, blocks []edges) {
	const dozen = 12
	for i, block := range blocks {
		offset, startBits, endBits := uint32(i*blockSize), block.starts, block.ends
		for at := 0; startBits|endBits != 0; at += dozen {
			s, e := (*[dozen]uint32)(starts[at:]), (*[dozen]uint32)(ends[at:])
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
		}
		starts, ends = starts[bits.OnesCount64(block.starts):], ends[bits.OnesCount64(block.ends):]
	}
}
