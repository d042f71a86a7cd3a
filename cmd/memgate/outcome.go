package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/admin"
	"github.com/memgate/memgate/internal/table"
	"github.com/memgate/memgate/trust"
)

// sampleSize is how many records an outcome shows.
const sampleSize = 10

// An outcome is what a command that changes records prints.
type outcome struct {
	Changed int  `json:"changed"`
	DryRun  bool `json:"dry_run"`
	// Erased is how many versions a delete has erased from the ledger.
	Erased *int `json:"erased,omitempty"`
	// Copies is how many records --after-reading has added to the selectors' matches.
	Copies *int `json:"may_be_copies,omitempty"`
	// IDs and Elsewhere are the records that forget has deleted, and the other collections that may have more.
	IDs       []string `json:"ids,omitempty"`
	Elsewhere []string `json:"elsewhere,omitempty"`
	*Preview
	*Remainder
}

// A Preview is what a dry run adds to its count.
type Preview struct {
	Matched int `json:"matched"`
	// ThroughLineage is how many records would change that the selectors do not match.
	ThroughLineage int       `json:"through_lineage"`
	Sample         []hitJSON `json:"sample"`
	hits           []memgate.Hit
}

// A Remainder is what a release has left in quarantine.
type Remainder struct {
	StillHeld int    `json:"still_held"`
	Held      []held `json:"held"` // a sample, led by the selectors' matches
}

type held struct {
	ID    string   `json:"id"`
	Holds []string `json:"holds"`
}

func preview(ctx context.Context, s *memgate.Store, where filter.Expr, dry *table.DryRun) (*Preview, error) {
	codec, unmatched := admin.Of(s).Codec, dry.Patched()
	p := &Preview{Sample: []hitJSON{}}
	for h, err := range s.List(ctx, memgate.Selection{Where: where}) {
		if err != nil {
			return nil, err
		}
		p.Matched++
		if p.Matched <= sampleSize {
			p.hits = append(p.hits, h)
			p.Sample = append(p.Sample, asJSON(h))
		}
		delete(unmatched, codec.RowID(h.ID))
	}
	p.ThroughLineage = len(unmatched)
	return p, nil
}

func stillHeld(ctx context.Context, s *memgate.Store, where filter.Expr) (*Remainder, error) {
	r := &Remainder{Held: []held{}}
	for _, part := range []filter.Expr{where, filter.Not(where)} {
		for h, err := range s.List(ctx, memgate.Selection{Where: filter.And(memgate.Quarantined(), part)}) {
			if err != nil {
				return nil, err
			}
			r.StillHeld++
			if r.StillHeld <= sampleSize {
				r.Held = append(r.Held, held{h.ID, h.Provenance.QuarantinedBy})
			}
		}
	}
	return r, nil
}

// finish ends a command that changes records.
func (a *app) finish(verb string, o outcome, err error) error {
	a.endProgress()
	o.DryRun = a.dryRun
	switch {
	case err != nil && o.Changed > 0:
		return fmt.Errorf("%w\nIt stopped after %d records, and can be run again", err, o.Changed)
	case err != nil:
		return err
	case a.json:
		return printJSON(a.out, o)
	case a.dryRun:
		verb = "Dry run, so nothing changed. It would have " + strings.ToLower(verb)
	}
	t := newTable(a.out)
	t.row(fmt.Sprintf("%s: %d", verb, o.Changed))
	for _, id := range o.IDs {
		t.row("  " + id)
	}
	if o.Copies != nil {
		t.row(fmt.Sprintf("Written after such a read: %d", *o.Copies))
	}
	if o.Erased != nil && a.dryRun {
		t.row(fmt.Sprintf("Versions to erase from the ledger: %d", *o.Erased))
	} else if o.Erased != nil {
		t.row(fmt.Sprintf("Versions erased from the ledger: %d", *o.Erased))
	}
	for _, name := range o.Elsewhere {
		t.row(fmt.Sprintf("More may remain in the collection %q: forget there too, by the same --author, or else by --id", name))
	}
	if r := o.Remainder; r != nil && r.StillHeld > 0 {
		t.row(fmt.Sprintf("Still held: %d. Release each quarantine by its --id, in the collection where it began: audit lists them.", r.StillHeld))
		t.row("ID", "HELD BY")
		for _, h := range r.Held {
			t.row(h.ID, strings.Join(h.Holds, ", "))
		}
	}
	p := o.Preview
	if p == nil || p.Matched+p.ThroughLineage == 0 {
		return t.Flush()
	}
	t.row(fmt.Sprintf("Reached through lineage: %d", p.ThroughLineage))
	t.row(fmt.Sprintf("Matched by the selectors: %d, such as", p.Matched))
	return cmp.Or(t.Flush(), a.printHits(a.out, each(p.hits), false))
}

// noteStillLower says how many of the records that where matches rank below their new label.
func (a *app) noteStillLower(ctx context.Context, s *memgate.Store, where filter.Expr, label trust.Level) error {
	lower := 0
	for h, err := range s.List(ctx, memgate.Selection{Where: where}) {
		if err != nil {
			return err
		}
		if !h.Trust.AtLeast(label) {
			lower++
		}
	}
	if lower > 0 {
		a.note("%d of the records still rank below %s, and list shows why: endorse overrides an author's tier or a broken stamp, and release ends a quarantine", lower, label)
	}
	return nil
}
