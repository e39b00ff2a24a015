package records

import (
	"bytes"
	"encoding/json"
	"errors"
	"time"
)

const jsonSpace = " \t\r\n"

// readJSONHead tells an array, and indented objects one after another, from
// JSON Lines: all three go by both extensions.
func readJSONHead(f *file, s *stream) splitter {
	l := s.batch.layout
	s.readUntil(func(raw []byte) bool {
		first := bytes.TrimLeft(raw, jsonSpace)
		return bytes.HasPrefix(first, []byte("[")) || bytes.IndexByte(first, l.newline) >= 0
	})
	raw := s.batch.raw
	start := len(raw) - len(bytes.TrimLeft(raw, jsonSpace))
	end := l.lineEnd(raw, start)
	first := bytes.TrimRight(raw[start:end], jsonSpace)
	switch {
	case bytes.HasPrefix(first, []byte("[")) && !arrayPerLine(first, raw[end:]):
		l.format, l.array = formatJSON, true
		s.drop(start + 1)
		return new(valueSplitter)
	case string(first) == "{", f.format == formatJSON && bytes.HasPrefix(first, []byte("{")) && bytes.HasSuffix(first, []byte(",")):
		l.format = formatJSON
		return new(valueSplitter)
	}
	l.format = formatJSONLines
	return new(lineSplitter)
}

// arrayPerLine reports JSON Lines whose first record is wrongly an array.
func arrayPerLine(first, rest []byte) bool {
	rest = bytes.TrimLeft(rest, jsonSpace)
	return first[len(first)-1] == ']' && len(rest) > 0 && (rest[0] == '{' || rest[0] == '[')
}

// valueSplitter finds the elements of an array, or objects that follow each
// other, by brackets and quotes alone. It puts their spans in the batch.
type valueSplitter struct {
	at, depth        int
	inString, closed bool
}

func (s *valueSplitter) split(b *Batch, eof bool) (end int, err error) {
	raw, array := b.raw, b.layout.array
	i := s.at
	for ; i < len(raw) && err == nil; i++ {
		if s.inString {
			n := bytes.IndexByte(raw[i:], '"')
			if n < 0 {
				i = len(raw)
				break
			}
			i += n
			s.inString = (i-len(bytes.TrimRight(raw[:i], `\`)))%2 == 1
			continue
		}
		switch c := raw[i]; {
		case isJSONSpace(c):
		case s.closed:
			end, err = i, errors.New("there is more after the end of the JSON array")
		case c == '"':
			s.inString = true
		case c == '{' || c == '[':
			s.depth++
		case s.depth > 0 && (c == '}' || c == ']'):
			if s.depth--; s.depth == 0 && !array {
				b.spans, end = append(b.spans, span{end, i + 1}), i+1
			}
		case s.depth == 0 && array && (c == ',' || c == ']'):
			if element := bytes.TrimRight(raw[end:i], jsonSpace); len(element) > 0 {
				b.spans = append(b.spans, span{end, end + len(element)})
			}
			end, s.closed = i+1, c == ']'
		}
	}
	s.at = i - end
	if eof && err == nil && !s.closed {
		rest := bytes.TrimLeft(raw[end:], jsonSpace)
		if array || len(rest) > 0 {
			return len(raw) - len(rest), errors.New("the JSON never ends: the file is cut short, or a quote or bracket is missing")
		}
	}
	return end, err
}

func isJSONSpace(c byte) bool { return c <= ' ' && (c == ' ' || c == '\n' || c == '\r' || c == '\t') }

func (p *plan) parseJSON(b *Batch) {
	scanner := newJSONScanner(p, b)
	b.arena.room(min(len(b.raw), chunkSize)) // at once, as growing would touch twice the memory
	l := b.layout
	suspect := l.check(b.raw) != nil
	add := func(at span, line, number int) bool {
		r := Record{Line: line}
		if suspect {
			r.Problem = l.check(b.raw[at.start:at.end])
		}
		if r.Problem == nil {
			r.Problem = scanner.record(at)
		}
		if r.Problem == nil && scanner.found&exportSlots != 0 {
			scanner.honourExport(&r)
		}
		return p.add(b, r, number, scanner.values)
	}
	if l.format == formatJSON {
		counted, line := 0, b.line
		for i, at := range b.spans {
			start := at.end - len(bytes.TrimLeft(b.raw[at.start:at.end], jsonSpace))
			line += bytes.Count(b.raw[counted:start], []byte{l.newline})
			if counted = start; !add(span{start, at.end}, line, b.ordinal+i+1) {
				return
			}
		}
		return
	}
	for start, line := 0, b.line; start < len(b.raw); line++ {
		at := span{start, l.lineEnd(b.raw, start)}
		if start = at.end; b.raw[at.start] != '{' && len(bytes.TrimLeft(b.raw[at.start:at.end], jsonSpace)) == 0 {
			continue
		}
		if !add(at, line, line) {
			return
		}
		b.spans = append(b.spans, at)
	}
}

// honourExport takes the fields that export writes beside id and text. Many data
// sets use the same names for other things, so they count only beside a time added,
// and a wrong shape is never an error.
func (s *jsonScanner) honourExport(r *Record) {
	var export Record
	var err error
	if s.quoted.has(slotExportScope) {
		export.Scope = s.values[slotExportScope]
	}
	likeExport := s.found.has(slotExportAdded) && (!s.foreignKeys || s.found&exportSlots == exportSlots)
	if likeExport {
		export.Added, err = time.Parse(time.RFC3339, s.values[slotExportAdded])
		if meta := s.values[slotExportMeta]; err == nil && meta != "" && meta != "{}" {
			likeExport, err = !s.quoted.has(slotExportMeta), json.Unmarshal([]byte(meta), &export.Meta)
		}
	}
	if likeExport && err == nil {
		r.Added, r.Scope, r.Meta = export.Added, export.Scope, export.Meta
	} else if export.Scope != "" {
		s.batch.survey.unusedScope = true
	}
}
