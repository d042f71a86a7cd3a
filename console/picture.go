package console

import (
	"fmt"
	"slices"

	"github.com/memgate/memgate/ledger"
	"github.com/memgate/memgate/trust"
)

// A picture is some records in columns, each to the right of its sources.
type picture struct {
	Width, Height int
	Boxes         []box
	Arrows        []string // as paths
	// More is how many records it leaves out.
	More int
}

type box struct {
	ledger.Ref
	X, Y int
	// Level is empty if the record has gone, or is in another collection.
	Level      trust.Level
	Note, Link string
	IsCentre   bool
}

const (
	mostBoxes           = 40
	boxWidth, boxHeight = 150, 44
	boxGapX, boxGapY    = 52, 12
)

// draw takes the records that are nearest to centres. from has each record's sources.
func draw(records, centres []ledger.Ref, from map[ledger.Ref][]ledger.Ref) picture {
	into := map[ledger.Ref][]ledger.Ref{}
	for _, r := range records {
		for _, source := range from[r] {
			into[source] = append(into[source], r)
		}
	}
	var order []ledger.Ref
	column := map[ledger.Ref]int{}
	take := func(r ledger.Ref, at int) {
		if _, taken := column[r]; !taken && len(order) < mostBoxes {
			order, column[r] = append(order, r), at
		}
	}
	spread := func(next int) {
		for ; next < len(order); next++ {
			r := order[next]
			for _, source := range from[r] {
				take(source, column[r]-1)
			}
			for _, made := range into[r] {
				take(made, column[r]+1)
			}
		}
	}
	for _, r := range slices.Concat(centres, records) { // some may be joined only through a version that is not known
		next := len(order)
		take(r, 0)
		spread(next)
	}
	p := picture{More: len(records) - len(order)}
	p.place(order, column, from)
	for i := range p.Boxes {
		p.Boxes[i].IsCentre = slices.Contains(centres, p.Boxes[i].Ref)
	}
	return p
}

func (p *picture) place(order []ledger.Ref, column map[ledger.Ref]int, from map[ledger.Ref][]ledger.Ref) {
	first := 0
	for _, c := range column {
		first = min(first, c)
	}
	bottom, at := map[int]int{}, map[ledger.Ref]box{}
	for _, r := range order {
		b := box{Ref: r, X: 2 + (column[r]-first)*(boxWidth+boxGapX), Y: max(bottom[column[r]], 2)}
		if i := slices.IndexFunc(from[r], func(source ledger.Ref) bool { return at[source].Y > 0 }); i >= 0 {
			b.Y = max(b.Y, at[from[r][i]].Y) // level with a source, if there is room
		}
		bottom[column[r]] = b.Y + boxHeight + boxGapY
		p.Boxes, at[r] = append(p.Boxes, b), b
		p.Width, p.Height = max(p.Width, b.X+boxWidth+boxGapX), max(p.Height, b.Y+boxHeight+2)
	}
	for _, b := range p.Boxes {
		for _, source := range from[b.Ref] {
			if a, shown := at[source]; shown && source != b.Ref {
				x1, y1, x2, y2 := a.X+boxWidth, a.Y+boxHeight/2, b.X, b.Y+boxHeight/2
				p.Arrows = append(p.Arrows, fmt.Sprintf("M%d %d C%d %[2]d %[4]d %[5]d %[6]d %[5]d", x1, y1, x1+boxGapX/2, x2-boxGapX/2, y2, x2))
			}
		}
	}
}
