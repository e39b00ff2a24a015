package topics

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/simidx/simidx/index"
	"github.com/simidx/simidx/internal/testkit"
)

// BenchmarkTrain finds 20 topics in every eighth record of the JSON Lines file
// SIMIDX_CORPUS, with a new seed each time, and reports their mean and lowest
// coherence. If SIMIDX_TOPIC_BAGS names a file, the documents' terms are written
// there for bench/peers/topics_peers.py.
func BenchmarkTrain(b *testing.B) {
	var sample []index.Document
	for i, document := range testkit.Corpus[index.Document](b) {
		if i%8 == 0 {
			sample = append(sample, document)
		}
	}
	c := corpusOf(b, sample, Vocabulary{})
	if path := os.Getenv("SIMIDX_TOPIC_BAGS"); path != "" {
		var bags strings.Builder
		for doc := range c.Documents() {
			for _, term := range c.document(doc) {
				bags.WriteString(c.words[term] + " ")
			}
			bags.WriteString("\n")
		}
		testkit.Must(b, os.WriteFile(path, []byte(bags.String()), 0o600))
	}
	for _, iterations := range []int{0, 100} {
		b.Run(fmt.Sprint("iterations=", iterations), func(b *testing.B) {
			var models []*Model
			for b.Loop() {
				m, err := Train(b.Context(), c, Options{Topics: 20, Iterations: iterations, Seed: uint64(len(models))})
				testkit.Must(b, err)
				models = append(models, m)
			}
			mean, lowest := 0.0, 1.0
			for _, m := range models {
				npmi := c.Coherence(m.Topics(10, 0))
				mean, lowest = mean+npmi/float64(len(models)), min(lowest, npmi)
			}
			b.ReportMetric(mean, "NPMI")
			b.ReportMetric(lowest, "lowest-NPMI")
		})
	}
}
