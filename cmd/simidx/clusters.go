package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/simidx/simidx/index"
	"github.com/simidx/simidx/internal/records"
)

type clustersFlags struct {
	input   *inputFlags
	options index.ClusterOptions
	html    string
}

func (a *app) clustersCommand() *cobra.Command {
	f := new(clustersFlags)
	cmd := &cobra.Command{
		Use:   "clusters [INPUT...]",
		Short: "Group near-duplicates",
		Long: `Group the records of files, or else the index's documents, as dedup would: the first
is the one to keep, and each member is at or above the threshold with it.

With --transitive a member needs only to match another member. Its score is with
that one, which the last column names ("via" in JSON).`,
		Example: `  simidx clusters corpus.jsonl --html clusters.html
  simidx clusters --index corpus.idx --transitive --json`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			ctx := cmd.Context()
			if err := a.checkPage(f.html, paths, f.input); err != nil {
				return err
			} else if len(paths) > 0 && !a.indexTyped {
				return a.clusterFiles(ctx, paths, f)
			}
			a.options.Memory /= 2 // clustering has an index of its own
			return a.withCorpus(ctx, paths, f.input, func(x *index.Index) error { return a.cluster(ctx, x, paths, nil, f) })
		},
	}
	f.input = addInputFlags(cmd)
	addThreshold(cmd, &f.options.Threshold)
	cmd.Flags().BoolVar(&f.options.Transitive, "transitive", false, "follow chains, so that a member may be unlike the one to keep")
	cmd.Flags().BoolVar(&f.options.Exhaustive, "exhaustive", false, "miss no pair: neither sample nor bound the work")
	cmd.Flags().StringVar(&f.html, "html", "", "show the clusters side by side in this `file`")
	return cmd
}

func (a *app) clusterFiles(ctx context.Context, paths []string, f *clustersFlags) (err error) {
	stream, err := a.openStream(paths, f.input.options)
	if err != nil {
		return err
	}
	defer closeInto(&err, stream)
	x, err := index.OpenThrowaway(ctx, a.options)
	if err != nil {
		return err
	}
	defer closeInto(&err, x)
	f.options.Documents = stream.documents(ctx)
	a.console.startProgress(stream.Progress)
	return stream.blame(a.cluster(ctx, x, paths, stream, f))
}

// cluster reads the stream, or the index if that is nil.
func (a *app) cluster(ctx context.Context, x *index.Index, paths []string, stream *stream, f *clustersFlags) (err error) {
	var input *records.Input
	if stream != nil {
		input = stream.Input
	}
	findings, err := newFindings(input, "", f.html)
	if err != nil {
		return err
	}
	defer findings.abort()
	if len(paths) == 0 {
		paths = []string{"the index"}
	}
	findings.describe(paths, f.options.Threshold, x)
	// With no report to write and no output, neither call can fail.
	f.options.OnOutcome = func(outcome index.Outcome) {
		if _ = findings.add(&outcome); stream != nil {
			_ = stream.advance(true)
		}
	}

	p := a.printer("keep", "member", "jaccard")
	if f.options.Transitive {
		p.header = append(p.header, "with")
	}
	clusters, members := 0, 0
	for cluster, err := range x.Clusters(ctx, f.options) {
		if a.console.stopProgress(); err != nil {
			return err
		} else if err := printCluster(p, cluster, f.options.Transitive); err != nil {
			return err
		}
		clusters, members = clusters+1, members+len(cluster.Members)
	}
	if err := cmp.Or(p.Close(), findings.commit()); err != nil {
		return err
	}
	a.console.stopProgress()
	summary := fmt.Sprintf("read %s in %s: %s with %s", count(findings.records, "record"), a.elapsed(), count(clusters, "cluster"), count(members, "duplicate"))
	if stream != nil {
		_ = stream.settle()
		summary += stream.passedOver()
	}
	a.console.note("%s", summary)
	for _, note := range findings.notes() {
		a.console.note("%s", note)
	}
	return nil
}

func printCluster(p *printer, cluster index.Cluster, transitive bool) error {
	if p.encoder != nil {
		return p.encoder.Encode(cluster)
	}
	for _, member := range cluster.Members {
		cells := []string{cluster.Keep, member.ID, p.number(member.Jaccard)}
		if transitive {
			cells = append(cells, cmp.Or(member.Via, cluster.Keep))
		}
		if err := p.row(cells...); err != nil {
			return err
		}
	}
	return nil
}
