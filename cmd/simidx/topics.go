package main

import "github.com/simidx/simidx/rerank"

// parseRank reads query's --rank. model is its --model.
func (a *app) parseRank(spec, _ string) (rerank.Rank, error) {
	return rerank.ParseRank(spec, nil)
}
