package records

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"runtime"
	"strings"
	"sync/atomic"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/klauspost/pgzip"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"

	"github.com/simidx/simidx/internal/scratch"
)

type compression string

const (
	uncompressed compression = ""
	gzipped      compression = "gzip"
	zstandard    compression = "zstd"

	// maxZstdWindow is what the zstd command reads without being asked.
	maxZstdWindow = 128 << 20
)

func compressionOf(extension string) compression {
	switch extension {
	case "gz", "gzip":
		return gzipped
	case "zst", "zstd":
		return zstandard
	}
	return uncompressed
}

func (c compression) reader(r io.Reader) (io.ReadCloser, error) {
	if c == gzipped {
		return gzip.NewReader(r)
	}
	decoder, err := zstd.NewReader(r, zstd.WithDecoderMaxWindow(maxZstdWindow), zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(false))
	if err != nil {
		return nil, err
	}
	return decoder.IOReadCloser(), nil
}

// flushCloser is a compressor.
type flushCloser interface {
	io.WriteCloser
	Flush() error
}

func (c compression) writer(w io.Writer) (flushCloser, error) {
	if c == gzipped {
		return pgzip.NewWriterLevel(w, 2)
	}
	// A small window keeps each core's block in its cache, for 1% in size. With
	// a concurrency of 1 the library would write other bytes.
	return zstd.NewWriter(w, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithZeroFrames(true), zstd.WithWindowSize(writeSize),
		zstd.WithConcurrentBlocks(true), zstd.WithEncoderConcurrency(max(2, runtime.GOMAXPROCS(0))))
}

// explain says that a decompressor's error is about the file.
func (c compression) explain(err error) error {
	switch _, system := errors.AsType[*os.PathError](err); {
	case c == uncompressed || system:
		return cause(err)
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return errors.New("its zstd window is over the limit of 128 MiB; pipe it in through zstd -dc --long=31")
	}
	return fmt.Errorf("damaged, cut short or not %s data: %w", c, err)
}

// encodingNamed returns nil for UTF-8.
func encodingNamed(name string) (encoding.Encoding, error) {
	label := strings.ReplaceAll(strings.ToLower(name), "latin-", "latin")
	if label == "" || label == "utf-8-sig" {
		return nil, nil
	}
	e, err := htmlindex.Get(label)
	if err != nil || e == encoding.Replacement {
		return nil, fmt.Errorf("unknown --encoding %q; use a name such as utf-8, utf-16le, windows-1252 or shift_jis", name)
	}
	if e == unicode.UTF8 {
		return nil, nil
	}
	return e, nil
}

// charset is how a file spells its text.
type charset struct {
	encoding encoding.Encoding // nil for UTF-8
	bom      string
}

// source is a file's text: decompressed, in UTF-8 and without a BOM.
type source struct {
	io.Reader
	charset
	stored      io.Reader // decompressed only
	compression compression
	closers     []io.Closer
}

func (s *source) close() {
	for _, c := range s.closers {
		_ = c.Close()
	}
}

func (in *Input) openSource(f *file) (*source, error) {
	raw, err := in.openRaw(f)
	if err != nil {
		return nil, cause(err)
	}
	s := &source{charset: charset{encoding: in.encoding}, compression: f.compression, closers: []io.Closer{raw}}
	r := bufio.NewReader(counted{raw, &in.done})
	if f.whole() {
		r.Reset(raw) // counted once it is read
	}
	switch {
	case startsWith(r, "\x1f\x8b"):
		s.compression = gzipped
	case startsWith(r, "\x28\xb5\x2f\xfd"):
		s.compression = zstandard
	}
	if _, empty := r.Peek(1); s.compression != uncompressed && empty == nil {
		inflated, err := s.compression.reader(bufio.NewReaderSize(r, 64<<10))
		if err != nil {
			s.close()
			return nil, s.compression.explain(err)
		}
		s.closers = append(s.closers, inflated)
		r = bufio.NewReader(inflated)
	}
	for _, marked := range []charset{
		{nil, "\xef\xbb\xbf"},
		{unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), "\xff\xfe"},
		{unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), "\xfe\xff"},
	} {
		if startsWith(r, marked.bom) {
			s.charset = marked
			_, _ = r.Discard(len(marked.bom))
			break
		}
	}
	if s.Reader, s.stored = r, r; s.encoding != nil {
		s.Reader = s.encoding.NewDecoder().Reader(r)
	}
	return s, nil
}

// startsWith waits on a pipe for no more bytes than it needs to tell.
func startsWith(r *bufio.Reader, prefix string) bool {
	for n := 1; n <= len(prefix); n++ {
		if head, _ := r.Peek(n); string(head) != prefix[:n] {
			return false
		}
	}
	return true
}

// openRaw gives the file's bytes as stored.
func (in *Input) openRaw(f *file) (io.ReadCloser, error) {
	in.mutex.Lock()
	spool := f.spool
	in.mutex.Unlock()
	if spool != nil {
		return io.NopCloser(io.NewSectionReader(spool, 0, math.MaxInt64)), nil
	}
	r := io.NopCloser(in.options.Stdin)
	var err error
	if !f.stdin {
		if r, err = os.Open(f.name); err != nil {
			return nil, err
		}
	}
	if !f.pipe || !in.options.Reread {
		return r, nil
	}
	if spool, err = tempFile(); err != nil {
		_ = r.Close()
		return nil, err
	}
	in.mutex.Lock()
	f.spool = spool
	in.mutex.Unlock()
	return struct {
		io.Reader
		io.Closer
	}{io.TeeReader(r, spool), r}, nil
}

func tempFile() (*scratch.File, error) {
	temp, err := scratch.Create()
	if err != nil {
		return nil, fmt.Errorf("cannot save a copy in %s (set TMPDIR): %s", os.TempDir(), cause(err).Error())
	}
	return temp, nil
}

type counted struct {
	io.Reader
	total *atomic.Int64
}

func (c counted) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.total.Add(int64(n))
	return n, err
}
