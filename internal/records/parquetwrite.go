package records

import (
	"bytes"
	"encoding/binary"
	"io"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress/snappy"
	pq "github.com/parquet-go/parquet-go/format"
)

// rowGroupSize is how many bytes of values are held before they are written.
const rowGroupSize = 32 << 20

// fastSnappy is the same format as the library's codec, at twice the speed.
type fastSnappy struct{ snappy.Codec }

func (*fastSnappy) Encode(dst, src []byte) ([]byte, error) {
	return s2.EncodeSnappy(dst[:cap(dst)], src), nil
}

type parquetWriter struct {
	layout  *parquetLayout
	out     struct{ io.Writer } // redirected to catch the footer
	writer  *parquet.GenericWriter[any]
	kept    []parquet.Value
	pending int
}

func newParquetWriter(to io.Writer, l *parquetLayout) (w *parquetWriter, err error) {
	defer catchPanic(&err)
	w = &parquetWriter{layout: l}
	w.out.Writer = to
	options := []parquet.WriterOption{
		l.bare, parquet.Compression(new(fastSnappy)), parquet.WriteBufferSize(0),
		// What every reader knows.
		parquet.DataPageVersion(1), parquet.DefaultEncodingFor(parquet.ByteArray, &parquet.Plain),
		parquet.DataPageStatistics(false),
	}
	for _, leaf := range l.leaves {
		options = append(options, parquet.SkipPageBounds(leaf.column.Path()...))
	}
	w.writer = parquet.NewGenericWriter[any](&w.out, options...)
	return w, nil
}

func (w *parquetWriter) write(b *Batch, keep []bool) (err error) {
	defer catchPanic(&err)
	for i, column := range w.writer.ColumnWriters() {
		w.kept = w.kept[:0]
		rest := b.rows.columns[i]
		for _, kept := range keep {
			var row []parquet.Value
			if row, rest = cutRow(rest); kept {
				w.kept = append(w.kept, row...)
			}
		}
		if len(w.kept) == 0 {
			continue
		}
		for _, v := range w.kept {
			if w.pending += 8; v.Kind() == parquet.ByteArray || v.Kind() == parquet.FixedLenByteArray {
				w.pending += len(v.ByteArray())
			}
		}
		if _, err := column.WriteRowValues(w.kept); err != nil {
			return err
		}
	}
	if w.pending < rowGroupSize {
		return nil
	}
	w.pending = 0
	return w.writer.Flush()
}

// close ends the file with the input's schema and metadata. It leaves out the
// statistics, whose order under the bare types would be wrong under those.
func (w *parquetWriter) close() (err error) {
	defer catchPanic(&err)
	if err := w.writer.Flush(); err != nil {
		return err
	}
	to := w.out.Writer
	var caught bytes.Buffer
	w.out.Writer = &caught
	if err := w.writer.Close(); err != nil {
		return err
	}
	tail := caught.Bytes()
	end := len(tail) - parquetTrailer
	start := end - int(binary.LittleEndian.Uint32(tail[end:]))
	footer, err := decodeFooter(tail[start:end])
	if err != nil {
		return err
	}
	footer.Schema, footer.KeyValueMetadata, footer.ColumnOrders = w.layout.footer.Schema, w.layout.footer.KeyValueMetadata, nil
	for _, group := range footer.RowGroups {
		for i := range group.Columns {
			c := &group.Columns[i]
			c.MetaData.Statistics, c.ColumnIndexOffset, c.ColumnIndexLength = pq.Statistics{}, 0, 0
		}
	}
	if tail, err = appendFooter(tail[:start:start], footer); err != nil {
		return err
	}
	_, err = to.Write(tail)
	return err
}
