// Recommend suggests what to read next in two ways: from the text of an article
// that a reader liked, and from how other readers rated the articles.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/simidx/simidx/index"
	"github.com/simidx/simidx/recommend"
)

var articles = []index.Document{
	{ID: "sourdough", Text: "Feed the starter, fold the dough and bake it in a very hot oven."},
	{ID: "sourdough-reprint", Text: "Feed the starter, fold the dough, and bake it in a very hot oven!"},
	{ID: "pizza", Text: "Pizza dough wants an oven as hot as you can bake with."},
	{ID: "rye", Text: "Rye dough is sticky, so use a lively starter."},
	{ID: "comets", Text: "Comets grow tails when sunlight warms their ice."},
}

var ratings = []recommend.Rating{
	{User: "ann", Item: "sourdough", Value: 5}, {User: "ann", Item: "rye", Value: 5}, {User: "ann", Item: "comets", Value: 2},
	{User: "bob", Item: "sourdough", Value: 2}, {User: "bob", Item: "rye", Value: 1}, {User: "bob", Item: "comets", Value: 5},
	{User: "cat", Item: "sourdough", Value: 5},
}

func main() {
	ctx := context.Background()
	if err := byText(ctx); err != nil {
		log.Fatal(err)
	}
	if err := byRatings(ctx); err != nil {
		log.Fatal(err)
	}
}

func byText(ctx context.Context) error {
	x, err := index.OpenThrowaway(ctx, index.Options{})
	if err != nil {
		return err
	}
	defer x.Close()
	// Keep one Content for as long as the index is open: it follows the changes.
	content := recommend.NewContent(x, 0)
	if err := x.Add(ctx, articles...); err != nil {
		return err
	}
	list, err := content.Like(ctx, []string{"sourdough"}, recommend.LikeOptions{Top: 3})
	for _, r := range list {
		fmt.Printf("like sourdough: %s, at %.2f, for words such as %q\n", r.ID, r.TFIDF, r.Terms[0].Word)
	}
	return err
}

func byRatings(ctx context.Context) error {
	model, err := recommend.Train(ctx, recommend.Ratings(ratings), recommend.Options{})
	if err != nil {
		return err
	}
	list, err := model.Recommend(ctx, "cat", 1)
	for _, s := range list {
		fmt.Printf("for cat: %s\n", s.Item)
		for _, reason := range s.Because {
			fmt.Printf("  because %s gave %v to %s\n", reason.User, reason.Value, reason.Item)
		}
	}
	return err
}
