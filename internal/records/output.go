package records

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/simidx/simidx/internal/atomicfile"
)

// Output takes the records to keep. Its methods are for one goroutine at a time,
// which need not be the one that reads.
type Output struct {
	in       *Input
	file     *atomicfile.File // nil for standard output and for a folder
	folder   *atomicfile.Dir
	names    []string // in folder, by file
	paths    bool     // list the files to keep
	replaces bool
	lines    bool // the name promises JSON Lines

	sink *sink
	next int // the first file that has not been begun
}

// NewOutput prepares to write to path, or to stdout if that is "" or "-". It must
// come before Batches, since to list the paths of a folder that holds both text
// and record files, it has each of them read as one text.
func (in *Input) NewOutput(path string, stdout io.Writer) (*Output, error) {
	o := &Output{in: in}
	in.allColumns = true
	if path == "-" {
		path = ""
	}
	if in.wantsFolder(path) {
		if err := o.openFolder(path); err != nil {
			return nil, err
		}
		return o, nil
	}
	extension, compression := extensions(path)
	err := o.chooseContent(path, extension)
	if err != nil {
		return nil, err
	}
	to := stdout
	if path != "" {
		if err := o.checkTarget(path); err != nil {
			return nil, err
		}
		if o.file, err = atomicfile.Create(path); err != nil {
			return nil, err
		}
		to = o.file
	} else if redirected, ok := stdout.(*os.File); ok {
		info, _ := redirected.Stat()
		if err := in.refuseInput("standard output", redirected.Name(), info); err != nil {
			return nil, err
		}
	}
	if o.sink, err = newSink(to, compression); err != nil {
		o.Abort()
		return nil, err
	}
	return o, nil
}

// wantsFolder takes a new name with no extension for a folder when there are shards to fill it.
func (in *Input) wantsFolder(path string) bool {
	if path == "" {
		return false
	}
	if info, err := os.Stat(path); err == nil {
		return info.IsDir()
	}
	shards := !in.alone() && slices.ContainsFunc(in.files, func(f *file) bool { return !f.whole() })
	return os.IsPathSeparator(path[len(path)-1]) || shards && filepath.Ext(path) == ""
}

// chooseContent decides between records and paths for a single output.
func (o *Output) chooseContent(path, extension string) error {
	const remedy = "give -o a folder to get each file back in its own format"
	var shard, document *file
	loose := false // a file of records was named by itself
	for _, f := range o.in.files {
		switch {
		case !f.whole():
			shard, loose = cmp.Or(shard, f), loose || !f.inFolder
		case f.problem == nil:
			document = cmp.Or(document, f)
		}
	}
	named := formatOf(extension)
	if shard != nil && document != nil && (loose || named != "") {
		return fmt.Errorf("%s holds records and %s is one text, so they cannot share an output; %s, or choose with --format",
			printable(shard.name), printable(document.name), remedy)
	}
	if o.paths = shard == nil || document != nil; o.paths {
		if named != "" && len(o.in.files) > 0 || foreign(extension) {
			return fmt.Errorf("cannot write %s: for text files the output is a list of the paths to keep; give -o a .txt name, or a folder (ending in /) to copy them", printable(path))
		}
		for _, f := range o.in.files {
			if !f.whole() {
				f.format = formatText
			}
		}
		return nil
	}
	for _, f := range o.in.files {
		if !f.whole() && f.format.family() != shard.format.family() {
			return fmt.Errorf("%s is %s and %s is %s, so they cannot share an output; %s",
				printable(shard.name), shard.format, printable(f.name), f.format, remedy)
		}
	}
	own, _ := extensions(shard.name)
	o.lines = named == formatJSONLines && shard.format == formatJSON
	if extension != own && (foreign(extension) || named != "" && !shard.format.fits(named)) {
		return fmt.Errorf("cannot write %s: the input is %s, and records are written as they were read; give -o a name of that format",
			printable(path), shard.format)
	}
	return nil
}

// fits reports whether files of this format may have an extension of the other.
func (f format) fits(named format) bool {
	return f == named || f == formatPlainTSV && named == formatTSV || f == formatLines ||
		f.family() == formatJSON && named.family() == formatJSON
}

func (o *Output) checkTarget(path string) error {
	info, _ := os.Stat(path)
	o.replaces = o.replaces || info != nil && info.Mode().IsRegular()
	return o.in.refuseInput(path, path, info)
}

func (o *Output) openFolder(path string) error {
	if slices.ContainsFunc(o.in.files, func(f *file) bool { return f.pipe }) {
		return fmt.Errorf("cannot write a pipe's records to the folder %s; give -o a file name", printable(path))
	}
	base, err := commonFolder(o.in.roots)
	if err != nil {
		return err
	}
	taken := map[string]bool{}
	for _, f := range o.in.files {
		if f.uninspected() {
			f.inspect() // a copy takes its permissions
		}
		name, err := filepath.Abs(f.name)
		if err == nil {
			name, err = filepath.Rel(base, name)
		}
		if err == nil && taken[name] {
			err = fmt.Errorf("%s is given twice", printable(f.name))
		}
		// A dropped file would stay there, and files are never deleted.
		if _, absent := os.Lstat(filepath.Join(path, name)); err == nil && absent == nil && f.whole() {
			if err = o.checkTarget(filepath.Join(path, name)); err == nil {
				err = fmt.Errorf("%s exists, and would stay even as a duplicate; give -o a new or empty folder", printable(filepath.Join(path, name)))
			}
		}
		if err == nil {
			err = o.checkTarget(filepath.Join(path, name))
		}
		if err != nil {
			return err
		}
		taken[name], o.names = true, append(o.names, name)
	}
	o.folder, err = atomicfile.CreateDir(path)
	return err
}

// commonFolder is the deepest folder that holds all the others.
func commonFolder(folders []string) (common string, err error) {
	for _, folder := range folders {
		if folder, err = filepath.Abs(folder); err != nil {
			return "", err
		}
		for common = cmp.Or(common, folder); ; common = filepath.Dir(common) {
			relative, err := filepath.Rel(common, folder)
			if err != nil {
				return "", err
			}
			if filepath.IsLocal(relative) || common == filepath.Dir(common) {
				break
			}
		}
	}
	return common, nil
}

// ListsPaths reports whether the output is the paths of the files to keep.
func (o *Output) ListsPaths() bool { return o.paths }

// Binary reports whether the output is not text.
func (o *Output) Binary() bool {
	return !o.paths && slices.ContainsFunc(o.in.files, func(f *file) bool { return f.format == formatParquet })
}

// Replaces reports whether Commit will replace a file that exists.
func (o *Output) Replaces() bool { return o.replaces }

// Write adds the records of b for which keep is true. Batches must come in order.
// What came from a pipe is passed on at once, unless it is compressed.
func (o *Output) Write(b *Batch, keep []bool) error {
	if len(keep) != len(b.Records) {
		return errors.New("records: keep must have a value for each record")
	}
	if b.layout == nil {
		return o.writeDocuments(b, keep)
	}
	f := b.files[0]
	if err := o.beginThrough(f.position); err != nil {
		return err
	}
	if err := o.sink.write(b, keep); err != nil {
		return err
	}
	if f.pipe && o.sink.compressor == nil {
		return o.Flush()
	}
	return nil
}

func (o *Output) writeDocuments(b *Batch, keep []bool) error {
	for i, kept := range keep {
		var err error
		switch f := b.files[i]; {
		case kept && o.paths && f.pipe:
			_, err = o.sink.buffer.WriteString(b.Records[i].Text)
		case kept && o.paths:
			_, _ = o.sink.buffer.WriteString(printable(f.name))
			err = o.sink.buffer.WriteByte('\n')
		case kept && o.folder != nil:
			err = o.copyFile(f, b.Records[i].Problem != nil)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// copyFile passes over a file that cannot be opened if it has been named for that.
func (o *Output) copyFile(f *file, named bool) error {
	if f.info == nil || !f.info.Mode().IsRegular() {
		return nil
	}
	from, err := os.Open(f.name)
	if err != nil && named {
		return nil
	} else if err != nil {
		return err
	}
	defer from.Close()
	to, err := o.folder.Create(o.names[f.position], f.info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Close())
}

// beginThrough starts each file of records up to last, also those with none to keep.
func (o *Output) beginThrough(last int) error {
	for ; o.next <= last; o.next++ {
		f := o.in.files[o.next]
		if f.whole() {
			continue
		}
		if o.folder != nil {
			if err := o.nextShard(f); err != nil {
				return err
			}
		}
		if l := f.layout.Load(); l != nil {
			if o.lines && l.format != formatJSONLines {
				return fmt.Errorf("%s is not JSON Lines, and records are written as they were read; give -o a .json name", printable(f.name))
			}
			if err := o.sink.begin(f.name, l); err != nil {
				return err
			}
		}
	}
	return nil
}

func (o *Output) nextShard(f *file) error {
	if err := o.closeSink(); err != nil {
		return err
	}
	to, err := o.folder.Create(o.names[f.position], f.info.Mode().Perm())
	if err != nil {
		return err
	}
	if o.sink, err = newSink(to, f.compression); err != nil {
		return errors.Join(err, to.Close())
	}
	o.sink.shard = to
	return nil
}

func (o *Output) closeSink() error {
	s := o.sink
	if o.sink = nil; s == nil {
		return nil
	}
	return s.close()
}

// Flush passes on what is buffered. Parquet comes out only by row groups.
func (o *Output) Flush() error {
	if o.sink == nil {
		return nil
	}
	return o.sink.flush()
}

// Commit ends the output, and makes a file or folder appear and last.
func (o *Output) Commit() error {
	defer o.Abort()
	if err := o.beginThrough(len(o.in.files) - 1); err != nil {
		return err
	}
	if err := o.closeSink(); err != nil {
		return err
	}
	switch {
	case o.file != nil:
		return o.file.Commit()
	case o.folder != nil:
		return o.folder.Commit()
	}
	return nil
}

// Abort leaves a file or folder as it was. Standard output gets the rest of the
// records that were written. Abort does nothing after Commit, so it can be deferred.
func (o *Output) Abort() {
	if o.sink != nil {
		if o.file == nil && o.folder == nil {
			_ = o.Flush()
		}
		o.sink.abandon()
		o.sink = nil
	}
	if o.file != nil {
		o.file.Abort()
	}
	if o.folder != nil {
		o.folder.Abort()
	}
}
