package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/simidx/simidx/index"
)

// An access is what a command does with an index.
type access int

const (
	reading  access = iota
	changing        // an index that exists
	creating
)

// location is the index that --index or the environment names.
func (a *app) location() string { return cmp.Or(a.indexFlag, os.Getenv("SIMIDX_INDEX"), ".simidx") }

// open opens an index with the given options, which start as a.options.
func (a *app) open(ctx context.Context, location string, how access, options index.Options) (*index.Index, error) {
	options.ReadOnly, options.MustExist = how == reading, how != creating
	options.OnWait = func() {
		a.console.note("waiting up to %v for another process that has the index", max(options.Wait, 0))
	}
	var err error
	if options.Backend, err = backendFor(location); err != nil {
		return nil, err
	}
	x, err := index.Open(ctx, location, options)
	if errors.Is(err, index.ErrSettings) && options.Backend == nil {
		err = fmt.Errorf("%s: %w", location, err)
	}
	return x, err
}

// withIndex runs work on the command's index.
func (a *app) withIndex(ctx context.Context, how access, work func(*index.Index) error) (err error) {
	x, err := a.open(ctx, a.location(), how, a.options)
	if err != nil {
		return err
	}
	defer closeInto(&err, x)
	return work(x)
}

// openWorkspace opens the index for a command that is given inputs: a throwaway
// one, unless --index is typed.
func (a *app) openWorkspace(ctx context.Context, options index.Options) (*index.Index, error) {
	if a.indexTyped {
		return a.open(ctx, a.indexFlag, creating, options)
	}
	return index.OpenThrowaway(ctx, options)
}

// withCorpus runs work on the command's index or, given inputs, on a workspace
// that they have been added to.
func (a *app) withCorpus(ctx context.Context, paths []string, flags *inputFlags, work func(*index.Index) error) (err error) {
	if len(paths) == 0 {
		return a.withIndex(ctx, reading, work)
	}
	flags.options.Confirm = true
	stream, err := a.openStream(paths, flags.options)
	if err != nil {
		return err
	}
	defer closeInto(&err, stream)
	x, err := a.openWorkspace(ctx, a.options)
	if err != nil {
		return err
	}
	defer closeInto(&err, x)
	ids := index.Label
	if a.indexTyped {
		ids = index.Unique
	}
	if added, err := a.addAll(ctx, x, stream, ids); err != nil && a.indexTyped {
		return a.explainAdd(ctx, added, err)
	} else if err != nil {
		return err
	}
	if passed := strings.TrimLeft(stream.passedOver(), "; \n"); passed != "" {
		a.console.note("%s", passed)
	}
	return work(x)
}

// analysedLike returns options for an index that must compare with another.
func analysedLike(other *index.Index, options index.Options) index.Options {
	options.Shingle, options.Filters = other.Shingler().String(), other.Shingler().Analyzer.Filters()
	return options
}

// startsWithScope reports whether an index's first document has a scope, which is
// enough for a hint.
func startsWithScope(ctx context.Context, x *index.Index) bool {
	for document, err := range x.Documents(ctx) {
		return err == nil && document.Scope != ""
	}
	return false
}

func sameLocation(a, b string) bool {
	first, err := os.Stat(a)
	second, _ := os.Stat(b)
	return a == b || err == nil && second != nil && os.SameFile(first, second)
}

// closeInto closes something, and reports a failure unless there is one already.
func closeInto(err *error, closer io.Closer) {
	if failure := closer.Close(); *err == nil || failure != nil && errors.Is(*err, errNoMatch) {
		*err = failure
	}
}
