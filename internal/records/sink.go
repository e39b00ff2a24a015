package records

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"golang.org/x/text/encoding"
	"golang.org/x/text/transform"
)

// sink is one output stream. It takes the layout of the first file written to it.
type sink struct {
	buffer     *bufio.Writer // its first error sticks, so only a last write is checked
	encoder    io.WriteCloser
	compressor flushCloser
	to         io.Writer // below the encoder
	shard      io.Closer

	first   string
	layout  *layout
	parquet *parquetWriter
	owed    string // what must come before another record
	tail    string
}

func newSink(to io.Writer, c compression) (*sink, error) {
	s := &sink{to: to}
	if c != uncompressed {
		var err error
		if s.compressor, err = c.writer(to); err != nil {
			return nil, err
		}
		s.to = s.compressor
	}
	s.buffer = bufio.NewWriterSize(s.to, writeSize)
	return s, nil
}

// begin starts on the records of another file.
func (s *sink) begin(name string, l *layout) error {
	if s.layout != nil {
		if difference := s.layout.difference(l); difference != "" {
			return fmt.Errorf("%s and %s have different %s, so they cannot share an output; give -o a folder",
				printable(s.first), printable(name), difference)
		}
		return nil
	}
	s.first, s.layout = name, l
	if l.parquet != nil {
		var err error
		s.parquet, err = newParquetWriter(s.buffer, l.parquet)
		return err
	}
	if l.encoding != nil {
		s.encoder = transform.NewWriter(s.to, encoding.ReplaceUnsupported(l.encoding.NewEncoder()))
		s.buffer.Reset(s.encoder)
	}
	if l.bom != "" {
		_, _ = s.buffer.WriteString("\ufeff")
	}
	if l.array {
		s.tail = "]" + l.ending
		return s.buffer.WriteByte('[')
	}
	return s.lines(l.head)
}

func (l *layout) difference(other *layout) string {
	switch {
	case l.array != other.array || l.format != other.format:
		return "layouts of JSON"
	case l.encoding != other.encoding:
		return "encodings"
	case l.newline != other.newline:
		return "line ends"
	case l.dialect.delimiter != other.dialect.delimiter || l.dialect.padded != other.dialect.padded:
		return "delimiters"
	case !slices.EqualFunc(l.columns, other.columns, sameName):
		return "columns"
	case l.parquet != nil && !l.parquet.same(other.parquet):
		return "schemas"
	}
	return ""
}

func (s *sink) write(b *Batch, keep []bool) (err error) {
	if s.parquet != nil {
		return s.parquet.write(b, keep)
	}
	for i := 0; i < len(keep) && err == nil; i++ {
		if !keep[i] {
			continue
		}
		run := b.spans[i]
		if s.layout.format == formatJSON {
			err = s.value(b.raw[run.start:run.end])
			continue
		}
		for ; i+1 < len(keep) && keep[i+1] && b.spans[i+1].start == run.end; i++ {
			run.end = b.spans[i+1].end
		}
		err = s.lines(b.raw[run.start:run.end])
	}
	return err
}

func (s *sink) lines(raw []byte) error {
	if len(raw) == 0 {
		return nil
	}
	_, _ = s.buffer.WriteString(s.owed)
	if s.owed = ""; raw[len(raw)-1] != s.layout.newline {
		s.owed = s.layout.ending
	}
	_, err := s.buffer.Write(raw)
	return err
}

// value writes an element of an array with its indentation, or an object and a line end.
func (s *sink) value(raw []byte) error {
	l, bare := s.layout, bytes.TrimLeft(raw, jsonSpace)
	if !l.array {
		_, _ = s.buffer.Write(bare)
		_, err := s.buffer.WriteString(l.ending)
		return err
	}
	if s.owed == "" && bytes.IndexByte(raw[:len(raw)-len(bare)], l.newline) >= 0 {
		s.tail = l.ending + s.tail
	}
	_, _ = s.buffer.WriteString(s.owed)
	s.owed = ","
	_, err := s.buffer.Write(raw)
	return err
}

func (s *sink) flush() error {
	if err := s.buffer.Flush(); err != nil || s.compressor == nil {
		return err
	}
	return s.compressor.Flush()
}

func (s *sink) close() error {
	var err error
	if s.parquet != nil {
		err = s.parquet.close()
	}
	if err == nil {
		_, _ = s.buffer.WriteString(s.tail)
		err = s.buffer.Flush()
	}
	for _, layer := range []io.Closer{s.encoder, s.compressor} {
		if layer != nil && err == nil {
			err = layer.Close()
		}
	}
	if s.shard != nil {
		err = errors.Join(err, s.shard.Close())
	}
	return err
}

// abandon stops the compressor's goroutines and lets go of the shard.
func (s *sink) abandon() {
	for _, layer := range []io.Closer{s.compressor, s.shard} {
		if layer != nil {
			_ = layer.Close()
		}
	}
}
