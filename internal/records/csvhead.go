package records

import (
	"bytes"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strings"
)

// header is a row read as the names of the columns.
type header struct {
	span
	dialect dialect
	columns []string
	named   int // how many are not empty
	slots   []set
	found   set
}

// readCSVHead finds the header: the first row that names the wanted fields, with
// the delimiter under which it does. Rows above it are a title.
func (in *Input) readCSVHead(f *file, s *stream) (splitter, error) {
	l := s.batch.layout
	l.format = formatCSV
	for {
		raw := s.batch.raw
		if !s.eof() {
			raw = raw[:bytes.LastIndexByte(raw, l.newline)+1]
		}
		best, rows := in.findHeader(f, l, raw)
		complete := in.plan.required&^best.found == 0
		if !complete && s.end == nil && rows < maxTitleRows && len(s.batch.raw) < largeBatch {
			s.read()
			continue
		}
		if rows == 0 && s.eof() {
			s.drop(len(raw))
			return new(lineSplitter), nil
		}
		if rows == 0 {
			return nil, errors.New("no header row ends within the first 8 MiB")
		}
		line := 1 + bytes.Count(raw[:best.start], []byte{l.newline})
		if err := l.check(raw[:best.end]); err != nil {
			return nil, &Error{f.name, line, err}
		}
		if !complete && bytes.IndexByte(raw[:best.end], 0) >= 0 {
			return nil, errors.New("not a table in UTF-8; if it is UTF-16 with no BOM, give --encoding utf-16le or utf-16be")
		}
		if err := in.plan.missing(best.found, best.columns); err != nil {
			if len(best.columns) == 1 {
				err = fmt.Errorf("%w, or set --delimiter", err)
			}
			return nil, err
		}
		for i, slots := range best.slots {
			if slots != 0 && slices.Contains(best.columns[i+1:], best.columns[i]) {
				return nil, &Error{f.name, line, fmt.Errorf("two columns are named %q; rename one", best.columns[i])}
			}
		}
		l.dialect, l.columns, l.slots, l.found = best.dialect, best.columns, best.slots, best.found
		l.head = bytes.Clone(raw[:best.end])
		s.drop(best.end)
		return new(rowSplitter), nil
	}
}

// findHeader returns the likeliest header, and how many rows it looked at.
func (in *Input) findHeader(f *file, l *layout, raw []byte) (best header, rows int) {
	delimiters := ",;\t|"
	if in.delimiter != 0 {
		delimiters = string(in.delimiter)
	} else if f.format != formatCSV {
		delimiters = "\t,;|"
	}
	var above header
	for start := 0; start < len(raw) && rows < maxTitleRows; start = above.end {
		var row header
		for i, delimiter := range []byte(delimiters) {
			d := dialect{delimiter: delimiter, newline: l.newline, noQuotes: f.format == formatPlainTSV, laxQuotes: delimiter == '\t'}
			if h := in.plan.readHeader(d, raw, start); i == 0 || h.score() > row.score() {
				row = h
			}
		}
		// Under a row as wide, a lone match is a value that equals a field's name.
		value := above.named >= row.named && bits.OnesCount64(uint64(row.found)) < 2 && above.named > 1
		if above = row; row.named == 0 {
			continue
		}
		if rows++; !value && in.plan.required&^row.found == 0 {
			return row, rows
		}
		if rows == 1 || !value && best.found == 0 && (row.found != 0 || best.named == 1 && row.named > 1) {
			best = row
		}
	}
	return best, rows
}

func (h header) score() int { return bits.OnesCount64(uint64(h.found))*maxCells + h.named }

func (p *plan) readHeader(d dialect, raw []byte, start int) header {
	cells, end, _ := d.row(raw, start, nil)
	if d.delimiter != ' ' && slices.ContainsFunc(cells, func(c cell) bool {
		return !c.quoted && len(bytes.Trim(c.text, " ")) < len(c.text)
	}) {
		d.padded = true
		cells, end, _ = d.row(raw, start, nil)
	}
	h := header{span: span{start, end}, dialect: d}
	var names arena
	for _, c := range cells {
		h.columns = append(h.columns, strings.Clone(c.value(&names)))
		if c.filled() {
			h.named++
		}
	}
	h.slots, h.found = p.locate(h.columns)
	return h
}
