package records

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// maxTitleRows is how far down the header is looked for.
const maxTitleRows = 50

// dialect is how a table's cells are spelled. encoding/csv cannot serve: it
// rewrites the line ends inside quotes, and cannot say where rows end short of
// parsing them all on one core.
type dialect struct {
	delimiter, newline byte
	noQuotes           bool
	// laxQuotes takes a cell that is not properly quoted as it stands, since
	// many writers of TSV never quote.
	laxQuotes bool
	// padded ignores the spaces around cells, as the header has them.
	padded bool
}

func delimiterNamed(name string) (byte, error) {
	switch {
	case name == "":
		return 0, nil
	case name == "tab" || name == `\t`:
		return '\t', nil
	case len(name) > 1 || name[0] >= utf8.RuneSelf || strings.Contains("\"\r\n\x00", name):
		return 0, fmt.Errorf(`--delimiter %q must be "tab" or one ASCII character, not a quote or line end`, name)
	}
	return name[0], nil
}

// quoting is the result of looking for a quoted cell's end.
type quoting int

const (
	quoteClosed  quoting = iota // by a quote that ends the cell
	quoteStray                  // by a quote with more text after it
	quoteUnknown                // the data ends first
)

// closeQuote searches from i, inside a quoted cell. It returns the offset of the
// closing quote (or where to search on from), and that of the cell's end.
func (d dialect) closeQuote(raw []byte, i int, eof bool) (quote, end int, how quoting) {
	for {
		n := bytes.IndexByte(raw[i:], '"')
		if n < 0 {
			return len(raw), len(raw), quoteUnknown
		}
		if i += n; i+1 < len(raw) && raw[i+1] == '"' {
			i += 2
			continue
		}
		end = i + 1
		for end < len(raw) && raw[end] != d.delimiter && raw[end] != d.newline && (raw[end] == ' ' || raw[end] == '\r') {
			end++
		}
		switch {
		case end == len(raw) && !eof:
			return i, end, quoteUnknown
		case end == len(raw) || raw[end] == d.delimiter || raw[end] == d.newline:
			return i, end, quoteClosed
		}
		return i, end, quoteStray
	}
}

// opensCell reports whether the quote at i is the first character of a cell.
func (d dialect) opensCell(raw []byte, i int) bool {
	for d.padded && i > 0 && raw[i-1] == ' ' {
		i--
	}
	return i == 0 || raw[i-1] == d.delimiter || raw[i-1] == d.newline
}

// rowSplitter finds the ends of rows by looking at quotes alone.
type rowSplitter struct {
	at     int
	opened int // the offset after the quote that at is inside of, or 0
}

func (s *rowSplitter) split(b *Batch, eof bool) (int, error) {
	if eof {
		return len(b.raw), nil
	}
	raw, d, end := b.raw, b.layout.dialect, 0
	for s.at < len(raw) {
		if s.opened > 0 {
			quote, after, how := d.closeQuote(raw, s.at, false)
			if s.at = after; how == quoteUnknown {
				s.at = quote
				break
			} else if how == quoteStray {
				s.at = s.opened
			}
			s.opened = 0
		}
		plain := raw[s.at:]
		if n := bytes.IndexByte(plain, '"'); n >= 0 && !d.noQuotes {
			if plain = plain[:n+1]; d.opensCell(raw, s.at+n) {
				s.opened = s.at + n + 1
			}
		}
		if n := bytes.LastIndexByte(plain, d.newline); n >= 0 {
			end = s.at + n + 1
		}
		s.at += len(plain)
	}
	s.at, s.opened = s.at-end, max(0, s.opened-end)
	return end, nil
}

// cell is a value as spelled, without its outer quotes.
type cell struct {
	text   []byte
	quoted bool
}

var errQuote = errors.New(`a quoted value is not closed, or has a " inside it that is not doubled`)

// maxCells bounds the memory that a row of bare delimiters can take.
const maxCells = 1 << 20

// row appends the cells of the row at start, and returns the offset after it.
func (d dialect) row(raw []byte, start int, cells []cell) (_ []cell, end int, err error) {
	lineEnd := -1
	for i := start; ; i++ {
		for d.padded && i < len(raw) && raw[i] == ' ' {
			i++
		}
		var c cell
		if i < len(raw) && raw[i] == '"' && !d.noQuotes {
			if quote, after, how := d.closeQuote(raw, i+1, true); how == quoteClosed {
				c, i = cell{raw[i+1 : quote], true}, after
			} else if !d.laxQuotes {
				err = errQuote
			}
		}
		if !c.quoted {
			if lineEnd < i {
				if lineEnd = i + bytes.IndexByte(raw[i:], d.newline); lineEnd < i {
					lineEnd = len(raw)
				}
			}
			c.text = raw[i:lineEnd]
			if n := bytes.IndexByte(c.text, d.delimiter); n >= 0 {
				c.text, i = c.text[:n], i+n
			} else {
				c.text, i = bytes.TrimRight(c.text, "\r"), lineEnd
			}
			if d.padded {
				c.text = bytes.TrimRight(c.text, " ")
			}
		}
		if len(cells) < maxCells {
			cells = append(cells, c)
		} else if err == nil {
			err = fmt.Errorf("the row has more than the limit of %d values", maxCells)
		}
		if i == len(raw) || raw[i] == d.newline {
			return cells, min(i+1, len(raw)), err
		}
	}
}

func (c cell) value(a *arena) string {
	if !c.quoted || bytes.IndexByte(c.text, '"') < 0 {
		return view(c.text)
	}
	value := a.room(len(c.text))[:0]
	for rest := c.text; ; {
		n := bytes.IndexByte(rest, '"')
		if n < 0 {
			return a.take(len(append(value, rest...)))
		}
		value, rest = append(value, rest[:n+1]...), rest[n+2:]
	}
}

func (c cell) filled() bool { return len(bytes.TrimSpace(c.text)) > 0 }

// blank reports an empty line or a row of bare delimiters. A lone "" is how
// writers spell the empty value of a single column.
func blank(cells []cell) bool {
	return !slices.ContainsFunc(cells, cell.filled) && (len(cells) > 1 || !cells[0].quoted)
}

// eachLineIsARow reports that two stray quotes may have joined several rows.
func (d dialect) eachLineIsARow(raw []byte, columns int) bool {
	for line := range bytes.SplitSeq(bytes.TrimSuffix(raw, []byte{d.newline}), []byte{d.newline}) {
		if bytes.Count(line, []byte{d.delimiter}) != columns-1 {
			return false
		}
	}
	return columns > 1
}

func (p *plan) parseCSV(b *Batch) {
	l := b.layout
	values, cells := make([]string, p.slots), make([]cell, 0, len(l.columns))
	positions := b.survey.table(l)
	suspect := l.check(b.raw) != nil
	// A delimiter at the end of the header makes a column that rows may leave out.
	named := len(l.columns)
	for named > 1 && l.columns[named-1] == "" {
		named--
	}
	for at, line := (span{}), b.line; at.end < len(b.raw); {
		r := Record{Line: line}
		at.start = at.end
		cells, at.end, r.Problem = l.dialect.row(b.raw, at.start, cells[:0])
		line += bytes.Count(b.raw[at.start:at.end], []byte{l.newline})
		if blank(cells) {
			continue
		}
		if suspect && r.Problem == nil {
			r.Problem = l.check(b.raw[at.start:at.end])
		}
		if r.Problem == nil && (len(cells) < named || slices.ContainsFunc(cells[min(len(cells), len(l.columns)):], cell.filled)) {
			r.Problem = fmt.Errorf("the header has %d values and this row %d; quote a value that holds %q or a line end, or set --delimiter",
				named, len(cells), l.dialect.delimiter)
		}
		if l.dialect.laxQuotes && r.Problem == nil && line > r.Line+1 && l.dialect.eachLineIsARow(b.raw[at.start:at.end], named) {
			r.Problem = errors.New(`a quoted value spans lines that each look like a row; if " is an ordinary character here, give --format plain-tsv`)
		}
		for i := 0; i < named && r.Problem == nil; i++ {
			if l.slots[i] == 0 {
				b.survey.sample(positions[i], view(cells[i].text))
				continue
			}
			value := cells[i].value(&b.arena)
			for slot := range l.slots[i].all() {
				values[slot] = value
			}
		}
		if !p.add(b, r, r.Line, values) {
			return
		}
		b.spans = append(b.spans, at)
	}
}
