package main

import (
	"context"
	"os"

	"github.com/simidx/simidx/index"
	"github.com/simidx/simidx/internal/diff"
	"github.com/simidx/simidx/rerank"
)

type hitPrinter struct {
	*printer
	console  *console
	showWork bool
	hits     int
}

func (p *hitPrinter) printAll(ctx context.Context, found answer) error {
	if w := found.Work; p.showWork {
		p.console.note("work: depth %d, %d bucket entries, %d candidates, %d compared, %d at the threshold", w.Depth, w.Entries, w.Candidates, w.Compared, w.Matches)
	}
	for i := range found.Hits {
		p.hits++
		printHit := p.printRow
		if p.encoder != nil {
			printHit = p.printJSON
		}
		if err := printHit(ctx, &found, &found.Hits[i]); err != nil {
			return err
		}
	}
	return nil
}

func (p *hitPrinter) printJSON(_ context.Context, found *answer, hit *index.Hit) error {
	line, err := hit.MarshalWith(struct {
		Query string `json:"query,omitempty"`
		ID    string `json:"id"`
	}{found.id, hit.ID}, struct {
		Meta map[string]string `json:"meta,omitempty"`
		*rerank.Explanation
	}{hit.Meta, hit.Explanation})
	if err == nil {
		_, err = p.out.Write(append(line, '\n'))
	}
	return err
}

func (p *hitPrinter) printRow(ctx context.Context, found *answer, hit *index.Hit) error {
	header, cells := []string{"id"}, []string{hit.ID}
	if found.id != "" {
		header, cells = []string{"query", "id"}, []string{found.id, hit.ID}
	}
	for _, column := range hit.Columns() {
		header, cells = append(header, column.Key), append(cells, p.score(column))
	}
	if p.terminal && hit.Explanation == nil {
		header, cells = append(header, "text"), append(cells, snippet(hit.Text))
	}
	p.header = header
	if err := p.row(cells...); err != nil || hit.Explanation == nil {
		return err
	}
	p.rows = 0 // each hit gets its own header, above its explanation
	if err := p.flush(); err != nil {
		return err
	}
	if err := (diff.Printer{Colour: diff.Coloured(os.Stdout)}).Print(ctx, p.out, found.text, hit.Text, hit.Explanation.Passages); err != nil {
		return err
	}
	return p.out.WriteByte('\n')
}
