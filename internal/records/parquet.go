package records

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"unsafe"

	"github.com/parquet-go/parquet-go"
	pq "github.com/parquet-go/parquet-go/format"

	"github.com/simidx/simidx/internal/scratch"
)

// parquetRows is a batch's values, by column. A row's values in a column run up
// to the next one with repetition level 0.
type parquetRows struct {
	count   int
	columns [][]parquet.Value
}

func (r parquetRows) emptied() parquetRows {
	for i := range r.columns {
		r.columns[i] = r.columns[i][:0]
	}
	return parquetRows{columns: r.columns}
}

// cutRow splits the first row's values from the rest.
func cutRow(values []parquet.Value) (row, rest []parquet.Value) {
	n := 1
	for n < len(values) && values[n].RepetitionLevel() > 0 {
		n++
	}
	return values[:n], values[n:]
}

// catchPanic turns the library's panics on damaged files into errors.
func catchPanic(err *error) {
	if r := recover(); r != nil {
		*err = damaged(fmt.Errorf("%v", r))
	}
}

func damaged(err error) error { return fmt.Errorf("damaged Parquet: %w", err) }

// seekableCopy saves a pipe, or a file compressed as a whole, since Parquet is read from its end.
func (in *Input) seekableCopy(ctx context.Context, f *file) (*scratch.File, error) {
	s, err := in.openSource(f)
	if err != nil {
		return nil, err
	}
	defer s.close()
	copied, err := tempFile()
	if err != nil {
		return nil, err
	}
	for err == nil {
		if err = ctx.Err(); err == nil {
			_, err = io.CopyN(copied, s.stored, largeBatch)
		}
	}
	if !errors.Is(err, io.EOF) {
		_ = copied.Close()
		return nil, s.compression.explain(err)
	}
	return copied, nil
}

func (in *Input) readParquet(ctx context.Context, f *file, emit func(*Batch, int64) error) (err error) {
	var data *os.File
	progress := &in.done
	if f.pipe || f.compression != uncompressed {
		copied, err := in.seekableCopy(ctx, f)
		if err != nil {
			return err
		}
		defer copied.Close()
		data, progress = copied.File, nil
	} else {
		if data, err = os.Open(f.name); err != nil {
			return err
		}
		defer data.Close()
	}
	defer catchPanic(&err)
	footer, err := readFooter(data)
	if err != nil {
		return err
	}
	l := &layout{format: formatParquet}
	if l.parquet, l.columns, err = newParquetLayout(footer); err != nil {
		return err
	}
	l.slots, l.found = in.plan.locate(l.columns)
	if err := in.plan.missing(l.found, l.columns); err != nil {
		return err
	}
	f.layout.Store(l)

	r := &parquetReader{files: in.files[f.position : f.position+1], layout: l, emit: emit, row: 1}
	pages := &pageReader{file: data, buffer: bufio.NewReader(nil), progress: progress}
	defer pages.close()
	for i := range footer.RowGroups {
		group := &footer.RowGroups[i]
		if len(group.Columns) != len(l.columns) {
			return damaged(errors.New("a row group does not match the schema"))
		}
		r.columns = r.columns[:0]
		for j, leaf := range l.parquet.leaves {
			if in.allColumns || l.slots[j] != 0 {
				r.columns = append(r.columns, pages.column(leaf.column, &group.Columns[j]))
			}
		}
		if err := r.readGroup(group.NumRows); err != nil {
			return &Error{f.name, r.row, err}
		}
	}
	if progress != nil {
		progress.Add(max(0, f.size()-pages.read))
	}
	return nil
}

// parquetReader gathers rows into batches.
type parquetReader struct {
	files   []*file
	layout  *layout
	emit    func(*Batch, int64) error
	columns []*columnReader
	row     int // the number of the next
}

func (r *parquetReader) readGroup(rows int64) error {
	for rows > 0 {
		b := newBatch(r.files, r.layout)
		b.line = r.row
		b.rows.columns = slices.Grow(b.rows.columns[:0], len(r.layout.columns))[:len(r.layout.columns)]
		b.rows = b.rows.emptied()
		b.arena.room(chunkSize)
		size := 0
		for ; rows > 0 && size < chunkSize; rows-- {
			size += int(unsafe.Sizeof(Record{}))
			for _, c := range r.columns {
				var err error
				if size, err = c.appendRow(b, size); err != nil {
					return errors.Join(err, r.emit(b, 0))
				}
			}
			b.rows.count++
			r.row++
		}
		if err := r.emit(b, int64(size)); err != nil {
			return err
		}
	}
	for _, c := range r.columns {
		if more, err := c.more(); err != nil {
			return err
		} else if more {
			return damaged(errors.New("a column has more rows than its row group"))
		}
		c.release()
	}
	return nil
}

func (p *plan) parseParquet(b *Batch) {
	l := b.layout
	var wanted []int
	for i, position := range b.survey.table(l) {
		if l.slots[i] != 0 {
			wanted = append(wanted, i)
		} else if position >= 0 {
			b.survey.others[position].words = l.parquet.leaves[i].isText()
		}
	}
	values, rest := make([]string, p.slots), slices.Clone(b.rows.columns)
	var parts []string
	for n := range b.rows.count {
		r := Record{Line: b.line + n}
		for _, i := range wanted {
			var row []parquet.Value
			row, rest[i] = cutRow(rest[i])
			parts = parts[:0]
			for _, v := range row {
				part, ok := l.parquet.leaves[i].spell(v, &b.arena)
				if !ok && l.slots[i]&p.texts != 0 {
					r.Problem = fmt.Errorf("the column %q holds bytes that are not UTF-8 text", l.columns[i])
				}
				parts = append(parts, part)
			}
			value := b.arena.join(parts)
			for slot := range l.slots[i].all() {
				values[slot] = value
			}
		}
		if !p.add(b, r, r.Line, values) {
			return
		}
	}
}

// chunkStart is the offset of a column chunk's first page.
func chunkStart(m *pq.ColumnMetaData) int64 {
	if m.DictionaryPageOffset > 0 && (m.DictionaryPageOffset < m.DataPageOffset || m.DataPageOffset == 0) {
		return m.DictionaryPageOffset
	}
	return m.DataPageOffset
}
