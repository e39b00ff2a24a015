package main

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// A workload is an input with its settings.
type workload struct {
	name      string
	file      string // Default NAME.jsonl.
	shingle   string // Default word:3.
	threshold string // Default 0.8.
	env       string
	standard  string // The tasks that run when no rows are chosen: a pattern.
	alone     bool   // Peers would take quadratic time, or more memory than there is.
	against   string // References that a record must not contain.
	beside    string // A workload whose time this one's is compared with.
}

// countable reports whether the harness and the peers can read the records.
func (w workload) countable() bool { return w.file == "folder" || strings.HasSuffix(w.file, ".jsonl") }

// A task is a command of simidx, or a job of the library program. Words in
// braces are filled in by [session.expand].
type task struct {
	name    string
	command string
	library string
	setup   string // A command to run first, untimed.
	peerJob string
}

type row struct {
	workload
	task
}

func (r row) String() string { return r.workload.name + "/" + r.task.name }

const (
	kernel   = "kernel.jsonl"
	mainJobs = "dedup|add|lib-query"
)

var workloads = []workload{
	{name: "kernel", standard: ".*"},
	{name: "kernel-0.5", file: kernel, threshold: "0.5", standard: "dedup|pairs|lib-query"},
	{name: "kernel-0.9", file: kernel, threshold: "0.9", standard: "dedup|lib-query"},
	{name: "kernel-no-avx512", file: kernel, env: "GODEBUG=cpu.avx512f=off", standard: "dedup|lib-signature", beside: "kernel"},
	{name: "kernel-no-vectors", file: kernel, env: "GODEBUG=cpu.avx512f=off,cpu.avx2=off", standard: "dedup|lib-signature", beside: "kernel"},
	{name: "kernel-one-core", file: kernel, env: "GOMAXPROCS=1", standard: "dedup", alone: true, beside: "kernel"},
	{name: "kernel-csv", file: "kernel.csv", standard: "dedup", alone: true, beside: "kernel"},
	{name: "kernel-parquet", file: "kernel.parquet", standard: "dedup", alone: true, beside: "kernel"},
	{name: "kernel-zstd", file: kernel + ".zst", standard: "dedup", alone: true, beside: "kernel"},
	{name: "kernel-gzip", file: kernel + ".gz", standard: "dedup", alone: true, beside: "kernel"},
	{name: "kernel-contains", file: kernel, against: "scale-100k.jsonl", standard: "dedup", alone: true, beside: "kernel"},
	{name: "short", standard: mainJobs},
	{name: "short-char", file: "short.jsonl", shingle: "char:5", standard: mainJobs},
	{name: "short-char-0.5", file: "short.jsonl", shingle: "char:5", threshold: "0.5", standard: "dedup", alone: true},
	{name: "long", standard: mainJobs},
	{name: "chinese", standard: mainJobs + "|lib-signature"},
	{name: "russian", standard: mainJobs + "|lib-signature"},
	{name: "european", standard: mainJobs + "|lib-signature"},
	{name: "chinese-escaped", standard: "dedup"},
	{name: "russian-escaped", standard: "dedup"},
	{name: "european-escaped", standard: "dedup"},
	{name: "unique", standard: mainJobs},
	{name: "near-90", standard: mainJobs},
	{name: "folder", file: "folder", standard: "dedup|add"},
	{name: "hundred", standard: "dedup|add|query"},
	{name: "scale-100k", standard: "dedup|add|query", alone: true},
	{name: "scale-1m", standard: "dedup|add|query", alone: true, beside: "scale-100k"},
	{name: "scale-10m", standard: "dedup|add|query", alone: true, beside: "scale-1m"},
	{name: "template-10k", standard: "dedup", alone: true},
	{name: "template-100k", standard: "dedup", alone: true, beside: "template-10k"},
	{name: "one-line", standard: "dedup|clusters", alone: true},
}

const (
	settings = " --shingle {shingle} --threshold {threshold}"
	oneFile  = "add {first} -i {output} --shingle {shingle}"
	copyOf   = "backup {output} -i {index}"
)

var tasks = []task{
	{name: "dedup", command: "dedup {input} -o {output}" + settings, peerJob: "dedup"},
	{name: "add", command: "add {input} -i {output} --shingle {shingle}", peerJob: "build"},
	{name: "query", command: "query --file {first} -i {index} --threshold {threshold}"},
	{name: "pairs", command: "pairs {input} --json" + settings, peerJob: "pairs"},
	{name: "pairs-exhaustive", command: "pairs {input} --json --exhaustive" + settings},
	{name: "dedup-exhaustive", command: "dedup {input} --exhaustive" + settings},
	{name: "clusters", command: "clusters {input} --json" + settings},
	{name: "get", command: "get {id} -i {index}"},
	{name: "export", command: "export -i {index}"},
	{name: "stats", command: "stats -i {index}"},
	{name: "check", command: "check -i {index}"},
	{name: "backup", command: copyOf},
	{name: "merge", command: "merge {index} -i {output}", setup: oneFile},
	{name: "delete", command: "delete {id} -i {output}", setup: copyOf},
	{name: "compare", command: "compare {first} {second}"},
	{name: "analyze", command: "analyze --file {first}"},
	{name: "topics", command: "topics --topics 20 -i {index}"},
	{name: "recommend", command: "recommend --like {id} -i {index}"},
	{name: "lib-signature", library: "signature"},
	{name: "lib-dedup", library: "dedup"},
	{name: "lib-add", library: "add {output}"},
	{name: "lib-query", library: "query {index}", peerJob: "query"},
	{name: "lib-pairs", library: "pairs {index}"},
	{name: "lib-clusters", library: "clusters {index}"},
	{name: "lib-get", library: "get {index}"},
	{name: "lib-export", library: "export {index}"},
	{name: "lib-stats", library: "stats {index}"},
	{name: "lib-check", library: "check {index}"},
	{name: "lib-backup", library: "backup {index} {output}"},
	{name: "lib-merge", library: "merge {output} {index}", setup: oneFile},
	{name: "lib-delete", library: "delete {output}", setup: copyOf},
	{name: "lib-compare", library: "compare"},
	{name: "lib-recommend", library: "recommend {index}"},
}

// accuracy is pairs on an input whose true pairs are known, and queryAccuracy is a
// query for each of its documents.
const accuracy, queryAccuracy = "accuracy", "query-accuracy"

func (t task) judged() bool { return t.name == accuracy || t.name == queryAccuracy }

// headline is the row that the chart draws.
const headline = "kernel/dedup"

// targets holds each row's aim. The first pattern that matches counts.
var targets = [][2]string{
	{headline, "10× codefang, 35× datasketch"},
	{"kernel/add", "6× codefang; no larger than the text"},
	{"kernel/lib-query", "4× codefang"},
	{"kernel/query", "25 ms"},
	{"kernel/lib-recommend", "2 ms"},
	{"kernel/lib-signature", "500 MB/s"},
	{"(chinese|russian)/lib-signature", "200 MB/s"},
	{"kernel-no-avx512/dedup", "within 20% of kernel"},
	{"kernel-no-vectors/dedup", "3× codefang"},
	{"kernel-one-core/dedup", "at least 1.67× kernel on two cores: at most 20% serial"},
	{"kernel-(csv|parquet|zstd)/dedup", "2× kernel"},
	{"kernel-contains/dedup", "3× kernel"},
	{"kernel/clusters", "2× dedup"},
	{"short-char-0.5/dedup", "60 s"},
	{"scale-1m/(add|dedup)", "20× scale-100k; 1 GiB"},
	{"scale-10m/(add|dedup)", "50 µs a document; 1 GiB"},
	{"scale-10m/query", "50 ms"},
	{"template-100k/dedup", "20× template-10k; 99% of copies"},
	{"(short|short-char|long|(chinese|russian|european)(-escaped)?|unique|near-90|folder|hundred)/dedup", "7× codefang"},
	{"plain.*/.*" + accuracy, "recall 0.99, precision 1"},
}

func whole(pattern string) (*regexp.Regexp, error) { return regexp.Compile("^(?:" + pattern + ")$") }

func matches(pattern, name string) bool {
	compiled, err := whole(pattern)
	return err == nil && compiled.MatchString(name)
}

func (r row) target() string {
	if i := slices.IndexFunc(targets, func(t [2]string) bool { return matches(t[0], r.String()) }); i >= 0 {
		return targets[i][1]
	}
	return ""
}

// selectRows crosses every workload with every task, and keeps the rows that
// match the pattern or, with no pattern, the standard ones.
func selectRows(pattern string) (rows []row) {
	keep := func(w workload, t task) {
		w.file, w.shingle, w.threshold = cmp.Or(w.file, w.name+".jsonl"), cmp.Or(w.shingle, "word:3"), cmp.Or(w.threshold, "0.8")
		if w.file == "folder" && strings.HasPrefix(t.name, "lib-") {
			return // The library takes documents, not files.
		}
		if (w.against != "" || !w.countable()) && t.name != "dedup" {
			return
		}
		if r := (row{w, t}); matches(cmp.Or(pattern, ".*/(?:"+w.standard+")"), r.String()) {
			rows = append(rows, r)
		}
	}
	for _, w := range workloads {
		for _, t := range tasks {
			keep(w, t)
		}
	}
	for _, threshold := range []string{"0.5", "0.8", "0.9"} {
		keep(workload{name: "plain-" + threshold, file: "plain.jsonl", threshold: threshold, standard: accuracy},
			task{name: accuracy, command: "pairs {input} --json" + settings, peerJob: "pairs"})
		keep(workload{name: "plain-" + threshold, file: "plain.jsonl", threshold: threshold, standard: queryAccuracy},
			task{name: queryAccuracy, command: "query --batch {input} -i {index} --top 0 --measures jaccard --json --threshold {threshold}"})
	}
	return rows
}
