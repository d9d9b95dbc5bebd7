package bench

// Cost against fleet size, as an SVG.

import (
	"fmt"
	"html"
	"math"
	"slices"
	"strings"
)

const (
	panelWidth, panelHeight = 230, 230
	// The plot's edges within a panel.
	plotLeft, plotRight, plotTop, plotBottom = 56, 200, 70, 190
)

var panels = []struct {
	title string
	of    func(*Life) float64
}{
	{"vCenter calls to create", func(l *Life) float64 { return float64(l.Create.Calls) }},
	{"Kubernetes writes to create", func(l *Life) float64 { return float64(l.Create.Writes) }},
	{"CPU seconds to create", func(l *Life) float64 { return l.Create.CPU }},
	{"Peak memory, MiB", (*Life).peakMiB},
}

// An axis is logarithmic, from one power of ten to another.
type axis struct{ low, high, from, to float64 }

func newAxis(values []float64, from, to float64) axis {
	low := math.Floor(math.Log10(slices.Min(values)))
	return axis{low, max(low+1, math.Ceil(math.Log10(slices.Max(values)))), from, to}
}

func (a axis) at(value float64) float64 {
	return a.from + (math.Log10(value)-a.low)/(a.high-a.low)*(a.to-a.from)
}

// Chart draws a panel for each cost and a line for each provider.
func (r *Report) Chart() string {
	var svg strings.Builder
	draw := func(format string, args ...any) { fmt.Fprintf(&svg, format+"\n", args...) }
	draw(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="sans-serif" font-size="11" fill="#333">`, len(panels)*panelWidth, panelHeight)
	draw(`<title>Cost against fleet size</title><rect width="100%%" height="100%%" fill="#fff"/>`)
	series, colours := [][]*Life{r.Lives, r.Others}, []string{"#0b66c3", "#b45309"}
	for i, lives := range series {
		if len(lives) > 0 {
			draw(`<text x="%d" y="20" font-size="13" fill="%s">● %s</text>`, plotLeft+i*110, colours[i], html.EscapeString(lives[0].Provider))
		}
	}
	for column, panel := range panels {
		// A logarithmic axis has no place for zero.
		plotted := func(lives []*Life) []*Life {
			return slices.DeleteFunc(slices.Clone(lives), func(l *Life) bool { return l.Create == nil || panel.of(l) <= 0 })
		}
		var sizes, values []float64
		for _, life := range plotted(slices.Concat(series...)) {
			sizes, values = append(sizes, float64(life.Machines)), append(values, panel.of(life))
		}
		if len(values) == 0 {
			continue
		}
		x, y := newAxis(sizes, plotLeft, plotRight), newAxis(values, plotBottom, plotTop)
		draw(`<g transform="translate(%d)"><text x="%d" y="46" font-weight="bold">%s</text>`, column*panelWidth, plotLeft, panel.title)
		for power := y.low; power <= y.high; power++ {
			tick := math.Pow(10, power)
			draw(`<path d="M%d %.1fH%d" stroke="#ddd"/><text x="%d" y="%.1f" text-anchor="end">%s</text>`, plotLeft, y.at(tick), plotRight, plotLeft-14, y.at(tick)+4, figure(tick))
		}
		for power := x.low; power <= x.high; power++ {
			tick := math.Pow(10, power)
			draw(`<text x="%.1f" y="%d" text-anchor="middle">%s</text>`, x.at(tick), plotBottom+16, figure(tick))
		}
		draw(`<text x="%d" y="%d" text-anchor="middle">machines</text>`, (plotLeft+plotRight)/2, plotBottom+32)
		for i, lives := range series {
			var points []string
			for _, life := range plotted(lives) {
				px, py := x.at(float64(life.Machines)), y.at(panel.of(life))
				points = append(points, fmt.Sprintf("%.1f,%.1f", px, py))
				draw(`<g fill="%s"><circle cx="%.1f" cy="%.1f" r="3"/><text x="%.1f" y="%.1f" text-anchor="middle">%s</text></g>`, colours[i], px, py, px, py-7, figure(panel.of(life)))
			}
			draw(`<polyline points="%s" fill="none" stroke="%s" stroke-width="1.5"/>`, strings.Join(points, " "), colours[i])
		}
		draw(`</g>`)
	}
	draw(`</svg>`)
	return svg.String()
}
