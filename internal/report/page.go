package report

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/simidx/simidx/internal/diff"
)

// Totals is what the page needs beyond the duplicates themselves.
type Totals struct {
	Source    string // what was read, such as the inputs' names
	Records   int    // all that were read, duplicates included
	Threshold float64
	Shingle   string   // such as "word:3"
	Measure   string   // what the scores are; empty means "Jaccard"
	Notes     []string // sentences that a reviewer should see, such as that work was bounded
}

var (
	//go:embed page.html
	pageSource string
	//go:embed page.css
	styleSource string
)

type page struct {
	Totals
	Style     template.CSS
	StyleHash string

	Duplicates, Identical, Near, Kept int
	ClusterCount                      string
	Chart                             chart
	Clusters, Largest                 []clusterView
	LeftOut                           string
}

type clusterView struct {
	Anchor, KeepID string
	Size, Unshown  int
	Score          float64
	Members        []memberView
}

// Write writes the page. It has no script, and loads nothing.
func (c *Collector) Write(w io.Writer, totals Totals) error {
	layout, err := template.New("page").Funcs(template.FuncMap{
		"number": number, "counted": counted, "decimal": decimal, "score": score, "percent": percent,
		"text": diff.Escape, "at": func(x float64) string { return strconv.FormatFloat(x, 'f', 1, 64) },
	}).Parse(pageSource)
	if err != nil {
		return err
	}
	// A browser hashes the style with plain line ends, whatever the checkout has.
	style := strings.ReplaceAll(styleSource, "\r\n", "\n")
	hash := sha256.Sum256([]byte(style))
	totals.Measure = cmp.Or(totals.Measure, "Jaccard")
	p := page{
		Totals: totals, Style: template.CSS(style), StyleHash: base64.StdEncoding.EncodeToString(hash[:]),
		Duplicates: c.duplicates, Identical: c.identical, Near: c.duplicates - c.identical,
		Kept: max(0, totals.Records-c.duplicates), ClusterCount: number(len(c.sizes)),
		Chart: newChart(&c.found, &c.missed, totals.Threshold),
	}
	if c.uncounted {
		p.ClusterCount = "over " + p.ClusterCount
	}
	if err := c.describeClusters(&p); err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	if err := layout.Execute(out, p); err != nil {
		return err
	}
	return out.Flush()
}

const largestListed = 8

func (c *Collector) describeClusters(p *page) error {
	if len(c.shown) > mostShown {
		c.prune()
	}
	for i, group := range slices.SortedFunc(maps.Values(c.shown), byScore) {
		view := clusterView{
			Anchor: fmt.Sprint("cluster-", i+1), KeepID: group.keepID, Size: group.size,
			Unshown: group.size - len(group.members), Score: group.members[0].score,
		}
		for _, m := range group.members {
			// An excerpt is too short to need cancelling, or to meet the work limit.
			segments, err := diff.Words(context.Background(), m.keep, m.duplicate, 0)
			if err != nil {
				return err
			}
			view.Members = append(view.Members, newMemberView(m, segments))
		}
		p.Clusters = append(p.Clusters, view)
	}
	if len(p.Clusters) > largestListed {
		largest := slices.SortedStableFunc(slices.Values(p.Clusters), func(a, b clusterView) int { return b.Size - a.Size })
		p.Largest = slices.DeleteFunc(largest[:largestListed], func(v clusterView) bool { return v.Size < 2 })
	}
	if c.pruned {
		p.LeftOut = fmt.Sprintf("Showing %d of %s clusters: the %d with the lowest scores, and the %d largest.",
			len(p.Clusters), p.ClusterCount, closestShown, largestShown)
	}
	return nil
}

// number groups the digits of a count in threes.
func number(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", number(n/1000), n%1000)
}

func signed(n int) string {
	switch {
	case n < 0:
		return "−" + number(-n)
	case n > 0:
		return "+" + number(n)
	}
	return "0"
}

func counted(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return number(n) + " " + many
}

func percent(part, whole int) string {
	share := 100 * float64(part) / float64(max(1, whole))
	switch {
	case part > 0 && share < 0.1:
		return "under 0.1%"
	case part < whole && share > 99.9:
		return "over 99.9%"
	}
	return fmt.Sprintf("%.1f%%", share)
}

// decimal writes a threshold in full, with at least two places.
func decimal(x float64) string {
	if math.Round(x*100)/100 == x {
		return strconv.FormatFloat(x, 'f', 2, 64)
	}
	return strconv.FormatFloat(x, 'f', -1, 64)
}

// score writes three places, and never rounds up to 1.
func score(x float64) string {
	if x < 1 {
		x = min(x, 0.999)
	}
	return strconv.FormatFloat(x, 'f', 3, 64)
}
