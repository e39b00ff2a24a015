// Package modelfile frames a saved model, so that it appears whole or not at
// all and a wrong or damaged file is refused before it is decoded.
//
// A file is the line "simidx model KIND VERSION\n", the model's own bytes, and
// the xxhash of all that as 8 little-endian bytes.
package modelfile

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/simidx/simidx/internal/atomicfile"
)

const (
	magic        = "simidx model "
	checksumSize = 8
	maxHeader    = 256
)

// The kinds of model.
const (
	Topics  = "topics"
	Ratings = "ratings"
)

// The errors of [Load], besides those of the file system.
var (
	ErrKind    = errors.New("wrong kind of file")
	errVersion = errors.New("saved by another version")
	ErrDamaged = errors.New("the model is damaged")
)

// Save replaces path with what write writes. Its folder must exist.
func Save(path, kind string, version int, write func(io.Writer) error) error {
	return atomicfile.WriteFile(path, func(file io.Writer) error {
		sum := xxhash.New()
		summed := io.MultiWriter(file, sum)
		if _, err := fmt.Fprintf(summed, "%s%s %d\n", magic, kind, version); err != nil {
			return err
		}
		if err := write(summed); err != nil {
			return err
		}
		return binary.Write(file, binary.LittleEndian, sum.Sum64())
	})
}

// CheckTarget fails if [Save] could not write to path, or would destroy anything
// but a model of the same kind, whatever its version or state.
func CheckTarget(path, kind string) error {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
		const noVersion = -1 // so that only the first line is read
		if err := Load(path, kind, noVersion, func(io.Reader) error { return nil }); errors.Is(err, ErrKind) {
			return fmt.Errorf("%s exists and is not a %s model: choose another name", path, kind)
		} else if !errors.Is(err, errVersion) {
			return err
		}
	}
	file, err := atomicfile.Create(path)
	if err == nil {
		file.Abort()
	}
	return err
}

// Load checks the whole file, then gives read a buffered reader of the model's
// own bytes. A missing file is [io/fs.ErrNotExist].
func Load(path, kind string, version int, read func(io.Reader) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	body, err := verify(file, kind, version)
	if err == nil {
		err = read(bufio.NewReaderSize(body, 1<<16))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func verify(file *os.File, kind string, version int) (io.Reader, error) {
	start, err := io.ReadAll(io.NewSectionReader(file, 0, maxHeader))
	if err != nil {
		return nil, err
	}
	header, _, _ := strings.Cut(string(start), "\n")
	saved, ok := strings.CutPrefix(header, magic+kind+" ")
	if !ok {
		return nil, fmt.Errorf("%w: not a simidx %s model", ErrKind, kind)
	}
	if saved != fmt.Sprint(version) {
		return nil, fmt.Errorf("%w: its format is %q and this program reads %d; train the model again", errVersion, saved, version)
	}
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	first, end := int64(len(header)+1), info.Size()-checksumSize
	if end < first {
		return nil, fmt.Errorf("%w: it is cut short; train it again", ErrDamaged)
	}
	sum := xxhash.New()
	if _, err := io.Copy(sum, io.NewSectionReader(file, 0, end)); err != nil {
		return nil, err
	}
	var stored [checksumSize]byte
	if _, err := file.ReadAt(stored[:], end); err != nil {
		return nil, err
	}
	if binary.LittleEndian.Uint64(stored[:]) != sum.Sum64() {
		return nil, fmt.Errorf("%w: its checksum is wrong; train it again", ErrDamaged)
	}
	return io.NewSectionReader(file, first, end-first), nil
}
