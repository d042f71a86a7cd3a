// Command chart draws what BenchmarkSearch has printed for 100,000 rows, as SVG.
//
//	go run ./bench/chart <results.txt >docs/cost.svg
package main

import (
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	result  = regexp.MustCompile(`BenchmarkSearch/([\w-]+)/label/100000/(\d+%) +(\S+) +n +\d+ +p50 +([\d.]+) ms`)
	colours = map[string]string{"unfiltered": "#999999", "hand-written": "#e69f00", "memgate": "#0072b2"}
	series  = []string{"unfiltered", "hand-written", "memgate"}
)

// A panel is one backend's times, in milliseconds, for each share of eligible rows.
type panel struct {
	backend string
	shares  []string
	times   map[string][]float64
}

func main() {
	results, err := io.ReadAll(os.Stdin)
	if err == nil {
		err = draw(os.Stdout, string(results))
	}
	if err != nil {
		log.Fatal(err)
	}
}

func parse(results string) (panels []*panel) {
	for _, m := range result.FindAllStringSubmatch(results, -1) {
		if len(panels) == 0 || panels[len(panels)-1].backend != m[1] {
			panels = append(panels, &panel{backend: m[1], times: map[string][]float64{}})
		}
		p := panels[len(panels)-1]
		if !slices.Contains(p.shares, m[2]) {
			p.shares = append(p.shares, m[2])
		}
		if ms, err := strconv.ParseFloat(m[4], 64); err == nil && colours[m[3]] != "" {
			p.times[m[3]] = append(p.times[m[3]], ms)
		}
	}
	return panels
}

const width, floor, height = 210, 230, 140

func draw(w io.Writer, results string) error {
	panels := parse(results)
	if len(panels) == 0 {
		return errors.New("standard input has no results of BenchmarkSearch at 100,000 rows")
	}
	var b strings.Builder
	fmt.Fprintf(&b, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="280" font-family="sans-serif" font-size="12">
<rect width="100%%" height="100%%" fill="white"/>
<text x="20" y="24" font-size="15" font-weight="bold">Milliseconds for a search of 100,000 rows, by the share that is eligible</text>
`, 20+width*max(len(panels), 3))
	for i, name := range series {
		fmt.Fprintf(&b, `<rect x="%d" y="38" width="12" height="12" fill="%s"/><text x="%d" y="48">%s</text>`+"\n", 20+130*i, colours[name], 38+130*i, name)
	}
	for i, p := range panels {
		p.draw(&b, 20+i*width)
	}
	_, err := io.WriteString(w, b.String()+"</svg>\n")
	return err
}

// draw gives the panel a scale of its own, from 0 to its slowest time.
func (p *panel) draw(b *strings.Builder, left int) {
	top := 0.0
	for _, times := range p.times {
		top = max(top, slices.Max(times))
	}
	x := func(i int) int { return left + 45 + 45*i }
	fmt.Fprintf(b, `<path d="M%d %dV%dH%d" fill="none" stroke="#444"/><g text-anchor="end"><text x="%d" y="%d">%.3g</text><text x="%[5]d" y="%[3]d">0</text></g>`+"\n",
		left+32, floor-height, floor, left+width-15, left+28, floor-height+8, top)
	fmt.Fprintf(b, `<text x="%d" y="%d" text-anchor="middle" font-weight="bold">%s</text>`+"\n", left+112, floor+38, p.backend)
	for i, share := range p.shares {
		fmt.Fprintf(b, `<text x="%d" y="%d" text-anchor="middle">%s</text>`+"\n", x(i), floor+16, share)
	}
	for _, name := range series {
		var points []string
		for i, ms := range p.times[name] {
			points = append(points, fmt.Sprintf("%d,%.1f", x(i), floor-ms/top*height))
		}
		fmt.Fprintf(b, `<polyline points="%s" fill="none" stroke="%s" stroke-width="2"/>`+"\n", strings.Join(points, " "), colours[name])
	}
}
