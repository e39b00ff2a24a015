package main

import (
	"strings"
	"testing"

	"github.com/simidx/simidx/internal/testkit"
)

func TestAddAndQuery(t *testing.T) {
	sh := newShell(t)
	sh.write("in.jsonl", jsonLines(testkit.Words(1, 100), testkit.Words(1, 95), testkit.Words(1, 90)))
	mentions(t, sh.ok("add", "in.jsonl", "--shingle", "word:1").stderr, "added 3 documents")
	mentions(t, sh.ok("add", "in.jsonl").stderr, "added 0 documents, 3 already stored")
	sh.fails("word:1", "query", "a", "--shingle", "word:2")

	text := testkit.Words(1, 100)
	expect(t, sh.ok("query", text, "--top", "2", "--measures", "jaccard").stdout, "0\t1\n1\t0.95\n")
	expect(t, sh.ok("query", "--id", "0", "--top", "1", "--measures", "edit", "--json").stdout,
		`{"id":"1","jaccard":0.95,"edit_distance":21,"edit_similarity":0.9462915601023018}`+"\n")
	expect(t, sh.piping(text).ok("query", "--file", "-", "--threshold", "1", "--json").stdout,
		`{"id":"0","jaccard":1,"cosine":1,"edit_distance":0,"edit_similarity":1}`+"\n")
	expect(t, sh.ok("query", "--batch", "in.jsonl", "--top", "1", "--measures", "jaccard").stdout, "0\t0\t1\n1\t1\t1\n2\t2\t1\n")
	mentions(t, sh.ok("query", "--id", "0", "--explain").stdout, "[-w96")

	part := testkit.Words(96, 100)
	none := sh.run("query", part)
	expect(t, none.code, exitNoMatch)
	mentions(t, none.stderr, "--contains")
	expect(t, sh.ok("query", part, "--contains", "--measures", "jaccard").stdout, "0\t0.05\t1\n")
	expect(t, sh.ok("query", part, "--exhaustive", "--rank", "manhattan", "--measures", "jaccard").stdout, "0\t0.05\t95\n2\t0\t95\n1\t0\t100\n")
}

func TestAddSaysWhatItStored(t *testing.T) {
	sh := newShell(t)
	sh.write("a.jsonl", jsonLines("zero", "one")+"{broken\n"+`{"id":"late","text":"x"}`)
	mentions(t, sh.fails("a.jsonl:3", "add", "a.jsonl").stderr, "added 2 documents before that")
	sh.ok("check")
	mentions(t, sh.ok("add", "a.jsonl", "--skip-bad").stderr, "added 1 document, 2 already stored", "skipped 1 bad record")

	sh.write("b.jsonl", jsonLines("zero", "another one"))
	mentions(t, sh.fails("b.jsonl:2", "add", "b.jsonl").stderr, `"1"`, "--replace")
	mentions(t, sh.ok("get", "1").stdout, "1\tone\t")
	sh.ok("add", "b.jsonl", "--replace")
	mentions(t, sh.ok("get", "1").stdout, "1\tanother one\t")
	sh.fails("nobody", "get", "nobody")
	sh.fails("added 2 documents before that", "pairs", "a.jsonl", "--index", "other")
}

const exported = `{"id":"a","text":"tab\there \u001b[31m<b>","added":"2020-01-02T03:04:05.000000006Z","scope":"s","meta":{"team":"red"}}
{"id":"b","text":"tab\there \u001b[31m<b>","added":"2999-01-01T00:00:00Z","scope":"s","meta":{}}
{"id":"c","text":"","added":"2021-01-01T00:00:00Z","scope":"","meta":{}}
`

func TestExportLosesNothing(t *testing.T) {
	sh := newShell(t)
	sh.piping(exported).ok("add", "-")
	expect(t, sh.ok("export").stdout, exported)
	expect(t, sh.ok("get", "c", "--json").stdout, pick(exported, 2))
	expect(t, sh.ok("get", "a").stdout, `a	tab\there \x1b[31m<b>	2020-01-02T03:04:05Z	s	team=red`+"\n")
	expect(t, sh.ok("query", "--id", "b", "--where", "team=red", "--measures", "jaccard").stdout, "a\t1\n")
	expect(t, sh.run("query", "--id", "b", "--scope", "other").code, exitNoMatch)

	sh.ok("backup", "copy")
	sh.fails("exists", "backup", "copy")
	sh.ok("merge", "copy", "-i", "merged")
	expect(t, sh.ok("export", "-i", "merged").stdout, exported)
	sh.piping(exported).ok("add", "-", "-i", "chars", "--shingle", "char:4")
	mentions(t, sh.fails("char:4", "merge", "chars").stderr, "word:3")
}

func TestDelete(t *testing.T) {
	sh := newShell(t)
	sh.piping(exported).ok("add", "-")
	sh.fails("nothing was deleted", "delete", "a", "nobody")
	mentions(t, sh.ok("delete", "--older-than", "2w", "--scope", "s").stderr, "deleted 1 document")
	expect(t, sh.ok("export").stdout, pick(exported, 1, 2))
	sh.ok("delete", "--scope", "s")
	sh.ok("delete", "c")
	sh.ok("check", "--repair")
	mentions(t, sh.ok("stats", "--json").stdout, `{"documents":0,"bytes":`, `"shingle":"word:3"`)
}

func TestPairsAndClusters(t *testing.T) {
	sh := newShell(t)
	sh.write("in.jsonl", jsonLines(testkit.Words(1, 18), testkit.Words(1, 20), testkit.Words(3, 20), "alone"))
	sh.ok("add", "in.jsonl", "--shingle", "word:1")
	for _, source := range [][]string{nil, {"in.jsonl", "--shingle", "word:1"}} {
		run := func(command string) string {
			return sh.ok(append(strings.Fields(command+" --threshold 0.85"), source...)...).stdout
		}
		expect(t, run("pairs"), "0\t1\t0.9\n1\t2\t0.9\n")
		expect(t, run("clusters --json"), `{"keep":"0","members":[{"id":"1","jaccard":0.9}]}`+"\n")
		expect(t, run("clusters --transitive --html page.html"), "0\t1\t0.9\t0\n0\t2\t0.9\t1\n")
		mentions(t, sh.read("page.html"), "w19")
	}
}

func TestHelpVersionAndCompletion(t *testing.T) {
	sh := newShell(t)
	for _, group := range newApp().commands() {
		for _, command := range group.commands {
			mentions(t, sh.ok(command.Name(), "--help").stdout, "Examples:")
		}
	}
	mentions(t, sh.ok("--version").stdout, "simidx version")
	mentions(t, sh.ok("completion", "bash").stdout, "__start_simidx")
	mentions(t, sh.ok("__complete", "dedup", "--keep", "").stdout, "longest")
}

func TestMisspeltFieldStoresNothing(t *testing.T) {
	sh := newShell(t)
	sh.piping(jsonLines("precious")).ok("add", "-")
	before, input := sh.ok("export").stdout, `{"id":0,"body":"b","tenant":"t"}`+"\n"
	sh.write("in.jsonl", input)
	for _, flags := range []string{"--replace", "--text-field body --scope-field tenent --replace", "--text-field body --id-field ident"} {
		for _, path := range []string{"in.jsonl", "-"} {
			sh.piping(input).fails("the fields are", strings.Fields("add "+path+" "+flags)...)
		}
	}
	expect(t, sh.ok("export").stdout, before)
	expect(t, sh.fails("body", "dedup", "in.jsonl").stdout, "")

	late := strings.Repeat(`{"other":"field"}`+"\n", 40_000) + jsonLines("at last")
	sh.write("late.jsonl", late)
	expect(t, sh.ok("dedup", "late.jsonl").stdout == late, true)
}

func TestADataSetsOwnScopeHidesNothing(t *testing.T) {
	sh := newShell(t).piping(`{"id":"q","scope":"math","text":"what is two and two"}`)
	mentions(t, sh.ok("add", "-").stderr, "--scope-field scope")
	expect(t, sh.ok("dedup", "-", "--against", ".simidx", "--contains").stdout, "")

	sh.ok("add", "-", "--scope-field", "scope", "-i", "scoped")
	mentions(t, sh.ok("dedup", "-", "--against", "scoped").stderr, "have scopes")
	mentions(t, sh.run("query", "what is two and two", "-i", "scoped").stderr, "--scope")
}

func TestJSONIsHonouredOrRefused(t *testing.T) {
	sh := newShell(t)
	sh.write("in.jsonl", jsonLines("zero", "one", "")+"{broken\n")
	sh.write("new.jsonl", jsonLines("zero", "other"))
	sh.write("ratings.csv", fewRatings)
	for _, step := range [][2]string{
		{"add in.jsonl --skip-bad", `{"added":3,"replaced":0,"unchanged":0,"blank":1,"skipped":1}`},
		{"add new.jsonl --replace", `{"added":0,"replaced":1,"unchanged":1,"blank":0,"skipped":0}`},
		{"check", `{"checked":3}`},
		{"backup copy", `{"backup":"copy"}`},
		{"delete 0 1", `{"deleted":2}`},
		{"merge copy", `{"merged":2}`},
		{"recommend --ratings ratings.csv --save model", `{"items":3,"ratings":8,"users":3}`},
		{"dedup new.jsonl", strings.TrimSpace(sh.read("new.jsonl"))},
	} {
		expect(t, sh.ok(strings.Fields(step[0]+" --json")...).stdout, step[1]+"\n")
	}
	expect(t, sh.ok("check").stdout, "")

	sh.write("texts/a.txt", "some text")
	expect(t, sh.fails("takes no --json", "dedup", "texts", "--json").stdout, "")
}
