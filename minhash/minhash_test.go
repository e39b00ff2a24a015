package minhash

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/simidx/simidx/internal/testkit"
)

func overlap(s Shingler, a, b string) Overlap {
	var set Set
	set.Reset(s.Append(nil, a))
	return set.Overlap(s.Append(nil, b))
}

func TestShingles(t *testing.T) {
	for _, c := range []struct {
		spec, a, b string
		want       Overlap
	}{
		{"word:3", "a b c d", "b c d e f", Overlap{1, 2, 3}},
		{"word:3", "a b c", "c b a", Overlap{0, 1, 1}},
		{"word:3", "oak", "OAK!", Overlap{1, 1, 1}},
		{"word:3", "a b", "b", Overlap{0, 1, 1}},
		{"word:1", "a a b", "b b c", Overlap{1, 2, 2}},
		{"word:3", "!!!", " !!!\r\n", Overlap{1, 1, 1}},
		{"word:3", "!!!", "???", Overlap{0, 1, 1}},
		{"word:3", "", " \u200B\n", Overlap{}},
		{"char:3", "ab, cd", "b cé", Overlap{1, 3, 2}},
		{"char:5", "ab", "abc", Overlap{0, 1, 1}},
	} {
		s, err := ParseShingler(c.spec)
		testkit.Must(t, err)
		if got := overlap(s, c.a, c.b); got != c.want || s.String() != c.spec {
			t.Errorf("%s of %q and %q: got %+v, want %+v", s, c.a, c.b, got, c.want)
		}
	}
	for _, spec := range []string{"", "word", "word:0", "char:-1", "line:2", "word:65"} {
		if _, err := ParseShingler(spec); err == nil {
			t.Errorf("%q was accepted", spec)
		}
	}
}

func TestHugeTextsHaveTheSameShingles(t *testing.T) {
	for _, text := range []string{"!", "one", testkit.Words(1, 9000) + " " + strings.Repeat("éя", 9000) + testkit.Words(1, 500)} {
		for _, s := range []Shingler{{}, {Size: 1}, {Unit: Char, Size: 5}} {
			if got := overlap(s, text, text+strings.Repeat(" ", hugeText)); got.Jaccard() != 1 || got.A == 0 {
				t.Errorf("%v of %d bytes: %+v", s, len(text), got)
			}
		}
	}
}

func TestOverlapAgainstMaps(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	draw := func(n, universe int) ([]uint64, map[uint64]bool) {
		list, set := make([]uint64, n), map[uint64]bool{}
		for i := range list {
			list[i] = random.Uint64N(uint64(universe))
			set[list[i]] = true
		}
		return list, set
	}
	var set Set
	for _, size := range []int{1, 2, 5, 70, 200_000, 3, 900, 9000} {
		a, inA := draw(random.IntN(size+1), size)
		set.Reset(a)
		for round := range 4 {
			b, inB := draw(random.IntN(size+1), size)
			for range round { // stretches in the first set's order, as a near-duplicate has
				from := random.IntN(set.Len() + 1)
				for _, shingle := range set.Distinct()[from : from+random.IntN(set.Len()-from+1)] {
					b, inB[shingle] = append(b, shingle), true
				}
			}
			want := Overlap{A: len(inA), B: len(inB)}
			for shingle := range inA {
				if inB[shingle] {
					want.Shared++
				}
			}
			if got := set.Overlap(b); got != want {
				t.Fatalf("got %+v, want %+v", got, want)
			}
		}
	}
}

func TestEstimateIsUnbiased(t *testing.T) {
	s := Shingler{Size: 1}
	a, b := s.Append(nil, testkit.Words(1, 200_000)), s.Append(nil, testkit.Words(100_001, 300_000))
	const seeds = 30
	var sum float64
	for seed := range uint64(seeds) {
		var first, second Signature
		NewHasher(seed).Sign(&first, a)
		NewHasher(seed).Sign(&second, b)
		sum += first.Estimate(&second)
	}
	if mean, standardError := sum/seeds, math.Sqrt(2.0/9/Size/seeds); math.Abs(mean-1.0/3) > 4*standardError {
		t.Errorf("mean estimate %v", mean)
	}
}

func TestUnrelatedThaiTextsAreUnlike(t *testing.T) {
	var halves [2]strings.Builder
	count := 0
	for _, sentence := range testkit.Decode[struct{ Text string }](t, testkit.Read(t, "ud-pud/sentences.jsonl.gz")) {
		if strings.Contains(sentence.Text, "า") {
			halves[count/500].WriteString(sentence.Text + " ")
			count++
		}
	}
	if got := overlap(Shingler{}, halves[0].String(), halves[1].String()); count < 900 || got.Jaccard() >= 0.1 {
		t.Errorf("%d sentences, similarity %v", count, got.Jaccard())
	}
}

// FuzzKernel tests the kernel that this CPU picks. CI runs it once for each.
func FuzzKernel(f *testing.F) {
	f.Add([]byte(""), uint64(0))
	f.Add([]byte("one word"), uint64(1))
	f.Add([]byte(testkit.Words(1, 5000)), uint64(2))
	f.Fuzz(func(t *testing.T, data []byte, seed uint64) {
		var shingles []uint64
		for ; len(data) >= 8; data = data[8:] {
			shingles = append(shingles, binary.LittleEndian.Uint64(data))
		}
		h := NewHasher(seed)
		got, want := Signature{}, emptySignature
		h.Sign(&got, shingles)
		widenGo(&want, h, shingles)
		if got != want {
			t.Errorf("kernel gave %x, plain Go %x", got, want)
		}
	})
}
