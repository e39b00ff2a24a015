// Package records reads the records of files, folders and pipes, and writes the
// chosen ones back as they came.
//
// One goroutine cuts each file into chunks of whole records, all cores parse the
// chunks, and the batches come out in input order. A batch holds on to its chunk,
// so writing a record is copying its bytes.
package records

import (
	"errors"
	"fmt"
	"io"
	"sync"
	"time"
	"unsafe"
)

// The limits on input, in bytes.
const (
	maxText = 64 << 20
	maxID   = 4 << 10
	// maxRecord leaves room for the longest text when JSON escapes all its letters.
	maxRecord = 256 << 20
	// maxDepth is how many levels of JSON may nest.
	maxDepth = 1000
)

const (
	// chunkSize keeps a batch in a core's cache from reading to hashing. It is small,
	// as a short run spends much of its time on first use of memory.
	chunkSize = 64 << 10
	// headSize is how far to look for the end of a file's first line.
	headSize = 256 << 10
	// writeSize is how much is written, or compressed, at once.
	writeSize = 256 << 10
	// largeBatch is the size from which a batch is not read past until it is
	// taken, and its buffers are not recycled.
	largeBatch = 8 << 20
)

// Options says how to read. The zero value gives the defaults.
type Options struct {
	// Format is one of Formats; empty means by extension.
	Format string
	// Encoding is a name such as windows-1252; empty means UTF-8. A BOM overrides it.
	Encoding string
	// Delimiter is one character, or "tab"; empty means that of the header.
	Delimiter string

	// Fields are named in any letter case, with dots for nesting.
	IDField, ScopeField    string
	TextFields, MetaFields []string
	// Columns are read in place of a document's fields; see Batch.Values.
	Columns []Column

	// Confirm holds back a pipe's records, as a file's always are, until each named
	// field has been seen. So a misspelt name fails before anything is stored.
	Confirm bool
	// SkipBad turns a bad record from an error into a Record with a Problem.
	SkipBad bool
	// Reread lets Batches be called again, by saving pipes to temporary files.
	Reread bool

	Workers int
	// Stdin is the input named "-"; nil means os.Stdin.
	Stdin io.Reader
}

// Column is a value to read from each record, under any one of its Names.
type Column struct {
	Names []string
	Flag  string // that gives it another name
}

// Record is a document as read.
type Record struct {
	ID, Text, Scope string
	Meta            map[string]string
	Added           time.Time
	// Line is where the record starts: its row in Parquet, 0 for a whole file.
	Line int
	// Problem is set, and Text empty, for a skipped bad record or a file that
	// could not be read. It is an *Error.
	Problem error
}

// Error is a fault in the input, with its place.
type Error struct {
	Path string
	Line int // 0 for the file as a whole
	Err  error
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return fmt.Sprintf("%s: %v", printable(e.Path), e.Err)
	}
	return fmt.Sprintf("%s:%d: %v", printable(e.Path), e.Line, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

var (
	errEncoding   = errors.New("not valid UTF-8; name its encoding with --encoding, such as windows-1252")
	errLongText   = errors.New("the text is longer than the limit of 64 MiB")
	errLongID     = errors.New("the id is longer than the limit of 4 KiB")
	errLongRecord = errors.New("the record is longer than the limit of 256 MiB (64 MiB for its text)")
)

// Batch is a run of records. Their strings point into the batch's buffers: they
// are valid until Release, or for ever if it is never called.
type Batch struct {
	Records []Record
	// Path names the file, or the first of several files that are a record each.
	Path string

	files     []*file // one, or one for each record
	layout    *layout
	raw       []byte
	spans     []span // each record's bytes in raw
	rows      parquetRows
	line      int // of the start of raw
	ordinal   int // records of the file before this batch, where lines do not tell
	arena     arena
	columns   []string
	survey    survey
	taken     chan struct{} // closed when a large batch has been yielded
	postponed []*file       // come after Records; see readDocuments
	failure   error         // comes after Records
}

type span struct{ start, end int }

var batches = sync.Pool{New: func() any { return new(Batch) }}

func newBatch(files []*file, l *layout) *Batch {
	b := batches.Get().(*Batch)
	b.files, b.layout, b.Path = files, l, files[0].name
	return b
}

// Values returns record i's value for each of Options.Columns.
func (b *Batch) Values(i int) []string {
	width := len(b.columns) / len(b.Records)
	return b.columns[i*width : (i+1)*width]
}

// Release recycles the batch. Neither it nor its strings may be used afterwards.
func (b *Batch) Release() {
	if cap(b.raw) > largeBatch || cap(b.arena.block) > largeBatch {
		return
	}
	*b = Batch{
		Records: b.Records[:0], raw: b.raw[:0], spans: b.spans[:0], columns: b.columns[:0],
		rows: b.rows.emptied(), arena: arena{b.arena.block[:0]},
	}
	batches.Put(b)
}

// arena makes strings without allocating each.
type arena struct{ block []byte }

// room returns at least n bytes of free space, which stays free until take.
func (a *arena) room(n int) []byte {
	if cap(a.block)-len(a.block) < n {
		a.block = make([]byte, 0, max(n+n/8, min(2*cap(a.block), largeBatch)))
	}
	return a.block[len(a.block):cap(a.block)]
}

// take turns the first n bytes of the free space into a string.
func (a *arena) take(n int) string {
	start := len(a.block)
	a.block = a.block[:start+n]
	return view(a.block[start:])
}

// join puts the parts that are not empty on a line each.
func (a *arena) join(parts []string) string {
	if len(parts) == 1 {
		return parts[0]
	}
	size := 0
	for _, part := range parts {
		size += len(part) + 1
	}
	joined := a.room(size)[:0]
	for _, part := range parts {
		if part != "" && len(joined) > 0 {
			joined = append(joined, '\n')
		}
		joined = append(joined, part...)
	}
	return a.take(len(joined))
}

// view is the string that shares b's memory.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
