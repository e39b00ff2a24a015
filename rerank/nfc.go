package rerank

import (
	"context"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// nfcStretches calls visit with each stretch of text and its NFC form. A stretch
// that changes is one character with its marks.
func nfcStretches(ctx context.Context, text string, visit func(original, normal string)) error {
	const between = 1 << 20 // bytes between looks at the context
	for checked := len(text); text != ""; {
		if checked-len(text) >= between {
			if err := ctx.Err(); err != nil {
				return err
			}
			checked = len(text)
		}
		// Not being at the end, SpanString stops at a boundary.
		end, _ := norm.NFC.SpanString(text[:min(len(text), between)], len(text) <= between)
		if r, size := utf8.DecodeRuneInString(text); end == 0 && r == utf8.RuneError {
			end = size // with a mark after it, a stray byte could pass for the start of a character
		}
		normal := text[:end]
		if end == 0 {
			end = max(1, norm.NFC.NextBoundaryInString(text, true))
			normal = norm.NFC.String(text[:end])
		}
		visit(text[:end], normal)
		text = text[end:]
	}
	return nil
}

// isSettled reports whether NFC neither changes a character nor joins it to the one
// before. A text of such characters is in NFC.
func isSettled(character string) bool {
	return norm.NFC.PropertiesString(character).BoundaryBefore() && norm.NFC.IsNormalString(character)
}

// normalise puts two texts in NFC.
func normalise(ctx context.Context, a, b *string) (err error) {
	if *a, err = toNFC(ctx, *a); err == nil {
		*b, err = toNFC(ctx, *b)
	}
	return err
}

// toNFC copies text only if it changes.
func toNFC(ctx context.Context, text string) (string, error) {
	var (
		changed strings.Builder
		same    int // bytes before the first change
	)
	err := nfcStretches(ctx, text, func(original, normal string) {
		if changed.Cap() == 0 {
			if original == normal {
				same += len(original)
				return
			}
			changed.Grow(len(text))
			changed.WriteString(text[:same])
		}
		changed.WriteString(normal)
	})
	if changed.Cap() == 0 {
		return text, err
	}
	return changed.String(), err
}

// restore changes ascending offsets in the NFC form of text into offsets in text.
func restore(ctx context.Context, text string, offsets []int) error {
	var position, normalPosition, least int
	return nfcStretches(ctx, text, func(original, normal string) {
		for ; len(offsets) > 0 && offsets[0] <= normalPosition+len(normal); offsets = offsets[1:] {
			least = max(least, position+sameCut(original, normal, offsets[0]-normalPosition))
			offsets[0] = least
		}
		position, normalPosition = position+len(original), normalPosition+len(normal)
	})
}

// sameCut finds the place in original that answers to a place in its NFC form.
// Where marks were reordered there is none, and the earlier piece takes them all.
func sameCut(original, normal string, at int) int {
	if original == normal || at == 0 {
		return at
	}
	if tail := normal[at:]; strings.HasSuffix(original, tail) {
		return len(original) - len(tail)
	}
	return len(original)
}
