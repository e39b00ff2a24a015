package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/simidx/simidx/index"
	"github.com/simidx/simidx/topics"
)

// show writes what the flags ask for. x is nil if no documents were read.
func (r *topicsRun) show(ctx context.Context, x *index.Index) (err error) {
	f := r.flags
	r.report.Topics, r.report.Documents = r.model.Topics(f.terms, f.typical), r.model.Documents()
	if r.page != nil {
		if err := r.report.WriteHTML(r.page); err != nil {
			return err
		}
		if err := r.page.commit(); err != nil {
			return err
		}
	}
	// The largest come first, so the empty ones are last.
	if filled := slices.IndexFunc(r.report.Topics, func(t topics.Topic) bool { return t.Share == 0 }); filled >= 0 {
		defer r.console.note("only %d of the %d topics got any words, from %s; add documents, or ask for --topics %[1]d",
			filled, len(r.report.Topics), count(r.report.Documents, "document"))
	}
	p := r.printer()
	defer closeInto(&err, p)
	if f.curve {
		return printCurve(p, r.report.Curve)
	}
	r.drawCurve()
	switch {
	case f.documents:
		return r.printMixtures(ctx, p, x)
	case len(f.infer) > 0:
		return r.printInferred(p)
	}
	return r.printTopics(ctx, p, x)
}

func (r *topicsRun) printTopics(ctx context.Context, p *printer, x *index.Index) error {
	p.header = []string{"topic", "share", "terms and typical documents"}
	for k, topic := range r.report.Topics {
		line := struct {
			topics.Topic
			Persistent []string `json:"persistent,omitzero"`
			Batches    []int    `json:"batches,omitzero"` // for each term
		}{Topic: topic}
		if r.report.Batches > 0 {
			line.Persistent, line.Batches = []string{}, r.report.Persistence[k]
		}
		var terms, ids []string
		for rank, term := range topic.Terms {
			if terms = append(terms, term.Text); r.report.Batches > 0 && line.Batches[rank] == r.report.Batches {
				line.Persistent = append(line.Persistent, term.Text)
			}
		}
		rows := [][]string{{strconv.Itoa(k), p.number(topic.Share), strings.Join(terms, " ")}}
		if p.table != nil {
			rows = append(rows, r.detailRows(ctx, x, topic, line.Persistent)...)
		} else {
			for _, typical := range topic.Typical {
				ids = append(ids, typical.ID)
			}
			if rows[0] = append(rows[0], strings.Join(ids, ", ")); line.Persistent != nil {
				rows[0] = append(rows[0], strings.Join(line.Persistent, " "))
			}
		}
		for _, cells := range rows {
			if err := p.print(line, cells...); err != nil {
				return err
			}
		}
	}
	return nil
}

// detailRows go below a topic's terms on a terminal.
func (r *topicsRun) detailRows(ctx context.Context, x *index.Index, topic topics.Topic, persistent []string) (rows [][]string) {
	if persistent != nil {
		rows = append(rows, []string{"", "", fmt.Sprintf("  in all %d batches: %s", r.report.Batches, cmp.Or(strings.Join(persistent, " "), "none"))})
	}
	for _, typical := range topic.Typical {
		detail := fmt.Sprintf("  %3.0f%%  %s", 100*typical.Weight, typical.ID)
		if x != nil {
			if document, err := x.Get(ctx, typical.ID); err == nil {
				detail += "  " + snippet(document.Text)
			}
		}
		rows = append(rows, []string{"", "", detail})
	}
	return rows
}

type mixtureRow struct {
	ID     string    `json:"id,omitempty"`
	Text   string    `json:"text,omitempty"`
	Topics []float64 `json:"topics"`
	Terms  int       `json:"terms"` // the words that the model knows
}

func (m mixtureRow) print(p *printer, label string) error {
	var cells []string
	if p.encoder == nil {
		cells = append(cells, label)
		for k, weight := range m.Topics {
			if cells = append(cells, p.number(weight)); len(p.header) < len(cells) {
				p.header = append(p.header, strconv.Itoa(k))
			}
		}
	}
	return p.print(m, cells...)
}

func (r *topicsRun) printInferred(p *printer) error {
	p.header = []string{"text"}
	for _, text := range r.flags.infer {
		row := mixtureRow{Text: text}
		if row.Topics, row.Terms = r.model.Infer(text); row.Terms == 0 {
			r.console.note("the model knows no word of %q, so its mixture is only the prior", snippet(text))
		}
		if err := row.print(p, snippet(text)); err != nil {
			return err
		}
	}
	return nil
}

func (r *topicsRun) printMixtures(ctx context.Context, p *printer, x *index.Index) error {
	p.header = []string{"id"}
	for mixture, err := range r.model.Mixtures(ctx, r.documents(ctx, x), r.options.Workers) {
		if err == nil {
			err = mixtureRow{ID: mixture.ID, Topics: mixture.Topics, Terms: mixture.Known}.print(p, mixture.ID)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func printCurve(p *printer, curve []topics.Candidate) error {
	p.header = []string{"topics", "divergence", "fit", "chosen"}
	for _, c := range curve {
		if err := p.print(c, strconv.Itoa(c.Topics), p.number(c.Divergence), p.number(c.Fit), strconv.FormatBool(c.Chosen)); err != nil {
			return err
		}
	}
	return nil
}

// drawCurve shows on standard error why --topics auto chose as it did.
func (r *topicsRun) drawCurve() {
	const width = 30
	highest := 1e-4
	for _, c := range r.report.Curve {
		highest = max(highest, c.Divergence)
	}
	for i, c := range r.report.Curve {
		if i == 0 {
			r.console.note("topics   fit  KL divergence")
		}
		remark := ""
		if c.Chosen {
			remark = " <- chosen"
		} else if c.Fit < topics.MinFit {
			remark = " (too few to fit)"
		}
		r.console.note("%6d  %3d%%  %7.4f %s%s", c.Topics, int(100*c.Fit), c.Divergence, strings.Repeat("#", int(width*c.Divergence/highest)), remark)
	}
}
