package rerank

import (
	"context"
	"math/bits"

	"github.com/simidx/simidx/analysis"
	"github.com/simidx/simidx/minhash"
)

// MaxPassageText is the most bytes that a text may have for [SharedPassages].
const MaxPassageText = 4 << 20

// A Passage is a run of tokens that two texts share. Offsets are in bytes.
type Passage struct {
	Text   string `json:"text"` // as the first text has it
	Tokens int    `json:"tokens"`
	AStart int    `json:"a_start"`
	AEnd   int    `json:"a_end"`
	BStart int    `json:"b_start"`
	BEnd   int    `json:"b_end"`
}

// placesTried bounds the work for a phrase that the second text has many times.
const placesTried = 16

// SharedPassages lists, in the order of a, the runs of tokens that b has too,
// wherever it has them. A run is at least a shingle long (three tokens, for
// character shingles), and runs do not overlap in a. The result is nil only if a
// text is longer than [MaxPassageText].
func SharedPassages(ctx context.Context, a, b string, shingler minhash.Shingler) ([]Passage, error) {
	if max(len(a), len(b)) > MaxPassageText {
		return nil, nil
	}
	first := shingler.Analyzer.Tokens(a)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	second := shingler.Analyzer.Tokens(b)
	shortest := 3
	if shingler.Unit == minhash.Word && shingler.Size > 0 {
		shortest = shingler.Size
	}
	shortest = max(1, min(shortest, max(len(first), len(second))))

	// Chains of the places in second, from 1, at which each phrase starts.
	heads := make([]int32, 1<<bits.Len(uint(2*len(second))))
	next := make([]int32, len(second)+1)
	chain := func(tokens []analysis.Token) *int32 {
		var hash uint64
		for _, token := range tokens[:shortest] {
			hash = minhash.Element(hash) + token.Hash
		}
		return &heads[hash&uint64(len(heads)-1)]
	}
	for j := len(second) - shortest; j >= 0; j-- {
		head := chain(second[j:])
		next[j+1], *head = *head, int32(j+1)
	}

	passages := []Passage{}
	for i, diagonal := 0, 0; i+shortest <= len(first); {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		// The place in step with the last passage wins a tie.
		best := min(i+diagonal, len(second))
		length := sharedTokens(first[i:], second[best:])
		for place, tried := *chain(first[i:]), 0; place != 0 && tried < placesTried; place, tried = next[place], tried+1 {
			if shared := sharedTokens(first[i:], second[place-1:]); shared > length {
				best, length = int(place-1), shared
			}
		}
		if length < shortest {
			i++
			continue
		}
		start, end := first[i].Start, first[i+length-1].End
		passages = append(passages, Passage{a[start:end], length, start, end, second[best].Start, second[best+length-1].End})
		i, diagonal = i+length, best-i
	}
	return passages, nil
}

func sharedTokens(a, b []analysis.Token) int {
	n := 0
	for n < len(a) && n < len(b) && a[n].Hash == b[n].Hash {
		n++
	}
	return n
}
