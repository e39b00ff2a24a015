// Package scratch makes temporary files that do not outlive the process.
package scratch

import (
	"os"
	"runtime"
)

// A File has no name where the system allows, so that no end of the process leaves it.
type File struct{ *os.File }

// Create makes a file in the system's temporary folder.
func Create() (*File, error) {
	file, err := os.CreateTemp("", "simidx-")
	if err != nil {
		return nil, err
	}
	_ = os.Remove(file.Name())
	return &File{file}, nil
}

// Close frees the file's space.
func (f *File) Close() error {
	err := f.File.Close()
	if runtime.GOOS == "windows" {
		_ = os.Remove(f.Name())
	}
	return err
}
