package report

import (
	"bytes"
	"fmt"
	"html"
	"math/rand/v2"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"unsafe"

	"github.com/simidx/simidx/internal/testkit"
)

func render(t *testing.T, c *Collector, totals Totals) string {
	t.Helper()
	var page bytes.Buffer
	testkit.Must(t, c.Write(&page, totals))
	return page.String()
}

// visible returns the words that a page shows.
func visible(page string) string {
	_, body, _ := strings.Cut(page, "<body>")
	return strings.Join(strings.Fields(html.UnescapeString(regexp.MustCompile(`<[^>]*>`).ReplaceAllString(body, " "))), " ")
}

func wantAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("missing %q in %.3000s", part, text)
		}
	}
}

func TestTotalsThresholdsAndDifferences(t *testing.T) {
	var c Collector
	c.Add("a", "a-copy", 1, "the red fox runs", "the red fox runs")
	c.Add("b", "b-spaced", 1, "one two", "one  two")
	c.Add("a", "a-edit", 17.0/20, "the red fox runs", "the grey fox runs home")
	c.Add("a", "same-label", 0.8, "another kept text", "another text")
	totals := Totals{Source: "news.jsonl", Records: 10, Threshold: 0.8, Shingle: "word:3", Notes: []string{"One record had no text."}}
	page := render(t, &c, totals)
	wantAll(t, page, "the <del>red</del> fox runs", "the <ins>grey</ins> fox runs <ins>home</ins>")
	wantAll(t, visible(page), "Records 10 Kept 6 60.0% Identical copies 1 10.0% Near duplicates 3 30.0% Clusters 3",
		"Change 0.80 4 this run 0.85 3 −1 0.90 2 −2 0.95 2 −2 1.00 2 −2", "did not look below its threshold",
		"One record had no text.", "kept a 2 duplicates 0.850 a-edit", "identical a-copy", "b-spaced differs only in spacing")
	if strings.Index(page, "same-label") > strings.Index(page, "a-edit") {
		t.Error("the lowest score is not first")
	}

	c.AddNearMiss(0.76)
	c.AddNearMiss(0.71)
	wantAll(t, visible(render(t, &c, totals)), "0.70 6 seen +2 0.75 5 seen +1 0.80 4 this run", "did not look for them all")
}

func TestNoDuplicates(t *testing.T) {
	for _, threshold := range []float64{0, 0.825, 1} {
		wantAll(t, visible(render(t, new(Collector), Totals{Threshold: threshold})), "Records 0", "No duplicates were found")
	}
}

func TestBinsAgreeWithInclusiveThresholds(t *testing.T) {
	for union := 1; union <= 300; union++ {
		for shared := range union + 1 {
			if got, want := binOf(float64(shared)/float64(union)), 100*shared/union; got != want {
				t.Fatalf("%d/%d is in bin %d, want %d", shared, union, got, want)
			}
		}
	}
}

func TestCopiesWhatItKeeps(t *testing.T) {
	buffer := []byte("keep-id dup-id first text second text")
	text := unsafe.String(&buffer[0], len(buffer))
	var c Collector
	c.Add(text[:7], text[8:14], 0.9, text[15:25], text[26:])
	clear(buffer)
	wantAll(t, visible(render(t, &c, Totals{Records: 2})), "keep-id", "dup-id", "first text second text")
}

func TestLongTextsShowTheirFirstDifference(t *testing.T) {
	text := testkit.Words(1, 100_000)
	var c Collector
	c.Add("a", "b", 0.99, text, strings.Replace(text, " w60000 ", " quite another phrase ", 1))
	page := render(t, &c, Totals{Records: 2, Threshold: 0.8})
	wantAll(t, page, "<del>w60000</del>", "<ins>quite another phrase</ins>", "the start is the same", "the rest is not shown")
	if changes := strings.Count(page, "<del>") + strings.Count(page, "<ins>"); changes != 2 {
		t.Errorf("%d stretches are marked, want 2", changes)
	}
}

// crowd has 100,000 clusters. The least similar and the largest come last.
func crowd() *Collector {
	random := rand.New(rand.NewPCG(1, 2))
	keep, duplicate := testkit.Words(1, 150), testkit.Words(1, 70)+" changed "+testkit.Words(72, 150)
	c := new(Collector)
	for i := range 99_999 {
		c.Add(fmt.Sprint("keep-", i), fmt.Sprint("copy-", i), 0.81+0.19*random.Float64(), keep, duplicate)
	}
	c.Add("closest", "barely", 0.8, keep, duplicate)
	for i := range 1234 {
		c.Add("keep-7", fmt.Sprint("more-", i), 1, keep, keep)
	}
	return c
}

func TestManyClustersStaySmallAndSayWhatIsLeftOut(t *testing.T) {
	var before, after runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	c := crowd()
	runtime.GC()
	runtime.ReadMemStats(&after)
	if held := int64(after.HeapAlloc) - int64(before.HeapAlloc); held > 10<<20 {
		t.Errorf("the collector holds %d bytes", held)
	}
	page := render(t, c, Totals{Records: 300_000, Threshold: 0.8})
	if len(page) > 1<<20 {
		t.Errorf("the page has %d bytes", len(page))
	}
	wantAll(t, visible(page), "Clusters 100,000", fmt.Sprintf("Showing %d of 100,000 clusters", strings.Count(page, "<article")),
		"0.80 101,234 this run", "Largest: keep-7 +1,235", "kept closest 1 duplicate 0.800 barely", "1,231 more duplicates are not shown")
}
