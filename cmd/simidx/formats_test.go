package main

import (
	"bytes"
	"compress/gzip"
	"io"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"

	"github.com/simidx/simidx/internal/testkit"
)

// The second is a near-duplicate of the first.
var formatTexts = [3]string{"café " + testkit.Words(1, 40), "Café, " + testkit.Words(1, 39), testkit.Words(50, 60)}

// spellTexts puts the texts in place of @0, @1 and @2.
var spellTexts = strings.NewReplacer("@0", formatTexts[0], "@1", formatTexts[1], "@2", formatTexts[2]).Replace

func TestEachFormatComesOutAsItWentIn(t *testing.T) {
	utf16 := func(s string) string {
		out := []byte{0xff, 0xfe}
		for _, r := range s {
			out = append(out, byte(r), byte(r>>8))
		}
		return string(out)
	}
	for _, c := range []struct {
		name                string
		before, copy, after string
		encode              func(string) string
		flags               []string
	}{
		{name: "a.jsonl", before: `{"text":"@0", "n":1.0}` + "\r\n", copy: `{"text":"@1"}` + "\n", after: `{"text":"@2"}`},
		{name: "a.json", before: `[{"text":"@0"},`, copy: `{"text":"@1"},`, after: `{"text":"@2"}]` + "\n"},
		{name: "nested.jsonl", before: `{"m":{"b":"@0"}}` + "\n", copy: `{"m":{"b":"@1"}}` + "\n", after: `{"m":{"b":"@2"}}` + "\n", flags: []string{"--text-field", "m.b"}},
		{name: "a.csv", before: "id,text\n1,@0\n", copy: "2,\"@1\"\n", after: "3,\"@2\n\"\n"},
		{name: "excel.csv", before: "\ufeffPosts;\r\n\r\nID;Text\r\n1;@0\r\n", copy: ";\r\n2;@1\r\n", after: "3;@2\r\n"},
		{name: "utf16.tsv", before: "id\ttext\r\n1\t@0\r\n", copy: "2\t@1\r\n", after: "3\t@2\r\n", encode: utf16},
		{name: "1252.csv", before: "id;text\n1;@0\n", copy: "2;@1\n", after: "3;@2\n", encode: strings.NewReplacer("é", "\xe9").Replace, flags: []string{"--encoding", "windows-1252"}},
		{name: "a.txt", before: "@0\n\n", copy: "@1\n", after: "@2\n", flags: []string{"--format", "lines"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			s, input, want := newShell(t), spellTexts(c.before+c.copy+c.after), spellTexts(c.before+c.after)
			if c.encode != nil {
				input, want = c.encode(input), c.encode(want)
			}
			s.write(c.name, input)
			s.ok(append([]string{"dedup", c.name, "-o", "out-" + c.name}, c.flags...)...)
			piped := s.piping(input).ok(append([]string{"dedup", "-", "--keep", "longest", "--format", strings.Replace(filepath.Ext(c.name)[1:], "txt", "lines", 1)}, c.flags...)...)
			if got := s.read("out-" + c.name); got != want || piped.stdout != want {
				t.Errorf("got %q, and from a pipe %q, want %q", got, piped.stdout, want)
			}
		})
	}
}

func TestShardsOfSeveralFormatsComeOutAsShards(t *testing.T) {
	type row struct {
		Text string  `parquet:"text"`
		Tags []int32 `parquet:"tags,list"`
	}
	rows := []row{{formatTexts[1], []int32{1}}, {"only here", []int32{2, 3}}}
	var table, gzipped bytes.Buffer
	testkit.Must(t, parquet.Write(&table, rows))
	packer := gzip.NewWriter(&gzipped)
	_, _ = io.WriteString(packer, jsonLines(formatTexts[:2]...))
	testkit.Must(t, packer.Close())
	s := newShell(t)
	s.write("in/1/a.jsonl.gz", gzipped.String())
	s.write("in/2/a.csv.zst", string(zstd.EncodeTo(nil, []byte(spellTexts("text\n@0\n@2\n")))))
	s.write("in/3.parquet", table.String())
	s.fails("give -o a folder", "dedup", "in", "-o", "all.jsonl")
	s.ok("dedup", "in", "-o", "out")

	unpacker, err := gzip.NewReader(strings.NewReader(s.read("out/1/a.jsonl.gz")))
	testkit.Must(t, err)
	first, err := io.ReadAll(unpacker)
	testkit.Must(t, err)
	second, err := zstd.DecodeTo(nil, []byte(s.read("out/2/a.csv.zst")))
	testkit.Must(t, err)
	third, err := parquet.ReadFile[row](s.path("out/3.parquet"))
	testkit.Must(t, err)
	if string(first) != jsonLines(formatTexts[0]) || string(second) != spellTexts("text\n@2\n") || !reflect.DeepEqual(third, rows[1:]) {
		t.Errorf("got %q, %q and %v", first, second, third)
	}
}

func TestPagesMatchByVisibleTextAndUnreadFilesAreKept(t *testing.T) {
	s := newShell(t)
	s.write("d/a.txt", formatTexts[0])
	s.write("d/b.html", spellTexts("<title>Other</title><script>@2</script><p>@0</p>"))
	s.write("d/c.docx", "PK")
	s.write("d/d.docx", "PK")
	r := s.ok("dedup", "d")
	if filepath.ToSlash(r.stdout) != "d/a.txt\nd/c.docx\nd/d.docx\n" || strings.Count(r.stderr, ".docx: ") != 2 {
		t.Errorf("got %+v", r)
	}
}

func TestBadRowsStopTheRunOrAreListed(t *testing.T) {
	s := newShell(t)
	s.write("a.csv", "id,text\n1,oak\n2,elm,ash\n3,caf\xe9\n4,fir\n")
	s.fails("a.csv:3: the header has 2 values", "dedup", "a.csv", "-o", "out.csv")
	if s.exists("out.csv") {
		t.Error("a failed run left its output")
	}
	r := s.ok("dedup", "a.csv", "--skip-bad")
	if r.stdout != "id,text\n1,oak\n4,fir\n" || !strings.Contains(r.stderr, "a.csv:3: ") || !strings.Contains(r.stderr, "a.csv:4: not valid UTF-8") {
		t.Errorf("got %+v", r)
	}
}

func TestDataSetsOwnScopeDoesNotHideDuplicates(t *testing.T) {
	first := spellTexts(`{"id":1,"text":"@0","scope":"news","meta":{"n":1},"added":true}`) + "\n"
	if r := newShell(t).piping(first+spellTexts(`{"id":2,"text":"@0","scope":"blog"}`)).ok("dedup", "-"); r.stdout != first {
		t.Errorf("got %q", r.stdout)
	}
}
