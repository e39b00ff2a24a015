package align

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// plainDistance is the textbook dynamic programme.
func plainDistance[S Symbol](a, b []S, costs Costs) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j * costs.Insert
	}
	for _, x := range a {
		diagonal := row[0]
		row[0] += costs.Delete
		for j, y := range b {
			if x != y {
				diagonal += costs.Substitute
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j+1]+costs.Delete, row[j]+costs.Insert)
		}
	}
	return row[len(b)]
}

// replay applies runs to a, and fails unless that gives b. It returns their cost.
func replay[S Symbol](t *testing.T, runs []Run, a, b []S, costs Costs) (cost int) {
	t.Helper()
	prices := [...]int{Substitute: costs.Substitute, Insert: costs.Insert, Delete: costs.Delete}
	for _, run := range runs {
		if run.Length <= 0 {
			t.Fatalf("empty run in %v", runs)
		}
		for range run.Length {
			if run.Op <= Substitute && (a[0] == b[0]) != (run.Op == Equal) {
				t.Fatalf("step %d between symbols %d and %d", run.Op, a[0], b[0])
			}
			if run.Op != Insert {
				a = a[1:]
			}
			if run.Op != Delete {
				b = b[1:]
			}
			cost += prices[run.Op]
		}
	}
	if len(a)+len(b) != 0 {
		t.Fatalf("%d and %d symbols are left over", len(a), len(b))
	}
	return cost
}

func widened[S Symbol](text []byte) []S {
	symbols := make([]S, len(text), len(text)+Padding)
	for i, c := range text {
		symbols[i] = S(c)
	}
	return symbols
}

// check compares every way to ask for a distance with the plain programme.
func check[S Symbol](t *testing.T, scratch *Scratch, textA, textB []byte, costs Costs) {
	t.Helper()
	a, b := widened[S](textA), widened[S](textB)
	want := plainDistance(a, b, costs)
	for _, aligned := range []bool{false, true} {
		for _, cutOff := range []int{math.MaxInt, want, want - 1} {
			if cutOff < 0 {
				continue
			}
			job := Job{Costs: costs, Alphabet: 256, CutOff: cutOff, Work: math.MaxInt64, Align: aligned}
			got, err := Distance(t.Context(), scratch, a, b, job)
			if cutOff < want {
				if !errors.Is(err, ErrCutOff) {
					t.Fatalf("%+v: distance %d gave %d, %v", job, want, got, err)
				}
				continue
			}
			if err != nil || got != want {
				t.Fatalf("%+v on %q and %q: got %d, %v, want %d", job, textA, textB, got, err, want)
			}
			if aligned {
				if cost := replay(t, scratch.Runs, a, b, costs); cost != want {
					t.Fatalf("%+v: the alignment costs %d, want %d", job, cost, want)
				}
			}
		}
	}
	if !slices.Equal(a, widened[S](textA)) || !slices.Equal(b, widened[S](textB)) {
		t.Fatal("the sequences were left changed")
	}
}

// randomPair makes a text and a copy with single edits and edits of whole blocks.
func randomPair(random *rand.Rand, longest int) (a, b []byte) {
	letters := []int{1, 2, 4, 26, 128}[random.IntN(5)]
	text := func(n int) []byte {
		symbols := make([]byte, n)
		for i := range symbols {
			symbols[i] = byte(random.IntN(letters))
		}
		return symbols
	}
	a = text(random.IntN(longest + 1))
	b = slices.Clone(a)
	block := []int{1, 1, 3, longest / 3}[random.IntN(4)]
	for range int(math.Pow(random.Float64(), 2)*float64(len(a)/block)) + random.IntN(3) {
		at := random.IntN(len(b) + 1)
		b = slices.Replace(b, at, min(len(b), at+random.IntN(block+1)), text(random.IntN(block+1))...)
	}
	if random.IntN(2) == 0 {
		return b, a
	}
	return a, b
}

var unitCosts = Costs{1, 1, 1}

func TestAgreesWithThePlainProgramme(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	scratch := new(Scratch)
	for round := range 1500 {
		a, b := randomPair(random, []int{6, 70, 70, 200, 200, 700}[round%6])
		// A small allowance makes small problems take the ways of huge ones.
		scratch.allowance = []int{0, 1, 600}[random.IntN(3)]
		costs := unitCosts
		if round%5 < 2 && len(a) <= 200 {
			costs = Costs{1 + random.IntN(3), 1 + random.IntN(3), 1 + random.IntN(7)}
		}
		[]func(*testing.T, *Scratch, []byte, []byte, Costs){check[uint8], check[uint16], check[uint32]}[random.IntN(3)](t, scratch, a, b, costs)
		checkShort(t, a, b)
	}
}

func checkShort(t *testing.T, a, b []byte) {
	t.Helper()
	if max(len(a), len(b)) > ShortLimit {
		return
	}
	distance := ShortDistance(make([]uint64, 256), a, b)
	aligned, runs := ShortAlignment(make([]uint64, 256), a, b)
	if want := plainDistance(a, b, unitCosts); distance != want || aligned != want || replay(t, runs, a, b, unitCosts) != want {
		t.Fatalf("%q and %q: got %d and %d by %v, want %d", a, b, distance, aligned, runs, want)
	}
}

func FuzzDistance(f *testing.F) {
	f.Add([]byte("intention"), []byte("execution"), uint8(0), uint8(0), uint8(1), uint16(0))
	random := rand.New(rand.NewPCG(3, 4))
	for range 20 {
		a, b := randomPair(random, 400)
		f.Add(a, b, uint8(0), uint8(0), uint8(0), uint16(random.IntN(2000)))
	}
	f.Fuzz(func(t *testing.T, a, b []byte, insert, remove, substitute uint8, allowance uint16) {
		if len(a)*len(b) > 1<<20 {
			t.Skip()
		}
		scratch := &Scratch{allowance: int(allowance)}
		checkShort(t, a, b)
		check[uint8](t, scratch, a, b, unitCosts)
		check[uint16](t, scratch, a, b, Costs{1 + int(insert), 1 + int(remove), 1 + int(substitute)})
	})
}

func TestGivesUp(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	a, b := make([]uint8, 30_000, 30_000+Padding), make([]uint8, 30_000, 30_000+Padding)
	for i := range a {
		a[i], b[i] = uint8(random.IntN(26)), uint8(random.IntN(26))
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	scratch := new(Scratch)
	for _, costs := range []Costs{unitCosts, {1, 1, 2}} {
		job := Job{Costs: costs, Alphabet: 26, CutOff: math.MaxInt, Work: 100_000, Align: true}
		if _, err := Distance(t.Context(), scratch, a, b, job); !errors.Is(err, ErrWorkLimit) {
			t.Errorf("%+v: got %v, want the work limit", costs, err)
		}
		job.Work = math.MaxInt64
		if _, err := Distance(cancelled, scratch, a, b, job); !errors.Is(err, context.Canceled) {
			t.Errorf("%+v: got %v, want the context's error", costs, err)
		}
		check[uint8](t, scratch, a[:300], b[:200], costs) // the scratch is still sound
	}
}
