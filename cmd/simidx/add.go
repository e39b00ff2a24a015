package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/simidx/simidx/index"
	"github.com/simidx/simidx/internal/records"
)

func (a *app) addCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add INPUT...",
		Short: "Store documents in an index",
		Long: `Store every record of files, folders or standard input (-) in the index, which is
made if it is missing. A record that is stored already is left as it is, so a run
can be repeated.`,
		Example: `  simidx add corpus.jsonl
  simidx add notes/ --index notes.idx --shingle char:5
  simidx add tickets.csv --text-field subject --text-field body --meta-field team`,
		Args: arguments(1, -1, "one or more files or folders, or - for standard input"),
	}
	input := addInputFlags(cmd)
	replace := cmd.Flags().Bool("replace", false, "replace a stored document that has the same id")
	cmd.RunE = func(cmd *cobra.Command, paths []string) (err error) {
		input.options.Confirm = true
		stream, err := a.openStream(paths, input.options)
		if err != nil {
			return err
		}
		defer closeInto(&err, stream)
		var added addition
		err = a.withIndex(cmd.Context(), creating, func(x *index.Index) (err error) {
			if added, err = a.addAll(cmd.Context(), x, stream, idPolicy(*replace)); err != nil {
				return added.explain(err)
			}
			return nil
		})
		if err == nil {
			a.console.note("%v in %s%s", added, a.elapsed(), stream.passedOver())
		}
		return err
	}
	return cmd
}

func idPolicy(replace bool) index.IDPolicy {
	if replace {
		return index.Overwrite
	}
	return index.Unique
}

func suggestReplace(err error) error {
	if errors.Is(err, index.ErrExists) {
		return fmt.Errorf("%w; give --replace to overwrite it, or use other ids", err)
	}
	return err
}

// An addition counts what became of the records of an add.
type addition struct{ stored, replaced, unchanged, blank int }

func (n addition) String() string {
	summary := "added " + count(n.stored, "document")
	for _, part := range []struct {
		n    int
		what string
	}{{n.replaced, "replaced"}, {n.unchanged, "already stored"}, {n.blank, "with no text"}} {
		if part.n > 0 {
			summary += fmt.Sprintf(", %s %s", comma(part.n), part.what)
		}
	}
	return summary
}

func (a *app) addAll(ctx context.Context, x *index.Index, stream *stream, ids index.IDPolicy) (added addition, err error) {
	a.console.startProgress(stream.Progress)
	defer a.console.stopProgress()
	for outcome, err := range x.Ingest(ctx, stream.documents(ctx), index.IngestOptions{NoCheck: true, IDs: ids}) {
		if err != nil {
			return added, stream.blame(err)
		}
		switch outcome.Status {
		case index.Replaced:
			added.replaced++
		case index.Unchanged:
			added.unchanged++
		default:
			added.stored++
		}
		if outcome.Blank {
			added.blank++
		}
		if err := stream.advance(true); err != nil {
			return added, err
		}
	}
	return added, stream.settle()
}

// explain says what an add that failed has stored.
func (n addition) explain(err error) error {
	if _, inInput := errors.AsType[*records.Error](err); inInput || errors.Is(err, index.ErrExists) {
		return fmt.Errorf("%w\n%v before that, and none after; once that is mended, running again adds the rest", suggestReplace(err), n)
	}
	return fmt.Errorf("%w\nsome records may be stored; running again adds the rest", err)
}
