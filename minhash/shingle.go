// Package minhash answers one question: what are a text's shingles, as an exact
// [Set] and as a [Signature]?
//
// A shingle is a 64-bit hash. To use your own features in place of text, pass
// numbers through [Element] and strings through [analysis.Hash].
package minhash

import (
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/simidx/simidx/analysis"
	"github.com/simidx/simidx/internal/memory"
)

// Unit is what a shingle is made of.
type Unit uint8

const (
	Word Unit = iota // tokens
	Char             // code points of the tokens, joined by one space
)

const (
	defaultSize = 3
	// MaxSize is the most units that a shingle may span.
	MaxSize = 50
)

// A Shingler cuts text into shingles. The zero value makes plain word:3 shingles.
type Shingler struct {
	Unit     Unit
	Size     int
	Analyzer *analysis.Analyzer
}

// ParseShingler reads "word:N" or "char:N".
func ParseShingler(spec string) (Shingler, error) {
	name, number, _ := strings.Cut(spec, ":")
	size, err := strconv.Atoi(number)
	if err != nil || size < 1 || size > MaxSize || name != "word" && name != "char" {
		return Shingler{}, fmt.Errorf("shingle %q: use word:N or char:N, with N from 1 to %d", spec, MaxSize)
	}
	if name == "char" {
		return Shingler{Unit: Char, Size: size}, nil
	}
	return Shingler{Size: size}, nil
}

// String returns the form that [ParseShingler] reads.
func (s Shingler) String() string {
	if s.Unit == Char {
		return fmt.Sprint("char:", s.size())
	}
	return fmt.Sprint("word:", s.size())
}

func (s Shingler) size() int {
	if s.Size <= 0 {
		return defaultSize
	}
	return s.Size
}

// Append appends the shingles of text to dst, in order. They may repeat. A text
// shorter than a shingle is one shingle, and so is one that has characters but
// no tokens. A blank text has none.
func (s Shingler) Append(dst []uint64, text string) []uint64 {
	start := len(dst)
	switch {
	case len(text) > hugeText:
		dst = s.appendHuge(dst, text)
	case s.Unit == Char:
		s.Analyzer.Words(text, func(word []byte, _ uint64) { dst = appendChars(dst, word, len(dst) > start) })
		dst = dst[:start+slide(dst[start:], s.size())]
	default:
		dst = s.Analyzer.AppendHashes(dst, text)
		dst = dst[:start+slide(dst[start:], s.size())]
	}
	if len(dst) > start {
		return dst
	}
	if visible := analysis.Visible(text); visible != "" {
		return append(dst, analysis.Hash(visible))
	}
	return dst
}

func appendChars(units []uint64, word []byte, afterSpace bool) []uint64 {
	if afterSpace {
		units = append(units, Element(' '))
	}
	for len(word) > 0 {
		r, size := utf8.DecodeRune(word)
		units, word = append(units, Element(uint64(r))), word[size:]
	}
	return units
}

// hugeText is the length from which eight bytes for every unit would be too many.
const hugeText = 4 << 20

// appendHuge shingles a text a stretch at a time, and leaves out most repeats.
func (s Shingler) appendHuge(dst []uint64, text string) []uint64 {
	const stretch, rememberedBits = 4096, 21
	var units, overlap []uint64
	remembered, start := make([]uint64, 1<<rememberedBits), len(dst)
	dst = slices.Grow(dst, len(text)*3/16) // enough for prose, and untouched if it repeats
	flush := func() {
		overlap = append(overlap[:0], units[max(0, len(units)-s.size()):]...)
		for _, shingle := range units[:slide(units, s.size())] {
			if slot := &remembered[shingle>>(64-rememberedBits)]; *slot != shingle || len(dst) == start {
				*slot, dst = shingle, append(memory.Grow(dst, 1), shingle)
			}
		}
		units = append(units[:0], overlap...)
	}
	s.Analyzer.Words(text, func(word []byte, hash uint64) {
		if s.Unit == Word {
			units = append(units, hash)
			word = nil
		}
		for first := true; len(word) > 0 || len(units) > stretch; first = false {
			cut := min(len(word), stretch)
			for cut < len(word) && !utf8.RuneStart(word[cut]) {
				cut++
			}
			if units, word = appendChars(units, word[:cut], first && cut > 0 && len(units) > 0), word[cut:]; len(units) > stretch {
				flush()
			}
		}
	})
	flush()
	return dst
}

// slide overwrites units, which are hashes, with a rolling hash of each window of
// size, and returns how many there are. It is a cyclic polynomial, whose steps wait
// for no multiplication.
func slide(units []uint64, size int) int {
	const turn = 7
	if size = min(size, len(units)); size == 0 {
		return 0
	}
	var window uint64
	for _, unit := range units[:size-1] {
		window = bits.RotateLeft64(window, turn) ^ unit
	}
	entering := units[size-1:]
	leaving := units[:len(entering)]
	var left uint64 // what the unit that has left the window still adds to it
	for i, unit := range entering {
		window = bits.RotateLeft64(window, turn) ^ (unit ^ left)
		left = bits.RotateLeft64(leaving[i], turn*size)
		leaving[i] = window * 0x9E3779B97F4A7C15
	}
	return len(entering)
}

// Element spreads a number over 64 bits, one to one, as a shingle must be.
func Element(x uint64) uint64 {
	x = (x ^ x>>32) * 0xD6E8FEB86659FD93
	x = (x ^ x>>32) * 0xD6E8FEB86659FD93
	return x ^ x>>32
}
