package rerank

import (
	"context"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/simidx/simidx/rerank/internal/align"
)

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
