package rerank_test

import (
	"context"
	"fmt"
	"log"

	"github.com/simidx/simidx/rerank"
)

func ExampleScorer() {
	rank, err := rerank.ParseRank("cosine=0.6,edit=0.4", nil)
	if err != nil {
		log.Fatal(err)
	}
	scorer, err := rerank.NewScorer("the ferry leaves at seven", rerank.Options{Rank: rank})
	if err != nil {
		log.Fatal(err)
	}
	for _, text := range []string{"the ferry leaves at eleven", "at seven the ferry leaves"} {
		scores, err := scorer.Score(context.Background(), text)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%.2f: cosine %.1f, %d edits\n", rank.Value(scores), scores.Cosine, scores.EditDistance)
	}
	// Output:
	// 0.85: cosine 0.8, 2 edits
	// 0.71: cosine 1.0, 18 edits
}

func ExampleAlign() {
	alignment, err := rerank.Align(context.Background(), "the red fox", "the grey fox runs", rerank.EditOptions{Words: true})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(alignment.Distance)
	for piece := range alignment.Pieces() {
		fmt.Printf("%s %q %q\n", piece.Op, piece.A, piece.B)
	}
	// Output:
	// 2
	// equal "the " "the "
	// substitute "red " "grey "
	// equal "fox" "fox "
	// insert "" "runs"
}

func ExampleVector() {
	a, b := rerank.Dense(1, 2, 2), rerank.Dense(4, 6, 2)
	fmt.Printf("%.3f %g %g\n", a.Cosine(b), a.Euclidean(b), a.Manhattan(b))
	fmt.Println(rerank.SetOverlap([]string{"red", "round"}, []string{"red"}).Jaccard())
	// Output:
	// 0.891 5 7
	// 0.5
}
