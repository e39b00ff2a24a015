package rerank

import (
	"iter"
	"math/bits"
	"slices"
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

// An Alignment is a cheapest way to turn one text into another.
type Alignment struct {
	Edits
	a, b string
	runs []align.Run
	ends [2][]int // of each run in a and in b; nil when unit tells them
	unit unit
}

// Pieces yields the alignment's stretches in order.
func (l Alignment) Pieces() iter.Seq[Piece] {
	return func(yield func(Piece) bool) {
		names := [...]Op{align.Equal: Equal, align.Substitute: Substitute, align.Insert: Insert, align.Delete: Delete}
		var startA, startB, endA, endB int
		for i, run := range l.runs {
			if l.ends[0] != nil {
				endA, endB = l.ends[0][i], l.ends[1][i]
			} else {
				inA, inB := lengths(run)
				endA, endB = startA+l.unit.span(l.a[startA:], inA), startB+l.unit.span(l.b[startB:], inB)
			}
			if !yield(Piece{names[run.Op], l.a[startA:endA], l.b[startB:endB], int(run.Length)}) {
				return
			}
			startA, startB = endA, endB
		}
	}
}

// lengths returns the symbols that a run takes of each text.
func lengths(run align.Run) (a, b int) {
	switch run.Op {
	case align.Insert:
		return 0, int(run.Length)
	case align.Delete:
		return int(run.Length), 0
	}
	return int(run.Length), int(run.Length)
}

// A unit is what one symbol stands for.
type unit uint8

const (
	byByte unit = iota
	byCharacter
	byCharacterOrByte // in a text that is not all UTF-8
	byWord            // with the spaces after it
)

// span returns the bytes that the first n symbols of text take.
func (u unit) span(text string, n int) int {
	if u == byByte {
		return n
	}
	if u == byWord {
		rest := text
		for range n {
			rest = skipSpace(rest[len(firstWord(rest)):])
		}
		return len(text) - len(rest)
	}
	at := 0
	if u == byCharacter {
		// Every byte but those of the form 10xxxxxx starts a character.
		for ; n >= 8; at += 8 {
			word := load(text[at:])
			n -= 8 - bits.OnesCount64(word&^(word<<1)&highBits)
		}
		for at < len(text) && !utf8.RuneStart(text[at]) {
			at++
		}
	}
	for i := range text[at:] {
		if n == 0 {
			return at + i
		}
		n--
	}
	return len(text)
}

// locate finds where each run ends in the texts that were compared.
func (l *Alignment) locate(a, b string, by unit) {
	var endA, endB int
	if by == byWord {
		// Spaces before the first word go with an equal piece.
		endA, endB = len(a)-len(skipSpace(a)), len(b)-len(skipSpace(b))
		if endA+endB > 0 && (len(l.runs) == 0 || l.runs[0].Op != align.Equal) {
			l.runs = slices.Insert(l.runs, 0, align.Run{Op: align.Equal})
		}
	}
	l.ends = [2][]int{make([]int, len(l.runs)), make([]int, len(l.runs))}
	for i, run := range l.runs {
		inA, inB := lengths(run)
		endA += by.span(a[endA:], inA)
		endB += by.span(b[endB:], inB)
		l.ends[0][i], l.ends[1][i] = endA, endB
	}
}
