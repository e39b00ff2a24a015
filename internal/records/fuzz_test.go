package records

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/simidx/simidx/internal/testkit"
)

// The scanner accepts the objects that encoding/json does, and reads the same text.
func FuzzJSON(f *testing.F) {
	for _, seed := range []string{
		`{"text":"a\"\\\/\b\f\n\r\t\u00e9 \u8a9e\ud83d\ude00\ud83d\u0041\udc00"}`, `{"text":"\x"}`, `{"text":"\u12g4"}`, "{\"text\":\"\t\"}",
		`{"a":[1,-0.5e+3,true,false,null,{"b":[]}],"text":"x"}`, `{"a":01}`, `{"a":1.}`, `{"a":-}`, `{"a":1e}`, `{"a":[1,]}`, `{"a":nul}`,
		`{"a":1}x`, `{"a" 1}`, `{"":{"":0},"text":"a","text":null}`, `{"text":"` + strings.Repeat(`long \n\\\" line`, 30) + `"}`,
	} {
		f.Add([]byte(seed))
	}
	p, err := newPlan(Options{})
	testkit.Must(f, err)
	f.Fuzz(func(t *testing.T, data []byte) {
		if !utf8.Valid(data) || len(data) > maxDepth || bytes.Contains(data, []byte("NaN")) || bytes.Contains(data, []byte("Infinity")) {
			return
		}
		s := newJSONScanner(p, &Batch{raw: data})
		err := s.record(span{0, len(data)})
		var object map[string]json.RawMessage
		valid := json.Unmarshal(data, &object) == nil && object != nil
		if valid != (err == nil) && (!valid || !strings.Contains(err.Error(), "not text")) {
			t.Fatalf("valid is %v, but got error %v", valid, err)
		}
		var text string
		if err == nil && json.Unmarshal(object["text"], &text) == nil {
			wantEqual(t, s.values[slotText], text)
		}
	})
}

func checkUnescape(t *testing.T, src []byte, room int) {
	t.Helper()
	const guard = 200
	want, got := make([]byte, len(src)+unescapeSlack), make([]byte, room+guard)
	w, r := unescapeBlocks(got[:room:room], src)
	// The twin is given what the kernel consumed, and must consume all of it.
	wantW, wantR := unescapeWords(want, append(slices.Clone(src[:r]), `"........`...))
	if r != wantR || !bytes.Equal(got[:w], want[:wantW]) || bytes.Count(got[room:], []byte{0}) != guard {
		t.Fatalf("%q in %d bytes: read %d as %q, want %d as %q", src, room, r, got[:w], wantR, want[:wantW])
	}
}

func TestUnescapeKernelMatchesItsTwin(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pieces := []string{`\n`, `\\`, `\"`, "a", "é !#", strings.Repeat("plain ", 6), `"`, "\x1f", `\u0041`, `\`}
	for range 5000 {
		var src []byte
		for range random.IntN(150) {
			src = append(src, pieces[random.IntN(6+4*(random.IntN(20)/19))]...)
		}
		checkUnescape(t, src, random.IntN(2*len(src)+1))
	}
}

func FuzzUnescape(f *testing.F) {
	f.Add([]byte(strings.Repeat(`ab\n\\\"cde`, 40)), uint16(500))
	f.Fuzz(func(t *testing.T, src []byte, room uint16) { checkUnescape(t, src, int(room)) })
}

// What encoding/csv reads as a table of two columns is read the same.
func FuzzCSV(f *testing.F) {
	for _, seed := range []string{"1,a\n", "\"1\",\"a\"\"\n,\"\n2,\"\"", "1,\"a\"b\n2,c\n", ",\n\n1,\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, body string) {
		table := "key,text\n" + body
		rows, err := csv.NewReader(strings.NewReader(table)).ReadAll()
		if err != nil || !utf8.ValidString(body) || strings.Contains(body, "\r") {
			return
		}
		rows = slices.DeleteFunc(rows[1:], func(row []string) bool { return strings.TrimSpace(row[0]+row[1]) == "" })
		all, err := read(Options{Format: "csv", ScopeField: "key", Stdin: strings.NewReader(table)}, "-")
		testkit.Must(t, err)
		if !slices.EqualFunc(all, rows, func(r Record, row []string) bool { return r.Scope == row[0] && r.Text == row[1] }) {
			t.Fatalf("got %+v, want %q", all, rows)
		}
	})
}

// Where the chunks of a file end changes nothing, and what is written reads back.
func FuzzChunks(f *testing.F) {
	formats := []string{"jsonl", "json", "csv", "tsv", "plain-tsv", "lines", "html"}
	for _, c := range readable {
		extension, _ := extensions(c.name)
		f.Add(uint8(max(0, slices.Index(formats, extension))), c.data)
	}
	f.Add(uint8(0), "\n{\"")
	f.Fuzz(func(t *testing.T, choice uint8, data string) {
		options := Options{Format: formats[int(choice)%len(formats)], SkipBad: true, Workers: 1, Stdin: strings.NewReader(data)}
		whole, err := read(options, "-")
		if strings.HasPrefix(strings.TrimLeft(data, "\ufeff"+jsonSpace), "[") && strings.ContainsAny(data, "\r\n") && options.Format[0] == 'j' {
			return // whether this is an array or a bad first line depends on what has arrived
		}
		options.Stdin = iotest.OneByteReader(strings.NewReader(data))
		dripped, dripErr := read(options, "-")
		if (err == nil) != (dripErr == nil) || err == nil && brief(whole) != brief(dripped) {
			t.Fatalf("at once: %q, %v; by bytes: %q, %v", brief(whole), err, brief(dripped), dripErr)
		}
		if err != nil || options.Format == "html" || slices.ContainsFunc(whole, func(r Record) bool { return r.Problem != nil }) {
			return
		}
		options.Stdin = strings.NewReader(data)
		out, err := filter(options, "", keepAll, "-")
		testkit.Must(t, err)
		options.Stdin = strings.NewReader(out)
		again, err := read(options, "-")
		testkit.Must(t, err)
		wantEqual(t, brief(again), brief(whole))
	})
}
