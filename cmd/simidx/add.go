package main

import (
	"context"
	"errors"
	"fmt"
	"time"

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
		ctx, opened := cmd.Context(), false
		err = a.withIndex(ctx, creating, func(x *index.Index) (err error) {
			opened = true
			added, err = a.addAll(ctx, x, stream, idPolicy(*replace))
			return a.explainAdd(ctx, added, suggestReplace(err))
		})
		if err != nil {
			if opened && ctx.Err() == nil && !causedByInput(err) {
				err = fmt.Errorf("%w\n%s; running again adds the rest", err, a.whatIsStored(ctx))
			}
			return err
		}
		return a.announce(added, "%v in %s%s", added, a.elapsed(), stream.passedOver())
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
type addition struct {
	Added     int `json:"added"`
	Replaced  int `json:"replaced"`
	Unchanged int `json:"unchanged"`
	Blank     int `json:"blank"` // of those three
	Skipped   int `json:"skipped"`
}

func (n addition) String() string {
	summary := "added " + count(n.Added, "document")
	for _, part := range []struct {
		n    int
		what string
	}{{n.Replaced, "replaced"}, {n.Unchanged, "already stored"}, {n.Blank, "with no text"}} {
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
			added.Replaced++
		case index.Unchanged:
			added.Unchanged++
		default:
			added.Added++
		}
		if outcome.Blank {
			added.Blank++
		}
		if err := stream.advance(true); err != nil {
			return added, err
		}
	}
	err = stream.settle()
	added.Skipped = stream.bad + stream.unknown
	return added, err
}

func causedByInput(err error) bool {
	_, inInput := errors.AsType[*records.Error](err)
	return inInput || errors.Is(err, index.ErrExists) || errors.Is(err, index.ErrInvalid)
}

// explainAdd says what is stored, if the input or an interrupt stopped addAll. An
// interrupt's note cannot wait for the index to close, as the process may not.
func (a *app) explainAdd(ctx context.Context, added addition, err error) error {
	switch {
	case err == nil: // but the index may take a while to close
		context.AfterFunc(ctx, func() { a.console.note("all that was read is stored: %v", added) })
	case errors.Is(ctx.Err(), err): // and no failure of the disk is joined to it
		a.console.note("%v, and perhaps a few more; running again adds the rest", added)
	case ctx.Err() != nil:
		a.console.note("some records may be stored; running again adds the rest")
	case causedByInput(err):
		return fmt.Errorf("%w\n%v before that, and none after; once that is mended, running again adds the rest", err, added)
	}
	return err
}

// whatIsStored asks the index itself, since a failure of its storage may have
// lost documents that were counted.
func (a *app) whatIsStored(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	var stats index.Stats
	err := a.withIndex(ctx, reading, func(x *index.Index) (err error) {
		stats, err = x.Stats(ctx)
		return err
	})
	if err != nil {
		return "some records may be stored, and `simidx stats` will count them"
	}
	return "the index now holds " + count(stats.Documents, "document")
}
