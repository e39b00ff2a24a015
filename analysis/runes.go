package analysis

import (
	"encoding/binary"
	"strings"
	"sync/atomic"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

func ignorable(r rune) bool {
	return unicode.In(r, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// unspaced reports whether r is a letter or mark of a script that is written
// without spaces, and whose characters are only letters.
func unspaced(r rune) bool {
	return r >= 0xE00 && unicode.In(r, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar) &&
		(unicode.IsLetter(r) || unicode.IsMark(r))
}

func withoutIgnorables(text string) string {
	return strings.Map(func(r rune) rune {
		if ignorable(r) {
			return -1
		}
		return r
	}, text)
}

// normalize gives a segment's NFKC, case-folded form, with every Turkish i as i.
func normalize(segment string) string {
	folded := cases.Fold().String(norm.NFKC.String(withoutIgnorables(segment)))
	folded = strings.ReplaceAll(strings.ReplaceAll(folded, "ı", "i"), "i\u0307", "i")
	return withoutIgnorables(norm.NFKC.String(folded))
}

// fold returns the folded text of a segment: a character with the marks that
// follow it. Separators become spaces, and a token by itself gets a space on
// each side.
func fold(segment string) string {
	var out []byte
	for _, r := range normalize(segment) {
		switch {
		case r < utf8.RuneSelf:
			out = append(out, byte(r))
		case unicode.IsMark(r):
			// A spacing accent, as in "it´s", normalises to a space and a mark.
			if len(out) == 0 || byteClasses[out[len(out)-1]]&letterClass != 0 {
				out = utf8.AppendRune(out, r)
			}
		case r == '−' || unicode.Is(unicode.Pd, r):
			out = append(out, '-')
		case unicode.In(r, unicode.P, unicode.Z, unicode.Cc):
			out = append(out, ' ')
		case unicode.Is(unicode.Sc, r):
			out = append(utf8.AppendRune(append(out, currencyMark), r), ' ')
		case unicode.In(r, unicode.L, unicode.N) && r != 'ー' && !unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana):
			out = utf8.AppendRune(out, r)
		default: // symbols, and characters newer than our tables, which may be emoji
			out = append(utf8.AppendRune(append(out, ' '), r), ' ')
		}
	}
	return string(out)
}

// A rule says how to fold one character. Its low seven bytes are the folded
// text, and its top byte is the length of that, or one of the kinds below.
type rule uint64

const (
	longestRule  = 7
	longRule     = 8  // the folded text does not fit
	joiningRule  = 9  // it belongs to the segment before it
	unspacedRule = 10 // it starts a segment of an unspaced script
)

func (r rule) kind() int { return int(r >> 56) }

// rules is filled as characters are met, which costs nothing at start-up.
var rules [0x20000]atomic.Uint64

func ruleOf(r rune) rule {
	if int(r) >= len(rules) {
		return makeRule(r)
	}
	known := rules[r].Load()
	if known == 0 {
		known = uint64(makeRule(r))
		rules[r].Store(known)
	}
	return rule(known)
}

func makeRule(r rune) rule {
	character := string(r)
	first := norm.NFKD.String(character)
	if ignorable(r) || unicode.IsMark(r) || !norm.NFKC.PropertiesString(first).BoundaryBefore() {
		return joiningRule << 56
	}
	if unspaced(r) {
		return unspacedRule << 56
	}
	folded := fold(character)
	if len(folded) == 0 || len(folded) > longestRule {
		return longRule << 56
	}
	var packed [8]byte
	packed[7] = byte(copy(packed[:], folded))
	return rule(binary.LittleEndian.Uint64(packed[:]))
}
