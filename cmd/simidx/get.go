package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/simidx/simidx/index"
	"github.com/simidx/simidx/internal/diff"
)

func (a *app) getCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "get ID...",
		Short:   "Print stored documents",
		Example: "  simidx get 42 43 --json",
		Args:    arguments(1, -1, "one or more ids"),
		RunE: func(cmd *cobra.Command, ids []string) (err error) {
			x, err := a.openSearchable(cmd.Context())
			if err != nil {
				return err
			}
			defer closeInto(&err, x)
			p := a.printer()
			defer closeInto(&err, p)
			var missing []error
			for _, id := range ids {
				document, err := x.Get(cmd.Context(), id)
				if errors.Is(err, index.ErrNotFound) {
					missing = append(missing, err)
				} else if err != nil {
					return err
				} else if err := printDocument(p, document); err != nil {
					return err
				}
			}
			return errors.Join(missing...)
		},
	}
}

func printDocument(p *printer, d index.Document) error {
	if p.encoder != nil {
		if d.Meta == nil {
			d.Meta = map[string]string{}
		}
		return p.encoder.Encode(d)
	}
	var meta []string
	for _, key := range slices.Sorted(maps.Keys(d.Meta)) {
		meta = append(meta, key+"="+d.Meta[key])
	}
	added := d.Added.Format(time.RFC3339)
	if !p.terminal {
		return p.row(d.ID, d.Text, added, d.Scope, strings.Join(meta, " "))
	}
	labels := []string{d.ID, "added " + added}
	if d.Scope != "" {
		labels = append(labels, "scope "+d.Scope)
	}
	_, err := fmt.Fprintf(p.out, "== %s\n%s\n", diff.Escape(strings.Join(append(labels, meta...), ", ")), diff.Escape(d.Text))
	return err
}

func (a *app) exportCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "export",
		Short:   "Print all documents as JSON Lines that add reads back",
		Example: "  simidx export --index old.idx | simidx add - --index new.idx --shingle char:5",
		Args:    arguments(0, 0, "no arguments"),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.withIndex(cmd.Context(), reading, func(x *index.Index) (err error) {
				a.json = true
				p := a.printer()
				defer closeInto(&err, p)
				for document, err := range x.Documents(cmd.Context()) {
					if err != nil {
						return err
					} else if err := printDocument(p, document); err != nil {
						return err
					}
				}
				return nil
			})
		},
	}
}
