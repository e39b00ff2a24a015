package postgres_test

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/simidx/simidx/index"
	"github.com/simidx/simidx/internal/parallel"
	"github.com/simidx/simidx/internal/testkit"
	"github.com/simidx/simidx/internal/testkit/databases"
)

// BenchmarkDatabase measures the corpus in SIMIDX_CORPUS on each server that is named.
func BenchmarkDatabase(b *testing.B) {
	for name, server := range map[string]databases.Server{"postgres": databases.Postgres, "cockroach": databases.Cockroach} {
		b.Run(name, func(b *testing.B) {
			server.Address(b)
			lines, err := os.ReadFile(cmp.Or(os.Getenv("SIMIDX_CORPUS"), "../../examples/sample.jsonl"))
			testkit.Must(b, err)
			var documents []index.Document
			for i, record := range testkit.Decode[struct{ Text string }](b, lines) {
				documents = append(documents, index.Document{ID: fmt.Sprint(i), Text: record.Text})
			}
			benchmarkServer(b, server, documents)
		})
	}
}

func benchmarkServer(b *testing.B, server databases.Server, documents []index.Document) {
	ctx := b.Context()
	ingest := func(x *index.Index, documents []index.Document, options index.IngestOptions) error {
		for _, err := range x.Ingest(ctx, index.Values(documents...), options) {
			if err != nil {
				return err
			}
		}
		return nil
	}
	// Each writer has connections of its own, and an equal share of the documents.
	throughput := func(name string, writers int, documents []index.Document, work func(*index.Index, []index.Document) error) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				address, _ := server.NewIndex(b)
				indexes := make([]*index.Index, writers)
				for i := range indexes {
					indexes[i] = open(b, address, index.Options{Wait: time.Hour})
				}
				b.StartTimer()
				testkit.Must(b, parallel.For(ctx, writers, writers, func(_, i int) error {
					return work(indexes[i], documents[i*len(documents)/writers:(i+1)*len(documents)/writers])
				}))
			}
			b.ReportMetric(float64(b.N*len(documents))/b.Elapsed().Seconds(), "documents/s")
		})
	}
	add := func(x *index.Index, documents []index.Document) error {
		return ingest(x, documents, index.IngestOptions{NoCheck: true})
	}
	dedup := func(x *index.Index, documents []index.Document) error {
		return ingest(x, documents, index.IngestOptions{})
	}
	admit := func(x *index.Index, documents []index.Document) (err error) {
		for i := 0; i < len(documents) && err == nil; i++ {
			_, err = x.Admit(ctx, documents[i], index.AdmitOptions{})
		}
		return err
	}
	some := documents[:len(documents)/30+1]
	throughput("add", 1, documents, add)
	throughput("ingest", 1, documents, dedup)
	throughput("ingest-8-writers", 8, documents, dedup)
	throughput("admit", 1, some, admit)
	throughput("admit-8-writers", 8, some, admit)

	b.Run("query", func(b *testing.B) {
		address, _ := server.NewIndex(b)
		x := open(b, address, index.Options{})
		testkit.Must(b, add(x, documents))
		var times []time.Duration
		for b.Loop() {
			for i := 0; i < len(documents); i += len(documents)/200 + 1 {
				start := time.Now()
				_, err := x.Query(ctx, documents[i].Text, index.QueryOptions{Threshold: 0.8, Top: 10})
				testkit.Must(b, err)
				times = append(times, time.Since(start))
			}
		}
		slices.Sort(times)
		b.ReportMetric(float64(times[len(times)/2].Microseconds()), "p50-µs")
		stats, err := x.Stats(ctx)
		testkit.Must(b, err)
		b.ReportMetric(float64(stats.Bytes)/float64(stats.Documents), "bytes/document")
	})
}
