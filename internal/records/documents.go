package records

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"syscall"

	"github.com/segmentio/asm/utf8"
)

const (
	maxDocumentRun = 64
	// smallDocument is the most that is read without knowing a file's size.
	smallDocument = 16 << 10
)

var errBinary = errors.New("not a text file (for UTF-16 with no BOM, give --encoding)")

// documentRun says how many of the first files, a record each, make a batch. After a
// small one, those of unknown size are taken to be alike.
func documentRun(files []*file) (count int, size int64) {
	usual := int64(smallDocument)
	for _, f := range files[:min(len(files), maxDocumentRun)] {
		if f.uninspected() && usual >= smallDocument/2 {
			f.inspect()
		}
		if !f.whole() || size >= chunkSize {
			break
		}
		if f.problem == nil && !f.uninspected() {
			usual = f.size()
		}
		if count++; f.problem == nil {
			size += usual
		}
	}
	return count, size
}

// readDocuments reads b's files. How long some are is not known beforehand, so
// those past the first largeBatch bytes are left in b.postponed, to be read one at
// a time and not ahead, with patient set.
func (in *Input) readDocuments(b *Batch, patient bool) {
	size := 0
	b.arena.room(min(len(b.files)*smallDocument, 2*chunkSize)) // at once, as growing would touch twice the memory
	defer func() { in.documentsDone.Add(int64(len(b.Records))) }()
	for i, f := range b.files {
		r := Record{ID: f.name}
		if !utf8.Valid([]byte(r.ID)) {
			r.ID = printable(r.ID)
		}
		err := f.problem
		if err == nil {
			limit := maxText
			if (f.compression != uncompressed || f.uninspected()) && !f.pipe && !patient {
				limit = largeBatch - size
			}
			if r.Text, err = in.readDocument(f, &b.arena, limit); limit < maxText && errors.Is(err, errLongText) {
				b.postponed = b.files[i:]
				return
			}
			size += len(r.Text)
		}
		in.done.Add(cmp.Or(f.size(), int64(len(r.Text))))
		if err != nil {
			r.Problem = &Error{Path: f.name, Err: err}
			if in.alone() && !in.options.SkipBad {
				b.failure = r.Problem
				return
			}
		} else {
			b.survey.records, b.survey.found = true, in.plan.texts
			if f.pipe {
				r.ID = (&Batch{files: []*file{f}}).defaultID(&r, 0)
			}
		}
		b.Records = append(b.Records, r)
		for range in.options.Columns {
			b.columns = append(b.columns, "")
		}
	}
}

func (in *Input) readDocument(f *file, a *arena, limit int) (string, error) {
	data, ok := in.readPlain(f, a)
	if !ok && f.uninspected() {
		if f.inspect(); f.problem != nil {
			return "", f.problem
		} else if f.size() > int64(limit) && limit < maxText {
			return "", errLongText
		}
		data, ok = in.readPlain(f, a)
	}
	if ok {
		a.take(len(data))
	} else {
		var err error
		if data, err = in.readDecoded(f, limit); err != nil {
			return "", err
		}
	}
	if bytes.IndexByte(data, 0) >= 0 || bytes.HasPrefix(data, []byte("%PDF-")) || bytes.HasPrefix(data, []byte(`{\rtf`)) {
		return "", errBinary
	}
	if f.format == formatHTML {
		return visibleText(data)
	}
	return view(data), nil
}

// readPlain reads a file of bare UTF-8 in three or four system calls, half of what
// package os makes. It leaves any other file, and any failure, to readDecoded.
func (in *Input) readPlain(f *file, a *arena) ([]byte, bool) {
	if f.pipe || f.compression != uncompressed || in.encoding != nil || f.size() > maxText {
		return nil, false
	}
	fd, err := syscall.Open(f.name, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil, false
	}
	defer syscall.Close(fd) //nolint:errcheck // only read
	size := int(f.size())
	if f.uninspected() {
		size = smallDocument
	}
	data := a.room(size + 1)[:size+1]
	n, err := syscall.Read(fd, data)
	if err != nil || n > size {
		return nil, false
	} else if n < size {
		if more, err := syscall.Read(fd, data[n:]); more != 0 || err != nil {
			return nil, false
		}
	}
	data = data[:n]
	return data, utf8.Valid(data) && !bytes.HasPrefix(data, []byte("\ufeff"))
}

func (in *Input) readDecoded(f *file, limit int) ([]byte, error) {
	s, err := in.openSource(f)
	if err != nil {
		return nil, err
	}
	defer s.close()
	// The start of a binary file is enough to refuse it.
	const sample = 8 << 10
	data, err := io.ReadAll(io.LimitReader(s, sample))
	if err == nil && bytes.IndexByte(data, 0) >= 0 {
		return nil, errBinary
	}
	if err == nil && len(data) == sample && limit >= sample {
		data, err = io.ReadAll(io.LimitReader(io.MultiReader(bytes.NewReader(data), s), int64(limit)+1))
	}
	switch {
	case err != nil:
		return nil, s.compression.explain(err)
	case len(data) > limit:
		return nil, errLongText
	}
	return data, s.check(data)
}

// ReadText returns one file as one text, such as a query: decompressed, decoded,
// and for HTML its visible text. "-" is standard input.
func ReadText(path string, options Options) (string, error) {
	in, err := Open([]string{path}, Options{Format: options.Format, Encoding: options.Encoding, Stdin: options.Stdin})
	if err != nil {
		return "", err
	}
	if !in.alone() {
		return "", &Error{Path: path, Err: errors.New("a folder, not a file")}
	}
	text, err := in.readDocument(in.files[0], new(arena), maxText)
	if err != nil {
		return "", &Error{Path: in.files[0].name, Err: err}
	}
	return text, nil
}
