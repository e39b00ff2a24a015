// Package diff turns an alignment into the word diff that people read, on a
// terminal and in the HTML report.
package diff

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/simidx/simidx/rerank"
)

// A Kind says what a [Segment] shows.
type Kind uint8

// The kinds of segment.
const (
	Same    Kind = iota // the sides differ at most in spacing and Unicode normalisation
	Changed             // either side may be empty
	Folded              // the same, and too far from any change to be worth showing
)

// A Segment is a stretch of both texts. The A of all segments join to the first
// text, and the B to the second.
type Segment struct {
	Kind Kind
	A, B string
}

// Words compares two texts word by word. Neighbouring edits become one change, and
// the middle of a long unchanged stretch is folded. It may return [rerank.ErrWorkLimit].
func Words(ctx context.Context, a, b string, workLimit int64) ([]Segment, error) {
	alignment, err := rerank.Align(ctx, a, b, rerank.EditOptions{Words: true, WorkLimit: workLimit})
	if err != nil {
		return nil, err
	}
	var (
		segments   []Segment
		endA, endB int // of the stretch being gathered, which starts a and b
		kind       Kind
	)
	finish := func() {
		textA, textB := a[:endA], b[:endB]
		if kind == Changed {
			// Spaces after a change are not part of it.
			textA, textB = strings.TrimRightFunc(textA, unicode.IsSpace), strings.TrimRightFunc(textB, unicode.IsSpace)
		}
		if len(textA)+len(textB) > 0 {
			segments = append(segments, Segment{kind, textA, textB})
		}
		a, b, endA, endB = a[len(textA):], b[len(textB):], endA-len(textA), endB-len(textB)
	}
	for piece := range alignment.Pieces() {
		if (piece.Op == rerank.Equal) != (kind == Same) {
			finish()
			kind ^= Same ^ Changed
		}
		endA, endB = endA+len(piece.A), endB+len(piece.B)
	}
	finish()
	kind = Same
	finish()
	return fold(segments), nil
}

// contextBytes is about how much unchanged text stays beside a change.
const contextBytes = 100

func fold(segments []Segment) []Segment {
	folded := make([]Segment, 0, len(segments))
	for i, segment := range segments {
		if segment.Kind != Same || min(len(segment.A), len(segment.B)) <= 4*contextBytes {
			folded = append(folded, segment)
			continue
		}
		headA, middleA, tailA := ends(segment.A)
		headB, middleB, tailB := ends(segment.B)
		folded = append(folded, Segment{Same, headA, headB})
		if i == len(segments)-1 {
			return append(folded, Segment{Folded, segment.A[len(headA):], segment.B[len(headB):]})
		}
		folded = append(folded, Segment{Folded, middleA, middleB}, Segment{Same, tailA, tailB})
	}
	return folded
}

func ends(text string) (head, middle, tail string) {
	start, end := Boundary(text, contextBytes), Boundary(text, len(text)-contextBytes)
	return text[:start], text[start:end], text[end:]
}

// Boundary returns a place to cut text at or shortly before an offset: the start of
// a word if one is near, and else of a character.
func Boundary(text string, offset int) int {
	const longestWord = 30
	if offset <= 0 || offset >= len(text) {
		return max(0, min(offset, len(text)))
	}
	from := max(0, offset-longestWord)
	if space := strings.LastIndexAny(text[from:offset], " \t\n"); space >= 0 {
		return from + space + 1
	}
	for least := max(0, offset-utf8.UTFMax+1); offset > least && !utf8.RuneStart(text[offset]); {
		offset--
	}
	return offset
}

// Note says what a folded segment leaves out.
func (s Segment) Note() string {
	return fmt.Sprintf("%d unchanged characters", utf8.RuneCountInString(s.B))
}

// Escape spells out, as Go would, what could drive a terminal or reorder the text
// around it: control characters, direction overrides and bytes that are not UTF-8.
// Tabs and line ends stay.
func Escape(text string) string {
	var escaped strings.Builder
	done := 0
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRuneInString(text[i:])
		if r == utf8.RuneError && size == 1 || isControl(r) {
			escaped.WriteString(text[done:i])
			if !strings.HasPrefix(text[i:], "\r\n") {
				quoted := strconv.QuoteToASCII(text[i : i+size])
				escaped.WriteString(quoted[1 : len(quoted)-1])
			}
			done = i + size
		}
		i += size
	}
	if done == 0 {
		return text
	}
	return escaped.String() + text[done:]
}

func isControl(r rune) bool {
	overrides := '\u202a' <= r && r <= '\u202e' || '\u2066' <= r && r <= '\u2069'
	return overrides || unicode.IsControl(r) && r != '\n' && r != '\t'
}
