package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/simidx/simidx/index"
	"github.com/simidx/simidx/recommend"
)

type recommendFlags struct {
	top  int
	like []string
	near recommend.LikeOptions

	ratings, model, save, evaluate string
	user                           string
	items                          []string
	fields                         [3]string // As ratingColumns.
	input                          *inputFlags
	training                       recommend.Options
}

func (a *app) recommendCommand() *cobra.Command {
	f := new(recommendFlags)
	cmd := &cobra.Command{
		Use:   "recommend --like ID... | --ratings FILE (--user ID | --evaluate TEST)",
		Short: "Suggest documents by their text, or items by their ratings",
		Long: `With --like, list the stored documents nearest to the liked ones by TF-IDF
cosine, with the terms that explain each. Near-duplicates are left out.

With --ratings, learn from a table of users, items and ratings. Then list items
for a user with the reasons, predict ratings, or score the method on held-out
ratings. A user with no ratings gets the most liked items.`,
		Example: `  simidx recommend --like report-12 report-40
  simidx recommend --ratings ratings.csv --user 42
  simidx recommend --ratings ratings.csv --user 42 --item 318
  simidx recommend --ratings train.csv --evaluate test.csv --method factors
  simidx recommend --ratings ratings.csv --save films.model
  simidx recommend --model films.model --user 42`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := f.check(cmd, args); err != nil {
				return usageError(cmd.CommandPath(), "%v", err)
			}
			if len(f.like) > 0 {
				return a.recommendDocuments(cmd.Context(), append(f.like, args...), f)
			}
			return a.recommendItems(cmd.Context(), f)
		},
	}
	flags, o := cmd.Flags(), &f.training
	flags.IntVarP(&f.top, "top", "n", 10, "the length of a list; 0 for all")
	flags.StringArrayVar(&f.like, "like", nil, "the `id` of a liked document; more may follow")
	addThreshold(cmd, &f.near.Threshold)
	flags.BoolVar(&f.near.KeepDuplicates, "keep-duplicates", false, "with --like, leave near-duplicates in the list")
	flags.StringVar(&f.ratings, "ratings", "", "learn from this `input` of users, items and ratings")
	flags.StringVar(&f.save, "save", "", "write the model to this `file`")
	flags.StringVar(&f.model, "model", "", "use this saved `file` in place of --ratings")
	flags.StringVar(&f.user, "user", "", "list items for the user with this `id`")
	flags.StringArrayVar(&f.items, "item", nil, "predict the user's rating of the item with this `id`; repeats")
	flags.StringVar(&f.evaluate, "evaluate", "", "score the model on the held-out ratings of this `input`")
	flags.StringVar((*string)(&o.Method), "method", "", "item or user neighbours, or factors (default item)")
	flags.StringVar((*string)(&o.Similarity), "similarity", "", "pearson-baseline, pearson or cosine (default pearson-baseline)")
	flags.IntVar(&o.Neighbours, "neighbours", 0, "how many a prediction draws on (default 40)")
	flags.IntVar(&o.Factors, "factors", 0, "the length of each vector, for --method factors (default 16)")
	flags.Uint64Var(&o.Seed, "seed", 0, "the random start, for --method factors")
	for i, column := range ratingColumns {
		usage := "the `field` that holds the " + column.Names[0] + " (default " + strings.Join(column.Names, ", ") + ")"
		flags.StringVar(&f.fields[i], strings.TrimPrefix(column.Flag, "--"), "", usage)
	}
	f.input = addInputFlags(cmd)
	for name := range strings.FieldsSeq(documentFlags) {
		flags.Lookup(name).Hidden = true
	}
	completeWith(cmd, "method", string(recommend.ItemItem), string(recommend.UserUser), string(recommend.Factorisation))
	completeWith(cmd, "similarity", string(recommend.PearsonBaseline), string(recommend.Pearson), string(recommend.Cosine))
	return cmd
}

const (
	documentFlags = "id-field text-field meta-field scope-field"
	likeFlags     = " like threshold keep-duplicates"
	trainingFlags = " ratings save method similarity neighbours factors seed"
	ratingsFlags  = " model user item evaluate user-field item-field rating-field format encoding delimiter skip-bad"
)

// check refuses a flag that would be ignored.
func (f *recommendFlags) check(cmd *cobra.Command, args []string) error {
	var source, unused string
	switch {
	case len(f.like) > 0:
		source, unused = "like", trainingFlags+ratingsFlags
	case f.model != "":
		source, unused = "model", likeFlags+trainingFlags
	case f.ratings != "":
		source, unused = "ratings", likeFlags
	default:
		return errors.New("give --like ID, or --ratings FILE, or --model FILE")
	}
	for name := range strings.FieldsSeq(documentFlags + unused) {
		if cmd.Flags().Changed(name) {
			return fmt.Errorf("--%s does not go with --%s", name, source)
		}
	}
	switch {
	case f.top < 0:
		return fmt.Errorf("--top %d is negative", f.top)
	case source == "like":
		return nil
	case len(args) > 0:
		return fmt.Errorf("unexpected argument %q: only --like takes several values", args[0])
	case f.user != "" && f.evaluate != "", f.user+f.evaluate+f.save == "":
		return errors.New("give one of --user ID and --evaluate TEST")
	case len(f.items) > 0 && f.user == "":
		return errors.New("--item needs --user")
	case f.ratings == "-" && f.evaluate == "-":
		return errors.New("--ratings and --evaluate cannot both read standard input")
	}
	return nil
}

func (a *app) recommendDocuments(ctx context.Context, ids []string, f *recommendFlags) error {
	return a.withIndex(ctx, reading, func(x *index.Index) (err error) {
		f.near.Top = f.top
		list, err := recommend.NewContent(x, a.options.Workers).Like(ctx, ids, f.near)
		if err != nil {
			return err
		}
		if len(list) == 0 {
			return fmt.Errorf("%w: no other document shares a word with those liked, near-duplicates aside", errNoMatch)
		}
		p := a.printer("id", "tfidf", "terms", "text")
		defer closeInto(&err, p)
		for _, r := range list {
			words := make([]string, len(r.Terms))
			for i, term := range r.Terms {
				words[i] = term.Word
			}
			cells := []string{r.ID, p.number(r.TFIDF), strings.Join(words, " ")}
			if p.terminal {
				cells = append(cells, snippet(r.Text))
			}
			err := p.print(struct {
				ID    string            `json:"id"`
				TFIDF float64           `json:"tfidf"`
				Terms []recommend.Term  `json:"terms"`
				Meta  map[string]string `json:"meta,omitempty"`
			}{r.ID, r.TFIDF, r.Terms, r.Meta}, cells...)
			if err != nil {
				return err
			}
		}
		return nil
	})
}
