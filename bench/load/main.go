// Load drives a running `simidx serve` with queries, one a request, while it admits
// and deletes documents. It reports the rates, the errors and the server's memory.
//
// It speaks HTTP/1.1 over plain connections with requests made beforehand, since
// on a small machine net/http's client would take as much CPU as the server.
package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net"
	"net/http/httputil"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/simidx/simidx/bench/internal/corpus"
)

var (
	address     = flag.String("address", "127.0.0.1:7878", "the server, whose index holds the corpus")
	duration    = flag.Duration("duration", time.Minute, "how long to run")
	connections = flag.Int("connections", 16, "connections that query, each one request at a time")
	writes      = flag.Int("writes", 200, "admissions and deletions a second")
	fields      = flag.String("fields", "", `more fields for each query, such as "threshold":0.8`)
)

// A connection sends one request at a time.
type connection struct {
	net.Conn
	reader *bufio.Reader
	body   bytes.Buffer
}

func dial() *connection {
	conn := corpus.Must(net.Dial("tcp", *address))
	return &connection{Conn: conn, reader: bufio.NewReaderSize(conn, 64<<10)}
}

func request(method, path, body string) []byte {
	return fmt.Appendf(nil, "%s %s HTTP/1.1\r\nHost: %s\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", method, path, *address, len(body), body)
}

// exchange returns the body of a 200 response, valid until the next call.
func (c *connection) exchange(request []byte) ([]byte, error) {
	if _, err := c.Write(request); err != nil {
		return nil, err
	}
	line, err := c.reader.ReadSlice('\n')
	ok, length := bytes.HasPrefix(line, []byte("HTTP/1.1 200 ")), -1
	for err == nil && len(line) > len("\r\n") {
		if digits, found := bytes.CutPrefix(line, []byte("Content-Length: ")); found {
			length, _ = strconv.Atoi(string(bytes.TrimSpace(digits)))
		}
		line, err = c.reader.ReadSlice('\n')
	}
	if c.body.Reset(); err == nil && length >= 0 {
		_, err = io.CopyN(&c.body, c.reader, int64(length))
	} else if err == nil {
		if _, err = c.body.ReadFrom(httputil.NewChunkedReader(c.reader)); err == nil {
			_, err = c.reader.Discard(len("\r\n"))
		}
	}
	if err == nil && !ok {
		err = errors.New(c.body.String())
	}
	return c.body.Bytes(), err
}

func quote(text string) string { return string(corpus.Must(json.Marshal(text))) }

type run struct {
	documents []corpus.Document
	requests  [][]byte
	end       time.Time

	queries, writes, errors atomic.Int64
}

func (r *run) failed(err error) {
	if r.errors.Add(1) <= 5 {
		log.Print(err)
	}
}

// query asks for stored texts at random, each of which must find an exact match.
func (r *run) query(seed uint64) (times []time.Duration) {
	c, random := dial(), rand.New(rand.NewPCG(seed, 0))
	defer c.Close()
	for start := time.Now(); start.Before(r.end); start = time.Now() {
		body, err := c.exchange(r.requests[random.IntN(len(r.requests))])
		if err == nil && !bytes.Contains(body, []byte(`"jaccard":1,`)) {
			err = fmt.Errorf("a stored text was not found: %.200s", body)
		}
		if err != nil {
			r.failed(err)
			continue
		}
		times = append(times, time.Since(start))
		r.queries.Add(1)
	}
	return times
}

// write admits new texts, made by shuffling a document's words, and deletes each
// a while later, so that the index keeps its size.
func (r *run) write(seed uint64, ticks <-chan struct{}) {
	c, random := dial(), rand.New(rand.NewPCG(seed, 1))
	defer c.Close()
	var stored []string
	for range ticks {
		var err error
		if len(stored) > 20 {
			_, err = c.exchange(request("POST", "/delete", `{"id":`+stored[0]+`}`))
			stored = stored[1:]
		} else {
			words := strings.Fields(r.documents[random.IntN(len(r.documents))].Text)
			random.Shuffle(len(words), func(i, j int) { words[i], words[j] = words[j], words[i] })
			id := quote(fmt.Sprint("load-", rand.Uint64()))
			var body []byte
			body, err = c.exchange(request("POST", "/admit", `{"id":`+id+`,"text":`+quote(strings.Join(words, " "))+`}`))
			if bytes.Contains(body, []byte(`"kept":true`)) {
				stored = append(stored, id)
			}
		}
		if err != nil {
			r.failed(err)
		} else {
			r.writes.Add(1)
		}
	}
}

// watch prints the rate and the server's resident memory, twelve times.
func (r *run) watch() {
	c, resident := dial(), regexp.MustCompile(`(?m)^process_resident_memory_bytes (\S+)`)
	defer c.Close()
	start, step, before := time.Now(), *duration/12, int64(0)
	for i := range time.Duration(12) {
		time.Sleep(time.Until(start.Add((i + 1) * step)))
		queries, memory := r.queries.Load(), 0.0
		if found := resident.FindSubmatch(corpus.Must(c.exchange(request("GET", "/metrics", "")))); found != nil {
			memory = corpus.Must(strconv.ParseFloat(string(found[1]), 64))
		}
		fmt.Printf("%5.1f s  %6.0f queries/s  %4.0f MiB\n", time.Since(start).Seconds(), float64(queries-before)/step.Seconds(), memory/(1<<20))
		before = queries
	}
}

func main() {
	if flag.Parse(); flag.NArg() != 1 {
		log.Fatal("usage: load [flags] CORPUS.jsonl")
	}
	r := &run{documents: corpus.Must(corpus.Read[corpus.Document](flag.Arg(0)))}
	for _, d := range r.documents {
		r.requests = append(r.requests, request("POST", "/query", "{"+strings.TrimPrefix(*fields+`,"text":`, ",")+quote(d.Text)+"}"))
	}
	start := time.Now()
	r.end = start.Add(*duration)
	var clients sync.WaitGroup
	times, ticks := make([][]time.Duration, *connections), make(chan struct{})
	for i := range times {
		clients.Go(func() { times[i] = r.query(uint64(i)) })
	}
	for i := range uint64(8) {
		clients.Go(func() { r.write(i, ticks) })
	}
	clients.Go(r.watch)
	for sent := 0; *writes > 0 && time.Now().Before(r.end); sent++ {
		time.Sleep(time.Until(start.Add(time.Duration(sent) * time.Second / time.Duration(*writes))))
		ticks <- struct{}{}
	}
	close(ticks)
	clients.Wait()

	seconds, all := time.Since(start).Seconds(), slices.Concat(times...)
	fmt.Printf("%.0f queries/s, %.0f writes/s, %d errors\n", float64(len(all))/seconds, float64(r.writes.Load())/seconds, r.errors.Load())
	if r.errors.Load() > 0 || len(all) == 0 {
		os.Exit(1)
	}
	slices.Sort(all)
	fmt.Printf("latency: median %v, 99%% %v, most %v\n", all[len(all)/2], all[len(all)*99/100], all[len(all)-1])
}
