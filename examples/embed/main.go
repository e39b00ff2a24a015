// Embed keeps an index inside an application: a help desk that shows a new ticket's
// look-alikes, and turns away repeats.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/simidx/simidx/index"
	"github.com/simidx/simidx/rerank"
)

func main() {
	folder, err := os.MkdirTemp("", "tickets-")
	if err == nil {
		err = errors.Join(run(context.Background(), folder), os.RemoveAll(folder))
	}
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, folder string) (err error) {
	tickets, err := index.Open(ctx, folder, index.Options{Shingle: "word:1"})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, tickets.Close()) }()

	// Each customer is a scope, so none is shown another's tickets.
	for _, ticket := range []index.Document{
		{ID: "1", Scope: "acme", Text: "The export button does nothing since the update"},
		{ID: "2", Scope: "acme", Text: "Since the update, the EXPORT button does nothing!"},
		{ID: "3", Scope: "globex", Text: "The export button does nothing since the update"},
	} {
		outcome, err := tickets.Admit(ctx, ticket, index.AdmitOptions{})
		if err != nil {
			return err
		}
		if outcome.Kept() {
			fmt.Println("opened", ticket.ID)
		} else {
			fmt.Println(ticket.ID, "repeats", outcome.Match.ID)
		}
	}

	result, err := tickets.Query(ctx, "The import button does nothing since the update", index.QueryOptions{
		Scope:    "acme",
		Measures: []rerank.Measure{rerank.Edit},
	})
	for _, hit := range result.Hits {
		fmt.Printf("see also %s: Jaccard %.2f, %d characters differ\n", hit.ID, hit.Jaccard, hit.EditDistance)
	}
	return err
}
