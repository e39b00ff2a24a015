// Library times one call of the Go API, and prints "SECONDS [NOTE]":
//
//	library INPUT SHINGLE THRESHOLD JOB [INDEX [OTHER]]
//
// The documents are in memory before the clock starts. A call on one document is
// timed as a warm median, and any other once.
package main

import (
	"context"
	"fmt"
	"iter"
	"log"
	"os"
	"runtime"
	"strconv"
	"time"

	"github.com/simidx/simidx/bench/internal/corpus"
	"github.com/simidx/simidx/index"
	"github.com/simidx/simidx/minhash"
	"github.com/simidx/simidx/recommend"
	"github.com/simidx/simidx/rerank"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 5 {
		log.Fatal("usage: library INPUT SHINGLE THRESHOLD JOB [INDEX [OTHER]]")
	}
	ctx := context.Background()
	all := corpus.Must(corpus.Read[corpus.Document](os.Args[1]))
	options := index.Options{Shingle: os.Args[2]}
	threshold := corpus.Must(strconv.ParseFloat(os.Args[3], 64))
	job, paths := os.Args[4], os.Args[5:]
	var x *index.Index
	if len(paths) > 0 {
		x = corpus.Must(index.Open(ctx, paths[0], options))
	} else {
		x = corpus.Must(index.OpenThrowaway(ctx, options))
	}
	defer x.Close()
	documents := make([]index.Document, len(all))
	for i, d := range all {
		documents[i] = index.Document{ID: d.ID, Text: d.Text}
	}
	once := func(call func() error) {
		runtime.GC()
		start := time.Now()
		corpus.Check(call())
		fmt.Println(time.Since(start).Seconds())
	}
	median := func(call func(corpus.Document) error) {
		fmt.Println(corpus.Must(corpus.Median(all, call)).Seconds(), "warm median")
	}

	switch job {
	case "signature":
		signatures(x.Shingler(), all)
	case "dedup":
		once(func() error {
			return drain(x.Ingest(ctx, index.Values(documents...), index.IngestOptions{Threshold: threshold, IDs: index.Label}))
		})
	case "add":
		once(func() error {
			corpus.Check(drain(x.Ingest(ctx, index.Values(documents...), index.IngestOptions{NoCheck: true})))
			return x.Close()
		})
	case "query":
		median(func(d corpus.Document) error {
			return failure(x.Query(ctx, d.Text, index.QueryOptions{Threshold: threshold}))
		})
	case "pairs":
		once(func() error { return drain(x.Pairs(ctx, index.PairOptions{Threshold: threshold})) })
	case "clusters":
		once(func() error { return drain(x.Clusters(ctx, index.ClusterOptions{Threshold: threshold})) })
	case "get":
		median(func(d corpus.Document) error { return failure(x.Get(ctx, d.ID)) })
	case "export":
		once(func() error { return drain(x.Documents(ctx)) })
	case "stats":
		once(func() error { return failure(x.Stats(ctx)) })
	case "check":
		once(func() error { return x.Check(ctx) })
	case "backup":
		once(func() error { return x.Backup(ctx, paths[1]) })
	case "merge":
		other := corpus.Must(index.Open(ctx, paths[1], index.Options{ReadOnly: true}))
		defer other.Close()
		once(func() error { return failure(x.Merge(ctx, other, index.Unique)) })
	case "delete":
		once(func() error { return x.Delete(ctx, all[0].ID) })
	case "compare":
		once(func() error {
			return failure(rerank.Compare(ctx, all[0].Text, all[1].Text, rerank.Options{Shingler: x.Shingler()}))
		})
	case "recommend":
		content := recommend.NewContent(x, 0)
		median(func(d corpus.Document) error {
			return failure(content.Like(ctx, []string{d.ID}, recommend.LikeOptions{Top: 10}))
		})
	default:
		log.Fatalf("no job %q", job)
	}
}

// signatures times text to signature on one core.
func signatures(shingler minhash.Shingler, all []corpus.Document) {
	var (
		hasher    = minhash.NewHasher(0)
		signature minhash.Signature
		shingles  []uint64
		bytes     int
	)
	runtime.GC()
	start := time.Now()
	for _, d := range all {
		shingles = shingler.Append(shingles[:0], d.Text)
		hasher.Sign(&signature, shingles)
		bytes += len(d.Text)
	}
	seconds := time.Since(start).Seconds()
	fmt.Printf("%v %.0f MB/s on one core\n", seconds, float64(bytes)/1e6/seconds)
}

func drain[T any](values iter.Seq2[T, error]) error {
	for _, err := range values {
		if err != nil {
			return err
		}
	}
	return nil
}

func failure[T any](_ T, err error) error { return err }
