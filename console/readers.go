package console

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/memgate/memgate/ledger"
	"github.com/memgate/memgate/trust"
)

// A reader is one author or else one operator, with their reads of a trace's records. One stands for all who gave no name.
type reader struct {
	caller
	Reads       int
	First, Last time.Time
	IDs         []string // the first few
	Changes     int      // afterwards
}

type caller struct{ Author, Operator string }

func callerOf(e ledger.Entry) caller {
	if e.Author != "" {
		return caller{Author: e.Author}
	}
	return caller{Operator: e.Operator}
}

func readersOf(trace ledger.Trace) []reader {
	all := map[caller]reader{}
	for _, e := range trace.Served {
		r := all[callerOf(e)]
		r.caller, r.Reads, r.First, r.Last = callerOf(e), r.Reads+1, cmp.Or(r.First, e.Time), e.Time
		for _, record := range e.Records {
			if len(r.IDs) < 5 && !slices.Contains(r.IDs, record.ID) {
				r.IDs = append(r.IDs, record.ID)
			}
		}
		all[r.caller] = r
	}
	for _, e := range trace.Afterwards {
		r := all[callerOf(e)]
		r.Changes++
		all[callerOf(e)] = r
	}
	return slices.SortedFunc(maps.Values(all), func(a, b reader) int {
		return cmp.Or(a.First.Compare(b.First), cmp.Compare(a.Author, b.Author), cmp.Compare(a.Operator, b.Operator))
	})
}

// A spread is how far a trace has got.
type spread struct {
	Readers list[reader]
	Copies  list[ledger.Copy]
}

func spreadOf(v *visit, trace ledger.Trace) spread {
	return spread{paged(v, "readers", readersOf(trace)), paged(v, "copies", trace.Copies)}
}

type readersPage struct {
	spread
	Author  string
	Picture picture
}

// readers is a page of its own, since it follows all of an author's work.
func (c *Console) readers(v *visit) error {
	if c.opts.Ledger == nil {
		return errNoLedger
	}
	author := v.query.Get("author")
	trace, err := c.opts.Ledger.TraceAuthor(v.ctx, c.store, author)
	if err != nil {
		return err
	}
	p := readersPage{spreadOf(v, trace), author, pictureOf(trace, c.admin.Name)}
	for i, b := range p.Picture.Boxes {
		if b.Collection == c.admin.Name {
			p.Picture.Boxes[i].Link = link("record", "id", b.ID)
		}
	}
	return show(v, "readers", "authors", "Who was served "+author, p)
}

// pictureOf draws a trace from the records that have no source in it.
func pictureOf(trace ledger.Trace, collection string) picture {
	var records, roots []ledger.Ref
	from, traced := map[ledger.Ref][]ledger.Ref{}, map[ledger.Ref]ledger.Traced{}
	for _, r := range trace.Records {
		records, from[r.Ref], traced[r.Ref] = append(records, r.Ref), r.From, r
		if len(r.From) == 0 {
			roots = append(roots, r.Ref)
		}
	}
	p := draw(records, roots, from)
	for i, b := range p.Boxes {
		p.Boxes[i].describe(traced[b.Ref].Now, collection, "gone or restored")
	}
	return p
}

// describe gives b its level. With none, it says where the record is instead.
func (b *box) describe(level trust.Level, collection, ifGone string) {
	b.Level, b.Note = level, cmp.Or(string(level), ifGone)
	if b.Collection != collection {
		b.Level, b.Note = "", "in "+b.Collection
	}
}
