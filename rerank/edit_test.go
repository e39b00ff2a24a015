package rerank_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/simidx/simidx/internal/testkit"
	"github.com/simidx/simidx/rerank"
)

// checkedEdits returns a distance, having checked that an alignment joins to the two
// texts and costs just that.
func checkedEdits(t *testing.T, a, b string, options rerank.EditOptions) rerank.Edits {
	t.Helper()
	edits, err := rerank.EditDistance(t.Context(), a, b, options)
	testkit.Must(t, err)
	alignment, err := rerank.Align(t.Context(), a, b, options)
	testkit.Must(t, err)
	prices := map[rerank.Op]int{
		rerank.Insert: max(1, options.Costs.Insert), rerank.Delete: max(1, options.Costs.Delete),
		rerank.Substitute: max(1, options.Costs.Substitute),
	}
	// Pieces of texts that NFC changes need not hold their code points one for one.
	literal := !options.Words && norm.NFC.IsNormalString(a) && norm.NFC.IsNormalString(b)
	var joinedA, joinedB strings.Builder
	cost := 0
	for piece := range alignment.Pieces() {
		joinedA.WriteString(piece.A)
		joinedB.WriteString(piece.B)
		cost += prices[piece.Op] * piece.Length
		wantA, wantB := piece.Length, piece.Length
		switch piece.Op {
		case rerank.Insert:
			wantA = 0
		case rerank.Delete:
			wantB = 0
		}
		if literal && ((piece.A == piece.B) != (piece.Op == rerank.Equal) ||
			utf8.RuneCountInString(piece.A) != wantA || utf8.RuneCountInString(piece.B) != wantB) {
			t.Fatalf("%.60q to %.60q has the piece %+v", a, b, piece)
		}
	}
	if joinedA.String() != a || joinedB.String() != b || cost != edits.Distance || alignment.Edits != edits {
		t.Fatalf("%.60q to %.60q at %+v: the pieces cost %d and join to %.60q and %.60q", a, b, edits, cost, &joinedA, &joinedB)
	}
	return edits
}

func TestEditDistance(t *testing.T) {
	words := rerank.EditOptions{Words: true}
	for _, c := range []struct {
		a, b    string
		options rerank.EditOptions
		want    rerank.Edits
	}{
		{"intention", "execution", rerank.EditOptions{}, rerank.Edits{Distance: 5, Similarity: 4.0 / 9}},
		{"intention", "execution", rerank.EditOptions{CutOff: 5}, rerank.Edits{Distance: 5, Similarity: 4.0 / 9}},
		{"intention", "execution", rerank.EditOptions{Costs: rerank.Costs{Substitute: 2}}, rerank.Edits{Distance: 8, Similarity: 10.0 / 18}},
		{"ab", "abcd", rerank.EditOptions{Costs: rerank.Costs{Insert: 3}}, rerank.Edits{Distance: 6, Similarity: 0.25}},
		{"señor", "senor", rerank.EditOptions{}, rerank.Edits{Distance: 1, Similarity: 0.8}},
		{"señor", "sen\u0303or", rerank.EditOptions{}, rerank.Edits{Distance: 0, Similarity: 1}},
		{"Case", "case", rerank.EditOptions{}, rerank.Edits{Distance: 1, Similarity: 0.75}},
		{"a\xff\ufffd!", "a\xfe\xfd!", rerank.EditOptions{}, rerank.Edits{Distance: 2, Similarity: 0.5}},
		{"", "", rerank.EditOptions{}, rerank.Edits{Distance: 0, Similarity: 1}},
		{"", "añ", rerank.EditOptions{}, rerank.Edits{Distance: 2, Similarity: 0}},
		{" the  red fox\n", "the grey old fox", words, rerank.Edits{Distance: 2, Similarity: 0.5}},
		{"河边看花", "河边看鸟", words, rerank.Edits{Distance: 1, Similarity: 0.75}},
		{" \n", "", words, rerank.Edits{Distance: 0, Similarity: 1}},
	} {
		if got := checkedEdits(t, c.a, c.b, c.options); got.Distance != c.want.Distance || !near(got.Similarity, c.want.Similarity) {
			t.Errorf("%q to %q with %+v: got %+v, want %+v", c.a, c.b, c.options, got, c.want)
		}
	}
}

func TestPiecesKeepTheOriginalSpelling(t *testing.T) {
	alignment, err := rerank.Align(t.Context(), "sen\u0303or cafe\u0301", "señor cafe", rerank.EditOptions{})
	testkit.Must(t, err)
	want := []rerank.Piece{
		{Op: rerank.Equal, A: "sen\u0303or caf", B: "señor caf", Length: 9},
		{Op: rerank.Substitute, A: "e\u0301", B: "e", Length: 1},
	}
	if got := slices.Collect(alignment.Pieces()); !slices.Equal(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

// checkAgainstPlain compares the distance with the textbook programme's.
func checkAgainstPlain(t *testing.T, a, b string) {
	t.Helper()
	first, second := strings.Split(norm.NFC.String(a), ""), strings.Split(norm.NFC.String(b), "")
	row := make([]int, len(second)+1)
	for j := range row {
		row[j] = j
	}
	for _, x := range first {
		diagonal := row[0]
		row[0]++
		for j, y := range second {
			if x != y {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j+1]+1, row[j]+1)
		}
	}
	// After 30 marks in a row, package norm adds a joiner that is no part of NFC.
	sameForm := !slices.Contains(first, norm.GraphemeJoiner) && !slices.Contains(second, norm.GraphemeJoiner)
	if got := checkedEdits(t, a, b, rerank.EditOptions{}); sameForm && got.Distance != row[len(second)] {
		t.Fatalf("%+q to %+q: got %d, want %d", a, b, got.Distance, row[len(second)])
	}
	checkedEdits(t, a, b, rerank.EditOptions{Words: true})
}

func TestAwkwardUnicode(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	parts := []string{"e", "é", "\u0301", "\u0323", "\u212b", "\u0344", "\u0958", "ᄒ", "ᅡ", "ᆫ", "한", "花", "🙂", " ", "\u2000", "\xff", "\xe2\x82", "\ufffd", "\x00",
		"я", "\xc1\x81", "\xd1", "\x8f", "A", "plain text"}
	text := func() (text string) {
		for range random.IntN(12) {
			text += parts[random.IntN(len(parts))]
		}
		return text
	}
	for range 2000 {
		checkAgainstPlain(t, text(), text())
	}
	checkAgainstPlain(t, "e"+strings.Repeat("\u0301", 100), "e"+strings.Repeat("\u0301\u0323", 40))
}

// Texts of settled characters have a way of their own up to a length, which one
// stray byte or mark anywhere must close.
func TestShortTextsInEveryScript(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	settled := strings.Split("aP\x00éяЀ\u07ff\u0800’花한\ufffd\uffff", "")
	strays := []string{"\x80", "\xd0", "\xe8\x8a", "\xc0\x80", "\xe0\x80\x80", "\xed\xa0\x80", strings.Repeat("\x80", 8), strings.Repeat("\xbf", 70), "\u0301", "\u212b", "🙂"}
	text := func(letters []string) string {
		parts := make([]string, random.IntN(68))
		for i := range parts {
			parts[i] = letters[random.IntN(len(letters))]
		}
		if random.IntN(4) == 0 {
			parts = slices.Insert(parts, random.IntN(len(parts)+1), strays[random.IntN(len(strays))])
		}
		return strings.Join(parts, "")
	}
	for range 3000 {
		first := random.IntN(len(settled))
		letters := settled[first : first+1+random.IntN(len(settled)-first)]
		a, b := text(letters), text(letters)
		checkAgainstPlain(t, a, b)
		// A copy with any stretch of bytes replaced shares its ends.
		from := random.IntN(len(a) + 1)
		to := min(len(a), from+random.IntN(7))
		checkAgainstPlain(t, a, a[:from]+b[:min(len(b), random.IntN(7))]+a[to:])
	}
}

func FuzzEditDistance(f *testing.F) {
	f.Add("intention", "execution")
	f.Add("\xf4\u0344 and more", "@")
	f.Add("sen\u0303or \xff花", " señor\u0323 花")
	f.Fuzz(func(t *testing.T, a, b string) {
		if len(a)*len(b) <= 1<<18 {
			checkAgainstPlain(t, a, b)
		}
	})
}

func TestAlphabetsOfEverySize(t *testing.T) {
	for _, size := range []int{128, 129, 1<<16 - 128, 1<<16 - 127, 70_000} {
		letters := make([]rune, size)
		for i := range letters {
			letters[i] = 0xf0000 + rune(i)
		}
		// Were the last letter's number to wrap round, it would equal the zero byte.
		a, b := string(letters), "x"+string(letters[1:size-1])+"\x00"
		if got := checkedEdits(t, a, b, rerank.EditOptions{}); got.Distance != 2 {
			t.Errorf("%d letters: got %d, want 2", size, got.Distance)
		}
	}
}

func TestLongTextsAlignInLinearMemory(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, c := range []struct{ length, edits int }{{1 << 20, 2500}, {48_000, 16_000}} {
		a := prose(random, c.length)
		b := edited(random, a, c.edits)
		if got := checkedEdits(t, a, b, rerank.EditOptions{}).Distance; got > c.edits || got < c.edits*8/10 {
			t.Errorf("%d edits gave a distance of %d", c.edits, got)
		}
		var before, after runtime.MemStats
		runtime.GC()
		runtime.GC() // empties the pool
		runtime.ReadMemStats(&before)
		_, err := rerank.Align(t.Context(), a, b, rerank.EditOptions{})
		testkit.Must(t, err)
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; used > uint64(24<<20+4*c.length) {
			t.Errorf("%+v: allocated %d bytes", c, used)
		}
	}
}

func TestLongTextsWithFewEditsNeedLittleWork(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	a := prose(random, 1<<20)
	for costs, want := range map[rerank.Costs]int{{}: 3, {Insert: 2, Delete: 5, Substitute: 4}: 11} {
		b := "#" + a[:1000] + "#" + a[1001:len(a)-1]
		if got := checkedEdits(t, a, b, rerank.EditOptions{Costs: costs, WorkLimit: 100_000}); got.Distance != want {
			t.Errorf("%+v: got %d, want %d", costs, got.Distance, want)
		}
	}
}

func TestNormalisationAcrossALongText(t *testing.T) {
	composed := strings.Repeat("a", 1<<20-1) + "ñ" + strings.Repeat("я", 1<<19) + "é"
	if got := checkedEdits(t, norm.NFD.String(composed), composed+"!", rerank.EditOptions{}); got.Distance != 1 {
		t.Errorf("got %d, want 1", got.Distance)
	}
}

func TestEditDistanceGivesUp(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	a, b := prose(random, 50_000), prose(random, 50_000)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for _, c := range []struct {
		ctx     context.Context
		options rerank.EditOptions
		want    error
	}{
		{t.Context(), rerank.EditOptions{CutOff: 100}, rerank.ErrCutOff},
		{t.Context(), rerank.EditOptions{WorkLimit: 10_000}, rerank.ErrWorkLimit},
		{cancelled, rerank.EditOptions{}, context.Canceled},
		{cancelled, rerank.EditOptions{Words: true}, context.Canceled},
	} {
		if _, err := rerank.Align(c.ctx, a, b, c.options); !errors.Is(err, c.want) {
			t.Errorf("%+v: got %v, want %v", c.options, err, c.want)
		}
	}
	for _, bad := range []rerank.EditOptions{
		{CutOff: -1}, {WorkLimit: -1}, {Costs: rerank.Costs{Insert: -1}}, {Costs: rerank.Costs{Delete: rerank.MaxCost + 1}},
	} {
		if _, err := rerank.EditDistance(t.Context(), "a", "b", bad); err == nil {
			t.Errorf("%+v was accepted", bad)
		}
	}
}
