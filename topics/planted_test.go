package topics

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/simidx/simidx/index"
	"github.com/simidx/simidx/internal/testkit"
)

// plantedWord names a word by its topic and its rank there.
func plantedWord(topic, rank int) string { return fmt.Sprintf("t%dw%d", topic, rank) }

// planted makes documents that take 70% of their words from topic i%topics, 20%
// from one other topic and the rest from all. Each topic has 60 words, and the
// first are the commonest.
func planted(topics, documents, length int) []index.Document {
	random := rand.New(rand.NewPCG(7, uint64(topics)))
	made := make([]index.Document, documents)
	for i := range made {
		words, second := make([]string, length), random.IntN(topics)
		for j := range words {
			topic := i % topics
			if p := random.Float64(); p > 0.9 {
				topic = random.IntN(topics)
			} else if p > 0.7 {
				topic = second
			}
			u := random.Float64()
			words[j] = plantedWord(topic, int(60*u*u))
		}
		made[i] = index.Document{ID: fmt.Sprint(i), Text: strings.Join(words, " ")}
	}
	return made
}

func texts(all ...string) []index.Document {
	documents := make([]index.Document, len(all))
	for i, text := range all {
		documents[i] = index.Document{ID: fmt.Sprint("text ", i), Text: text}
	}
	return documents
}

func corpusOf(tb testing.TB, documents []index.Document, v Vocabulary) *Corpus {
	tb.Helper()
	c, err := NewCorpus(tb.Context(), index.Values(documents...), v)
	testkit.Must(tb, err)
	return c
}

// plantedTopic returns the planted topic that all the terms come from, or -1.
func plantedTopic(terms []Term) int {
	found := -1
	for i, term := range terms {
		var topic, rank int
		if _, err := fmt.Sscanf(term.Text, "t%dw%d", &topic, &rank); err != nil || i > 0 && topic != found {
			return -1
		}
		found = topic
	}
	return found
}
