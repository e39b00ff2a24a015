package analysis

import "encoding/binary"

const blockSize = 64

// A block has one bit for each of 64 bytes of folded text. The kernels write its
// fields in this order.
type block struct {
	letter uint64 // letters, digits and all bytes above ASCII
	symbol uint64 // $ + <
	number uint64 // what a minus sign may precede: digits, $ and currencyMark
	sharp  uint64 // #
	minus  uint64 // -
}

// currencyMark is a separator that folding puts before a currency sign, so that
// "-€5" keeps its minus sign as "-$5" does.
const currencyMark = 1

// The bits of a byte's class, in the order of block's fields.
const (
	letterClass = 1 << iota
	symbolClass
	numberClass
	sharpClass
	minusClass
	capitalClass // equal to 'a' - 'A'
)

var byteClasses = func() (classes [256]byte) {
	for b := range classes {
		switch {
		case b >= 0x80, 'a' <= b && b <= 'z':
			classes[b] = letterClass
		case 'A' <= b && b <= 'Z':
			classes[b] = letterClass | capitalClass
		case '0' <= b && b <= '9':
			classes[b] = letterClass | numberClass
		}
	}
	classes['$'], classes['+'], classes['<'] = symbolClass|numberClass, symbolClass, symbolClass
	classes['#'], classes['-'], classes[currencyMark] = sharpClass, minusClass, numberClass
	return classes
}()

// classifyGo fills a block for each 64 bytes of text, and lowers the case of
// ASCII letters in place. It is the oracle for the vector kernels.
func classifyGo(text []byte, blocks []block) {
	const lowBits = 0x0101010101010101
	gather := func(classes uint64) uint64 { return classes & lowBits * 0x0102040810204080 >> 56 }
	for i := range blocks {
		var b block
		for at := 0; at < blockSize; at += 8 {
			eight := (*[8]byte)(text[i*blockSize+at:])
			class := func(j int) uint64 { return uint64(byteClasses[eight[j]]) << (8 * j) }
			classes := class(0) | class(1) | class(2) | class(3) | class(4) | class(5) | class(6) | class(7)
			binary.LittleEndian.PutUint64(eight[:], binary.LittleEndian.Uint64(eight[:])|classes&(capitalClass*lowBits))
			b.letter |= gather(classes) << at
			b.symbol |= gather(classes>>1) << at
			b.number |= gather(classes>>2) << at
			b.sharp |= gather(classes>>3) << at
			b.minus |= gather(classes>>4) << at
		}
		blocks[i] = b
	}
}
