package records

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/simidx/simidx/internal/testkit"
)

func utf16LE(s string) string {
	out := []byte("\xff\xfe")
	for _, r := range s {
		out = append(out, byte(r), byte(r>>8))
	}
	return string(out)
}

// Each file is read, and must then be written back as it is unless out says otherwise.
var readable = []struct {
	name, data, want, out string
	options               Options
}{
	{name: "plain.jsonl", data: `{"id":"a","text":"x\ny"}` + "\r\n" + `{"text":"z"}`, want: "a=x\ny|plain.jsonl:2=z"},
	{name: "blank.ndjson", data: "\n{\"text\":\"a\"}\n \n", want: "blank.ndjson:2=a", out: "{\"text\":\"a\"}\n"},
	{name: "digits.jsonl", data: `{"id":12345678901234567890123,"text":1.50}`, want: "12345678901234567890123=1.50"},
	{name: "none.jsonl", data: `{"id":1,"text":null}` + "\n" + `{"id":2}` + "\n" + `{"id":3,"text":NaN}`, want: "1=|2=|3="},
	{name: "escapes.jsonl", data: `{"id":1,"te\u0078t":"\u00e9\ud83d\ude00\ud83d!\/"}`, want: "1=é😀\ufffd!/"},
	{name: "twice.jsonl", data: `{"id":1,"text":"a","text":"b","TEXT":"c"}`, want: "1=b"},
	{name: "CASE.JSONL", data: `{"ID":1,"Text":"a"}`, want: "1=a"},
	{name: "nested.jsonl", data: `{"id":1,"meta":{"body":"b"},"title":"a"}` + "\n" + `{"id":2,"meta.body":"c"}`,
		want: "1=a\nb|2=c", options: Options{TextFields: []string{"title", "meta.body"}}},
	{name: "chat.jsonl", data: `{"id":1,"m":[{"c":"a"},{"c":["b",null,"c"]}]}`, want: "1=a\nb\nc", options: Options{TextFields: []string{"m.c"}}},
	{name: "bom.jsonl", data: "\ufeff" + `{"id":1,"text":"a"}`, want: "1=a"},
	{name: "mac.jsonl", data: `{"id":1,"text":"a"}` + "\r" + `{"id":2,"text":"b"}` + "\r", want: "1=a|2=b"},
	{name: "lines.json", data: `{"id":1,"text":"a"}` + "\n" + `{"id":2,"text":"b"}` + "\n", want: "1=a|2=b"},
	{name: "min.json", data: `[{"text":"],\\"},{"text":"\"}"}]` + "\n", want: `min.json:1=],\|min.json:2="}`},
	{name: "indent.json", data: "[\n  {\"id\": 1, \"text\": \"drop\"},\n  {\"id\": 2, \"text\": \"a\"}\n]\n", want: "1=drop|2=a",
		out: "[\n  {\"id\": 2, \"text\": \"a\"}\n]\n"},
	{name: "jq.json", data: "{\n \"id\": 1,\n \"text\": \"a\"\n}\n{\n \"id\": 2,\n \"text\": \"b\"\n}\n", want: "1=a|2=b"},
	{name: "empty.json", data: "[]\n"},
	{name: "empty.csv"},
	{name: "header.csv", data: "id,text\n"},
	{name: "mac.csv", data: "id,text\r1,\"a\nb\"\r2,\"c\r\nd\"\r", want: "1=a\nb|2=c\r\nd"},
	{name: "quotes.csv", data: "id,text\r\n1,\"a,\"\"b\"\"\r\nc\"\r\n2,5\" disk", want: "1=a,\"b\"\r\nc|2=5\" disk"},
	{name: "excel.csv", data: "\ufeffMy list, 2024;\r\n;\r\nID;Text\r\n1;a,b\r\n;\r\n\r\n2;drop\r\n", want: "1=a,b|2=drop",
		out: "\ufeffMy list, 2024;\r\n;\r\nID;Text\r\n1;a,b\r\n"},
	{name: "sep.csv", data: "sep=|\nid|text|\n1|a|\n2|b\n", want: "1=a|2=b"},
	{name: "padded.csv", data: "text, id \na, \"1, 2\" \nb, 3 \n", want: "1, 2=a|3=b"},
	{name: "one.csv", data: "text\na\n\"\"\n", want: "one.csv:2=a|one.csv:3="},
	{name: "wide.csv", data: utf16LE("id\ttext\r\n1\tcafé\r\n"), want: "1=café"},
	{name: "1252.csv", data: "id,text\n1,caf\xe9 \x80\n", want: "1=café €", options: Options{Encoding: "Windows-1252"}},
	{name: "colon.csv", data: "id:text\n1:a,b\n", want: "1=a,b", options: Options{Delimiter: ":"}},
	{name: "lax.tsv", data: "id\ttext\n1\t\"Hi\" he said\n2\t\"a\tb\"\n3\t\"open\n", want: "1=\"Hi\" he said|2=a\tb|3=\"open"},
	{name: "plain.tsv", data: "id\ttext\n1\t\"a\n2\tb\"\n", want: "1=\"a|2=b\"", options: Options{Format: "plain-tsv"}},
	{name: "a.txt", data: "a\r\n\ndrop\nb", want: "a.txt:1=a|a.txt:2=|a.txt:3=drop|a.txt:4=b", out: "a\r\n\nb", options: Options{Format: "lines"}},
	{name: "b.txt", data: utf16LE("é\n"), want: "b.txt=é\n", out: "b.txt\n"},
	{name: "page.html", data: `<title>T</title><style>p{}</style><p>un<b>bold</b> &amp;</p><div hidden><div>x</div>y</div><script>a<b</script>end<!-- c -->`,
		want: "page.html=unbold &\nend", out: "page.html\n"},
	{name: "skip.jsonl", data: "{\"id\":1,\"text\":\"a\n\xff\n{\"id\":3,\"text\":\"b\"}\n", want: "skip.jsonl:1=!|skip.jsonl:2=!|3=b", options: Options{SkipBad: true}},
	{name: "skip.csv", data: "id,text\n1,\"a\n2,\"b\"\n3,c,d\n", want: "skip.csv:2=!|2=b|skip.csv:4=!", options: Options{SkipBad: true}},
}

func TestReadsAndWritesBack(t *testing.T) {
	for _, c := range readable {
		t.Run(c.name, func(t *testing.T) {
			lay(t, c.name, c.data)
			all, err := read(c.options, c.name)
			testkit.Must(t, err)
			wantEqual(t, brief(all), c.want)
			out, err := filter(c.options, "", notDrop, c.name)
			testkit.Must(t, err)
			if c.out == "" {
				c.out = c.data
			}
			wantEqual(t, out, c.out)
		})
	}
}

func TestBadInputNamesPlaceAndCause(t *testing.T) {
	good := `{"id":1,"text":"a"}` + "\n"
	for _, c := range []struct {
		name, data, want string
		before           int
		options          Options
	}{
		{name: "a.jsonl", data: good + "\n" + `{"text":"b",}`, want: "a.jsonl:3: invalid JSON: '}' at character 13", before: 1},
		{name: "a.jsonl", data: good + `{"text":"b` + "\n" + good, want: ":2: invalid JSON: the record ends before the string's closing quote", before: 1},
		{name: "a.jsonl", data: "[1]\n" + good, want: ":1: not a JSON object"},
		{name: "a.jsonl", data: good + "{\"text\":\"\xe9\"}", want: ":2: not valid UTF-8; name its encoding with --encoding", before: 1},
		{name: "a.jsonl", data: `{"text":{"a":1}}`, want: "--text-field text.NAME"},
		{name: "a.jsonl", data: `{"id":"` + strings.Repeat("x", maxID+1) + `"}`, want: "limit of 4 KiB"},
		{name: "a.jsonl", data: `{"a":` + strings.Repeat("[", 1e5), want: "limit of 1000 levels"},
		{name: "a.jsonl", data: `{"id":1,"m":{"body":"a"}}`, want: `no record has the field "text"; the fields are "id", "m", "m.body"; choose one with --text-field`},
		{name: "a.jsonl", data: good, want: `"tenant"`, options: Options{ScopeField: "tenant"}},
		{name: "a.json", data: "[\n" + good + ",\n{\"text\":", want: "a.json:4: the JSON never ends", before: 1},
		{name: "a.json", data: "[\n" + good + "]\nmore", want: "a.json:4: there is more after", before: 1},
		{name: "a.csv", data: "id,body,kind\n1,a,text\n2,b,c\n", want: `the fields are "id", "body", "kind"`},
		{name: "a.csv", data: "id,text\n1,\"a\nb\"\n2,b,c\n", want: "a.csv:4: the header has 2 values and this row 3", before: 1},
		{name: "a.csv", data: "id,text\n1,\"a\n2,b\n", want: "a.csv:2: a quoted value is not closed"},
		{name: "a.csv", data: "text,text\na,b\n", want: "two columns"},
		{name: "a.csv", data: "id,text\n1,caf\xe9\n", want: "--encoding"},
		{name: "a.csv", data: utf16LE("id,text\n1,a\n")[2:], want: "--encoding utf-16le"},
		{name: "a.csv", data: "id,text\n1,\x82\n", want: "check --encoding", options: Options{Encoding: "shift_jis"}},
		{name: "a.jsonl.gz", data: good, want: "not gzip data"},
		{name: "a.jsonl.zst", data: good, want: "not zstd data"},
		{name: "a.parquet", data: good, want: "Parquet"},
		{name: "a.xlsx", data: "PK", want: "cannot read .xlsx"},
		{name: "a.bin", data: "a\x00", want: "not a text file"},
		{name: "a.txt", want: "unknown --format", options: Options{Format: "xml"}},
		{name: "a.txt", want: "unknown --encoding", options: Options{Encoding: "klingon"}},
		{name: "a.txt", want: "--delimiter", options: Options{Delimiter: "::"}},
	} {
		lay(t, c.name, c.data)
		all, err := read(c.options, c.name)
		wantError(t, err, c.want)
		wantEqual(t, len(all), c.before)
	}
	_, err := read(Options{}, "missing.jsonl")
	wantError(t, err, "missing.jsonl: ")
}

func TestExportedFields(t *testing.T) {
	const added = `"added":"2024-05-06T07:08:09.5Z"`
	when := time.Date(2024, 5, 6, 7, 8, 9, 5e8, time.UTC)
	whole := Record{Added: when, Scope: "s", Meta: map[string]string{"k": "v"}}
	for _, c := range []struct {
		fields string
		want   Record
	}{
		{added + `,"scope":"s","meta":{"k":"v"}`, whole},
		{added, Record{Added: when}},
		{added + `,"scope":"s","meta":{"k":"v"},"source":"web"`, whole},
		{added + `,"scope":"s","source":"web"`, Record{}},
		{added + `,"scope":"s","meta":{"k":1}`, Record{}},
		{`"scope":"s"`, Record{}},
		{`"added":3,"scope":["s"],"meta":"{}"`, Record{}},
	} {
		all, err := read(Options{Stdin: strings.NewReader(`{"id":"a","text":"b",` + c.fields + "}")}, "-")
		testkit.Must(t, err)
		if c.want.ID, c.want.Text, c.want.Line = "a", "b", 1; !reflect.DeepEqual(all[0], c.want) {
			t.Errorf("%s: got %+v", c.fields, all[0])
		}
	}
}

func TestMetadataScopeAndUncomparedFields(t *testing.T) {
	lay(t, "a.jsonl", `{"text":"a","n":1,"tags":["x"],"org":7,"title":"t","day":"2024"}`, "a.csv", "text,n,tags,org,title,day\na,1,\"[\"\"x\"\"]\",7,t,2024\n")
	for _, name := range []string{"a.jsonl", "a.csv"} {
		in, err := Open([]string{name}, Options{MetaFields: []string{"n", "tags"}, ScopeField: "org"})
		testkit.Must(t, err)
		all, err := collect(in)
		testkit.Must(t, err)
		wantEqual(t, fmt.Sprint(all[0].Meta, " ", all[0].Scope, " ", in.UncomparedFields()), `map[n:1 tags:["x"]] 7 [title]`)
		done, total := in.Progress()
		wantEqual(t, [2]int64{done, total}, [2]int64{total, int64(len(content(t, name)))})
	}
}

func columnsOf(t *testing.T, path string, columns ...Column) (rows [][]string) {
	t.Helper()
	in, err := Open([]string{path}, Options{Columns: columns})
	testkit.Must(t, err)
	for b, err := range in.Batches(context.Background()) {
		testkit.Must(t, err)
		for i := range b.Records {
			rows = append(rows, b.Values(i))
		}
	}
	return rows
}

func TestColumnsByAlternativeNames(t *testing.T) {
	lay(t, "a.csv", "movieId,userId\n5,1\n6,2\n", "a.jsonl", `{"user":1,"item":"5"}`+"\n"+`{"userid":2,"item":6}`)
	for _, name := range []string{"a.csv", "a.jsonl"} {
		rows := columnsOf(t, name, Column{Names: []string{"user", "userId"}}, Column{Names: []string{"item", "movieId"}})
		wantEqual(t, fmt.Sprint(rows), "[[1 5] [2 6]]")
	}
}

func TestCSVSpectrum(t *testing.T) {
	paths, _ := filepath.Glob(testkit.Path(t, "csv-spectrum/csvs/*.csv"))
	wantEqual(t, len(paths), 11)
	for _, path := range paths {
		var want []map[string]string
		testkit.Must(t, json.Unmarshal(testkit.Read(t, "csv-spectrum/json/"+strings.TrimSuffix(filepath.Base(path), "csv")+"json"), &want))
		for column := range want[0] {
			options := Options{TextFields: []string{column}}
			all, err := read(options, path)
			testkit.Must(t, err)
			wantEqual(t, len(all), len(want))
			for i, r := range all {
				wantEqual(t, r.Text, want[i][column])
			}
			out, err := filter(options, "", keepAll, path)
			testkit.Must(t, err)
			wantEqual(t, out, content(t, path))
		}
	}
}

func TestFolder(t *testing.T) {
	lay(t, "d/b.txt", "two", "d/a/z.md", "one", "d/c.pdf", "%PDF", "d/e", "\x00\x01", "d/f.txt", "caf\xe9", "d/g.csv", "text\nrow\n", "d/.git/x", "hidden")
	all, err := read(Options{}, "d", "./d/b.txt")
	testkit.Must(t, err)
	wantEqual(t, brief(all), "d/a/z.md=one|d/b.txt=two|d/c.pdf=!|d/e=!|d/f.txt=!|"+"d/g.csv:2=row")

	if os.Symlink("b.txt", "d/0.txt") == nil {
		all, _ = read(Options{}, "d")
		wantError(t, all[0].Problem, "link")
	}

	lay(t, "d/README.md", "about", "d/_SUCCESS", "", "d/x/1.jsonl", `{"id":1,"text":"a"}`)
	out, err := filter(Options{}, "", keepAll, "d")
	testkit.Must(t, err)
	wantEqual(t, out, `{"id":1,"text":"a"}`)
}

// wantLengths lays files in the folder d, and checks the lengths of their texts in order.
func wantLengths(t *testing.T, files []string, lengths []int) {
	t.Helper()
	lay(t, files...)
	all, err := read(Options{}, "d")
	testkit.Must(t, err)
	wantEqual(t, len(all), len(lengths))
	for i, r := range all {
		wantEqual(t, len(r.Text), lengths[i])
	}
}

func TestLongCompressedDocumentsKeepTheirOrder(t *testing.T) {
	lengths := []int{5, largeBatch - 10, 20, largeBatch + 1, 7}
	var files []string
	for i, n := range lengths {
		var packed bytes.Buffer
		w, err := zstandard.writer(&packed)
		testkit.Must(t, err)
		_, err = w.Write(bytes.Repeat([]byte("a"), n))
		testkit.Must(t, errors.Join(err, w.Close()))
		files = append(files, fmt.Sprintf("d/%d.txt.zst", i), packed.String())
	}
	wantLengths(t, files, lengths)
}

func TestDocumentsOfAnySizeFollowSmallOnes(t *testing.T) {
	lengths := []int{5, 0, smallDocument - 1, smallDocument, smallDocument + 1, largeBatch - 10, 20, largeBatch + 1, 7}
	var files []string
	for i, n := range lengths {
		files = append(files, fmt.Sprintf("d/%d.txt", i), strings.Repeat("a", n))
	}
	wantLengths(t, files, lengths)
}

func TestNoDocumentOfAFolderIsAnOutput(t *testing.T) {
	lay(t, "d/a/1.txt", "one", "d/b/2.txt", "two", "d/b/c/3.txt", "three", "other.txt", "")
	paths := []string{"d/b/2.txt", "d/a/../b/c/3.txt"}
	if os.Symlink("d/b/c", "link") == nil {
		paths = append(paths, "link/3.txt", "link/../2.txt")
	}
	for _, path := range paths {
		_, err := filter(Options{}, path, keepAll, "d")
		wantError(t, err, "also an input")
	}
	_, err := filter(Options{}, "other.txt", keepAll, "d")
	testkit.Must(t, err)

	appended, err := os.OpenFile("d/b/2.txt", os.O_WRONLY|os.O_APPEND, 0)
	testkit.Must(t, err)
	defer appended.Close()
	in, err := Open([]string{"d"}, Options{})
	testkit.Must(t, err)
	_, err = in.NewOutput("", appended)
	wantError(t, err, "also an input")
}

func TestPipeYieldsWhatHasArrived(t *testing.T) {
	for format, pieces := range map[string][]string{
		"jsonl": {`{"text":"0"}` + "\n" + `{"te`, `xt":"1"}` + "\n"},
		"json":  {`[{"text":"0"},`, `{"text":"1"}]`},
		"csv":   {"text\n0\n\"1", "\"\n"},
		"lines": {"0\n", "1\n"},
	} {
		r, w := io.Pipe()
		in, err := Open([]string{"-"}, Options{Format: format, Stdin: r})
		testkit.Must(t, err)
		ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
		go io.WriteString(w, pieces[0]) //nolint:errcheck // seen as a timeout
		n := 0
		for b, err := range in.Batches(ctx) {
			testkit.Must(t, err)
			wantEqual(t, b.Records[0].Text, fmt.Sprint(n))
			if n++; n == 1 {
				go io.WriteString(w, pieces[1]) //nolint:errcheck // seen as a timeout
			} else {
				testkit.Must(t, w.Close())
			}
		}
		cancel()
		wantEqual(t, n, 2)
	}
}

func TestPipeIsNamedByHashAndCanBeReread(t *testing.T) {
	in, err := Open([]string{"-"}, Options{Format: "lines", Reread: true, Stdin: iotest.OneByteReader(strings.NewReader("a\nb\na\n"))})
	testkit.Must(t, err)
	defer in.Close()
	for range 2 {
		all, err := collect(in)
		testkit.Must(t, err)
		wantEqual(t, brief(all), "d24ec4f1a98c6e5b=a|78452aa11af39f9b=b|d24ec4f1a98c6e5b=a")
	}
}

func TestRereadRefusesChangedFile(t *testing.T) {
	lay(t, "a.csv", "text\na\n")
	in, err := Open([]string{"a.csv"}, Options{Reread: true})
	testkit.Must(t, err)
	_, err = collect(in)
	testkit.Must(t, err)
	testkit.Must(t, os.WriteFile("a.csv", []byte("text\nb\nc\n"), 0o644))
	_, err = collect(in)
	wantError(t, err, "changed")
}

type endless []byte

func (e endless) Read(p []byte) (int, error) { return copy(p, e), nil }

func TestLimitsOnLength(t *testing.T) {
	if testing.Short() {
		t.Skip("reads some 400 MB")
	}
	letters := endless(bytes.Repeat([]byte("a"), 1<<16))
	all, err := read(Options{Format: "lines", Stdin: io.LimitReader(letters, maxText)}, "-")
	testkit.Must(t, err)
	wantEqual(t, len(all[0].Text), maxText)
	_, err = read(Options{Format: "lines", Stdin: io.LimitReader(letters, maxText+1)}, "-")
	wantError(t, err, "limit of 64 MiB")
	_, err = read(Options{Stdin: io.MultiReader(strings.NewReader("{\"text\":\"a\"}\n{\"text\":\""), letters)}, "-")
	wantError(t, err, "standard input:2: the record is longer than the limit")
}
