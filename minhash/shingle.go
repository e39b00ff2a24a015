// Package minhash answers one question: what are a text's shingles, as an exact
// [Set] and as a [Signature]?
//
// A shingle is a 64-bit hash. To use your own features in place of text, pass
// numbers through [Element] and strings through [analysis.Hash].
package minhash

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/simidx/simidx/analysis"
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
	MaxSize = 64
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

// Append appends the shingles of text to dst, in order and with repeats. A text
// shorter than a shingle is one shingle, and so is one that has characters but
// no tokens. A blank text has none.
func (s Shingler) Append(dst []uint64, text string) []uint64 {
	start := len(dst)
	if s.Unit == Char {
		dst = s.appendChars(dst, text)
	} else {
		dst = s.Analyzer.AppendHashes(dst, text)
	}
	if len(dst) > start {
		return dst[:start+slide(dst[start:], s.size())]
	}
	if visible := analysis.Visible(text); visible != "" {
		return append(dst, analysis.Hash(visible))
	}
	return dst
}

func (s Shingler) appendChars(dst []uint64, text string) []uint64 {
	start := len(dst)
	s.Analyzer.Words(text, func(word []byte, _ uint64) {
		chars := dst
		for len(word) > 0 {
			r, size := utf8.DecodeRune(word)
			chars, word = append(chars, uint64(r)), word[size:]
		}
		dst = append(chars, ' ')
	})
	return dst[:max(start, len(dst)-1)]
}

// slide overwrites units with a rolling hash of each window of size, and returns
// how many there are.
func slide(units []uint64, size int) int {
	const base = 0x9E3779B97F4A7C15
	size = min(size, len(units))
	var sum, weight uint64 = 0, 1
	for _, unit := range units[:size-1] {
		sum = sum*base + unit
		weight *= base
	}
	entering := units[size-1:]
	leaving := units[:len(entering)]
	for i, unit := range entering {
		sum = sum*base + unit
		shingle := Element(sum)
		sum -= leaving[i] * weight
		leaving[i] = shingle
	}
	return len(entering)
}

// Element spreads a number over 64 bits, one to one, as a shingle must be.
func Element(x uint64) uint64 {
	x = (x ^ x>>32) * 0xD6E8FEB86659FD93
	x = (x ^ x>>32) * 0xD6E8FEB86659FD93
	return x ^ x>>32
}
