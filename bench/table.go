package main

import (
	"cmp"
	"fmt"
	"html"
	"slices"
	"strings"
	"time"
)

const tableHead = "| row | program | wall | CPU | peak RSS | time ÷ simidx's | target | outcome |\n|---|---|--:|--:|--:|--:|---|---|"

func tableLine(r row, line, ours result) string {
	var name, wall, cpu, peak, ratio, target string
	if line.program == ourselves {
		name, target = r.String(), r.target()
	} else if ours.err == nil && line.err == nil {
		ratio = fmt.Sprintf("%.1f×", line.wall.Seconds()/ours.wall.Seconds())
	}
	if line.err != nil {
		line.notes = []string{"failed"}
	} else if wall = duration(line.wall); !line.inside {
		cpu, peak = duration(line.cpu), fmt.Sprint(line.peak>>20, " MiB")
	}
	return "| " + strings.Join([]string{name, line.program, wall, cpu, peak, ratio, target, strings.Join(line.notes, "; ")}, " | ") + " |"
}

func duration(d time.Duration) string {
	switch seconds := d.Seconds(); {
	case seconds < 1e-3:
		return fmt.Sprintf("%.3g µs", seconds*1e6)
	case seconds < 0.1:
		return fmt.Sprintf("%.3g ms", seconds*1e3)
	default:
		return fmt.Sprintf("%.2f s", seconds)
	}
}

// drawChart makes a bar for each program's wall time, fastest first.
func drawChart(results []result) string {
	const left, longest, top, step = 110, 440, 48, 32
	results = slices.SortedFunc(slices.Values(results), func(a, b result) int { return cmp.Compare(a.wall, b.wall) })
	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="640" height="%d" font-family="sans-serif" font-size="14" fill="#1f2328" role="img">
<rect width="100%%" height="100%%" rx="6" fill="#fff"/>
<text x="16" y="28" font-weight="bold">Deduplicating the benchmark corpus: wall time, shorter is better</text>
`, top+step*len(results)+8)
	for i, r := range results {
		y, colour := top+step*i, "#afb8c1"
		if r.program == ourselves {
			colour = "#0969da"
		}
		width := longest * r.wall.Seconds() / results[len(results)-1].wall.Seconds()
		fmt.Fprintf(&svg, `<text x="%d" y="%d" text-anchor="end">%s</text><rect x="%d" y="%d" width="%.1f" height="22" fill="%s"/><text x="%.1f" y="%d">%s</text>`+"\n",
			left-10, y+16, html.EscapeString(r.program), left, y, width, colour, left+width+8, y+16, duration(r.wall))
	}
	return svg.String() + "</svg>\n"
}
