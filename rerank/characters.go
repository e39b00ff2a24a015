package rerank

import (
	"context"
	"slices"
	"unicode/utf8"

	"github.com/simidx/simidx/rerank/internal/align"
)

// An alphabet numbers the characters of two texts, so that they take as few bytes
// each as they can. ASCII keeps its own numbers.
type alphabet struct {
	letters   []letter // by character
	seen      []rune
	unsettled bool // a character seen may change in NFC
	malformed bool // a byte seen is not UTF-8
}

type letter struct {
	number  uint32
	seen    bool
	settled bool // it is known that NFC leaves it alone; kept from text to text
}

// meet numbers the character that starts text, and returns its size in bytes.
func (a *alphabet) meet(text string) (number uint32, size int) {
	r, size := utf8.DecodeRuneInString(text)
	if r == utf8.RuneError && size == 1 {
		r, a.malformed = 0xd800+rune(text[0]), true // a surrogate, which no valid text has
	}
	if missing := int(r) + 1 - len(a.letters); missing > 0 {
		a.letters = append(a.letters, make([]letter, missing)...)
	}
	entry := &a.letters[r]
	if !entry.seen {
		*entry = letter{uint32(asciiSymbols + len(a.seen)), true, entry.settled || isSettled(text[:size])}
		a.seen = append(a.seen, r)
		a.unsettled = a.unsettled || !entry.settled
	}
	return entry.number, size
}

const twoByteLetters = 1 << 11

// reset forgets all numbers but those of ASCII.
func (a *alphabet) reset() {
	if a.letters == nil {
		a.letters = make([]letter, twoByteLetters)
		for r := range uint32(asciiSymbols) {
			a.letters[r] = letter{r, true, true}
		}
	}
	for _, r := range a.seen {
		a.letters[r].seen = false
	}
	a.seen, a.unsettled, a.malformed = a.seen[:0], false, false
}

// spell puts the symbols of text in buffer, and reports whether S can hold them.
func spell[S align.Symbol](buffer *[]S, text string, letters *alphabet) bool {
	room := len(text)
	if room > largestReused {
		room = utf8.RuneCountInString(text)
	}
	*buffer = slices.Grow((*buffer)[:0], room+align.Padding)
	symbols := (*buffer)[:room]
	for count := 0; ; count++ {
		spelt, size := spellKnown(symbols[count:], text, (*[twoByteLetters]letter)(letters.letters))
		if count, text = count+spelt, text[size:]; text == "" {
			*buffer = symbols[:count]
			return true
		}
		number, size := letters.meet(text)
		if number > uint32(^S(0)) {
			return false
		}
		symbols[count], text = S(number), text[size:]
	}
}

// spellKnown spells characters of one or two bytes until one is new. It does not
// branch on their size, which in Greek or Russian would fail at each space.
func spellKnown[S align.Symbol](symbols []S, text string, letters *[twoByteLetters]letter) (count, at int) {
	for at+8 <= len(text) {
		word := load(text[at:])
		if word&highBits == 0 {
			out := symbols[count : count+8]
			out[0], out[1], out[2], out[3] = S(byte(word)), S(byte(word>>8)), S(byte(word>>16)), S(byte(word>>24))
			out[4], out[5], out[6], out[7] = S(byte(word>>32)), S(byte(word>>40)), S(byte(word>>48)), S(byte(word>>56))
			count, at = count+8, at+8
			continue
		}
		for range 4 {
			two := word >> 7 & 1
			r := word&0x7f&(two-1) | (word&0x1f<<6|word>>8&0x3f)&-two
			// Two bytes are 110xxxxx 10xxxxxx, for a character above ASCII.
			malformed := (word&0xc0e0 ^ 0x80c0 | (r-asciiSymbols)>>63) & -two
			entry := letters[r%twoByteLetters]
			if malformed != 0 || !entry.seen {
				return count, at
			}
			symbols[count] = S(entry.number)
			count, at, word = count+1, at+1+int(two), word>>8>>(8*two)
		}
	}
	return count, at
}

func (s *sequences[S]) spell(a, b string, letters *alphabet) bool {
	fits := spell(&s.a, a, letters) && spell(&s.b, b, letters)
	if !fits && len(a)+len(b) > largestReused {
		s.a, s.b = nil, nil
	}
	return fits
}

// A comparer is sequences of any width.
type comparer interface {
	spell(a, b string, letters *alphabet) bool
	compare(ctx context.Context, scratch *align.Scratch, job align.Job) (Edits, error)
}

// spell puts two texts in the narrowest symbols that can hold them.
func (e *editor) spell(ctx context.Context, a, b string) (comparer, error) {
	e.alphabet.reset()
	for _, width := range [...]comparer{&e.narrow, &e.medium} {
		if width.spell(a, b, &e.alphabet) || ctx.Err() != nil {
			return width, ctx.Err()
		}
	}
	e.wide.spell(a, b, &e.alphabet)
	return &e.wide, nil
}

func (e *editor) compareCharacters(ctx context.Context, a, b *string, job align.Job) (Edits, error) {
	symbols, err := e.spell(ctx, *a, *b)
	if givenA, givenB := *a, *b; err == nil && e.alphabet.unsettled {
		if err = normalise(ctx, a, b); err == nil && (*a != givenA || *b != givenB) {
			symbols, err = e.spell(ctx, *a, *b)
		}
	}
	if err != nil {
		return Edits{}, err
	}
	e.unit = byCharacter
	if e.alphabet.malformed {
		e.unit = byCharacterOrByte
	}
	job.Alphabet = asciiSymbols + len(e.alphabet.seen)
	return symbols.compare(ctx, &e.scratch, job)
}
