// Codefang drives that project's MinHash and LSH packages as a peer, on all cores:
//
//	codefang dedup|build|query|pairs INPUT OUTPUT SHINGLE THRESHOLD
package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"

	"github.com/Sumatoshi-tech/codefang/pkg/alg/lsh"
	"github.com/Sumatoshi-tech/codefang/pkg/alg/minhash"

	"github.com/simidx/simidx/bench/internal/corpus"
	"github.com/simidx/simidx/internal/parallel"
)

const hashes = 128

func main() {
	log.SetFlags(0)
	if len(os.Args) != 6 {
		log.Fatal("usage: codefang dedup|build|query|pairs INPUT OUTPUT SHINGLE THRESHOLD")
	}
	job, input := os.Args[1], os.Args[2]
	unit, size, _ := strings.Cut(os.Args[4], ":")
	shape := shingler{characters: unit == "char", size: corpus.Must(strconv.Atoi(size))}
	threshold := corpus.Must(strconv.ParseFloat(os.Args[5], 64))
	rows := 8
	if threshold < 0.7 {
		rows = 4
	}
	index := corpus.Must(lsh.New(hashes/rows, rows))
	out := bufio.NewWriterSize(corpus.Must(os.Create(os.Args[3])), 1<<20)

	// Signatures are made in parallel, while this goroutine decides in input order.
	signed := parallel.Map(context.Background(), 0, batches(input), func(batch []record) ([]record, error) {
		reader := reader{shingler: shape}
		for i := range batch {
			r := &batch[i]
			reader.sign(r)
			if job == "build" || job == "query" {
				corpus.Check(index.Insert(r.id, r.signature))
			}
		}
		return batch, nil
	})
	for batch, err := range signed {
		corpus.Check(err)
		if job == "build" || job == "query" {
			continue
		}
		for _, r := range batch {
			matches := corpus.Must(index.QueryThreshold(r.signature, threshold))
			if job == "pairs" {
				for _, match := range matches {
					corpus.Check(json.NewEncoder(out).Encode(corpus.Pair{A: match, B: r.id}))
				}
			} else if len(matches) == 0 {
				corpus.Must(out.Write(r.line))
			} else {
				continue
			}
			corpus.Check(index.Insert(r.id, r.signature))
		}
	}
	corpus.Check(out.Flush())
	if job == "query" {
		median := corpus.Must(corpus.Median(corpus.Must(corpus.Read[corpus.Document](input)), func(document corpus.Document) error {
			_, err := index.QueryThreshold(shape.signature([]byte(document.Text)), threshold)
			return err
		}))
		fmt.Println(median.Seconds())
	}
}

type record struct {
	line      []byte // A line of JSON, or a file's path and a newline.
	id        string
	signature *minhash.Signature
}
