package index_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/simidx/simidx/index"
)

func Example() {
	ctx := context.Background()
	folder, _ := os.MkdirTemp("", "example-")
	defer os.RemoveAll(folder)

	x, err := index.Open(ctx, folder, index.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer x.Close()

	if err := x.Add(ctx, index.Document{ID: "fox", Text: "the quick brown fox jumps over the lazy dog"}); err != nil {
		log.Fatal(err)
	}
	result, err := x.Query(ctx, "The quick brown fox jumps over the lazy cat", index.QueryOptions{})
	if err != nil {
		log.Fatal(err)
	}
	for _, hit := range result.Hits {
		fmt.Println(hit.ID, hit.Jaccard)
	}
	// Output: fox 0.75
}
