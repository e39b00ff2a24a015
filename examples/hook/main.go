// Hook deduplicates a stream of mail with hooks: it strips a footer that would make
// all short messages look alike, and lets a longer copy replace a shorter one.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"

	"github.com/simidx/simidx/index"
)

const footer = `
--
This message is meant only for the person it is addressed to. If it has reached you by
mistake, please tell the sender and delete it. Think of the trees before you print it.`

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) (err error) {
	seen, err := index.OpenThrowaway(ctx, index.Options{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, seen.Close()) }()

	mail := index.Values(
		index.Document{ID: "a", Text: "Yes." + footer},
		index.Document{ID: "b", Text: "No." + footer},
		index.Document{ID: "c", Text: "The meeting has moved to the large room on Monday at ten" + footer},
		index.Document{ID: "d", Text: "The meeting has moved to the large room on Monday at ten sharp"},
		index.Document{ID: "e", Text: "Out of office: back next week"},
		index.Document{ID: "f", Text: "no"},
	)
	hooks := index.IngestOptions{
		Before: func(_ context.Context, message *index.Document) error {
			if strings.HasPrefix(message.Text, "Out of office") {
				return index.ErrRefused
			}
			message.Text = strings.TrimSuffix(message.Text, footer)
			return nil
		},
		OnDuplicate: func(_ context.Context, message index.Document, match index.Match) (index.Action, error) {
			if len(message.Text) > len(match.Text) {
				return index.Replace, nil
			}
			return index.Drop, nil
		},
	}
	for outcome, err := range seen.Ingest(ctx, mail, hooks) {
		if err != nil {
			return err
		}
		if outcome.Match == nil {
			fmt.Println(outcome.ID, outcome.Status)
		} else {
			fmt.Printf("%s %v (%.2f with %s)\n", outcome.ID, outcome.Status, outcome.Match.Jaccard, outcome.Match.ID)
		}
	}
	return nil
}
