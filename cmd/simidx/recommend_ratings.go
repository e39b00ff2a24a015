package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strconv"
	"strings"

	"github.com/simidx/simidx/internal/modelfile"
	"github.com/simidx/simidx/internal/records"
	"github.com/simidx/simidx/recommend"
)

// ratingColumns are the usual names of the user, the item and the rating.
var ratingColumns = [3]records.Column{
	{Flag: "--user-field", Names: []string{"user", "userId", "user_id"}},
	{Flag: "--item-field", Names: []string{"item", "itemId", "item_id", "movieId", "movie_id"}},
	{Flag: "--rating-field", Names: []string{"rating"}},
}

func (a *app) recommendItems(ctx context.Context, f *recommendFlags) (err error) {
	if f.save != "" {
		if err := modelfile.CheckTarget(f.save, modelfile.Ratings); err != nil {
			return err
		}
	}
	var model *recommend.Model
	if f.training.Workers = a.options.Workers; f.model != "" {
		model, err = recommend.Load(ctx, f.model, a.options.Workers)
	} else {
		model, err = recommend.Train(ctx, a.readRatings(ctx, f.ratings, f), f.training)
	}
	if err != nil {
		return err
	}
	p := a.printer()
	if f.evaluate != "" {
		err = a.printEvaluation(ctx, p, model, f)
	}
	// Before anything is flushed, as a closed pipe ends the run with exit 0.
	if err == nil && f.save != "" {
		err = model.Save(f.save)
	}
	if err == nil && len(f.items) > 0 {
		err = printPredictions(p, model, f)
	} else if err == nil && f.user != "" {
		err = printSuggestions(ctx, p, model, f)
	}
	users, items, ratings := model.Size()
	if err == nil && a.json && f.user+f.evaluate == "" {
		err = p.print(map[string]int{"users": users, "items": items, "ratings": ratings})
	}
	if closeInto(&err, p); err != nil {
		return err
	}
	if f.user != "" && !model.Knows(f.user) {
		a.console.note("user %q has no ratings, so this is what other users liked", f.user)
	}
	a.console.note("%s of %s by %s, in %s", count(ratings, "rating"), count(items, "item"), count(users, "user"), a.elapsed())
	return nil
}

func (a *app) readRatings(ctx context.Context, path string, f *recommendFlags) iter.Seq2[recommend.Rating, error] {
	options := f.input.options
	for i, column := range ratingColumns {
		if f.fields[i] != "" {
			column.Names = []string{f.fields[i]}
		}
		options.Columns = append(options.Columns, column)
	}
	each := func(yield func(recommend.Rating, error) bool) error {
		input, err := a.openStream([]string{path}, options)
		if err != nil {
			return err
		}
		defer input.Close()
		read := 0
		for batch, err := range input.Batches(ctx) {
			if err != nil {
				return err
			}
			for i := range batch.Records {
				rating, err := ratingAt(batch, i)
				if err != nil && options.SkipBad {
					a.console.note("not read: %v", err)
				} else if err != nil {
					return fmt.Errorf("%w (--skip-bad goes on past bad records)", err)
				} else if read++; !yield(rating, nil) {
					return nil
				}
			}
			batch.Release()
		}
		if read == 0 {
			return fmt.Errorf("%s: %w", path, recommend.ErrNoRatings)
		}
		return nil
	}
	return func(yield func(recommend.Rating, error) bool) {
		if err := each(yield); err != nil {
			yield(recommend.Rating{}, err)
		}
	}
}

func ratingAt(batch *records.Batch, i int) (rating recommend.Rating, err error) {
	if problem := batch.Records[i].Problem; problem != nil {
		return rating, problem
	}
	values := batch.Values(i)
	rating.User, rating.Item = values[0], values[1]
	if number := strings.TrimSpace(values[2]); number == "" {
		err = errors.New("the rating is missing")
	} else if rating.Value, err = strconv.ParseFloat(number, 64); err != nil {
		err = fmt.Errorf("the rating %q is not a number such as 4 or 3.5", snippet(number))
	} else {
		err = rating.Validate()
	}
	if err != nil {
		err = &records.Error{Path: batch.Path, Line: batch.Records[i].Line, Err: err}
	}
	return rating, err
}

func printSuggestions(ctx context.Context, p *printer, model *recommend.Model, f *recommendFlags) error {
	list, err := model.Recommend(ctx, f.user, f.top)
	if err == nil && len(list) == 0 {
		return fmt.Errorf("%w: user %q has rated every item", errNoMatch, f.user)
	}
	p.header = []string{"item", "score", "rating", "because"}
	for _, s := range list {
		var reasons []string
		for _, r := range s.Because {
			if r.User == f.user {
				reasons = append(reasons, fmt.Sprintf("gave %v to %s", r.Value, r.Item))
			} else {
				reasons = append(reasons, fmt.Sprintf("user %s gave it %v", r.User, r.Value))
			}
		}
		if len(reasons) == 0 {
			reasons = []string{"liked by " + count(s.Likes, "user")}
		}
		if err := p.print(s, s.Item, p.number(s.Score), p.number(s.Rating), strings.Join(reasons, ", ")); err != nil {
			return err
		}
	}
	return err
}

func printPredictions(p *printer, model *recommend.Model, f *recommendFlags) error {
	p.header = []string{"item", "rating"}
	for _, item := range f.items {
		value, err := model.Predict(f.user, item)
		if err == nil {
			err = p.print(recommend.Rating{User: f.user, Item: item, Value: value}, item, p.number(value))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (a *app) printEvaluation(ctx context.Context, p *printer, model *recommend.Model, f *recommendFlags) error {
	e, err := model.Evaluate(ctx, a.readRatings(ctx, f.evaluate, f), f.top)
	if err != nil {
		return err
	}
	a.console.note("held out: %s, %s of an unknown user or item; lists of %d judged for %s",
		count(e.Ratings, "rating"), comma(e.Unknown), f.top, count(e.Users, "user"))
	if e.Trained > 0 {
		a.console.note("warning: the model was trained on %s of them, so the errors are too low", comma(e.Trained))
	}
	if a.json {
		return p.print(e)
	}
	return errors.Join(
		p.row("rmse", p.number(e.RMSE)),
		p.row("mae", p.number(e.MAE)),
		printRanking(p, "", e.Ranking),
		printRanking(p, "popular_", e.Popular))
}

func printRanking(p *printer, prefix string, r recommend.Ranking) error {
	return errors.Join(
		p.row(prefix+"precision", p.number(r.Precision)),
		p.row(prefix+"recall", p.number(r.Recall)),
		p.row(prefix+"ndcg", p.number(r.NDCG)))
}
