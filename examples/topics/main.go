// Topics finds what a small collection of notes is about, and then sorts a new
// note into one of its topics.
package main

import (
	"context"
	"fmt"
	"log"
	"slices"

	"github.com/simidx/simidx/index"
	"github.com/simidx/simidx/topics"
)

var notes = []string{
	"Knead the dough, let the dough rise, and bake the bread in a hot oven.",
	"Rye flour makes a dense dough and a dark bread.",
	"Dust the dough with flour before the bread goes in the oven.",
	"Bread from strong flour will rise well when you bake it.",
	"Dust the dough with flour before the bread goes in the oven!",
	"The telescope showed a faint star near the planet.",
	"A planet in orbit dims its star, and a telescope can see that star flicker.",
	"Each moon keeps its orbit around the planet as the planet circles the star.",
	"Point the telescope at the moon, then at a bright star.",
}

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	var documents []index.Document
	for i, note := range notes {
		documents = append(documents, index.Document{ID: fmt.Sprint("note ", i), Text: note})
	}
	// An open index's Documents(ctx) can stand in for index.Values.
	distinct := topics.Distinct(ctx, index.Values(documents...), index.Options{})
	corpus, err := topics.NewCorpus(ctx, distinct, topics.Vocabulary{MinDocuments: 2})
	if err != nil {
		return err
	}
	model, err := topics.Train(ctx, corpus, topics.Options{Topics: 2})
	if err != nil {
		return err
	}
	fmt.Println(model.Documents(), "distinct notes")
	for _, topic := range model.Topics(3, 0) {
		fmt.Printf("topic %d:", topic.Topic)
		for _, term := range topic.Terms {
			fmt.Print(" ", term.Text)
		}
		fmt.Println()
	}

	const note = "Is the oven hot enough to bake?"
	mixture, _ := model.Infer(note)
	fmt.Printf("%q is in topic %d\n", note, slices.Index(mixture, slices.Max(mixture)))
	return nil
}
