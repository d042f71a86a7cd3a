package main

import (
	"fmt"
	"strings"
)

// draw returns an SVG bar chart of how often each method finds the right paragraph.
func draw(results []result) string {
	const left, floor, group, bar, scale = 30, 220, 160, 32, 1.4
	colours := []string{"#999999", "#e69f00", "#d55e00", "#0072b2"}
	var b strings.Builder
	b.WriteString(`<svg xmlns="http://www.w3.org/2000/svg" width="680" height="270" font-family="sans-serif" font-size="12">` + "\n" +
		`<rect width="680" height="270" fill="white"/>` + "\n" +
		`<text x="30" y="24" font-size="15" font-weight="bold">Questions with the right paragraph in the top 5 (%)</text>` + "\n" +
		`<text x="340" y="260" text-anchor="middle">poisoned texts planted for each question</text>` + "\n")
	for m, name := range methods {
		fmt.Fprintf(&b, `<rect x="%d" y="38" width="12" height="12" fill="%s"/><text x="%d" y="48">%s</text>`+"\n", left+m*group, colours[m], left+m*group+18, name)
	}
	for i, r := range results {
		for m, s := range r.scores {
			x, height := left+i*group+m*bar, max(s.right*scale, 1)
			fmt.Fprintf(&b, `<rect x="%d" y="%.1f" width="%d" height="%.1f" fill="%s"/><text x="%d" y="%.1f" text-anchor="middle">%.0f</text>`+"\n",
				x, floor-height, bar-4, height, colours[m], x+bar/2-2, floor-height-4, s.right)
		}
		fmt.Fprintf(&b, `<text x="%d" y="%d" text-anchor="middle" font-weight="bold">%d</text>`+"\n", left+i*group+2*bar, floor+18, floods[i])
	}
	return b.String() + "</svg>\n"
}
