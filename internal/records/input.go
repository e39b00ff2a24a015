package records

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/simidx/simidx/internal/parallel"
	"golang.org/x/text/encoding"
)

// Input is a list of files to read.
type Input struct {
	options   Options
	plan      *plan
	encoding  encoding.Encoding // nil for UTF-8
	delimiter byte              // 0 for that of the header
	files     []*file
	roots     []string // the folders given, and those of the files given

	allColumns    bool // Parquet is read in full, to be written
	passes        int
	done          atomic.Int64 // bytes of this pass
	documentsDone atomic.Int64
	total         int64 // 0 if unknown
	unsized       bool  // the total must be estimated

	mutex  sync.Mutex // guards survey and the files' spools
	survey survey
}

// Open checks the options and lists the files at paths, where "-" is standard
// input. It reads none of them yet.
func Open(paths []string, options Options) (*Input, error) {
	if options.Stdin == nil {
		options.Stdin = os.Stdin
	}
	asked := strings.ToLower(options.Format)
	if alias := formatOf(asked); alias != "" {
		asked = string(alias)
	}
	if asked != "" && !slices.Contains(Formats(), asked) {
		return nil, fmt.Errorf("unknown --format %q; the formats are %s", options.Format, strings.Join(Formats(), ", "))
	}
	options.Format = asked
	in := &Input{options: options}
	var err error
	if in.plan, err = newPlan(options); err != nil {
		return nil, err
	}
	if in.encoding, err = encodingNamed(options.Encoding); err != nil {
		return nil, err
	}
	if in.delimiter, err = delimiterNamed(options.Delimiter); err != nil {
		return nil, err
	}
	for _, path := range paths {
		if err := in.addPath(path); err != nil {
			return nil, err
		}
	}
	if len(paths) > 1 {
		in.dropRepeatedDocuments()
	}
	for i, f := range in.files {
		f.position, in.total, in.unsized = i, in.total+f.size(), in.unsized || f.uninspected()
	}
	if slices.ContainsFunc(in.files, func(f *file) bool { return f.pipe }) {
		in.total, in.unsized = 0, false
	}
	if in.alone() && in.files[0].problem != nil {
		return nil, &Error{Path: in.files[0].name, Err: in.files[0].problem}
	}
	return in, nil
}

// alone reports that one file was asked for, so that failing to read it is failing.
func (in *Input) alone() bool { return len(in.files) == 1 && !in.files[0].inFolder }

// dropRepeatedDocuments keeps a file that is named twice from being called a
// duplicate of itself.
func (in *Input) dropRepeatedDocuments() {
	seen, folders := map[string]bool{}, map[string]string{}
	in.files = slices.DeleteFunc(in.files, func(f *file) bool {
		if !f.whole() {
			return false
		}
		dir, base := filepath.Split(f.name)
		if folders[dir] == "" {
			folders[dir] = resolve(dir + ".")
		}
		path := filepath.Join(folders[dir], base)
		repeated := seen[path]
		seen[path] = true
		return repeated
	})
}

// Batches yields the records in order, and ends after the first error. The good
// records before a bad one come before its error. From a pipe it yields those
// that have arrived, without waiting for more. No batch is empty.
func (in *Input) Batches(ctx context.Context) iter.Seq2[*Batch, error] {
	return func(yield func(*Batch, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		if err := in.startPass(); err != nil {
			yield(nil, err)
			return
		}
		yield = in.confirming(yield)
		for b, err := range parallel.Map(ctx, in.options.Workers, in.chunks(ctx), in.parse) {
			if err != nil {
				yield(nil, err)
				return
			}
			postponed, taken := b.postponed, b.taken
			if !in.deliver(b, yield) {
				return
			}
			for one := range slices.Chunk(postponed, 1) {
				b := newBatch(one, nil)
				if b.failure = ctx.Err(); b.failure == nil {
					in.readDocuments(b, true)
				}
				if !in.deliver(b, yield) {
					return
				}
			}
			if taken != nil {
				close(taken)
			}
		}
		yield(nil, in.checkFields())
	}
}

// deliver yields b's records and then its failure, and reports whether to go on.
func (in *Input) deliver(b *Batch, yield func(*Batch, error) bool) bool {
	in.mutex.Lock()
	in.survey.merge(&b.survey)
	in.mutex.Unlock()
	failure := b.failure
	if len(b.Records) == 0 {
		b.Release()
	} else if !yield(b, nil) {
		return false
	}
	if failure != nil {
		yield(nil, failure)
	}
	return failure == nil
}

func (in *Input) startPass() error {
	in.done.Store(0)
	in.documentsDone.Store(0)
	if in.passes++; in.passes == 1 {
		return nil
	}
	for _, f := range in.files {
		if f.pipe && !in.options.Reread {
			return &Error{Path: f.name, Err: errors.New("cannot be read twice")}
		}
		if f.pipe || f.problem != nil || f.info == nil {
			continue
		}
		if now, err := os.Stat(f.name); err != nil || now.Size() != f.size() || !now.ModTime().Equal(f.info.ModTime()) {
			return &Error{Path: f.name, Err: errors.New("changed while it was being read")}
		}
	}
	return nil
}

// errStopped ends a file's reading when no more batches are wanted.
var errStopped = errors.New("stopped")

// chunks yields batches that are not parsed yet.
func (in *Input) chunks(ctx context.Context) iter.Seq2[*Batch, error] {
	return func(yield func(*Batch, error) bool) {
		emit := func(b *Batch, size int64) error {
			var taken chan struct{}
			if size > largeBatch {
				taken = make(chan struct{})
				b.taken = taken
			}
			if !yield(b, nil) {
				return errStopped
			}
			if taken != nil {
				parallel.Receive(ctx, taken)
			}
			return ctx.Err()
		}
		for rest := in.files; len(rest) > 0; {
			var err error
			count := 1
			switch f := rest[0]; {
			case f.whole():
				var size int64
				count, size = documentRun(rest)
				err = emit(newBatch(rest[:count], nil), size)
			case f.format == formatParquet:
				err = in.readParquet(ctx, f, emit)
			default:
				err = in.readStream(ctx, f, emit)
			}
			if err != nil {
				if _, placed := errors.AsType[*Error](err); !placed {
					err = &Error{Path: rest[0].name, Err: cause(err)}
				}
				if !errors.Is(err, errStopped) {
					yield(nil, err)
				}
				return
			}
			rest = rest[count:]
		}
	}
}

func (in *Input) parse(b *Batch) (*Batch, error) {
	switch {
	case b.layout == nil:
		in.readDocuments(b, false)
	case b.layout.format == formatParquet:
		in.plan.parseParquet(b)
	case b.layout.format == formatLines:
		in.plan.parseLines(b)
	case b.layout.format == formatCSV:
		in.plan.parseCSV(b)
	default:
		in.plan.parseJSON(b)
	}
	return b, nil
}

// Progress gives the bytes read in this pass, out of total, which is 0 when a
// pipe is among the inputs. It is safe to call at any time.
func (in *Input) Progress() (done, total int64) {
	if done = in.done.Load(); in.unsized {
		return done, max(in.total, done/max(in.documentsDone.Load(), 1)*int64(len(in.files)))
	}
	return done, in.total
}

// UncomparedFields names the fields seen so far that hold words and are not read.
func (in *Input) UncomparedFields() []string {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	var names []string
	for _, f := range in.survey.others {
		if f.words {
			names = append(names, printable(f.name))
		}
	}
	return names
}

// UnusedScope reports whether records have a field named scope that was not read.
func (in *Input) UnusedScope() bool {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	return in.survey.unusedScope && in.options.ScopeField == ""
}

// CheckNotInput refuses a path to write to that leads to one of the inputs.
func (in *Input) CheckNotInput(path string) error {
	info, _ := os.Stat(path)
	return in.refuseInput(path, path, info)
}

func (in *Input) refuseInput(name, path string, info fs.FileInfo) error {
	if info == nil || !info.Mode().IsRegular() {
		return nil
	} else if in.unsized {
		in.inspectBeside(path, info)
	}
	for _, f := range in.files {
		if f.info != nil && os.SameFile(f.info, info) {
			return fmt.Errorf("cannot write to %s: it is also an input (%s); choose another name", printable(name), printable(f.name))
		}
	}
	return nil
}

// Close removes what was saved of pipes.
func (in *Input) Close() error {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	var err error
	for _, f := range in.files {
		if f.spool != nil {
			err = errors.Join(err, f.spool.Close())
			f.spool = nil
		}
	}
	return err
}
