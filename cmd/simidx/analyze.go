package main

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/simidx/simidx/analysis"
	"github.com/simidx/simidx/analysis/lemma"
	"github.com/simidx/simidx/analysis/pos"
	"github.com/simidx/simidx/index"
	"github.com/simidx/simidx/internal/records"
)

func (a *app) analyzeCommand() *cobra.Command {
	var (
		file  string
		input records.Options
		all   bool
	)
	cmd := &cobra.Command{
		Use:   "analyze TEXT | --file FILE",
		Short: "Show the tokens that a text becomes",
		Long: `Show each token of a text beside the word it came from, under the analysis flags
or, with --index, under that index's settings. --pos and --lemma add each word's tag.`,
		Example: `  simidx analyze --stem english --stopwords english "The connections were failing"
  simidx analyze --lemma --pos noun,verb --all "Answer the question"
  simidx analyze --index corpus.idx --file draft.txt --json`,
		Args: arguments(0, 1, "one text, so put it in quotes"),
	}
	cmd.Flags().StringVarP(&file, "file", "f", "", "analyse the text of this `file`, or of standard input (-)")
	cmd.Flags().StringVar(&input.Encoding, "encoding", "", "the file's encoding, such as windows-1252 (default UTF-8, or as a BOM says)")
	cmd.Flags().BoolVar(&all, "all", false, "also list the words that were dropped, with no token")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		var text string
		switch {
		case len(args) == 1 && file == "":
			text = args[0]
		case len(args) == 0 && file != "":
			if text, err = records.ReadText(file, input); err != nil {
				return err
			}
		default:
			return usageError(cmd.CommandPath(), "give one of TEXT and --file")
		}
		if a.indexTyped {
			return a.withIndex(cmd.Context(), reading, func(x *index.Index) error {
				return a.showTokens(cmd.Context(), x.Shingler().Analyzer, text, all)
			})
		}
		shingler, err := a.shingler()
		if err != nil {
			return err
		}
		return a.showTokens(cmd.Context(), shingler.Analyzer, text, all)
	}
	return cmd
}

type tokenRow struct {
	Text  string `json:"text"`
	Token string `json:"token"` // empty if the word was dropped
	Start int    `json:"start"`
	End   int    `json:"end"`
	Tag   string `json:"tag,omitempty"`
	POS   string `json:"pos,omitempty"`
}

func (a *app) showTokens(ctx context.Context, analyzer *analysis.Analyzer, text string, all bool) (err error) {
	tokens := analyzer.Tokens(text)
	tagged := slices.ContainsFunc(analyzer.Filters(), func(f analysis.Filter) bool {
		return f.Spec().Kind == pos.Kind || f.Spec().Kind == lemma.Kind
	})
	if all {
		tokens = withDropped(text, tokens, tagged)
	}
	p := a.printer("text", "token", "start", "end")
	defer closeInto(&err, p)
	if tagged {
		p.header = append(p.header, "tag", "pos")
	}
	for _, t := range tokens {
		row := tokenRow{Text: text[t.Start:t.End], Token: t.Text, Start: t.Start, End: t.End, Tag: t.Tag}
		cells := []string{row.Text, row.Token, strconv.Itoa(t.Start), strconv.Itoa(t.End)}
		if tagged {
			row.POS = pos.Class(t.Tag)
			cells = append(cells, row.Tag, row.POS)
		}
		if err := cmp.Or(p.print(row, cells...), ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

// withDropped puts the words that the filters dropped back among kept, with no text.
func withDropped(text string, kept []analysis.Token, tagged bool) []analysis.Token {
	var plain *analysis.Analyzer
	words := plain.Tokens(text)
	if tagged {
		pos.Tag(text, words)
	}
	for i := range words {
		if len(kept) > 0 && kept[0].Start == words[i].Start {
			words[i], kept = kept[0], kept[1:]
		} else {
			words[i].Text = ""
		}
	}
	return words
}
