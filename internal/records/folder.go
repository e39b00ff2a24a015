package records

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/simidx/simidx/internal/parallel"
)

func (in *Input) addFolder(root string) error {
	files, err := in.walk(filepath.Clean(root), filepath.Clean(root), in.options.Workers)
	if err != nil {
		return &Error{Path: root, Err: cause(err)}
	}
	setAsideCompanions(files, format(in.options.Format))
	in.files = append(in.files, files...)
	return nil
}

// walk lists the files under dir in path order, leaving out hidden ones.
func (in *Input) walk(root, dir string, workers int) ([]*file, error) {
	entries, err := os.ReadDir(dir)
	if slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == "simidx.lock" }) {
		if dir == root {
			return nil, errors.New("this is an index: name it with --index")
		}
		return nil, nil
	}
	entries = slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return entry.Name()[0] == '.' || entry.Name() == "_SUCCESS" })
	workersBelow := 1
	if len(entries) == 1 {
		workersBelow = workers
	}
	prefix := strings.TrimSuffix(filepath.Join(dir, "_"), "_")
	files, listed, found := make([]file, len(entries)), make([]*file, len(entries)), make([][]*file, len(entries))
	_ = parallel.For(context.Background(), workers, len(entries), func(_, i int) error {
		f, kind := &files[i], entries[i].Type()
		f.name, f.inFolder = prefix+entries[i].Name(), true
		listed[i], found[i] = f, listed[i:i+1:i+1]
		if kind.IsDir() {
			below, failure := in.walk(root, f.name, workersBelow)
			if found[i], f.problem = below, cause(failure); failure == nil {
				return nil
			}
			found[i] = append(below, f)
		} else if kind&fs.ModeSymlink != 0 && leadsInto(root, f.name) {
			// Were the link kept and its target dropped, the text would be lost.
			f.problem = errors.New("a link to a file of the same folder is not followed")
		}
		// Looking up a small document takes half as long as reading it.
		if f.classify(format(in.options.Format)); !kind.IsRegular() || !f.format.whole() || f.compression != uncompressed || in.options.Reread {
			f.inspect()
		}
		return nil
	})
	return slices.Concat(found...), err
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

// inspectBeside looks up the files that may be the one at path: those of its folder,
// or all if that is not known.
func (in *Input) inspectBeside(path string, info fs.FileInfo) {
	path = resolve(path)
	home, _ := os.Stat(filepath.Dir(path))
	resolved, _ := os.Stat(path)
	known := os.SameFile(resolved, info) && !strings.HasPrefix(filepath.ToSlash(path[len(filepath.VolumeName(path)):]), "/dev/")
	var folder string
	near := false
	for i, f := range in.files {
		if dir, _ := filepath.Split(f.name); i == 0 || dir != folder {
			other, err := os.Stat(dir + ".")
			folder, near = dir, !known || home == nil || err != nil || os.SameFile(home, other)
		}
		if near && f.uninspected() {
			f.inspect()
		}
	}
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
