package simidx_test

import (
	"cmp"
	"os"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/simidx/simidx/index"
	"github.com/simidx/simidx/internal/testkit"
	"github.com/simidx/simidx/minhash"
	"github.com/simidx/simidx/rerank"
)

// corpus reads the JSON Lines file that SIMIDX_CORPUS names, or the sample. The
// comparison with peers is in bench/.
func corpus(b *testing.B) []index.Document {
	lines, err := os.ReadFile(cmp.Or(os.Getenv("SIMIDX_CORPUS"), "examples/sample.jsonl"))
	testkit.Must(b, err)
	documents, bytes := testkit.Decode[index.Document](b, lines), 0
	for _, d := range documents {
		bytes += len(d.Text)
	}
	b.SetBytes(int64(bytes))
	return documents
}

func ingest(b *testing.B, x *index.Index, documents []index.Document, options index.IngestOptions) {
	for _, err := range x.Ingest(b.Context(), index.Values(documents...), options) {
		testkit.Must(b, err)
	}
	testkit.Must(b, x.Close())
}

func BenchmarkSignature(b *testing.B) {
	documents, hasher := corpus(b), minhash.NewHasher(0)
	var shingles []uint64
	var signature minhash.Signature
	for b.Loop() {
		for i := range documents {
			shingles = minhash.Shingler{}.Append(shingles[:0], documents[i].Text)
			hasher.Sign(&signature, shingles)
		}
	}
}

func BenchmarkDedup(b *testing.B) {
	documents := corpus(b)
	for b.Loop() {
		x, err := index.OpenThrowaway(b.Context(), index.Options{})
		testkit.Must(b, err)
		ingest(b, x, documents, index.IngestOptions{IDs: index.Label})
	}
}

func add(b *testing.B, documents []index.Document) (folder string) {
	folder = b.TempDir()
	x, err := index.Open(b.Context(), folder, index.Options{})
	testkit.Must(b, err)
	ingest(b, x, documents, index.IngestOptions{NoCheck: true})
	return folder
}

func BenchmarkAdd(b *testing.B) {
	documents := corpus(b)
	for b.Loop() {
		add(b, documents)
	}
}

func BenchmarkQuery(b *testing.B) {
	documents := corpus(b)
	x, err := index.Open(b.Context(), add(b, documents), index.Options{ReadOnly: true})
	testkit.Must(b, err)
	defer x.Close()
	documents = documents[:min(len(documents), 2000)]
	for _, c := range []struct {
		name    string
		options index.QueryOptions
	}{
		{"jaccard-0.8", index.QueryOptions{Threshold: 0.8}},
		{"jaccard-0.5", index.QueryOptions{Top: 10}},
		{"cosine-edit-0.8", index.QueryOptions{Threshold: 0.8, Measures: []rerank.Measure{rerank.Cosine, rerank.Edit}}},
	} {
		b.Run(c.name, func(b *testing.B) {
			var times []time.Duration
			query := func(d *index.Document) {
				start := time.Now()
				_, err := x.Query(b.Context(), d.Text, c.options)
				times = append(times, time.Since(start))
				if err != nil {
					b.Fatal(err)
				}
			}
			for i := range documents {
				query(&documents[i]) // warms the caches
			}
			for times = times[:0]; b.Loop(); {
				query(&documents[len(times)%len(documents)])
			}
			slices.Sort(times)
			b.ReportMetric(float64(times[len(times)/2].Nanoseconds()), "median-ns")
		})
	}
}

func BenchmarkAdmitConcurrently(b *testing.B) {
	documents := corpus(b)
	b.SetBytes(0)
	x, err := index.Open(b.Context(), b.TempDir(), index.Options{})
	testkit.Must(b, err)
	defer x.Close()
	var next atomic.Int64
	b.SetParallelism(16)
	b.ResetTimer()
	b.RunParallel(func(more *testing.PB) {
		for more.Next() {
			i := int(next.Add(1))
			d := documents[i%len(documents)]
			d.ID, d.Scope = strconv.Itoa(i), strconv.Itoa(i/len(documents))
			if _, err := x.Admit(b.Context(), d, index.AdmitOptions{}); err != nil {
				b.Error(err)
			}
		}
	})
}
