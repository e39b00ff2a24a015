package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/simidx/simidx/index"
	"github.com/simidx/simidx/internal/diff"
	"github.com/simidx/simidx/internal/records"
	"github.com/simidx/simidx/rerank"
)

type compareFlags struct {
	options             rerank.Options
	input               records.Options
	literal, exhaustive bool
	minkowski           float64
}

func (a *app) compareCommand() *cobra.Command {
	f := new(compareFlags)
	cmd := &cobra.Command{
		Use:   "compare FILE FILE | --text TEXT TEXT",
		Short: "Show every measure of two texts, and what differs",
		Long: `Show every measure of two texts, their word diff and their shared passages.
One of the files may be standard input (-). No index is read unless --index is
typed; it then gives the analysis settings, and the document frequencies for tfidf.`,
		Example: `  simidx compare draft.txt final.txt
  simidx compare --text intention execution --substitute-cost 2
  simidx compare old.html new.html --stem english --words --json`,
		Args: arguments(2, 2, "two files, or two texts with --text"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := f.check(cmd, args); err != nil {
				return usageError(cmd.CommandPath(), "%v", err)
			}
			return a.compare(cmd.Context(), f, args)
		},
	}
	flags, edit := cmd.Flags(), &f.options.Edit
	flags.BoolVar(&f.literal, "text", false, "the arguments are the texts themselves")
	flags.StringVar(&f.input.Encoding, "encoding", "", "the files' encoding, such as windows-1252 (default UTF-8, or as a BOM says)")
	flags.BoolVar(&edit.Words, "words", false, "count the edit distance in words, not characters")
	flags.IntVar(&edit.Costs.Insert, "insert-cost", 1, "the cost of an insertion")
	flags.IntVar(&edit.Costs.Delete, "delete-cost", 1, "the cost of a deletion")
	flags.IntVar(&edit.Costs.Substitute, "substitute-cost", 1, "the cost of a substitution")
	flags.IntVar(&edit.CutOff, "cut-off", 0, "give up on an edit distance above this")
	flags.BoolVar(&f.exhaustive, "exhaustive", false, "set no limit on the edit distance's work")
	flags.Float64Var(&f.minkowski, "minkowski", 0, "also show the Minkowski distance of this `order`")
	return cmd
}

func (f *compareFlags) check(cmd *cobra.Command, args []string) error {
	edit := &f.options.Edit
	switch {
	case f.literal && (!utf8.ValidString(args[0]) || !utf8.ValidString(args[1])):
		return errors.New("a text is not UTF-8: put it in a file, and name its --encoding")
	case !f.literal && args[0] == "-" && args[1] == "-":
		return errors.New("only one of the files can be standard input")
	case min(edit.Costs.Insert, edit.Costs.Delete, edit.Costs.Substitute) < 1:
		return fmt.Errorf("an edit's cost must be from 1 to %d", rerank.MaxCost)
	case cmd.Flags().Changed("cut-off") && edit.CutOff < 1:
		return errors.New("--cut-off must be at least 1")
	}
	if f.exhaustive {
		edit.WorkLimit = rerank.NoWorkLimit
	}
	if cmd.Flags().Changed("minkowski") {
		f.options.Measures = []rerank.Measure{rerank.Minkowski(f.minkowski)}
	}
	return f.options.Check()
}

func (a *app) compare(ctx context.Context, f *compareFlags, texts []string) (err error) {
	for i := 0; i < len(texts) && !f.literal; i++ {
		if texts[i], err = records.ReadText(texts[i], f.input); errors.Is(err, os.ErrNotExist) {
			return fmt.Errorf("%w; to compare the arguments themselves, add --text", err)
		} else if err != nil {
			return err
		}
	}
	if !a.indexTyped {
		if f.options.Shingler, err = a.shingler(); err != nil {
			return err
		}
		return a.printComparison(ctx, texts[0], texts[1], f.options)
	}
	return a.withIndex(ctx, reading, func(x *index.Index) (err error) {
		f.options.Shingler = x.Shingler()
		if f.options.IDF, err = x.IDF(ctx); err != nil {
			return err
		}
		return a.printComparison(ctx, texts[0], texts[1], f.options)
	})
}

func (a *app) printComparison(ctx context.Context, first, second string, options rerank.Options) (err error) {
	comparison, err := rerank.Compare(ctx, first, second, options)
	if err != nil {
		return err
	}
	if comparison.EditNotComputed && options.Edit.CutOff > 0 {
		defer a.console.note("the edit distance was not computed: it is above --cut-off %d, or past the work limit", options.Edit.CutOff)
	} else if comparison.EditNotComputed {
		defer a.console.note("%v; --words needs less, and --exhaustive lifts the limit", rerank.ErrWorkLimit)
	}
	p := a.printer("measure", "value")
	defer closeInto(&err, p)
	if a.json {
		return p.print(comparison)
	}
	for _, column := range comparison.Columns() {
		if err := p.row(column.Key, p.score(column)); err != nil {
			return err
		}
	}
	if err := errors.Join(p.flush(), p.out.WriteByte('\n')); err != nil {
		return err
	}
	explainer := diff.Printer{Colour: diff.Coloured(os.Stdout), WorkLimit: options.Edit.WorkLimit}
	return explainer.Print(ctx, p.out, first, second, comparison.Passages)
}
