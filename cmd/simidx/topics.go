package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/simidx/simidx/index"
	"github.com/simidx/simidx/internal/modelfile"
	"github.com/simidx/simidx/topics"
)

type topicsFlags struct {
	input          *inputFlags
	vocabulary     topics.Vocabulary
	training       topics.Options
	number         string
	maxTopics      int
	batches        int
	keepDuplicates bool
	scope          string
	scoped         bool

	model string
	saved bool

	terms, typical   int
	documents, curve bool
	infer            []string
	html             string
}

func (a *app) topicsCommand() *cobra.Command {
	f := new(topicsFlags)
	cmd := &cobra.Command{
		Use:   "topics [INPUT...]",
		Short: "Show what a corpus is about",
		Long: `Find the topics of files, or else of the index, by latent Dirichlet allocation, and
list each topic's terms and typical documents. Stop words and very rare or very
common words are dropped, and near-duplicates count once.

An index keeps its latest model, for --saved, --infer and query --rank topic.`,
		Example: `  simidx topics posts.jsonl --topics 20 --html topics.html
  simidx topics --topics auto --batches 4
  simidx topics posts.jsonl --documents --json --model posts.model
  simidx topics --model posts.model --infer "Is the oven hot enough to bake?"
  simidx topics new.jsonl --model posts.model --saved --documents`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			if err := f.check(cmd, paths); err != nil {
				return usageError(cmd.CommandPath(), "%v", err)
			}
			return a.topics(cmd.Context(), paths, f)
		},
	}
	flags, o, v := cmd.Flags(), &f.training, &f.vocabulary
	flags.StringVarP(&f.number, "topics", "k", "10", "the `number` of topics, or auto")
	flags.IntVar(&f.maxTopics, "max-topics", 50, "the most that --topics auto tries")
	flags.IntVar(&o.Iterations, "iterations", 0, "how often each word is sampled (default: until the fit levels off, and up to 1000 for a small corpus)")
	flags.Float64Var(&o.Alpha, "alpha", 0, "the prior weight of a topic in a document (default learned)")
	flags.Float64Var(&o.Beta, "beta", 0, "the prior weight of a term in a topic (default learned)")
	flags.Uint64Var(&o.Seed, "seed", 0, "the same seed gives the same model")
	flags.IntVar(&f.batches, "batches", 0, "also train on this `number` of parts of the corpus, and report the terms that persist")
	flags.IntVar(&v.MinDocuments, "min-documents", 0, "drop the words of fewer documents (default 5, and less in a small corpus)")
	flags.Float64Var(&v.MaxShare, "max-share", 0, "drop the words of a larger share of the documents (default 0.75)")
	flags.IntVar(&v.MaxTerms, "max-terms", 0, "keep only so many of the commonest words (default 50000)")
	flags.BoolVar(&v.KeepStopWords, "keep-stopwords", false, "drop only the stop words that the analysis settings drop")
	flags.BoolVar(&f.keepDuplicates, "keep-duplicates", false, "count every near-duplicate")
	flags.StringVar(&f.scope, "scope", "", "use only the documents of this scope (default all)")
	flags.StringVar(&f.model, "model", "", "the model's `file` (default the index's own)")
	flags.BoolVar(&f.saved, "saved", false, "use the saved model in place of training one")
	flags.IntVar(&f.terms, "terms", 10, "how many terms to show for a topic")
	flags.IntVar(&f.typical, "typical", 3, fmt.Sprintf("how many typical documents to show for a topic, up to %d", topics.MaxTypical))
	flags.BoolVar(&f.documents, "documents", false, "print each document's mixture of topics")
	flags.StringArrayVar(&f.infer, "infer", nil, "print the mixture of this `text`, by the saved model unless one is trained; repeats")
	flags.BoolVar(&f.curve, "curve", false, "print the scores of --topics auto")
	flags.StringVar(&f.html, "html", "", "draw the topics in this `file`")
	f.input = addInputFlags(cmd)
	return cmd
}

const topicTrainingFlags = "topics max-topics iterations alpha beta seed batches min-documents max-share max-terms keep-stopwords keep-duplicates"

func (f *topicsFlags) auto() bool { return f.number == "auto" }

func (f *topicsFlags) check(cmd *cobra.Command, paths []string) (err error) {
	flags := cmd.Flags()
	training := slices.DeleteFunc(strings.Fields(topicTrainingFlags), func(name string) bool { return !flags.Changed(name) })
	for name := range strings.FieldsSeq("max-topics iterations alpha beta batches min-documents max-share max-terms terms") {
		// The library takes zero for its default, which is not what a typed 0 means.
		if value, _ := strconv.ParseFloat(flags.Lookup(name).Value.String(), 64); flags.Changed(name) && !(value > 0) {
			return fmt.Errorf("--%s %v must be above 0", name, value)
		}
	}
	if f.auto() {
		f.training.Topics = f.maxTopics
	} else if f.training.Topics, err = strconv.Atoi(f.number); err != nil || f.training.Topics < 1 {
		return fmt.Errorf("--topics %q is neither auto nor a number above 0", f.number)
	}
	f.scoped = flags.Changed("scope")
	f.saved = f.saved || len(f.infer) > 0 && len(paths)+len(training) == 0 && !f.scoped
	switch {
	case f.saved && len(training) > 0:
		return fmt.Errorf("--%s does not go with --saved", training[0])
	case f.saved && (len(paths) > 0 || f.scoped) && !f.documents:
		return errors.New("with --saved, documents are read only for --documents")
	case !f.auto() && (f.curve || flags.Changed("max-topics")):
		return errors.New("--curve and --max-topics need --topics auto")
	case f.documents && f.curve, len(f.infer) > 0 && (f.documents || f.curve):
		return errors.New("give at most one of --documents, --infer and --curve")
	case f.batches == 1:
		return errors.New("--batches needs at least 2 parts")
	case f.vocabulary.MaxShare > 1:
		return fmt.Errorf("--max-share %v is over 1", f.vocabulary.MaxShare)
	case f.typical < 0 || f.typical > topics.MaxTypical:
		return fmt.Errorf("--typical %d is not between 0 and %d", f.typical, topics.MaxTypical)
	case f.html != "" && within(f.html, f.model):
		return errors.New("--html and --model name the same file")
	}
	return f.training.Validate()
}

// A topicsRun is one use of the command, with what it has found so far.
type topicsRun struct {
	*app
	flags  *topicsFlags
	model  *topics.Model
	report topics.Report
	page   *sideFile
}

func (a *app) topics(ctx context.Context, paths []string, f *topicsFlags) (err error) {
	r := &topicsRun{app: a, flags: f, report: topics.Report{Title: strings.Join(paths, ", "), Batches: f.batches}}
	if err := a.checkPage(f.html, paths, f.input); err != nil {
		return err
	}
	if r.page, err = createSideFile(nil, f.html); err != nil {
		return err
	} else if r.page != nil {
		defer r.page.file.Abort()
	}
	if f.saved {
		if r.model, err = a.loadTopicModel(f.model); err != nil {
			return err
		}
		if !f.documents {
			return r.show(ctx, nil)
		}
	} else if f.model != "" {
		if err := modelfile.CheckTarget(f.model, modelfile.Topics); err != nil {
			return err
		}
	}
	a.options.Memory /= 2 // near-duplicates are found in an index of their own
	return a.withCorpus(ctx, paths, f.input, func(x *index.Index) error {
		if f.saved {
			return r.show(ctx, x)
		}
		summary, err := r.train(ctx, x)
		if err != nil {
			return err
		}
		saved, err := a.saveTopicModel(r.model, f.model, len(paths) == 0 || a.indexTyped)
		if err == nil {
			err = r.show(ctx, x)
		}
		if err == nil {
			a.console.note("%s in %s%s", summary, a.elapsed(), saved)
		}
		return err
	})
}

// documents yields those of x that --scope allows.
func (r *topicsRun) documents(ctx context.Context, x *index.Index) iter.Seq2[index.Document, error] {
	return func(yield func(index.Document, error) bool) {
		for document, err := range x.Documents(ctx) {
			if (err != nil || !r.flags.scoped || document.Scope == r.flags.scope) && !yield(document, err) {
				return
			}
		}
	}
}

func (r *topicsRun) train(ctx context.Context, x *index.Index) (summary string, err error) {
	f, documents := r.flags, r.documents(ctx, x)
	if !f.keepDuplicates {
		documents = topics.Distinct(ctx, documents, analysedLike(x, r.options))
	}
	f.vocabulary.Analyzer, f.vocabulary.Workers = x.Shingler().Analyzer, r.options.Workers
	corpus, err := topics.NewCorpus(ctx, documents, f.vocabulary)
	if errors.Is(err, topics.ErrNoTerms) {
		return "", fmt.Errorf("%w; try --min-documents 1 --max-share 1", err)
	} else if err != nil {
		return "", err
	}
	defer r.console.stopProgress()
	o := f.training
	o.Workers, o.Progress = r.options.Workers, r.console.percentage("finding topics")
	if f.auto() {
		r.model, r.report.Curve, err = topics.Auto(ctx, corpus, o)
	} else {
		r.model, err = topics.Train(ctx, corpus, o)
	}
	if err == nil && f.batches > 0 {
		o.Progress = r.console.percentage("training on batches")
		r.report.Persistence, err = r.model.Persistence(ctx, corpus, f.batches, f.terms, o)
	}
	if err != nil {
		return "", err
	}
	alpha := 0.0
	for _, weight := range r.model.Alpha() {
		alpha += weight / float64(r.model.Len())
	}
	return fmt.Sprintf("found %s (coherence %.3f, mean alpha %.3g, beta %.3g) from %s and %s", count(r.model.Len(), "topic"),
		corpus.Coherence(r.model.Topics(10, 0)), alpha, r.model.Beta(), count(corpus.Documents(), "document"), count(corpus.Terms(), "term")), nil
}
