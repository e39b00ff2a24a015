package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/simidx/simidx/index"
	"github.com/simidx/simidx/internal/records"
)

type dedupFlags struct {
	input                       *inputFlags
	ingest                      index.IngestOptions
	output, report, html        string
	keep, against               string
	countAsWritten, replaceFile bool
}

var keepChoices = []string{"first", "last", "longest"}

func (a *app) dedupCommand() *cobra.Command {
	f := &dedupFlags{ingest: index.IngestOptions{IDs: index.Label}}
	cmd := &cobra.Command{
		Use:   "dedup INPUT...",
		Short: "Drop near-duplicate records",
		Long: `Copy the records of files, folders or standard input (-), less their near-duplicates.
A record is dropped only when a kept one is verified to be at or above the threshold.
Kept records come out unchanged and in order. For text files, it prints the paths to keep.

With --index, the records of earlier runs count too, and this run's are remembered
once it has exited 0.`,
		Example: `  simidx dedup corpus.jsonl -o clean.jsonl --report dropped.csv --html review.html
  simidx dedup shards/ -o clean/ --threshold 0.9 --keep longest
  simidx dedup today.csv -o new.csv --index seen.idx
  simidx dedup train.jsonl -o safe.jsonl --against tests.idx --contains`,
		Args: arguments(1, -1, "one or more files or folders, or - for standard input"),
		RunE: func(cmd *cobra.Command, paths []string) error {
			if problem := f.conflict(a, paths); problem != "" {
				return usageError(cmd.CommandPath(), "%s", problem)
			}
			return a.dedup(cmd.Context(), paths, f)
		},
	}
	f.input = addInputFlags(cmd)
	addThreshold(cmd, &f.ingest.Threshold)
	flags := cmd.Flags()
	flags.StringVarP(&f.output, "output", "o", "", "write the kept records to this `file` or folder (default standard output)")
	flags.StringVar(&f.report, "report", "", "list each dropped record and its match in this `file`: JSON Lines, or CSV if it ends in .csv")
	flags.StringVar(&f.html, "html", "", "show the duplicates side by side in this `file`")
	flags.StringVar(&f.keep, "keep", "first", "which of several duplicates survives: first, last or longest")
	flags.BoolVar(&f.ingest.Exhaustive, "exhaustive", false, "miss no pair: neither sample nor bound the work")
	flags.BoolVar(&f.countAsWritten, "stream", false, "with --index, remember each record once it is written out, for an endless input")
	flags.BoolVar(&f.replaceFile, "force", false, "with --index, let -o replace a file")
	flags.StringVar(&f.against, "against", "", "also drop what duplicates a document of this `index`, which is only read")
	flags.BoolVar(&f.ingest.Contains, "contains", false, "with --against, drop the records that contain one of its documents")
	flags.BoolVar(&f.ingest.AgainstOnly, "against-only", false, "with --against, leave duplicates within the input alone")
	completeWith(cmd, "keep", keepChoices...)
	return cmd
}

// conflict says what is wrong with the flags together, if anything.
func (f *dedupFlags) conflict(a *app, paths []string) string {
	parquet := f.input.options.Format == "parquet" || slices.ContainsFunc(paths, func(path string) bool { return hasExtension(path, ".parquet") })
	switch {
	case !slices.Contains(keepChoices, f.keep):
		return fmt.Sprintf("--keep %q is not first, last or longest", f.keep)
	case f.against == "" && (f.ingest.Contains || f.ingest.AgainstOnly):
		return "--contains and --against-only need --against, an index of reference documents made with `simidx add`"
	case a.indexTyped && f.ingest.AgainstOnly:
		return "--against-only remembers nothing, so it cannot go with --index"
	case a.indexTyped && sameLocation(a.indexFlag, f.against):
		return "--index and --against name the same index; --index alone checks against it too"
	case f.countAsWritten && !a.indexTyped:
		return "--stream needs --index; without one, records are passed on as they come anyway"
	case f.countAsWritten && (f.output != "" && f.output != "-" || f.keep != "first" || parquet):
		return "--stream writes each record to standard output as it comes, so it cannot go with -o, --keep or Parquet"
	case f.output != "" && (sameFile(f.output, f.report) || sameFile(f.output, f.html)) || f.report != "" && sameFile(f.report, f.html):
		return "-o, --report and --html must name different files"
	}
	return ""
}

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
	f.input.options.Reread = f.keep != "first"
	if r.stream, err = a.openStream(paths, f.input.options); err != nil {
		return err
	}
	defer closeInto(&err, r.stream)
	if r.out, err = r.stream.NewOutput(f.output, os.Stdout); err != nil {
		return err
	}
	defer r.out.Abort()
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
	defer closeInto(&err, x)
	r.findings.describe(paths, f.ingest.Threshold, x)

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
	if err := decide(ctx, x); err != nil {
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
	r.stream.finished = r.write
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
	for _, note := range f.notes() {
		a.console.note("%s", note)
	}
}
