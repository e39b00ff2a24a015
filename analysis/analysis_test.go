package analysis

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

var plain *Analyzer

func words(a *Analyzer, text string) []string {
	var all []string
	a.Words(text, func(word []byte, _ uint64) { all = append(all, string(word)) })
	return all
}

func TestTokens(t *testing.T) {
	for text, want := range map[string]string{
		"":                                    "",
		"!!! ...":                             "",
		"Hello, World_wide":                   "hello world wide",
		"C C++ C# F#. page#top #tag":          "c c + + c# f# page top tag",
		"-500 (-2) 2020-01 x-1 - 3 −7 –8":     "-500 -2 2020 01 x 1 3 -7 -8",
		"$5 €5 -$5 -€5 a<b":                   "$ 5 € 5 - $ 5 - € 5 a < b",
		"> quoted | `code` ~a ^b c=d":         "quoted code a b c d",
		"great 👍 👎\uFE0F":                     "great 👍 👎",
		"İSTANBUL ıslak I\u0307z i\u0307z":    "istanbul islak iz iz",
		"Straße STRASSE ＦＵＬＬ ﬁn":              "strasse strasse full fin",
		"sen\u0303or se\u00ADn\u200D\u0303or": "señor señor",
		"it’s it´s no\u00A0break":             "it s it s no break",
		"今天ok ｶﾞーデン":                          "今 天 ok ガ ー デ ン",
		"ПРИВЕТ, мир":                         "привет мир",
		"\u1112\u1161\u11AB 한":                "한 한",
		"हिन्दी भाषा":                         "हिन्दी भाषा",
		"ภาษาไทย ที่ ๑๒":                      "ภาษา าษาไ ษาไท าไทย ที่ ๑๒",
	} {
		if got := strings.Join(words(plain, text), " "); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestOffsets(t *testing.T) {
	text := "Ｏｎｅ, sen\u0303or 今天 -€5"
	var got []string
	for _, token := range plain.Tokens(text) {
		got = append(got, text[token.Start:token.End])
	}
	if want := []string{"Ｏｎｅ", "sen\u0303or", "今", "天", "-", "€", "5"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// checkPaths holds the fast path against the one with offsets, and the unrolled
// hash against the library's.
func checkPaths(t *testing.T, text string) {
	tokens, hashes, all := plain.Tokens(text), plain.AppendHashes(nil, text), words(plain, text)
	if len(tokens) != len(hashes) || len(tokens) != len(all) {
		t.Fatalf("%q: %d tokens, %d hashes, %d words", text, len(tokens), len(hashes), len(all))
	}
	for i, token := range tokens {
		if token.Text != all[i] || hashes[i] != Hash(token.Text) || token.Start >= token.End || token.End > len(text) || !utf8.ValidString(token.Text) {
			t.Fatalf("%q: token %d is %+v, word %q, hash %x", text, i, token, all[i], hashes[i])
		}
	}
}

var pieces = []string{"a", "Zebra", " ", "-", "#", "7", "$", "€", "é", "e\u0301", "\u200B", "ж", "今", "が", "น้ำ", "ไ", "한", "😀", "ﷺ", "\n", "abcdefghijklmnopq", "𠀀", "Ǻ", "Ж", "a longer gap of more than two times sixteen"}

func randomText(random *rand.Rand, n int) string {
	var text strings.Builder
	for range n {
		text.WriteString(pieces[random.IntN(len(pieces))])
	}
	return text.String()
}

func TestFormsAndChunksDoNotMatter(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 10 {
		var parts, want []string
		for range 300 {
			part := randomText(random, random.IntN(40))
			parts, want = append(parts, part), append(want, words(plain, part)...)
		}
		text := strings.Join(parts, " ")
		checkPaths(t, text)
		for _, form := range []norm.Form{norm.NFC, norm.NFD} {
			if !slices.Equal(words(plain, form.String(text)), want) {
				t.Fatalf("a long text in form %v has other tokens than its parts", form)
			}
		}
	}
}

func TestHugeWord(t *testing.T) {
	word := strings.Repeat("ab", 1<<20)
	if got := words(plain, "x "+word+" y"); !slices.Equal(got, []string{"x", word, "y"}) {
		t.Errorf("got %d tokens", len(got))
	}
}

func FuzzTokens(f *testing.F) {
	for _, seed := range []string{"\xff\xc3", "é\xe0\x83\xa9 \xc1\x81 \xed\xa0\x80 😀\xf0\x9f\x98", "\u0301a", "\x01-\x01", strings.Join(pieces, ""), strings.Repeat("a", 63) + "#", strings.Repeat(" ", 63) + "-1"} {
		f.Add(seed)
	}
	f.Fuzz(checkPaths)
}

func FuzzClassify(f *testing.F) {
	every := make([]byte, 256)
	for b := range every {
		every[b] = byte(b)
	}
	f.Add(every)
	f.Add([]byte(randomText(rand.New(rand.NewPCG(3, 4)), 500)))
	f.Fuzz(func(t *testing.T, text []byte) {
		got, want := make([]block, len(text)/blockSize), make([]block, len(text)/blockSize)
		gotText, wantText := slices.Clone(text), slices.Clone(text)
		classify(gotText, got)
		classifyGo(wantText, want)
		if !slices.Equal(got, want) || !slices.Equal(gotText, wantText) {
			t.Errorf("kernel gave %x, plain Go %x", got, want)
		}
	})
}

func FuzzEdgesAndHashes(f *testing.F) {
	f.Add([]byte(strings.Repeat("$", 200) + strings.Repeat("a ", 100)))
	f.Add([]byte("one two three four five six seven eight nine"))
	f.Add([]byte(randomText(rand.New(rand.NewPCG(5, 6)), 900)))
	f.Fuzz(func(t *testing.T, text []byte) {
		c := chunk{text: slices.Grow(slices.Clone(text), padding)}
		c.split()
		n := len(c.starts)
		starts, ends := make([]uint32, n+2*blockSize), make([]uint32, n+2*blockSize)
		if listEdgesGo(starts, ends, c.edges); !slices.Equal(c.starts, starts[:n]) || !slices.Equal(c.ends, ends[:n]) {
			t.Fatalf("kernel gave %v to %v, plain Go %v to %v", c.starts, c.ends, starts[:n], ends[:n])
		}
		got, want := make([]uint64, n), make([]uint64, n)
		if hashPadded(got, c.text, c.starts, c.ends) != hashPaddedGo(want, c.text, c.starts, c.ends) {
			t.Error("the kernel disagrees on whether a token is long")
		}
		for i := range got {
			if word := c.word(i); len(word) <= paddedWord && (got[i] != want[i] || got[i] != Hash(string(word))) {
				t.Errorf("%q: kernel gave %x, plain Go %x", word, got[i], want[i])
			}
		}
	})
}

type singular struct{}

func (singular) Spec() Spec              { return Spec{Kind: "singular"} }
func (singular) Fingerprint() string     { return "1" }
func (singular) Word(word string) string { return strings.TrimSuffix(word, "s") }

func TestWordFilter(t *testing.T) {
	a, err := New(singular{})
	if err != nil {
		t.Fatal(err)
	}
	const text = "Cats s cats dog"
	want := []uint64{Hash("cat"), Hash("cat"), Hash("dog")}
	if got := a.AppendHashes(nil, text); !slices.Equal(got, want) {
		t.Errorf("got words %q", words(a, text))
	}
	if got := a.Tokens(text); len(got) != 3 || got[1] != (Token{Text: "cat", Hash: want[1], Start: 7, End: 11}) {
		t.Errorf("got tokens %+v", got)
	}
	if a.Fingerprint() == plain.Fingerprint() {
		t.Error("the filter is missing from the fingerprint")
	}
}
