package rerank

import (
	"unicode/utf8"

	"github.com/simidx/simidx/rerank/internal/align"
)

// An Op says what a [Piece] does to the first text.
type Op string

// The steps of an alignment.
const (
	Equal      Op = "equal"
	Insert     Op = "insert"
	Delete     Op = "delete"
	Substitute Op = "substitute"
)

// A Piece is one stretch of an alignment. The A of all pieces join to the first
// text as it was given, and the B to the second. So the two sides of an equal piece
// may differ in Unicode normalisation and, in an alignment of words, in spaces.
type Piece struct {
	Op Op     `json:"op"`
	A  string `json:"a"`
	B  string `json:"b"`
	// Length counts the characters or words. The piece costs that many edits.
	Length int `json:"length"`
}

// A unit is what one symbol stands for.
type unit uint8

const (
	byByte unit = iota
	byCharacter
	byWord // with the spaces after it
)

// span returns the bytes that the first n units of text take.
func (u unit) span(text string, n int) int {
	rest := text
	switch u {
	case byByte:
		return n
	case byCharacter:
		for range n {
			_, size := utf8.DecodeRuneInString(rest)
			rest = rest[size:]
		}
	case byWord:
		for range n {
			rest = skipSpace(rest[len(firstWord(rest)):])
		}
	}
	return len(text) - len(rest)
}

// cutPieces gives each run its text.
func cutPieces(runs []align.Run, a, b string, by unit) []Piece {
	names := [...]Op{align.Equal: Equal, align.Substitute: Substitute, align.Insert: Insert, align.Delete: Delete}
	var leadA, leadB int // spaces before the first word, which go with an equal piece
	if by == byWord {
		leadA, leadB = len(a)-len(skipSpace(a)), len(b)-len(skipSpace(b))
		if leadA+leadB > 0 && (len(runs) == 0 || runs[0].Op != align.Equal) {
			runs = append([]align.Run{{Op: align.Equal}}, runs...)
		}
	}
	pieces := make([]Piece, len(runs))
	for i, run := range runs {
		length, endA, endB := int(run.Length), leadA, leadB
		if run.Op != align.Insert {
			endA += by.span(a[endA:], length)
		}
		if run.Op != align.Delete {
			endB += by.span(b[endB:], length)
		}
		pieces[i] = Piece{names[run.Op], a[:endA], b[:endB], length}
		a, b, leadA, leadB = a[endA:], b[endB:], 0, 0
	}
	return pieces
}
