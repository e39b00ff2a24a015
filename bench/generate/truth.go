package main

import (
	"slices"
	"strings"

	"github.com/simidx/simidx/bench/internal/corpus"
)

// lowestThreshold is the least similarity that truePairs lists.
const lowestThreshold = 0.5

// plain is the start of the corpus, reduced to lower-case ASCII words. Every
// program's tokenizer agrees on those, so one brute force can judge them all.
func plain() (all []corpus.Document) {
	for _, document := range first(20_000) {
		words := strings.FieldsFunc(strings.ToLower(document.Text), func(r rune) bool {
			return (r < 'a' || r > 'z') && (r < '0' || r > '9')
		})
		if len(words) >= 3 {
			all = append(all, corpus.Document{ID: document.ID, Text: strings.Join(words, " ")})
		}
	}
	return all
}

// truePairs counts every pair's shared three-word shingles, with no hashing and
// none of simidx's code.
func truePairs(all []corpus.Document) (pairs []corpus.Pair) {
	holders := map[[3]string][]int{}
	sizes, shared := make([]int, len(all)), make([]int, len(all))
	for i, document := range all {
		clear(shared)
		words := strings.Fields(document.Text)
		for start := range len(words) - 2 {
			shingle := [3]string(words[start:])
			if _, repeated := slices.BinarySearch(holders[shingle], i); repeated {
				continue
			}
			for _, j := range holders[shingle] {
				shared[j]++
			}
			holders[shingle] = append(holders[shingle], i)
			sizes[i]++
		}
		for j, both := range shared[:i] {
			if jaccard := float64(both) / float64(sizes[i]+sizes[j]-both); jaccard >= lowestThreshold {
				pairs = append(pairs, corpus.Pair{A: all[j].ID, B: document.ID, Jaccard: jaccard})
			}
		}
	}
	return pairs
}
