package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/simidx/simidx/index"
	"github.com/simidx/simidx/internal/parallel"
	"github.com/simidx/simidx/internal/records"
)

// inputFlags say how to read records.
type inputFlags struct{ options records.Options }

func addInputFlags(cmd *cobra.Command) *inputFlags {
	f := new(inputFlags)
	o, flags := &f.options, cmd.Flags()
	flags.StringVar(&o.Format, "format", "", "one of "+strings.Join(records.Formats(), ", ")+" (default by extension; jsonl for -)")
	flags.StringVar(&o.Encoding, "encoding", "", "the input's encoding, such as windows-1252 (default UTF-8, or as a BOM says)")
	flags.StringVar(&o.Delimiter, "delimiter", "", "a CSV file's separator, or tab (default that of the header)")
	flags.StringVar(&o.IDField, "id-field", "", "the `field` that holds the id (default id)")
	flags.StringArrayVar(&o.TextFields, "text-field", nil, "a `field` to compare, with dots for nesting; repeat to join several (default text)")
	flags.StringArrayVar(&o.MetaFields, "meta-field", nil, "a `field` to store as metadata; repeats")
	flags.StringVar(&o.ScopeField, "scope-field", "", "the `field` that holds the scope; records in different scopes never match")
	flags.BoolVar(&o.SkipBad, "skip-bad", false, "list bad records and go on, in place of stopping at the first")
	completeWith(cmd, "format", records.Formats()...)
	return f
}

func completeWith(cmd *cobra.Command, flag string, values ...string) {
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)) // fails only for an unknown flag
}

// A stream hands an input's records to the index, and follows their outcomes.
// The index reads ahead on one goroutine, and outcomes come back on another.
type stream struct {
	*records.Input
	console *console
	// finished, if set, gets each batch whose records are all decided. It must
	// release the batch.
	finished func(batch *records.Batch, keep []bool) error

	mu         sync.Mutex
	unread     []*records.Batch // handed out, with no outcome yet
	handedOut  int64
	done       atomic.Int64 // batches that are finished
	progressed chan struct{}

	batch        *records.Batch
	keep         []bool // for its records so far
	bad, unknown int    // records that were skipped, and files that could not be read
}

func (a *app) openStream(paths []string, options records.Options) (*stream, error) {
	options.Workers = a.options.Workers
	input, err := records.Open(paths, options)
	return &stream{Input: input, console: &a.console, progressed: make(chan struct{}, 1)}, err
}

// documents yields the readable records. Their memory is reused after advance.
func (s *stream) documents(ctx context.Context) iter.Seq2[index.Document, error] {
	return func(yield func(index.Document, error) bool) {
		for batch, err := range s.Batches(ctx) {
			if err != nil {
				yield(index.Document{}, err)
				return
			}
			// Records that cannot be read have no outcome, so the batch may be released
			// as soon as the last readable one is yielded.
			last, bytes := -1, 0
			for i := range batch.Records {
				if problem := batch.Records[i].Problem; problem != nil {
					s.console.note("not read: %v", problem)
				} else {
					last, bytes = i, bytes+len(batch.Records[i].Text)
				}
			}
			all := batch.Records[:last+1]
			s.mu.Lock()
			s.unread = append(s.unread, batch)
			position := s.handedOut
			s.handedOut++
			s.mu.Unlock()
			for i := range all {
				if all[i].Problem == nil && !yield(documentOf(&all[i]), nil) {
					return
				}
			}
			// Huge records go one at a time, as each needs many times its size.
			for bytes > hugeBatch && s.done.Load() <= position && ctx.Err() == nil {
				parallel.Receive(ctx, s.progressed)
			}
		}
	}
}

const hugeBatch = 8 << 20

func documentOf(r *records.Record) index.Document {
	return index.Document{ID: r.ID, Text: r.Text, Scope: r.Scope, Meta: r.Meta, Added: r.Added}
}

// advance notes the outcome of the next document.
func (s *stream) advance(kept bool) error {
	if s.batch == nil {
		if err := s.settle(); err != nil {
			return err
		}
	}
	if s.keep = append(s.keep, kept); len(s.keep) == len(s.batch.Records) || s.batch.Records[len(s.keep)].Problem != nil {
		return s.settle()
	}
	return nil
}

// settle moves on to the next record that needs an outcome, if one has been read.
func (s *stream) settle() error {
	for {
		if s.batch == nil {
			s.mu.Lock()
			if len(s.unread) > 0 {
				s.batch, s.unread[0], s.unread = s.unread[0], nil, s.unread[1:]
			}
			s.mu.Unlock()
			if s.batch == nil {
				return nil
			}
			s.keep = make([]bool, 0, len(s.batch.Records))
		}
		for _, record := range s.batch.Records[len(s.keep):] {
			if record.Problem == nil {
				return nil
			}
			if s.keep = append(s.keep, keptUnread(&record)); keptUnread(&record) {
				s.unknown++
			} else {
				s.bad++
			}
		}
		batch := s.batch
		if s.batch = nil; s.finished == nil {
			batch.Release()
		} else if err := s.finished(batch, s.keep); err != nil {
			return err
		}
		s.done.Add(1)
		select {
		case s.progressed <- struct{}{}:
		default:
		}
	}
}

// keptUnread reports whether a record that was not read is kept: a file is, and a
// malformed record, which would spoil the output, is not.
func keptUnread(record *records.Record) bool { return record.Line == 0 }

// blame names the place of the record that the index refused, if the error is that.
func (s *stream) blame(err error) error {
	if _, placed := errors.AsType[*records.Error](err); placed || !errors.Is(err, index.ErrExists) && !errors.Is(err, index.ErrInvalid) {
		return err
	}
	if s.settle() != nil || s.batch == nil || s.batch.Records[len(s.keep)].Line == 0 {
		return err
	}
	return &records.Error{Path: s.batch.Path, Line: s.batch.Records[len(s.keep)].Line, Err: err}
}

// passedOver sums up what was not read, for the end of a summary.
func (s *stream) passedOver() (summary string) {
	if s.bad > 0 {
		summary += fmt.Sprintf("; skipped %s", count(s.bad, "bad record"))
	}
	if s.unknown > 0 {
		summary += fmt.Sprintf("; could not read %s", count(s.unknown, "file"))
	}
	if s.UnusedScope() {
		summary += "\nthe field \"scope\" was not used; --scope-field scope keeps its values apart"
	}
	return summary
}
