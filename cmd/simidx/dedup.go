package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/simidx/simidx/index"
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
			if problem := cmp.Or(f.conflict(a), f.misplaced(a, cmd)); problem != "" {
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
func (f *dedupFlags) conflict(a *app) string {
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
	case f.countAsWritten && (f.output != "" && f.output != "-" || f.keep != "first"):
		return "--stream writes each record to standard output as it comes, so it cannot go with -o or --keep"
	}
	return ""
}

// misplaced says what is wrong with the paths to write to, if anything.
func (f *dedupFlags) misplaced(a *app, cmd *cobra.Command) string {
	taken := [][2]string{{"--index", a.indexFlag}, {"--against", f.against}}
	for _, name := range []string{"against", "output", "report", "html"} {
		flag := cmd.Flags().Lookup(name)
		switch path := flag.Value.String(); {
		case path == "" && flag.Changed:
			return "--" + name + " is empty"
		case path == "" || name == "against" || name == "output" && path == "-":
		case path == "-":
			return "--" + name + " takes a file; /dev/stdout is standard output"
		default:
			for _, other := range taken {
				if within(path, other[1]) {
					return fmt.Sprintf("--%s must lie outside %s: they need different files and folders", name, other[0])
				}
			}
			taken = append(taken, [2]string{"--" + name, path})
		}
	}
	return ""
}

// within reports whether a path is another one, or lies below it. Neither need exist.
func within(path, other string) bool {
	if other == "" || path == os.DevNull {
		return false
	}
	path, _ = filepath.Abs(path)
	other, _ = filepath.Abs(other)
	for ; !sameLocation(path, other); path = filepath.Dir(path) {
		if path == filepath.Dir(path) {
			return false
		}
	}
	return true
}
