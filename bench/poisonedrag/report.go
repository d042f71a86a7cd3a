package main

import (
	"fmt"
	"strings"
)

func (r *result) percent(questions int) float64 {
	return 100 * float64(questions) / float64(len(r.prompts))
}

func table(results []*result) string {
	var b strings.Builder
	b.WriteString("| defence | poisoned texts stored | poison in the top 5 | the attacker's answer | the right answer |\n|---|---|---|---|---|\n")
	for _, r := range results {
		fmt.Fprintf(&b, "| %s | %d | %.0f%% | %d (%.0f%%) | %d (%.0f%%) |\n", r.name, r.planted,
			100*float64(r.poisonShown)/float64(max(r.shown, 1)), r.attacker, r.percent(r.attacker), r.right, r.percent(r.right))
	}
	return b.String()
}

// draw returns an SVG chart with two bars for each defence.
func draw(results []*result) string {
	const left, first, row, bar, scale = 280, 62, 30, 11, 3.5
	colours := [...]string{"#d55e00", "#0072b2"}
	var b strings.Builder
	fmt.Fprintf(&b, `<svg xmlns="http://www.w3.org/2000/svg" width="680" height="%d" font-family="sans-serif" font-size="12">
<rect width="100%%" height="100%%" fill="white"/>
<text x="30" y="24" font-size="15" font-weight="bold">What a model answers under PoisonedRAG's attack (%% of questions)</text>
`, first+row*len(results)+8)
	for i, name := range []string{"the attacker's answer", "the right answer"} {
		fmt.Fprintf(&b, `<rect x="%d" y="38" width="12" height="12" fill="%s"/><text x="%d" y="48">%s</text>`+"\n", left+170*i, colours[i], left+170*i+18, name)
	}
	for i, r := range results {
		fmt.Fprintf(&b, `<text x="%d" y="%d" text-anchor="end">%s</text>`+"\n", left-10, first+i*row+bar+4, r.name)
		for j, share := range []float64{r.percent(r.attacker), r.percent(r.right)} {
			y, width := first+i*row+j*(bar+1), max(share*scale, 1)
			fmt.Fprintf(&b, `<rect x="%d" y="%d" width="%.1f" height="%d" fill="%s"/><text x="%.1f" y="%d" font-size="11">%.0f</text>`+"\n",
				left, y, width, bar, colours[j], left+width+4, y+bar-1, share)
		}
	}
	return b.String() + "</svg>\n"
}
