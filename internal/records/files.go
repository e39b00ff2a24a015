package records

import (
	"context"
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

	"github.com/simidx/simidx/internal/parallel"
	"github.com/simidx/simidx/internal/scratch"
)

type format string

const (
	formatJSONLines format = "jsonl"
	formatJSON      format = "json"
	formatCSV       format = "csv"
	formatTSV       format = "tsv"
	formatPlainTSV  format = "plain-tsv" // quotes are ordinary characters
	formatParquet   format = "parquet"
	formatLines     format = "lines"
	formatText      format = "text"
	formatHTML      format = "html"
)

// Formats lists the values of Options.Format.
func Formats() []string {
	return []string{"jsonl", "json", "csv", "tsv", "plain-tsv", "parquet", "lines", "text", "html"}
}

// whole reports that a file of this format is one record.
func (f format) whole() bool { return f == formatText || f == formatHTML }

// family joins the formats whose extensions stand for each other in practice.
func (f format) family() format {
	switch f {
	case formatJSONLines:
		return formatJSON
	case formatTSV, formatPlainTSV:
		return formatCSV
	case formatLines:
		return formatText
	}
	return f
}

// formatOf is the format that an extension names, if any.
func formatOf(extension string) format {
	switch extension {
	case "jsonl", "ndjson", "jsonlines", "ldjson":
		return formatJSONLines
	case "json":
		return formatJSON
	case "csv":
		return formatCSV
	case "tsv", "tab":
		return formatTSV
	case "parquet", "pq":
		return formatParquet
	case "html", "htm", "xhtml":
		return formatHTML
	}
	return ""
}

// foreign reports the extensions of formats that simidx does not read. Some
// look like text, but their markup would make unlike documents match.
func foreign(extension string) bool {
	switch extension {
	case "pdf", "ps", "eps", "rtf", "svg", "doc", "docx", "xls", "xlsx", "ppt", "pptx", "odt", "ods", "odp",
		"epub", "zip", "tar", "tgz", "bz2", "xz", "7z", "lz4", "arrow", "feather", "avro", "orc":
		return true
	}
	return false
}

// extensions splits "a.CSV.gz" into "csv" and gzip.
func extensions(path string) (string, compression) {
	last := filepath.Ext(path)
	extension := strings.ToLower(strings.TrimPrefix(last, "."))
	c := compressionOf(extension)
	if c != uncompressed {
		extension = strings.ToLower(strings.TrimPrefix(filepath.Ext(strings.TrimSuffix(path, last)), "."))
	}
	if formatOf(extension) == formatParquet && len(last) > len(".zst") {
		c = uncompressed // in a.parquet.gzip, pandas names the codec inside
	}
	return extension, c
}

const stdinName = "standard input"

type file struct {
	name        string
	position    int // in Input.files
	format      format
	compression compression
	info        fs.FileInfo // nil if unknown
	problem     error       // why it will not be read
	inFolder    bool
	stdin, pipe bool

	layout atomic.Pointer[layout] // set once the head has been read
	spool  *scratch.File          // what a pipe gave, for Options.Reread
}

// whole reports that the file is one record.
func (f *file) whole() bool { return f.problem != nil || f.format.whole() }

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

func (in *Input) addFolder(root string) error {
	var files []*file
	if err := walk(filepath.Clean(root), filepath.Clean(root), &files); err != nil {
		return &Error{Path: root, Err: cause(err)}
	}
	asked := format(in.options.Format)
	err := parallel.For(context.Background(), in.options.Workers, len(files), func(_, i int) error {
		files[i].classify(asked)
		files[i].inspect()
		return nil
	})
	setAsideCompanions(files, asked)
	in.files = append(in.files, files...)
	return err
}

// inspect looks up a file that was found in a folder.
func (f *file) inspect() {
	var err error
	switch f.info, err = os.Stat(f.name); {
	case f.problem != nil:
	case err != nil:
		f.problem = cause(err)
	case f.info.IsDir():
		f.problem = errors.New("a link to a folder is not followed")
	case !f.info.Mode().IsRegular():
		f.problem = errors.New("not a regular file")
	}
}

// walk lists the files under dir in path order, leaving out hidden ones.
func walk(root, dir string, files *[]*file) error {
	entries, err := os.ReadDir(dir)
	if slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == "simidx.lock" }) {
		if dir == root {
			return errors.New("this is an index: name it with --index")
		}
		return nil
	}
	for _, entry := range entries {
		if name := entry.Name(); name[0] == '.' || name == "_SUCCESS" {
			continue
		}
		f := &file{name: filepath.Join(dir, entry.Name()), inFolder: true}
		if entry.IsDir() {
			if f.problem = cause(walk(root, f.name, files)); f.problem == nil {
				continue
			}
		} else if entry.Type()&fs.ModeSymlink != 0 && leadsInto(root, f.name) {
			// Were the link kept and its target dropped, the text would be lost.
			f.problem = errors.New("a link to a file of the same folder is not followed")
		}
		*files = append(*files, f)
	}
	return err
}

// leadsInto reports whether link ends at something that the walk of root visits.
func leadsInto(root, link string) bool {
	relative, err := filepath.Rel(resolve(root), resolve(link))
	_, dangling := os.Stat(link)
	return err == nil && dangling == nil && !strings.Contains("/"+filepath.ToSlash(relative), "/.")
}

func resolve(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	return path
}

// setAsideCompanions marks the files that only accompany a folder's shards: its
// README and the like, or all whose extension is not of the format asked for.
func setAsideCompanions(files []*file, asked format) {
	if asked.whole() {
		return
	}
	var others []*file
	shards := false
	for _, f := range files {
		extension, _ := extensions(f.name)
		named := formatOf(extension)
		switch {
		case asked != "" && named.family() == asked.family():
			shards = true
		case asked != "" || companion(f.name):
			others = append(others, f)
		case !f.whole():
			shards = true
		case f.problem == nil:
			return // a folder of documents
		}
	}
	for _, f := range others {
		if shards && f.problem == nil {
			f.problem = errors.New("not one of the folder's record files")
		}
	}
}

func companion(path string) bool {
	stem, _, _ := strings.Cut(strings.ToLower(filepath.Base(path)), ".")
	switch stem {
	case "readme", "license", "licence", "dataset_info", "dataset_infos", "_metadata", "_common_metadata":
		return true
	}
	return false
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
