package rerank_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/simidx/simidx/internal/testkit"
	"github.com/simidx/simidx/rerank"
)

// prose makes n characters of words whose letters and uses are as uneven as English's.
func prose(random *rand.Rand, n int) string {
	const letters = "eeeeeeeeeeeetttttttttaaaaaaaaoooooooiiiiiiinnnnnnnsssssshhhhhhrrrrrrddddllllcccuuummwwffggyyppbvkjxqz"
	ranks := rand.NewZipf(random, 1.1, 2, 5000)
	var text strings.Builder
	for text.Len() < n {
		spelling := rand.NewPCG(ranks.Uint64(), 0)
		for range 2 + spelling.Uint64()%7 {
			text.WriteByte(letters[spelling.Uint64()%uint64(len(letters))])
		}
		text.WriteByte(' ')
	}
	return text.String()[:n]
}

// edited substitutes, inserts or deletes a letter at that many different places.
func edited(random *rand.Rand, text string, edits int) string {
	places := map[int]bool{}
	for len(places) < edits {
		places[random.IntN(len(text))] = true
	}
	var result strings.Builder
	result.Grow(len(text) + edits)
	done := 0
	for _, place := range slices.Sorted(maps.Keys(places)) {
		result.WriteString(text[done:place])
		kind := random.IntN(3)
		if kind != 0 {
			result.WriteByte(byte('a' + random.IntN(26)))
		}
		done = place + min(1, 2-kind)
	}
	result.WriteString(text[done:])
	return result.String()
}

// An editCase is many pairs of one kind, so that no branch predictor learns them.
type editCase struct {
	Name      string      `json:"name"`
	Pairs     [][2]string `json:"pairs"`
	Distances []int       `json:"distances"`
}

func editCases(b *testing.B) []editCase {
	random := rand.New(rand.NewPCG(1, 1))
	var (
		cases []editCase
		page  rune // each pair has its own few of 3,000 Han characters
	)
	scripts := map[string]func(rune) rune{
		"":          func(r rune) rune { return r },
		"-accented": func(r rune) rune { return cmp.Or(map[rune]rune{'k': 'é', 'q': '’'}[r], r) },
		"-cyrillic": func(r rune) rune { return cmp.Or(map[rune]rune{' ': ' '}[r], r-'a'+'а') },
		"-han":      func(r rune) rune { return '一' + (r*131+page*977)%3000 },
	}
	for _, kind := range []struct {
		length, percent, pairs int
		script                 string
	}{
		{30, 10, 2000, ""}, {30, 30, 2000, ""}, {1000, 2, 500, ""}, {1000, 30, 200, ""}, {20000, 2, 20, ""}, {20000, 30, 4, ""},
		{1000, 2, 500, "-accented"}, {1000, 2, 500, "-cyrillic"}, {30, 10, 2000, "-cyrillic"},
		{30, 10, 2000, "-accented"}, {30, 10, 2000, "-han"}, {30, 30, 2000, "-cyrillic"},
	} {
		c := editCase{Name: fmt.Sprintf("%dchars-%dpercent%s", kind.length, kind.percent, kind.script)}
		for range kind.pairs {
			page++
			text := prose(random, kind.length)
			copied := edited(random, text, kind.length*kind.percent/100)
			text, copied = strings.Map(scripts[kind.script], text), strings.Map(scripts[kind.script], copied)
			edits, err := rerank.EditDistance(b.Context(), text, copied, rerank.EditOptions{})
			testkit.Must(b, err)
			c.Pairs, c.Distances = append(c.Pairs, [2]string{text, copied}), append(c.Distances, edits.Distance)
		}
		cases = append(cases, c)
	}
	return cases
}

// BenchmarkEdit also writes its pairs to the file that SIMIDX_EDIT_PAIRS names, for
// bench/peers/edit_rapidfuzz.py.
func BenchmarkEdit(b *testing.B) {
	cases := editCases(b)
	if path := os.Getenv("SIMIDX_EDIT_PAIRS"); path != "" {
		data, err := json.Marshal(cases)
		testkit.Must(b, err)
		testkit.Must(b, os.WriteFile(path, data, 0o644))
	}
	for _, c := range cases {
		for _, mode := range []string{"distance", "alignment"} {
			b.Run(c.Name+"/"+mode, func(b *testing.B) {
				ctx, aligned, next := b.Context(), mode == "alignment", 0
				for b.Loop() {
					var err error
					if pair := &c.Pairs[next]; aligned {
						_, err = rerank.Align(ctx, pair[0], pair[1], rerank.EditOptions{})
					} else {
						_, err = rerank.EditDistance(ctx, pair[0], pair[1], rerank.EditOptions{})
					}
					if err != nil {
						b.Fatal(err)
					}
					if next++; next == len(c.Pairs) {
						next = 0
					}
				}
			})
		}
	}
}

// BenchmarkScore times each measure on candidates of 1,200 characters, 2% edited.
func BenchmarkScore(b *testing.B) {
	random := rand.New(rand.NewPCG(2, 2))
	query := prose(random, 1200)
	candidates := make([]string, 500)
	for i := range candidates {
		candidates[i] = edited(random, query, 24)
	}
	for _, measure := range []rerank.Measure{rerank.Jaccard, rerank.Cosine, rerank.Euclidean, rerank.JS, rerank.Kendall, rerank.Edit} {
		b.Run(string(measure), func(b *testing.B) {
			scorer, err := rerank.NewScorer(query, rerank.Options{Rank: rerank.RankBy(measure)})
			testkit.Must(b, err)
			for i := 0; b.Loop(); i++ {
				if _, err := scorer.Score(b.Context(), candidates[i%len(candidates)]); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

// BenchmarkAlignHuge times texts of the largest size that an index takes.
func BenchmarkAlignHuge(b *testing.B) {
	random := rand.New(rand.NewPCG(3, 3))
	text := prose(random, 64<<20)
	for _, c := range []struct {
		name  string
		other func() string
		want  error
	}{
		{"20edits", func() string { return edited(random, text, 20) }, nil},
		{"10000edits", func() string { return edited(random, text, 10_000) }, nil},
		{"unlike", func() string { return text[len(text)/2:] + text[:len(text)/2] }, rerank.ErrWorkLimit},
	} {
		b.Run(c.name, func(b *testing.B) {
			other := c.other()
			b.ReportAllocs()
			for b.Loop() {
				if _, err := rerank.Align(b.Context(), text, other, rerank.EditOptions{}); !errors.Is(err, c.want) {
					b.Fatalf("got %v, want %v", err, c.want)
				}
			}
		})
	}
}
