package rerank

import (
	"context"
	"encoding/binary"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/simidx/simidx/rerank/internal/align"
)

// sequences holds two texts as symbols of one width.
type sequences[S align.Symbol] struct{ a, b []S }

func (s *sequences[S]) size(n, m int) {
	s.a = slices.Grow(s.a[:0], n+align.Padding)[:n]
	s.b = slices.Grow(s.b[:0], m+align.Padding)[:m]
}

func (s *sequences[S]) compare(ctx context.Context, scratch *align.Scratch, job align.Job) (Edits, error) {
	distance, err := align.Distance(ctx, scratch, s.a, s.b, job)
	if err != nil {
		return Edits{}, err
	}
	return newEdits(distance, len(s.a), len(s.b), job.Costs), nil
}

const asciiSymbols = utf8.RuneSelf

func isASCII(text string) bool { return asciiPrefix(text) == len(text) }

// asciiPrefix counts the ASCII bytes at the start of text.
func asciiPrefix(text string) int {
	const highBits = 0x8080808080808080
	word := func(text string) uint64 { return binary.LittleEndian.Uint64([]byte(text[:8])) }
	rest := text
	for len(rest) >= 32 && (word(rest)|word(rest[8:])|word(rest[16:])|word(rest[24:]))&highBits == 0 {
		rest = rest[32:]
	}
	for len(rest) >= 8 && word(rest)&highBits == 0 {
		rest = rest[8:]
	}
	for len(rest) > 0 && rest[0] < utf8.RuneSelf {
		rest = rest[1:]
	}
	return len(text) - len(rest)
}

// An alphabet numbers the characters of two texts, so that they take as few bytes
// each as they can. ASCII keeps its own numbers.
type alphabet struct {
	numbers []uint32 // by character; 0 if it has none
	seen    []rune
}

// identify tells bytes that are not UTF-8 apart, by giving them values among the
// surrogates, which no valid text has.
func identify(r rune, rest string) rune {
	if r == utf8.RuneError {
		if _, size := utf8.DecodeRuneInString(rest); size == 1 {
			return 0xd800 + rune(rest[0])
		}
	}
	return r
}

// learn numbers the characters of text, and counts them.
func (a *alphabet) learn(text string) (length int) {
	for i, r := range text {
		length++
		if r < asciiSymbols {
			continue
		}
		r = identify(r, text[i:])
		if missing := int(r) + 1 - len(a.numbers); missing > 0 {
			a.numbers = append(a.numbers, make([]uint32, missing)...)
		}
		if a.numbers[r] == 0 {
			a.numbers[r] = uint32(asciiSymbols + len(a.seen))
			a.seen = append(a.seen, r)
		}
	}
	return length
}

func (a *alphabet) forget() {
	for _, r := range a.seen {
		a.numbers[r] = 0
	}
	a.seen = a.seen[:0]
}

func spell[S align.Symbol](symbols []S, text string, numbers []uint32) {
	next := 0
	for i, r := range text {
		if r < asciiSymbols {
			symbols[next] = S(r)
		} else {
			symbols[next] = S(numbers[identify(r, text[i:])])
		}
		next++
	}
}

func (e *editor) compareCharacters(ctx context.Context, a, b string, job align.Job) (Edits, error) {
	defer e.alphabet.forget()
	n, m := e.alphabet.learn(a), e.alphabet.learn(b)
	if err := ctx.Err(); err != nil {
		return Edits{}, err
	}
	switch job.Alphabet = asciiSymbols + len(e.alphabet.seen); {
	case job.Alphabet <= 1<<8:
		return e.narrow.spell(a, b, n, m, e.alphabet.numbers).compare(ctx, &e.scratch, job)
	case job.Alphabet <= 1<<16:
		return e.medium.spell(a, b, n, m, e.alphabet.numbers).compare(ctx, &e.scratch, job)
	}
	return e.wide.spell(a, b, n, m, e.alphabet.numbers).compare(ctx, &e.scratch, job)
}

func (s *sequences[S]) spell(a, b string, n, m int, numbers []uint32) *sequences[S] {
	s.size(n, m)
	spell(s.a, a, numbers)
	spell(s.b, b, numbers)
	return s
}

func (e *editor) compareWords(ctx context.Context, a, b string, job align.Job) (Edits, error) {
	numbers := make(map[string]uint32, min(len(a)/8, 1<<12))
	number := func(symbols []uint32, text string) []uint32 {
		for text = skipSpace(text); text != ""; {
			if ended(ctx, len(symbols)) {
				break
			}
			word := firstWord(text)
			symbol, known := numbers[word]
			if !known {
				symbol = uint32(len(numbers))
				numbers[word] = symbol
			}
			symbols, text = append(symbols, symbol), skipSpace(text[len(word):])
		}
		return slices.Grow(symbols, align.Padding)
	}
	e.wide.a, e.wide.b = number(e.wide.a[:0], a), number(e.wide.b[:0], b)
	if err := ctx.Err(); err != nil {
		return Edits{}, err
	}
	job.Alphabet = len(numbers)
	return e.wide.compare(ctx, &e.scratch, job)
}

func skipSpace(text string) string {
	for i, r := range text {
		if !unicode.IsSpace(r) {
			return text[i:]
		}
	}
	return ""
}

// firstWord takes a text that does not start with a space.
func firstWord(text string) string {
	alone := false
	for i, r := range text {
		switch {
		case r > ' ' && r < utf8.RuneSelf && !alone:
		case i == 0:
			alone = isUnspaced(r)
		case unicode.IsSpace(r), (alone || isUnspaced(r)) && !unicode.IsMark(r):
			return text[:i]
		}
	}
	return text
}

// isUnspaced reports whether r belongs to a script written without spaces.
func isUnspaced(r rune) bool {
	const firstThai = 0x0e01
	return r >= firstThai && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana,
		unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar)
}
