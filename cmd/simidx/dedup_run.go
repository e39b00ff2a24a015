package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/simidx/simidx/index"
	"github.com/simidx/simidx/internal/parallel"
	"github.com/simidx/simidx/internal/records"
)

// A dedupRun is one run of dedup.
type dedupRun struct {
	*dedupFlags
	stream   *stream
	out      *records.Output
	findings *findings
	options  index.Options
}

func (a *app) dedup(ctx context.Context, paths []string, f *dedupFlags) (err error) {
	r := &dedupRun{dedupFlags: f, options: a.options}
	f.input.options.Reread, f.input.options.Confirm = f.keep != "first", a.indexTyped
	if r.stream, err = a.openStream(paths, f.input.options); err != nil {
		return err
	}
	defer closeInto(&err, r.stream)
	if r.out, err = r.stream.NewOutput(f.output, os.Stdout); err != nil {
		return err
	}
	defer r.out.Abort()
	if a.json && r.out.ListsPaths() && (f.output == "" || f.output == "-") {
		return usageError("simidx dedup", "for text files dedup lists plain paths, so it takes no --json; --report FILE and `simidx clusters --json` give JSON")
	}
	if r.out.Binary() && (f.countAsWritten || f.output == "" && isTerminal(os.Stdout)) {
		return errors.New("the output is Parquet, which cannot go to a terminal or record by record: name a file with -o, and leave out --stream")
	}
	if a.indexTyped && r.out.Replaces() && !f.replaceFile {
		return fmt.Errorf("%s exists, and the index would hide the records that it got from an earlier run; name another file, or give --force", f.output)
	}
	if r.findings, err = newFindings(r.stream.Input, f.report, f.html); err != nil {
		return err
	}
	defer r.findings.abort()
	r.findings.byContainment = f.ingest.Contains

	indexes := int64(1)
	if f.against != "" && !f.ingest.AgainstOnly {
		indexes++
	}
	if f.keep != "first" {
		indexes++
	}
	r.options.Memory /= indexes
	if a.indexTyped {
		f.ingest.Before = func(_ context.Context, d *index.Document) error {
			d.Added = time.Time{} // an index of what was seen ages by when it was seen
			return nil
		}
	}
	if f.against != "" {
		if f.ingest.Against, err = a.open(ctx, f.against, reading, r.options); err != nil {
			return err
		}
		defer closeInto(&err, f.ingest.Against)
		r.options = analysedLike(f.ingest.Against, r.options)
	}
	x, err := a.openWorkspace(ctx, r.options)
	if err != nil {
		return err
	}
	remembered := false
	defer func() {
		// Records count as seen at the exit, as nearly as can be, so nothing may delay it.
		if !remembered {
			closeInto(&err, x)
		}
	}()
	r.findings.describe(paths, f.ingest.Threshold, x)
	if f.against != "" && f.input.options.ScopeField == "" && startsWithScope(ctx, f.ingest.Against) {
		a.console.note("the documents of --against have scopes, and match only records of the same scope: see --scope-field")
	}

	if f.output != "" || !isTerminal(os.Stdout) {
		a.console.startProgress(r.stream.Progress)
	}
	switch {
	case f.countAsWritten:
		err = r.passOn(ctx, x)
	case a.indexTyped:
		if err = r.remember(ctx, x); closedPipe(err) {
			err = errCutShort
		}
		remembered = err == nil
	default:
		err = r.writeAll(ctx, x)
	}
	if a.console.stopProgress(); err == nil {
		r.summarise(a)
	}
	return err
}

// remember stores the run's records only once its output is safe.
func (r *dedupRun) remember(ctx context.Context, x *index.Index) error {
	return x.Transaction(ctx, func(tx *index.Index) error {
		if err := r.writeAll(ctx, tx); err != nil {
			return err
		}
		if info, err := os.Stdout.Stat(); r.output == "" && err == nil && info.Mode().IsRegular() {
			return os.Stdout.Sync()
		}
		return nil
	})
}

func (r *dedupRun) writeAll(ctx context.Context, x *index.Index) error {
	decide := r.keepFirst
	if r.keep != "first" {
		decide = r.keepChosen
	}
	// Ctrl-C also ends the program that feeds a pipe, which looks like a whole input.
	if err := cmp.Or(decide(ctx, x), ctx.Err()); err != nil {
		return err
	}
	if err := r.findings.commit(); err != nil {
		return err
	}
	return r.out.Commit()
}

func (r *dedupRun) write(batch *records.Batch, keep []bool) error {
	defer batch.Release()
	return r.out.Write(batch, keep)
}

func (r *dedupRun) take(outcome *index.Outcome) error {
	if err := r.findings.add(outcome); err != nil {
		return err
	}
	return r.stream.advance(outcome.Kept())
}

func (r *dedupRun) keepFirst(ctx context.Context, x *index.Index) error {
	// Batches are written on a goroutine of their own, off the path of the decisions.
	writer, failed := errgroup.WithContext(ctx)
	writes := make(chan func() error, 1)
	writer.Go(func() error {
		for write := range writes {
			if err := write(); err != nil {
				return err
			}
		}
		return nil
	})
	r.stream.finished = func(batch *records.Batch, keep []bool) error {
		parallel.Send(failed, writes, func() error { return r.write(batch, keep) })
		return nil
	}
	err := r.decideAll(failed, x)
	close(writes)
	return cmp.Or(writer.Wait(), err)
}

func (r *dedupRun) decideAll(ctx context.Context, x *index.Index) error {
	for outcome, err := range x.Ingest(ctx, r.stream.documents(ctx), r.ingest) {
		if err != nil {
			return r.stream.blame(err)
		} else if err := r.take(&outcome); err != nil {
			return err
		}
	}
	return r.stream.settle()
}

// passOn writes each run of records before the index remembers it.
func (r *dedupRun) passOn(ctx context.Context, x *index.Index) (err error) {
	// The index still reads a batch after its delivery, so none is released.
	r.stream.finished = r.out.Write
	r.ingest.Deliver = func(outcomes []index.Outcome) error {
		for i := range outcomes {
			if err := r.take(&outcomes[i]); err != nil {
				return err
			}
		}
		if s := r.stream; s.batch != nil && len(s.keep) > 0 {
			if err := r.out.Write(s.batch, append(slices.Clip(s.keep), make([]bool, len(s.batch.Records)-len(s.keep))...)); err != nil {
				return err
			}
			clear(s.keep) // written already
		}
		return r.out.Flush()
	}
	for _, failure := range x.Ingest(ctx, r.stream.documents(ctx), r.ingest) {
		if failure != nil {
			err = r.stream.blame(failure)
		}
	}
	if err == nil {
		if err = r.stream.settle(); err == nil {
			err = r.out.Commit()
		}
	}
	// An endless input ends with an interrupt, and its drops are final all the same.
	return errors.Join(err, r.findings.commit())
}

func (r *dedupRun) summarise(a *app) {
	f := r.findings
	dropped := f.identical + f.near
	a.console.note("read %s in %s: kept %s, dropped %s (%s identical, %s near)%s",
		count(f.records, "record"), a.elapsed(), comma(f.records-dropped), comma(dropped), comma(f.identical), comma(f.near), r.stream.passedOver())
	if f.records == 1 && r.out.ListsPaths() {
		a.console.note("a text file is one document; --format lines compares its lines")
	}
	for _, note := range f.notes() {
		a.console.note("%s", note)
	}
}
