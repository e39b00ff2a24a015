package main

import (
	"io"
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

// A table aligns rows on a terminal. Package tabwriter would take every
// character for one column wide.
type table struct {
	rows [][]string
	// room is the terminal's width, if the last column is a snippet that may be cut to fit.
	room int
}

// writeTo writes the rows, and forgets them.
func (t *table) writeTo(w io.Writer) error {
	const gap, shortestSnippet = 2, 12
	var widths []int
	for _, cells := range t.rows {
		for i, cell := range cells[:len(cells)-1] {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], textWidth(cell)+gap)
		}
	}
	var lines strings.Builder
	for _, cells := range t.rows {
		last, left := cells[len(cells)-1], t.room
		for i, cell := range cells[:len(cells)-1] {
			lines.WriteString(cell + strings.Repeat(" ", widths[i]-textWidth(cell)))
			left -= widths[i]
		}
		if t.room > 0 {
			last = shorten(last, max(left, shortestSnippet))
		}
		lines.WriteString(last + "\n")
	}
	t.rows = nil
	_, err := io.WriteString(w, lines.String())
	return err
}

// runeWidth is how many of a terminal's columns a character takes.
func runeWidth(r rune) int {
	const firstMark, firstJamoVowel, lastJamo = 0x300, 0x1160, 0x11ff
	if r < firstMark {
		return 1
	} else if unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf) || firstJamoVowel <= r && r <= lastJamo {
		return 0
	} else if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
		return 2
	}
	return 1
}

func textWidth(text string) (columns int) {
	for _, r := range text {
		columns += runeWidth(r)
	}
	return columns
}

// shorten cuts a text that takes more than so many columns, and marks the cut.
func shorten(text string, columns int) string {
	used, cut := 0, 0
	for i, r := range text {
		if used < columns {
			cut = i
		}
		if used += runeWidth(r); used > columns {
			return text[:cut] + "…"
		}
	}
	return text
}
