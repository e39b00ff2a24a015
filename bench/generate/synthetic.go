package main

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/simidx/simidx/bench/internal/corpus"
)

// A chain is a second-order Markov model of the corpus's plain words, so its
// three-word shingles are as common as the real ones. A state is a pair of words.
type chain struct {
	words []string  // The second word of each state.
	next  [][]int32 // Each state's successors, as often as they occur.
	text  []int32   // The corpus, as states.
}

var model = sync.OnceValue(func() *chain {
	plainWord := regexp.MustCompile(`^[A-Za-z][a-z0-9]*[.,]?$`)
	c, states, previous := &chain{}, map[[2]string]int32{}, ""
	for _, document := range source() {
		for word := range strings.FieldsSeq(document.Text) {
			state, known := states[[2]string{previous, word}]
			if !known {
				if !plainWord.MatchString(word) {
					continue
				}
				state = int32(len(c.words))
				states[[2]string{previous, word}] = state
				c.words = append(c.words, word)
			}
			c.text, previous = append(c.text, state), word
		}
	}
	c.next = make([][]int32, len(c.words))
	for i, state := range c.text {
		c.next[state] = append(c.next[state], c.text[(i+1)%len(c.text)])
	}
	return c
})

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

func (c *chain) walk(random *rand.Rand, length int) []string {
	words := make([]string, length)
	state := pick(random, c.text)
	for i := range words {
		words[i] = c.words[state]
		// Jump now and then, or a walk could stay in a table of one repeated word.
		if state = pick(random, c.next[state]); random.IntN(12) == 0 {
			state = pick(random, c.text)
		}
	}
	return words
}

// planted makes count documents, of which the given share are edits of earlier
// originals and have ids that end in "-copy". Each depends only on the seed and
// its number, so nothing is held in memory and a short run starts a long one.
func planted(seed uint64, count int, share float64, original func(*rand.Rand) []string, edit func(*rand.Rand, []string) []string) documents {
	start := func(i int) (random *rand.Rand, isCopy bool) {
		random = rand.New(rand.NewPCG(seed, xxhash.Sum64String(strconv.Itoa(i))))
		return random, random.Float64() < share && i > 0
	}
	document := func(i int) corpus.Document {
		random, isCopy := start(i)
		if !isCopy {
			return corpus.Document{ID: strconv.Itoa(i), Text: strings.Join(original(random), " ")}
		}
		for j := random.IntN(i); ; j-- {
			if earlier, isCopy := start(j); !isCopy {
				return corpus.Document{ID: fmt.Sprintf("%d-of-%d-copy", i, j), Text: strings.Join(edit(random, original(earlier)), " ")}
			}
		}
	}
	return func(yield func(corpus.Document) bool) {
		for i := range sized(count) {
			if !yield(document(i)) {
				return
			}
		}
	}
}

func freshWord(random *rand.Rand) string {
	return "x" + strconv.FormatUint(random.Uint64N(1<<30), 36)
}

// prose is Markov text. Its copies are at about 0.9, and never identical.
type prose struct {
	seed              uint64
	count             int
	shortest, longest int // In words.
	copies            float64
}

func (p prose) documents(yield func(corpus.Document) bool) {
	original := func(random *rand.Rand) []string {
		return model().walk(random, p.shortest+random.IntN(p.longest-p.shortest+1))
	}
	edit := func(random *rand.Rand, words []string) []string {
		edits := (len(words) + 20) / 60
		if edits == 0 {
			return append(words, freshWord(random))
		}
		for range edits {
			words[random.IntN(len(words))] = freshWord(random)
		}
		return words
	}
	planted(p.seed, p.count, p.copies, original, edit)(yield)
}

// template makes records of 86 shared words and 18 of their own: any two share
// 84 of 120 shingles, or 0.7. A copy has its last 10 words changed and shares
// 92 of 112, or 0.82.
func template(count int) documents {
	shared := make([]string, 104)
	random := rand.New(rand.NewPCG(6, 0))
	for i := range shared {
		shared[i] = freshWord(random)
	}
	changeLast := func(count int, random *rand.Rand, words []string) []string {
		words = slices.Clone(words)
		for i := len(words) - count; i < len(words); i++ {
			words[i] = freshWord(random)
		}
		return words
	}
	return planted(6, count, 0.05,
		func(random *rand.Rand) []string { return changeLast(18, random, shared) },
		func(random *rand.Rand, words []string) []string { return changeLast(10, random, words) })
}

func oneLine(count int) documents {
	const line = "This message was sent from an unattended mailbox, so please do not reply to it."
	return func(yield func(corpus.Document) bool) {
		id := "0"
		for i := 1; i <= sized(count) && yield(corpus.Document{ID: id, Text: line}); i++ {
			id = fmt.Sprintf("%d-of-0-copy", i)
		}
	}
}
