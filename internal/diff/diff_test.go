package diff

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/simidx/simidx/internal/testkit"
	"github.com/simidx/simidx/minhash"
	"github.com/simidx/simidx/rerank"
)

func printed(t *testing.T, printer Printer, a, b string) string {
	t.Helper()
	passages, err := rerank.SharedPassages(t.Context(), a, b, minhash.Shingler{})
	testkit.Must(t, err)
	var out strings.Builder
	testkit.Must(t, printer.Print(t.Context(), &out, a, b, passages))
	return out.String()
}

func TestPrint(t *testing.T) {
	a, b := "The quick brown fox jumps over the dog.", "The slow grey fox jumps over the lazy dog."
	want := `Changes:
  The [-quick brown-]{+slow grey+} fox jumps over the {+lazy+} dog.

Shared passages:
  4 tokens at bytes 16-34 and 14-32: fox jumps over the
`
	if got := printed(t, Printer{}, a, b); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	if got := printed(t, Printer{Colour: true}, a, b); !strings.Contains(got, "The \x1b[31;9mquick brown\x1b[0m\x1b[32mslow grey\x1b[0m fox") {
		t.Errorf("in colour: %q", got)
	}
}

func TestChanges(t *testing.T) {
	long := testkit.Words(1, 300)
	for _, c := range []struct{ a, b, want string }{
		{"x y z", "x y", "  x y [-z-]\n"},
		{"x y z", "y z", "  [-x-] y z\n"},
		{"x y z", "x z", "  x [-y-] z\n"},
		{"x y", "x y z", "  x y {+z+}\n"},
		{"", "x", "  {+x+}\n"},
		{"one\r\ntwo", "one\r\nthree", "  one\n  [-two-]{+three+}\n"},
		{"河边看花", "河边看鸟", "  河边看[-花-]{+鸟+}\n"},
		{"same", "same", "the texts are identical"},
		{"señor  x", "sen\u0303or x\n", "only in spacing or Unicode normalisation"},
		{"a b c \x1b]0;x\a", "a b c \x1b]0;x\a \u009b2J\r\u202e\xff", `a b c \x1b]0;x\a {+\u009b2J\r\u202e\xff+}`},
		{long + " old", long + " new", " w27 [… 1193 unchanged characters …] w281 "},
	} {
		got := printed(t, Printer{}, c.a, c.b)
		if !strings.Contains(got, c.want) || strings.ContainsAny(got, "\x1b\a\r\u009b\u202e") || !utf8.ValidString(got) {
			t.Errorf("%.40q to %.40q: got %q, want %q in it", c.a, c.b, got, c.want)
		}
	}
	if got := printed(t, Printer{WorkLimit: 10}, long, testkit.Words(400, 700)); !strings.Contains(got, "Changes: not computed") {
		t.Errorf("past the work limit: %q", got)
	}
}

func TestOnlyTheLongestPassagesAreListed(t *testing.T) {
	var a, b string
	for i := range 12 {
		passage := testkit.Words(100*i, 100*i+2+i)
		a, b = a+passage+" left ", b+passage+" right "
	}
	got := printed(t, Printer{}, a, b)
	if !strings.Contains(got, "the longest 10 of 12):\n  5 tokens") || !strings.Contains(got, "14 tokens") {
		t.Error(got)
	}
}

func TestSegmentsJoinToTheTexts(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	parts := []string{"a", "b", " ", "  ", "\n", "花", "é", "e\u0301", "\xff", strings.Repeat("long words ", 60), strings.Repeat("字", 200)}
	text := func() (text string) {
		for range random.IntN(9) {
			text += parts[random.IntN(len(parts))]
		}
		return text
	}
	for range 1000 {
		a, b := text(), text()
		segments, err := Words(t.Context(), a, b, 0)
		testkit.Must(t, err)
		var gotA, gotB string
		for _, segment := range segments {
			gotA, gotB = gotA+segment.A, gotB+segment.B
		}
		if gotA != a || gotB != b {
			t.Fatalf("%q and %q gave %v", a, b, segments)
		}
		edits, err := rerank.EditDistance(t.Context(), a, b, rerank.EditOptions{Words: true})
		testkit.Must(t, err)
		if changed := slices.ContainsFunc(segments, func(s Segment) bool { return s.Kind == Changed }); changed != (edits.Distance > 0) {
			t.Fatalf("%q and %q, at distance %d, gave %v", a, b, edits.Distance, segments)
		}
	}
}
