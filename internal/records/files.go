package records

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"unicode"
	"unicode/utf8"

	"github.com/simidx/simidx/internal/scratch"
)

const stdinName = "standard input"

type file struct {
	name        string
	position    int // in Input.files
	format      format
	compression compression
	info        fs.FileInfo // nil if unknown, as for most of a folder's documents
	problem     error       // why it will not be read
	inFolder    bool
	stdin, pipe bool

	layout atomic.Pointer[layout] // set once the head has been read
	spool  *scratch.File          // what a pipe gave, for Options.Reread
}

// whole reports that the file is one record.
func (f *file) whole() bool { return f.problem != nil || f.format.whole() }

// uninspected reports a document that has only been seen in a folder's list.
func (f *file) uninspected() bool { return f.inFolder && f.info == nil && f.problem == nil }

func (f *file) size() int64 {
	if f.info == nil || f.pipe {
		return 0
	}
	return f.info.Size()
}

// classify sets the file's format: the one asked for, or else its name's.
func (f *file) classify(asked format) {
	var extension string
	extension, f.compression = extensions(f.name)
	named := formatOf(extension)
	switch {
	case foreign(extension) && (asked == "" || f.inFolder || asked.whole()):
		f.problem = fmt.Errorf("simidx cannot read .%s files; convert it to text, CSV or JSON Lines", extension)
	case asked != "":
		f.format = asked
	case named != "":
		f.format = named
	case f.pipe:
		f.format = formatJSONLines
	default:
		f.format = formatText
	}
}

// addPath lists the file or folder at path.
func (in *Input) addPath(path string) error {
	f := &file{name: path}
	if path == "-" || path == "/dev/stdin" {
		if slices.ContainsFunc(in.files, func(f *file) bool { return f.stdin }) {
			return errors.New("standard input (-) can be read only once")
		}
		f.name, f.stdin, f.pipe = stdinName, true, true
		if redirected, ok := in.options.Stdin.(*os.File); ok {
			f.info, _ = redirected.Stat()
		}
	} else {
		var err error
		if f.info, err = os.Stat(path); err != nil {
			return &Error{Path: path, Err: cause(err)}
		}
		if f.info.IsDir() {
			in.roots = append(in.roots, path)
			return in.addFolder(path)
		}
		in.roots = append(in.roots, filepath.Dir(path))
		f.pipe = !f.info.Mode().IsRegular()
	}
	f.classify(format(in.options.Format))
	in.files = append(in.files, f)
	return nil
}

// cause strips the path from a file system error, for a message that has it already.
func cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// printable quotes a path that would break a line or drive a terminal.
func printable(path string) string {
	if !utf8.ValidString(path) || strings.ContainsFunc(path, unicode.IsControl) {
		return strconv.Quote(path)
	}
	return path
}
