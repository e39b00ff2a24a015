package main

import (
	"cmp"
	"errors"
	"os"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/simidx/simidx/analysis"
	"github.com/simidx/simidx/analysis/filters"
	"github.com/simidx/simidx/index"
	"github.com/simidx/simidx/internal/parallel"
	"github.com/simidx/simidx/minhash"
)

// An app is one run: the flags that all commands share, and the terminal.
type app struct {
	console console
	signals signalState
	started time.Time

	indexFlag  string
	indexTyped bool
	json       bool
	memoryFlag string
	analysis   struct {
		shingle, stem, stopwords, pos string
		lemma                         bool
	}
	// options are the checked flags.
	options index.Options
}

func newApp() *app { return &app{started: time.Now()} }

type commandGroup struct {
	title    string
	commands []*cobra.Command
}

func (a *app) root() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "simidx",
		Short: "Find and remove near-duplicate texts, exactly and fast",
		Long: `simidx finds and removes near-duplicate texts. Every score is exact.

Data goes to standard output; progress, summaries and errors to standard error.
Exit codes: 0 success, 1 a query found nothing, 2 error, 130 interrupted.`,
		Example: `  simidx dedup corpus.jsonl -o clean.jsonl --report dropped.csv
  simidx add corpus.jsonl && simidx query "some text to look for"`,
		Version:           version(),
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return a.checkFlags(cmd) },
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error { return usageError(cmd.CommandPath(), "%v", err) })
	flags := root.PersistentFlags()
	flags.StringVarP(&a.indexFlag, "index", "i", "", "the index: a `folder` or an address (default $SIMIDX_INDEX, else .simidx)")
	flags.BoolVar(&a.json, "json", false, "print one JSON object a line")
	flags.IntVar(&a.options.Workers, "workers", 0, "cores to use (default all); the output never depends on it")
	flags.StringVar(&a.memoryFlag, "memory", "1GiB", "the most memory to use, as a `size`")
	flags.DurationVar(&a.options.Wait, "wait", index.DefaultWait, "how long to wait for another process that has the index")
	flags.StringVar(&a.analysis.shingle, "shingle", "", "word:N or char:N; stored when an index is made (default word:3)")
	flags.StringVar(&a.analysis.stem, "stem", "", "reduce words to their stems in this `language`")
	flags.StringVar(&a.analysis.stopwords, "stopwords", "", "drop the stop words of this `language or file`")
	flags.StringVar(&a.analysis.pos, "pos", "", "keep only these English `parts` of speech, such as noun,verb")
	flags.BoolVar(&a.analysis.lemma, "lemma", false, "reduce English words to their dictionary forms")
	for _, group := range a.commands() {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title + ":"})
		for _, command := range group.commands {
			command.GroupID = group.title
			root.AddCommand(command)
		}
	}
	return root
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "(devel)" {
		return cmp.Or(info.Main.Version, "devel")
	}
	return "devel"
}

// leastMemory leaves some room beside the program itself.
const leastMemory = 128 << 20

func (a *app) checkFlags(cmd *cobra.Command) error {
	flags, o := cmd.Flags(), &a.options
	if a.indexTyped = flags.Changed("index"); a.indexTyped && a.indexFlag == "" {
		return errors.New("--index is empty: name a folder or an address")
	}
	if o.Workers < 0 || o.Workers > 1024 {
		return usageError(cmd.CommandPath(), "--workers %d is not between 1 and 1024", o.Workers)
	}
	memory, err := humanize.ParseBytes(a.memoryFlag)
	if err != nil || memory < 1<<20 || memory > 1<<50 {
		return usageError(cmd.CommandPath(), "--memory %q is not a size such as 512MiB or 2GiB", a.memoryFlag)
	} else if memory < leastMemory {
		a.console.note("using --memory 128MiB, the least that simidx works in")
	}
	a.limitMemory(max(int64(memory), leastMemory))
	if o.Wait == 0 {
		o.Wait = -1
	}
	if o.Shingle = a.analysis.shingle; flags.Changed("shingle") {
		if _, err := minhash.ParseShingler(o.Shingle); err != nil {
			return err
		}
	}
	o.LoadFilter = filters.Load
	o.Filters, err = filters.FromFlags(a.analysis.stem, a.analysis.stopwords, a.analysis.pos, a.analysis.lemma)
	return err
}

// limitMemory makes the collector keep to the budget, and be lazy well below it.
func (a *app) limitMemory(budget int64) {
	const program = 36 << 20             // code, and what else the runtime does not count
	const buffers = 8 << 20              // for the input that one worker has in hand
	heap := (budget - program) / 16 * 13 // the rest is allocated while a collection runs
	debug.SetMemoryLimit(heap)
	a.options.Workers = min(parallel.Workers(a.options.Workers), int(heap/4/buffers))
	a.options.Memory = heap
	if os.Getenv("GOGC") == "" {
		// A small job needs no collection at all: the first comes at 32 MB.
		debug.SetGCPercent(800)
		runtime.AddCleanup(new([64]byte), func(percent int) { debug.SetGCPercent(percent) }, 200)
	}
	if a.options.Workers < runtime.GOMAXPROCS(0) {
		runtime.GOMAXPROCS(a.options.Workers)
	}
}

// shingler returns the analysis that the flags ask for, with no index.
func (a *app) shingler() (minhash.Shingler, error) {
	shingler, err := minhash.ParseShingler(cmp.Or(a.options.Shingle, minhash.Shingler{}.String()))
	if err == nil {
		shingler.Analyzer, err = analysis.New(a.options.Filters...)
	}
	return shingler, err
}

// arguments checks the number of a command's arguments. most is -1 for any.
func arguments(least, most int, what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || most >= 0 && len(args) > most {
			return usageError(cmd.CommandPath(), "%s takes %s", cmd.Name(), what)
		}
		return nil
	}
}

// addThreshold adds --threshold to a command that groups or drops documents.
func addThreshold(cmd *cobra.Command, threshold *float64) {
	cmd.Flags().Float64VarP(threshold, "threshold", "t", index.DefaultThreshold, "the least Jaccard similarity of a duplicate, above 0 and up to 1")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if !(*threshold > 0 && *threshold <= 1) {
			return usageError(cmd.CommandPath(), "--threshold %v must be above 0 and at most 1", *threshold)
		}
		return nil
	}
}
