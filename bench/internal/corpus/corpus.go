// Package corpus holds what the benchmark's programs share.
package corpus

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"slices"
	"time"
)

// A Document is one record of a workload.
type Document struct {
	ID   string `json:"id"`
	Text string `json:"text"`
}

// A Pair is two documents that were found alike.
type Pair struct {
	A       string  `json:"a"`
	B       string  `json:"b"`
	Jaccard float64 `json:"jaccard"`
}

// Read loads a file of JSON Lines.
func Read[T any](path string) ([]T, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var values []T
	for line := range bytes.Lines(data) {
		var value T
		if err := json.Unmarshal(line, &value); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, len(values)+1, err)
		}
		values = append(values, value)
	}
	return values, nil
}

// queries is about how many texts a median is taken over.
const queries = 2000

// Median times a call on evenly spaced documents, after a pass to warm it up.
func Median(documents []Document, call func(Document) error) (time.Duration, error) {
	var times []time.Duration
	for range 2 {
		times = times[:0]
		for i := 0; i < len(documents); i += max(1, len(documents)/queries) {
			start := time.Now()
			if err := call(documents[i]); err != nil {
				return 0, err
			}
			times = append(times, time.Since(start))
		}
	}
	slices.Sort(times)
	return times[len(times)/2], nil
}

// Check ends the program on an error.
func Check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// Must ends the program on an error, and otherwise returns the value.
func Must[T any](value T, err error) T {
	Check(err)
	return value
}
