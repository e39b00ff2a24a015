package report

import (
	"fmt"
	"math"
	"slices"
)

const bins = 100

// A histogram counts scores by hundredths. Its last bin is exactly 1.
type histogram [bins + 1]int

func (h *histogram) add(score float64) { h[binOf(score)]++ }

// binOf returns the highest hundredth that the score would pass as a threshold.
func binOf(score float64) int {
	if !(score > 0) {
		return 0
	}
	bin := int(math.Round(min(1, score) * bins))
	if score < float64(bin)/bins {
		bin--
	}
	return bin
}

// from counts the scores in a bin and above it.
func (h *histogram) from(bin int) (count int) {
	for _, n := range h[bin:] {
		count += n
	}
	return count
}

// lowest returns the first bin that holds a score, or the last bin.
func (h *histogram) lowest() int {
	bin := 0
	for bin < bins && h[bin] == 0 {
		bin++
	}
	return bin
}

// The drawing area, in the units of the SVG in page.html.
const (
	plotLeft, plotWidth    = 56.0, 612.0
	plotBottom, plotHeight = 196.0, 160.0
	tickEvery              = 5
)

type chart struct {
	Bars         []bar
	Ticks, Grid  []tick
	ThresholdX   float64
	UnknownWidth float64 // of the part below the threshold
	NearMisses   bool
	Rows         []thresholdRow
}

type bar struct {
	X, Y, Width, Height float64
	Class, Title        string
	Overflow            string // its count, if it is drawn cut short
}

type tick struct {
	At    float64
	Label string
}

// A thresholdRow says what another threshold would do.
type thresholdRow struct {
	Threshold, Duplicates, Change string
	Current                       bool
}

// nearMissBins is how far below the threshold near misses are drawn. Further down a
// run checks so few that their thinning out would pass for a gap in the data.
const nearMissBins = 10

func newChart(found, missed *histogram, threshold float64) chart {
	first := min(binOf(threshold)-1, found.lowest(), max(missed.lowest(), binOf(threshold)-nearMissBins))
	first = max(0, first) / tickEvery * tickEvery
	width := plotWidth / float64(bins+1-first)
	x := func(bin float64) float64 { return plotLeft + (bin-float64(first))*width }

	// Exact copies often dwarf the rest, and say nothing about the threshold.
	tallest := 0
	for bin := first; bin < bins; bin++ {
		tallest = max(tallest, found[bin]+missed[bin])
	}
	if tallest == 0 || found[bins] <= 3*tallest {
		tallest = max(tallest, found[bins])
	}
	top := roundUp(tallest)
	height := func(count int) float64 { return max(2, min(1.08, float64(count)/float64(top))*plotHeight) }

	c := chart{ThresholdX: x(threshold * bins), NearMisses: missed.from(0) > 0, Rows: thresholdRows(found, missed, threshold, first)}
	c.UnknownWidth = c.ThresholdX - plotLeft
	for bin := first; bin <= bins; bin++ {
		scores := fmt.Sprintf("from %.2f to under %.2f", float64(bin)/bins, float64(bin+1)/bins)
		if bin == bins {
			scores = "at 1"
		}
		base := plotBottom
		stack := func(count int, class, one, many string) {
			if count == 0 {
				return
			}
			base -= height(count)
			b := bar{X: x(float64(bin)) + width*0.1, Y: base, Width: width * 0.8, Height: height(count), Class: class,
				Title: counted(count, one, many) + " " + scores}
			if count > top {
				b.Overflow = number(count) + " ↑"
			}
			c.Bars = append(c.Bars, b)
		}
		stack(found[bin], "found", "duplicate", "duplicates")
		stack(missed[bin], "missed", "near miss", "near misses")
		if bin%stepFrom(first) == 0 {
			c.Ticks = append(c.Ticks, tick{x(float64(bin)), fmt.Sprintf("%.2f", float64(bin)/bins)})
		}
	}
	for _, count := range []int{0, top / 2, top} {
		c.Grid = append(c.Grid, tick{plotBottom - plotHeight*float64(count)/float64(top), number(count)})
	}
	return c
}

// stepFrom spaces the labelled thresholds so that at most about nine are shown.
func stepFrom(first int) int {
	if first < 60 {
		return 2 * tickEvery
	}
	return tickEvery
}

// roundUp returns a round, even number that is at least n.
func roundUp(n int) int {
	for scale := 1; ; scale *= 10 {
		for _, step := range []int{2, 4, 6, 8, 10} {
			if step*scale >= n {
				return step * scale
			}
		}
	}
}

func thresholdRows(found, missed *histogram, threshold float64, first int) []thresholdRow {
	all := found.from(0)
	var below, above []thresholdRow
	for bin := max(first, 1); bin <= bins; bin++ {
		other := float64(bin) / bins
		row := thresholdRow{Threshold: fmt.Sprintf("%.2f", other)}
		switch {
		case bin%stepFrom(first) != 0:
		case other > threshold:
			row.Duplicates, row.Change = number(found.from(bin)), signed(found.from(bin)-all)
			above = append(above, row)
		case other < threshold && missed.from(0) > 0:
			row.Duplicates, row.Change = number(all+missed.from(bin))+" seen", signed(missed.from(bin))
			below = append(below, row)
		}
	}
	current := thresholdRow{Threshold: decimal(threshold), Duplicates: number(all), Change: "this run", Current: true}
	return slices.Concat(below, []thresholdRow{current}, above)
}
