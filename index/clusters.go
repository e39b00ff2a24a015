package index

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"maps"
	"slices"
	"strings"
)

// A Cluster is a document to keep, and its near-duplicates.
type Cluster struct {
	Keep    string   `json:"keep"`
	Members []Member `json:"members"` // in order, without Keep
	// Bounded says that a bound on work may have left out a member.
	Bounded bool `json:"bounded,omitempty"`
}

// A Member is a near-duplicate in a cluster.
type Member struct {
	ID      string  `json:"id"`
	Jaccard float64 `json:"jaccard"`
	// Via is the member that Jaccard is measured to, if that is not the one to keep.
	Via string `json:"via,omitempty"`
}

// ClusterOptions say how to group documents.
type ClusterOptions struct {
	// Threshold is [DefaultThreshold] if zero.
	Threshold  float64
	Exhaustive bool
	// Transitive follows chains, so a member may be unlike the document to keep.
	Transitive bool
	// Documents, if set, are grouped in place of the index's own, with its settings.
	Documents iter.Seq2[Document, error]
	// OnOutcome sees each document with its best earlier match, in order.
	OnOutcome func(Outcome)
}

// Clusters groups the documents as [Index.Ingest] would deduplicate them: the first
// is kept, and each member is at or above the threshold with it. It yields the
// groups of two or more, in the order of their first documents, and stores nothing.
func (x *Index) Clusters(ctx context.Context, options ClusterOptions) iter.Seq2[Cluster, error] {
	return func(yield func(Cluster, error) bool) {
		g := grouping{nodes: map[uint32]*node{}}
		if err := g.build(ctx, x, options); err != nil {
			yield(Cluster{}, err)
			return
		}
		for _, cluster := range g.clusters() {
			if !yield(cluster, nil) {
				return
			}
		}
	}
}

// A grouping joins the documents that have a match, and holds no others.
type grouping struct {
	nodes   map[uint32]*node // by number in the throwaway index
	dropped []*node
}

type node struct {
	id      string
	order   uint64 // of arrival
	parent  *node  // towards the first of its group, which has none
	via     *node  // its most similar match
	jaccard float64
	bounded bool
}

func (n *node) root() *node {
	for ; n.parent != nil; n = n.parent {
		n.parent = cmp.Or(n.parent.parent, n.parent)
	}
	return n
}

func (g *grouping) build(ctx context.Context, x *Index, o ClusterOptions) (err error) {
	scratch, err := OpenThrowaway(ctx, x.sameAnalysis())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, scratch.Close()) }()
	ingest := IngestOptions{Threshold: o.Threshold, Exhaustive: o.Exhaustive, IDs: Label}
	if o.Transitive {
		// A chain may go on from any member, but from a twin no further than from its match.
		ingest.OnDuplicate = func(_ context.Context, _ Document, match Match) (Action, error) {
			if match.Jaccard == 1 {
				return Drop, nil
			}
			return KeepBoth, nil
		}
	}
	if o.Documents == nil {
		o.Documents = x.Documents(ctx)
	}
	var stored uint64
	return scratch.ingest(ctx, o.Documents, ingest, func(outcome *Outcome) bool {
		if outcome.Status == Stored {
			stored++
		}
		if outcome.Match != nil {
			g.join(outcome, stored, o.Transitive)
		}
		if o.OnOutcome != nil {
			o.OnOutcome(*outcome)
		}
		return true
	})
}

// orderOf places a stored document before those dropped after it.
func orderOf(number uint32) uint64 { return uint64(number+1) << 32 }

func (g *grouping) join(outcome *Outcome, stored uint64, transitive bool) {
	n := &node{id: strings.Clone(outcome.ID), order: orderOf(outcome.number), bounded: outcome.Bounded}
	if outcome.Status == Stored {
		g.nodes[outcome.number] = n
	} else {
		g.dropped = append(g.dropped, n)
		n.order = stored<<32 | uint64(len(g.dropped))
	}
	best := bestOf(outcome.matches)
	for i := range outcome.matches {
		c := &outcome.matches[i]
		if c.document == nil || c != best && !transitive {
			continue
		}
		other := g.nodes[c.number]
		if other == nil {
			other = &node{id: strings.Clone(c.document.ID), order: orderOf(c.number)}
			g.nodes[c.number] = other
		}
		if c == best {
			n.via, n.jaccard = other, c.jaccard
		}
		if other.via == nil {
			other.via, other.jaccard = n, c.jaccard
		}
		if a, b := n.root(), other.root(); a.order < b.order {
			b.parent = a
		} else if a != b {
			a.parent = b
		}
	}
}

func (g *grouping) clusters() []Cluster {
	nodes := slices.AppendSeq(g.dropped, maps.Values(g.nodes))
	slices.SortFunc(nodes, func(a, b *node) int { return cmp.Compare(a.order, b.order) })
	var clusters []Cluster
	places := map[*node]int{}
	for _, n := range nodes {
		root := n.root()
		if root == n {
			places[n], clusters = len(clusters), append(clusters, Cluster{Keep: n.id})
			continue
		}
		member := Member{ID: n.id, Jaccard: n.jaccard}
		if n.via != root {
			member.Via = n.via.id
		}
		cluster := &clusters[places[root]]
		cluster.Members, cluster.Bounded = append(cluster.Members, member), cluster.Bounded || n.bounded
	}
	return clusters
}
