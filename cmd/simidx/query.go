package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/simidx/simidx/index"
	"github.com/simidx/simidx/internal/parallel"
	"github.com/simidx/simidx/internal/records"
	"github.com/simidx/simidx/rerank"
)

// A searchable is an index, here or behind a server.
type searchable interface {
	Query(ctx context.Context, text string, options index.QueryOptions) (index.Result, error)
	Get(ctx context.Context, id string) (index.Document, error)
	io.Closer
}

type queryFlags struct {
	options         index.QueryOptions
	input           *inputFlags
	file, id, batch string
	rank, measures  string
	model           string
	where           []string
	showWork        bool
}

func (a *app) queryCommand() *cobra.Command {
	f := new(queryFlags)
	cmd := &cobra.Command{
		Use:   "query TEXT | --file FILE | --id ID | --batch INPUT",
		Short: "Find the stored documents that are like a text",
		Long: `Find the stored documents that are at or above the threshold, best first.
The exit code is 1 if there are none.`,
		Example: `  simidx query "the quick brown fox jumps over the lazy dog"
  simidx query --file draft.txt --threshold 0.3 --explain
  simidx query "one sentence of a long report" --contains
  simidx query --batch new.jsonl --top 1 --json
  simidx query --id 42 --rank jaccard=0.6,edit=0.4 --where team=support`,
		Args: arguments(0, 1, "one text, so put it in quotes"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := f.check(cmd, args); err != nil {
				return usageError(cmd.CommandPath(), "%v", err)
			}
			return a.query(cmd.Context(), f, args, cmd.Flags().Changed("scope"))
		},
	}
	flags, o := cmd.Flags(), &f.options
	flags.StringVarP(&f.file, "file", "f", "", "look for the text of this `file`, or of standard input (-)")
	flags.StringVar(&f.id, "id", "", "look for the text of this stored document, leaving it out")
	flags.StringVar(&f.batch, "batch", "", "look for each record of this `input`")
	flags.Float64VarP(&o.Threshold, "threshold", "t", index.DefaultQueryThreshold, "the least similarity of a hit; 0 by default with --exhaustive")
	flags.IntVarP(&o.Top, "top", "n", 10, "the most hits to show; 0 for all")
	flags.BoolVar(&o.Contains, "contains", false, "find the documents that contain the text: the threshold is for containment")
	flags.BoolVar(&o.Exhaustive, "exhaustive", false, "compare with every document, with no limit on work")
	flags.BoolVar(&o.Explain, "explain", false, "show what differs, and the shared passages")
	flags.StringVar(&f.rank, "rank", "", "order by a `measure`: "+strings.Join(rankNames, ", ")+"; or a blend such as jaccard=0.6,edit=0.4")
	flags.StringVar(&f.measures, "measures", "jaccard,cosine,edit", "the scores to show")
	flags.StringVar(&f.model, "model", "", "the topic model's `file`, for --rank topic (default the index's own)")
	flags.StringVar(&o.Scope, "scope", "", "search this scope (default the documents with none)")
	flags.StringArrayVar(&f.where, "where", nil, "keep only hits with this metadata, as `KEY=VALUE`; repeats")
	flags.BoolVar(&f.showWork, "work", false, "report the work that each search did")
	f.input = addInputFlags(cmd)
	completeWith(cmd, "rank", rankNames...)
	return cmd
}

var rankNames = []string{"jaccard", "containment", "cosine", "tfidf", "edit", "euclidean", "manhattan", "chebyshev", "minkowski:P", "kl", "js", "kendall", "topic"}

func (f *queryFlags) check(cmd *cobra.Command, args []string) (err error) {
	sources, o := len(args), &f.options
	for _, name := range []string{"file", "id", "batch"} {
		if cmd.Flags().Changed(name) {
			sources++
		}
	}
	if sources != 1 || len(args) == 0 && f.file+f.id+f.batch == "" {
		return errors.New("give one of TEXT, --file, --id and --batch")
	}
	if slices.Equal(args, []string{"-"}) {
		f.file = "-"
	}
	if cmd.Flags().Changed("scope") && f.input.options.ScopeField != "" {
		return errors.New("--scope and --scope-field both name the scope to search; give one")
	}
	if !(o.Threshold >= 0 && o.Threshold <= 1) {
		return fmt.Errorf("--threshold %v is not between 0 and 1", o.Threshold)
	}
	if o.Exhaustive && !cmd.Flags().Changed("threshold") {
		o.Threshold = 0
	}
	o.Exhaustive = o.Exhaustive || o.Threshold == 0
	o.Where = map[string]string{}
	for _, condition := range f.where {
		key, value, found := strings.Cut(condition, "=")
		if _, repeated := o.Where[key]; !found || key == "" || repeated {
			return fmt.Errorf("--where %q is not KEY=VALUE with a key of its own", condition)
		}
		o.Where[key] = value
	}
	o.Measures, err = rerank.ParseMeasures(f.measures)
	return err
}

func (a *app) query(ctx context.Context, f *queryFlags, args []string, scopeTyped bool) (err error) {
	// The text comes first, as its writer may hold the index until it is read.
	text := strings.Join(args, "")
	if f.file != "" {
		if text, err = records.ReadText(f.file, f.input.options); err != nil {
			return err
		}
	}
	x, err := a.openSearchable(ctx)
	if err != nil {
		return err
	}
	defer closeInto(&err, x)
	if f.options.Rank, err = a.parseRank(f.rank, f.model); err != nil {
		return err
	}
	if f.id != "" {
		own, err := x.Get(ctx, f.id)
		if err != nil {
			return err
		}
		if text, f.options.Exclude = own.Text, own.ID; !scopeTyped {
			f.options.Scope = own.Scope
		}
	}

	p := &hitPrinter{printer: a.printer(), console: &a.console, showWork: f.showWork}
	defer closeInto(&err, p)
	if f.batch != "" {
		err = a.queryBatch(ctx, x, f, p)
	} else if result, failure := x.Query(ctx, text, f.options); failure != nil {
		return failure
	} else {
		err = p.printAll(ctx, answer{text: text, Result: result})
	}
	if err != nil || p.hits > 0 {
		return err
	} else if local, ok := x.(*index.Index); ok && f.options.Scope == "" && f.id == "" && startsWithScope(ctx, local) {
		return fmt.Errorf("%w among the documents with no scope; name one with --scope, or try --contains", errNoMatch)
	} else if f.options.Contains {
		return fmt.Errorf("%w: no document has a share of %v of the text; try a lower --threshold", errNoMatch, f.options.Threshold)
	}
	return fmt.Errorf("%w at %v or above; try a lower --threshold, or --contains for a text that is part of a longer one", errNoMatch, f.options.Threshold)
}

// An answer is a query with its result. Only one from a batch has an id.
type answer struct {
	id, text string
	index.Result
}

func (a *app) queryBatch(ctx context.Context, x searchable, f *queryFlags, p *hitPrinter) (err error) {
	stream, err := a.openStream([]string{f.batch}, f.input.options)
	if err != nil {
		return err
	}
	defer closeInto(&err, stream)
	type part struct {
		records []records.Record
		last    bool // of its batch: no more may come for a while
		answers []answer
	}
	parts := func(yield func(*part, error) bool) {
		for batch, err := range stream.Batches(ctx) {
			if err != nil {
				yield(nil, err)
				return
			}
			for rest := batch.Records; len(rest) > 0; {
				n := min(len(rest), 32)
				if !yield(&part{records: rest[:n], last: n == len(rest)}, nil) {
					return
				}
				rest = rest[n:]
			}
		}
	}
	ask := func(some *part) (*part, error) {
		for _, record := range some.records {
			options := f.options
			options.Scope = cmp.Or(options.Scope, record.Scope)
			result, err := x.Query(ctx, record.Text, options)
			if err != nil {
				return nil, fmt.Errorf("query %q: %w", record.ID, err)
			}
			some.answers = append(some.answers, answer{record.ID, record.Text, result})
		}
		return some, nil
	}
	for some, err := range parallel.Map(ctx, a.options.Workers, parts, ask) {
		for i := 0; err == nil && i < len(some.answers); i++ {
			if problem := some.records[i].Problem; problem != nil {
				a.console.note("not read: %v", problem)
			} else {
				err = p.printAll(ctx, some.answers[i])
			}
		}
		if err == nil && some.last {
			err = p.flush()
		}
		if err != nil {
			return err
		}
	}
	return nil
}
