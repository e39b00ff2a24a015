// Package report writes the self-contained HTML page of a run that found duplicates.
package report

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/simidx/simidx/internal/diff"
)

// The bounds that keep the page quick, and the collector under about 80 MB.
const (
	closestShown = 150 // clusters with the lowest scores, which most need a look
	largestShown = 50
	mostShown    = closestShown + largestShown
	membersShown = 4
	excerptBytes = 12 << 10
	idBytes      = 300
	mostCounted  = 1_000_000 // clusters
)

// A Collector gathers what the page shows, in bounded memory. The zero value is
// ready. It is not safe for concurrent use.
type Collector struct {
	found, missed         histogram
	duplicates, identical int

	sizes     map[uint64]int // the duplicates of each cluster
	uncounted bool           // there were more than mostCounted clusters

	shown map[uint64]*cluster
	// Once shown has been pruned, a cluster must beat one of these to enter.
	pruned   bool
	scoreBar float64
	sizeBar  int
}

type cluster struct {
	key     uint64
	order   int // the duplicates found before it was first shown
	keepID  string
	size    int      // its duplicates, shown or not
	members []member // lowest score first
}

type member struct {
	id        string
	score     float64
	identical bool
	excerpt
}

// Add records one duplicate of a kept record. It copies what it retains.
func (c *Collector) Add(keepID, memberID string, score float64, keepText, memberText string) {
	identical := keepText == memberText
	c.duplicates++
	if identical {
		c.identical++
	}
	c.found.add(score)

	// Ids are only labels: two kept records may have the same one.
	key := xxhash.Sum64String(keepID)*31 + xxhash.Sum64String(keepText)
	group := c.admit(key, keepID, score)
	if group == nil {
		return
	}
	place := slices.IndexFunc(group.members, func(m member) bool {
		return score < m.score || score == m.score && m.identical && !identical
	})
	if place < 0 {
		place = len(group.members)
	}
	if place < membersShown {
		kept := group.members[:min(len(group.members), membersShown-1)]
		group.members = slices.Insert(kept, place, member{label(memberID), score, identical, newExcerpt(keepText, memberText)})
	}
}

// AddNearMiss records the best score of a record that was kept because that score
// was below the threshold.
func (c *Collector) AddNearMiss(score float64) { c.missed.add(score) }

// admit counts a duplicate, and returns its cluster if that may be shown.
func (c *Collector) admit(key uint64, keepID string, score float64) *cluster {
	if c.sizes == nil {
		c.sizes, c.shown = map[uint64]int{}, map[uint64]*cluster{}
	}
	size := c.sizes[key] + 1
	if size == 1 && len(c.sizes) == mostCounted {
		c.uncounted = true
	} else {
		c.sizes[key] = size
	}
	if group := c.shown[key]; group != nil {
		group.size++
		return group
	}
	if len(c.shown) == 2*mostShown {
		c.prune()
	}
	if c.pruned && score >= c.scoreBar && size <= c.sizeBar {
		return nil
	}
	c.shown[key] = &cluster{key: key, order: c.duplicates, keepID: label(keepID), size: size}
	return c.shown[key]
}

func byScore(a, b *cluster) int {
	return cmp.Or(cmp.Compare(a.members[0].score, b.members[0].score), a.order-b.order)
}

func bySize(a, b *cluster) int { return cmp.Or(b.size-a.size, a.order-b.order) }

// prune keeps only the closest and the largest clusters.
func (c *Collector) prune() {
	closest := slices.SortedFunc(maps.Values(c.shown), byScore)[:closestShown]
	largest := slices.SortedFunc(maps.Values(c.shown), bySize)[:largestShown]
	clear(c.shown)
	for _, group := range slices.Concat(closest, largest) {
		c.shown[group.key] = group
	}
	c.pruned, c.scoreBar, c.sizeBar = true, closest[closestShown-1].members[0].score, largest[largestShown-1].size
}

func label(id string) string {
	if len(id) > idBytes {
		return id[:diff.Boundary(id, idBytes)] + "…"
	}
	return strings.Clone(id)
}

// An excerpt is two texts, from shortly before their first difference.
type excerpt struct {
	keep, duplicate  string
	cutStart, cutEnd bool
}

func newExcerpt(keep, duplicate string) excerpt {
	const lead = 200
	var start int
	if max(len(keep), len(duplicate)) > excerptBytes && keep != duplicate {
		for start < min(len(keep), len(duplicate)) && keep[start] == duplicate[start] {
			start++
		}
		start = diff.Boundary(keep, start-lead)
	}
	keep, duplicate = keep[start:], duplicate[start:]
	return excerpt{
		keep:      strings.Clone(keep[:diff.Boundary(keep, excerptBytes)]),
		duplicate: strings.Clone(duplicate[:diff.Boundary(duplicate, excerptBytes)]),
		cutStart:  start > 0,
		cutEnd:    max(len(keep), len(duplicate)) > excerptBytes,
	}
}
