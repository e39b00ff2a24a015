package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/simidx/simidx/index"
)

func (a *app) deleteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "delete ID... | --older-than AGE | --scope NAME",
		Short: "Remove documents",
		Long:  "Remove documents, all or none. With both --older-than and --scope, a document must meet both.",
		Example: `  simidx delete 42 43
  simidx delete --older-than 90d
  simidx delete --scope acme`,
	}
	olderThan := cmd.Flags().String("older-than", "", "remove what was added more than this `age` ago, such as 90d, 2w or 36h")
	scope := cmd.Flags().String("scope", "", "remove the documents of this scope")
	cmd.RunE = func(cmd *cobra.Command, ids []string) (err error) {
		byAge, byScope := cmd.Flags().Changed("older-than"), cmd.Flags().Changed("scope")
		if (len(ids) > 0) == (byAge || byScope) || byScope && *scope == "" {
			return usageError(cmd.CommandPath(), "give either ids, or --older-than or a named --scope")
		}
		var age time.Duration
		if byAge {
			if age, err = parseAge(*olderThan); err != nil {
				return err
			}
		}
		ctx, cutoff := cmd.Context(), time.Now().Add(-age)
		ids = slices.Compact(slices.Sorted(slices.Values(ids)))
		deleted := len(ids)
		err = a.withIndex(ctx, changing, func(x *index.Index) (err error) {
			if len(ids) == 0 {
				deleted, err = x.DeleteFunc(ctx, func(d index.Document) bool {
					return (!byAge || d.Added.Before(cutoff)) && (!byScope || d.Scope == *scope)
				})
			} else if err = x.Delete(ctx, ids...); errors.Is(err, index.ErrNotFound) {
				err = fmt.Errorf("%w; nothing was deleted", err)
			}
			return err
		})
		if err != nil {
			return err
		}
		return a.announce(map[string]int{"deleted": deleted}, "deleted %s", count(deleted, "document"))
	}
	return cmd
}

// parseAge reads a Go duration, or a number of days, weeks or years.
func parseAge(text string) (time.Duration, error) {
	const day = 24 * time.Hour
	age, err := time.ParseDuration(text)
	for suffix, unit := range map[string]time.Duration{"d": day, "w": 7 * day, "y": 365 * day} {
		if number, found := strings.CutSuffix(text, suffix); found {
			if n, failure := strconv.ParseFloat(number, 64); failure == nil && n >= 0 && n*float64(unit) < float64(200*365*day) {
				age, err = time.Duration(n*float64(unit)), nil
			}
		}
	}
	if err != nil || age < 0 {
		return 0, fmt.Errorf("--older-than %q is not an age such as 30m (minutes), 36h, 90d, 2w or 1y", text)
	}
	return age, nil
}
