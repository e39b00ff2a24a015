package main

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/simidx/simidx/index"
)

func (a *app) statsCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "stats",
		Short:   "Print an index's size and settings",
		Example: "  simidx stats --index corpus.idx --json",
		Args:    arguments(0, 0, "no arguments"),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.withIndex(cmd.Context(), reading, func(x *index.Index) (err error) {
				stats, err := x.Stats(cmd.Context())
				if err != nil {
					return err
				}
				p := a.printer()
				defer closeInto(&err, p)
				if p.encoder != nil {
					return p.encoder.Encode(stats)
				}
				size := strconv.FormatInt(stats.Bytes, 10)
				if p.terminal {
					size = fmt.Sprintf("%s (%s)", size, humanize.Bytes(uint64(stats.Bytes)))
				}
				err = errors.Join(p.row("documents", strconv.Itoa(stats.Documents)), p.row("bytes", size), p.row("shingle", stats.Shingle))
				for _, spec := range stats.Filters {
					err = errors.Join(err, p.row(spec.Kind, snippet(cmp.Or(spec.Value, "yes"))))
				}
				return err
			})
		},
	}
}

func (a *app) checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Verify an index's buckets against its documents",
		Example: `  simidx check
  simidx check --repair`,
		Args: arguments(0, 0, "no arguments"),
	}
	repair := cmd.Flags().Bool("repair", false, "first rebuild all that can be derived from the documents")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx, how := cmd.Context(), reading
		if *repair || isAddress(a.location()) { // a shared index must hold its writers off
			how = changing
		}
		var stats index.Stats
		err := a.withIndex(ctx, how, func(x *index.Index) (err error) {
			if *repair {
				if err := x.Repair(ctx); err != nil {
					return err
				}
			}
			if err := x.Check(ctx); err != nil {
				return err
			}
			stats, err = x.Stats(ctx)
			return err
		})
		if err != nil {
			return err
		}
		return a.announce(map[string]int{"checked": stats.Documents}, "ok: checked %s in %s", count(stats.Documents, "document"), a.elapsed())
	}
	return cmd
}

func (a *app) backupCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "backup DEST",
		Short:   "Copy an index, as it is at one moment, to a new folder",
		Long:    "Copy an index to a new folder, which appears whole or not at all. The copy is an index: to restore it, use it.",
		Example: "  simidx backup /backups/corpus-monday --index corpus.idx",
		Args:    arguments(1, 1, "the folder to make"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if isAddress(args[0]) {
				return errors.New("a backup goes to a folder; `simidx merge` copies an index into a database")
			} else if within(args[0], a.location()) {
				return errors.New("a backup must lie outside the index's folder")
			}
			a.options.Memory /= 2
			err := a.withIndex(cmd.Context(), reading, func(x *index.Index) error { return x.Backup(cmd.Context(), args[0]) })
			if err != nil {
				return err
			}
			return a.announce(map[string]string{"backup": args[0]}, "backed up to %s in %s", args[0], a.elapsed())
		},
	}
}

func (a *app) mergeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "merge OTHER",
		Short: "Add another index's documents to this one",
		Long: `Add the documents of OTHER, which is only read, all or none. The index is made with
OTHER's settings if it is missing, and must have the same ones if not.`,
		Example: `  simidx merge europe.idx --index all.idx
  simidx merge corpus.idx --index postgres://db.example.com/simidx`,
		Args: arguments(1, 1, "the index to read"),
	}
	replace := cmd.Flags().Bool("replace", false, "replace a stored document that has the same id")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if sameLocation(args[0], a.location()) {
			return errors.New("an index cannot be merged into itself: name the one to change with --index")
		}
		ctx := cmd.Context()
		a.options.Memory /= 2
		other, err := a.open(ctx, args[0], reading, a.options)
		if err != nil {
			return err
		}
		defer closeInto(&err, other)
		a.options = analysedLike(other, a.options)
		added := 0
		err = a.withIndex(ctx, creating, func(x *index.Index) (err error) {
			if added, err = x.Merge(ctx, other, idPolicy(*replace)); err != nil {
				return fmt.Errorf("%w\nnothing was merged", suggestReplace(err))
			}
			return nil
		})
		if err != nil {
			return err
		}
		return a.announce(map[string]int{"merged": added}, "merged %s in %s", count(added, "document"), a.elapsed())
	}
	return cmd
}
