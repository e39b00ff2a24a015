package main

import (
	"github.com/spf13/cobra"

	"github.com/simidx/simidx/index"
)

func (a *app) pairsCommand() *cobra.Command {
	var options index.PairOptions
	cmd := &cobra.Command{
		Use:   "pairs [INPUT...]",
		Short: "List each pair of near-duplicates",
		Long:  "List each pair at or above the threshold once, from files or else from the index.",
		Example: `  simidx pairs products.csv --text-field title --shingle word:1 --threshold 0.5
  simidx pairs --index corpus.idx --json`,
	}
	input := addInputFlags(cmd)
	addThreshold(cmd, &options.Threshold)
	cmd.Flags().BoolVar(&options.Exhaustive, "exhaustive", false, "miss no pair")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		found := 0
		err := a.withCorpus(cmd.Context(), paths, input, func(x *index.Index) (err error) {
			p := a.printer("a", "b", "jaccard")
			defer closeInto(&err, p)
			for pair, err := range x.Pairs(cmd.Context(), options) {
				if err != nil {
					return err
				} else if err := p.print(pair, pair.A, pair.B, p.number(pair.Jaccard)); err != nil {
					return err
				}
				found++
			}
			return nil
		})
		if err == nil {
			a.console.note("found %s in %s", count(found, "pair"), a.elapsed())
		}
		return err
	}
	return cmd
}
