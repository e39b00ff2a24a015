package main

import "context"

// openSearchable opens the command's index for query and get.
func (a *app) openSearchable(ctx context.Context) (searchable, error) {
	return a.open(ctx, a.location(), reading, a.options)
}
