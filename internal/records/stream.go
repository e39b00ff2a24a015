package records

import (
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/segmentio/asm/utf8"
	"golang.org/x/text/encoding/unicode"
)

// layout is what the head of a file tells about the rest, and what must be the
// same for two files to be written as one.
type layout struct {
	format format // formatCSV for any delimiter; formatJSON unless a record is a line
	charset
	newline byte   // '\n', or '\r' in files from old Macs
	ending  string // the first line's, to add where a last line has none
	head    []byte // what comes before the first record
	array   bool
	dialect dialect
	parquet *parquetLayout

	columns []string
	slots   []set // for each column
	found   set
}

// splitter finds where records end, and may carry on from where it stopped.
type splitter interface {
	// split returns how much of b.raw is whole records. Unless that is 0, the
	// next call's data starts after them.
	split(b *Batch, eof bool) (int, error)
}

// stream is a file being cut into chunks.
type stream struct {
	ctx    context.Context
	source *source
	pipe   bool
	batch  *Batch // raw holds what is read and not yet handed on
	end    error  // io.EOF, or why reading stopped
}

// read adds to the pending bytes: a bufferful, or from a pipe what has arrived.
func (s *stream) read() {
	raw := s.batch.raw
	if len(raw) > maxRecord {
		s.end = errLongRecord
		return
	}
	// Only a long record makes a chunk longer, so that where chunks end does
	// not depend on which buffer was recycled.
	size := chunkSize
	if len(raw) > chunkSize/2 {
		size = len(raw) + min(len(raw), largeBatch/2)
	}
	if size > cap(raw) {
		capacity := max(size, 4*len(raw))
		if size > maxText+largeBatch {
			capacity = maxRecord + largeBatch
		} else if capacity > maxText/2 {
			capacity = maxText + largeBatch
		}
		raw = append(make([]byte, 0, capacity), raw...)
	}
	for before := len(raw); s.end == nil && len(raw) < size && (!s.pipe || len(raw) == before); {
		if s.end = s.ctx.Err(); s.end != nil {
			break
		}
		n, err := s.source.Read(raw[len(raw):size])
		raw = raw[:len(raw)+n]
		if s.end = err; err != nil && !s.eof() {
			s.end = s.source.compression.explain(err)
		}
	}
	s.batch.raw = raw
}

func (s *stream) eof() bool { return errors.Is(s.end, io.EOF) }

// drop discards the first n pending bytes.
func (s *stream) drop(n int) {
	b := s.batch
	b.line += bytes.Count(b.raw[:n], []byte{b.layout.newline})
	b.raw = b.raw[:copy(b.raw, b.raw[n:])]
}

// readUntil reads until there is enough, headSize, or no more.
func (s *stream) readUntil(enough func(raw []byte) bool) {
	for s.end == nil && len(s.batch.raw) < headSize && !enough(s.batch.raw) {
		s.read()
	}
}

// lineEnding tells how lines end from the start of a file.
func lineEnding(head []byte, quoted bool) string {
	inQuotes := func(at int) bool { return quoted && bytes.Count(head[:at], []byte{'"'})%2 == 1 }
	lf, cr := bytes.IndexByte(head, '\n'), bytes.IndexByte(head, '\r')
	switch {
	case cr >= 0 && lf < 0 && cr < len(head)-1, cr >= 0 && cr < lf-1 && inQuotes(lf) && !inQuotes(cr):
		return "\r"
	case lf > 0 && head[lf-1] == '\r':
		return "\r\n"
	}
	return "\n"
}

// readHead finds the file's layout, and leaves the stream at its first record.
func (in *Input) readHead(f *file, s *stream) (splitter, error) {
	l := s.batch.layout
	s.readUntil(func(raw []byte) bool {
		array := f.format.family() == formatJSON && bytes.HasPrefix(raw, []byte("["))
		return array || bytes.IndexByte(raw, '\n') >= 0
	})
	l.ending = lineEnding(s.batch.raw, f.format == formatCSV || f.format == formatTSV)
	l.newline = l.ending[len(l.ending)-1]
	switch f.format.family() {
	case formatJSON:
		return readJSONHead(f, s), nil
	case formatCSV:
		return in.readCSVHead(f, s)
	}
	return new(lineSplitter), nil
}

func (in *Input) readStream(ctx context.Context, f *file, emit func(*Batch, int64) error) error {
	source, err := in.openSource(f)
	if err != nil {
		return err
	}
	defer source.close()
	files := in.files[f.position : f.position+1]
	l := &layout{format: f.format, charset: source.charset, newline: '\n', ending: "\n"}
	s := &stream{ctx: ctx, source: source, pipe: f.pipe, batch: newBatch(files, l)}
	s.batch.line = 1
	splitter, err := in.readHead(f, s)
	if err != nil && (s.end == nil || s.eof()) {
		return err
	} else if err != nil {
		return s.end
	}
	if len(s.batch.raw) > 0 || l.head != nil || l.array {
		f.layout.Store(l)
	}
	for {
		b := s.batch
		n, fault := splitter.split(b, s.eof())
		if n > 0 {
			next := newBatch(files, l)
			next.line = b.line + bytes.Count(b.raw[:n], []byte{l.newline})
			next.ordinal = b.ordinal + len(b.spans)
			if next.raw == nil {
				next.raw = make([]byte, 0, chunkSize)
			}
			next.raw, b.raw, s.batch = append(next.raw, b.raw[n:]...), b.raw[:n], next
			if err := emit(b, int64(n)); err != nil {
				return err
			}
		}
		if fault == nil && s.eof() {
			s.batch.Release()
			return nil
		}
		if fault == nil {
			fault = s.end
		}
		if fault != nil {
			return &Error{f.name, s.batch.line, fault}
		}
		s.read()
	}
}

type lineSplitter struct{ searched int }

func (s *lineSplitter) split(b *Batch, eof bool) (int, error) {
	if eof {
		return len(b.raw), nil
	}
	fresh, end := b.raw[s.searched:], 0
	// The forward search is vectorised, which matters within a long line.
	if bytes.IndexByte(fresh, b.layout.newline) >= 0 {
		end = s.searched + bytes.LastIndexByte(fresh, b.layout.newline) + 1
	}
	s.searched = len(b.raw) - end
	return end, nil
}

// lineEnd is the offset after the line that includes start.
func (l *layout) lineEnd(raw []byte, start int) int {
	if i := bytes.IndexByte(raw[start:], l.newline); i >= 0 {
		return start + i + 1
	}
	return len(raw)
}

// check reports bytes that were not text in the file's encoding.
func (c charset) check(text []byte) error {
	switch c.encoding {
	case nil:
		if !utf8.Valid(text) {
			return errEncoding
		}
	case unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM):
	default:
		if bytes.Contains(text, []byte("\ufffd")) {
			return errors.New("not valid in the encoding given; check --encoding")
		}
	}
	return nil
}

func (p *plan) parseLines(b *Batch) {
	values := make([]string, p.slots)
	suspect := b.layout.check(b.raw) != nil
	b.survey.records, b.survey.found = true, p.texts
	for start, line := 0, b.line; start < len(b.raw); line++ {
		end := b.layout.lineEnd(b.raw, start)
		text := bytes.TrimSuffix(bytes.TrimSuffix(b.raw[start:end], []byte("\n")), []byte("\r"))
		r := Record{Line: line}
		if suspect {
			r.Problem = b.layout.check(text)
		}
		if p.texts != 0 {
			values[slotText] = view(text)
		}
		if !p.add(b, r, line, values) {
			return
		}
		b.spans = append(b.spans, span{start, end})
		start = end
	}
}
