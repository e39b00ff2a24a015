package topics

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"strings"
)

//go:embed report.html
var reportTemplate string

// A Report is what [Report.WriteHTML] draws. Only Topics is needed.
type Report struct {
	Title       string
	Documents   int
	Topics      []Topic     // from [Model.Topics]
	Curve       []Candidate // from [Auto]
	Batches     int
	Persistence [][]int // from [Model.Persistence], for as many batches and terms
}

type card struct {
	Topic
	Hue   int
	Label string
	Width float64 // of its share, against the largest
	Bars  []bar
}

type bar struct {
	Term
	Width   float64
	Batches int
	Missed  bool // some batch lacks it
}

type point struct {
	Candidate
	X, Y, LabelY float64
	Coarse       bool
}

// WriteHTML writes one page, which has no script and loads nothing.
func (r Report) WriteHTML(w io.Writer) error {
	page, err := template.New("topics").Funcs(template.FuncMap{
		"percent": func(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) },
	}).Parse(reportTemplate)
	if err != nil {
		return err
	}
	return page.Execute(w, struct {
		Report
		Cards  []card
		Points []point
	}{r, r.cards(), r.points()})
}

func (r Report) cards() []card {
	largest := 0.0
	for _, topic := range r.Topics {
		largest = max(largest, topic.Share)
	}
	cards := make([]card, len(r.Topics))
	for k, topic := range r.Topics {
		const goldenAngle = 137 // keeps neighbours' colours apart
		c := card{Topic: topic, Hue: (215 + goldenAngle*k) % 360, Width: topic.Share / largest}
		var label []string
		for rank, term := range topic.Terms {
			b := bar{Term: term, Width: term.Weight / topic.Terms[0].Weight}
			if k < len(r.Persistence) && rank < len(r.Persistence[k]) {
				b.Batches = r.Persistence[k][rank]
				b.Missed = b.Batches < r.Batches
			}
			c.Bars, label = append(c.Bars, b), append(label, term.Text)
		}
		c.Label = strings.Join(label[:min(4, len(label))], " ")
		cards[k] = c
	}
	return cards
}

// points places the curve in the template's 680 × 200 drawing.
func (r Report) points() []point {
	highest := 1e-4
	for _, c := range r.Curve {
		highest = max(highest, c.Divergence)
	}
	points := make([]point, len(r.Curve))
	for i, c := range r.Curve {
		x, y := 680*(float64(i)+0.5)/float64(len(r.Curve)), 168-144*c.Divergence/highest
		points[i] = point{Candidate: c, X: x, Y: y, LabelY: y - 10, Coarse: c.Fit < MinFit}
	}
	return points
}
