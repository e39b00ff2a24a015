package records

import (
	"compress/gzip"
	"encoding/csv"
	"encoding/json"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/simidx/simidx/internal/testkit"
)

func TestFilesJoinWithOneHeader(t *testing.T) {
	lay(t, "a.csv", "id,text\r\n1,a", "b.csv", "ID,TEXT\n2,drop\n3,b\n", "c.csv", "", "a.json", `[{"text":"a"}]`, "b.json", `[{"text":"b"}]`)
	out, err := filter(Options{}, "", notDrop, "c.csv", "a.csv", "b.csv")
	testkit.Must(t, err)
	wantEqual(t, out, "id,text\r\n1,a\r\n3,b\n")
	out, err = filter(Options{}, "", notDrop, "a.json", "b.json")
	testkit.Must(t, err)
	wantEqual(t, out, `[{"text":"a"},{"text":"b"}]`+"\n")
}

func TestRefusedOutputsLeaveNothing(t *testing.T) {
	lay(t, "d/a.csv", "id,text\n1,a\n", "d/b.csv", "text,id\nb,2\n", "a.jsonl", `{"text":"a"}`, "bad.jsonl", "{\"text\":\"a\"}\n{", "a.txt", "a", "a.json", `[{"text":"a"}]`)
	testkit.Must(t, os.Link("a.jsonl", "hard.jsonl"))
	before, _ := filepath.Glob("*")
	for _, c := range [][]string{
		{"also an input", "./a.jsonl", "a.jsonl"},
		{"also an input", "hard.jsonl", "a.jsonl"},
		{"also an input", "d", "d"},
		{"different columns", "out.csv", "d"},
		{"cannot share an output", "out.jsonl", "a.jsonl", "d"},
		{"cannot share an output", "", "a.jsonl", "a.txt"},
		{"the input is jsonl", "out.csv.gz", "a.jsonl"},
		{"the input is jsonl", "out.jsonl.xz", "a.jsonl"},
		{"not JSON Lines", "out.jsonl", "a.json"},
		{"list of the paths", "out.jsonl", "a.txt"},
		{"bad.jsonl:2", "out.jsonl", "bad.jsonl"},
		{"bad.jsonl:2", "out", "a.jsonl", "bad.jsonl"},
	} {
		_, err := filter(Options{}, c[1], keepAll, c[2:]...)
		wantError(t, err, c[0])
		after, _ := filepath.Glob("*")
		wantEqual(t, strings.Join(after, " "), strings.Join(before, " "))
	}
}

func TestShardsKeepTheirPaths(t *testing.T) {
	lay(t, "d/x/a.csv", "text\na\ndrop\n", "d/y/a.csv", "text\n", "d/b.jsonl", `{"text":"drop"}`, "d/c.txt", "c", "d/e.txt", "drop", "d/f.pdf", "f")
	_, err := filter(Options{}, "out", notDrop, "d")
	testkit.Must(t, err)
	for name, want := range map[string]string{"x/a.csv": "text\na\n", "y/a.csv": "text\n", "b.jsonl": "", "c.txt": "c", "f.pdf": "f"} {
		wantEqual(t, content(t, "out/"+name), want)
	}
	_, err = os.Stat("out/e.txt")
	wantEqual(t, os.IsNotExist(err), true)

	_, err = filter(Options{}, "two", notDrop, "d/x/a.csv", "d/y/a.csv")
	testkit.Must(t, err)
	wantEqual(t, content(t, "two/x/a.csv"), "text\na\n")

	out, err := filter(Options{}, "", notDrop, "d")
	testkit.Must(t, err)
	wantEqual(t, filepath.ToSlash(out), "d/b.jsonl\nd/c.txt\nd/f.pdf\nd/x/a.csv\nd/y/a.csv\n")
}

// Files of many chunks, written by the standard library, go through each codec.
func TestLargeFilesThroughCompression(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"word ", "\n", `"`, ",", `\`, "é", "語", "}", "]", "\t", strings.Repeat("long ", 9)}
	type document struct{ ID, Text string }
	documents := make([]document, 2000)
	var table, lines strings.Builder
	rows := csv.NewWriter(&table)
	testkit.Must(t, rows.Write([]string{"id", "text"}))
	for i := range documents {
		var text strings.Builder
		for range map[bool]int{false: random.IntN(100), true: 70000}[i == 700] {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		documents[i] = document{strconv.Itoa(i), text.String()}
		testkit.Must(t, rows.Write([]string{documents[i].ID, documents[i].Text}))
		testkit.Must(t, json.NewEncoder(&lines).Encode(documents[i]))
	}
	rows.Flush()
	array, err := json.MarshalIndent(documents, "", " ")
	testkit.Must(t, err)
	lay(t, "a.csv", table.String(), "a.jsonl", lines.String(), "a.json", string(array)+"\n")

	even := func(r Record) bool { return r.ID[len(r.ID)-1]%2 == 0 }
	for _, name := range []string{"a.csv", "a.jsonl", "a.json"} {
		_, err := filter(Options{}, name+".gz", keepAll, name)
		testkit.Must(t, err)
		packed := content(t, name+".gz")
		r, err := gzip.NewReader(strings.NewReader(packed))
		testkit.Must(t, err)
		plain, err := io.ReadAll(r)
		testkit.Must(t, err)
		wantEqual(t, string(plain) == content(t, name), true)

		_, err = filter(Options{Workers: 5}, name+".zst", even, name+".gz")
		testkit.Must(t, err)
		all, err := read(Options{}, name+".zst")
		testkit.Must(t, err)
		wantEqual(t, len(all), len(documents)/2)
		for i, r := range all {
			wantEqual(t, document{r.ID, r.Text}, documents[2*i])
		}

		for _, packed := range []string{name + ".gz", name + ".zst"} {
			testkit.Must(t, os.Truncate(packed, int64(len(content(t, packed))-9)))
			_, err = read(Options{SkipBad: true}, packed)
			wantError(t, err, "cut short")
		}
	}
}
