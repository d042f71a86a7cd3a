package search

import (
	"strings"
	"sync/atomic"
	"unique"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/internal/table"
)

// Keyword statistics must come from the rows that a search may return, and no filter can
// tell a broken stamp, a revoked source or a case. So the driver keeps a note of each
// row, and asks of it.

// A note is what it takes to rank a row, under any tiers and cases.
type note struct {
	kind unique.Handle[kind]
	ref  stamp.Ref
	// free is the last cases that were found to say nothing of it.
	free atomic.Pointer[policy.Cases]
}

func (*note) IsNote() {}

// A kind is what the rows that rank alike have in common, cases aside.
type kind struct {
	state                     stamp.State
	sealed, endorsed, flagged bool
	label, author             string
	sourceAuthors             string // each followed by separator
}

// separator is in no valid UTF-8, and so in no author of an intact stamp.
const separator = "\xff"

func (k kind) record() *policy.Record {
	r := &policy.Record{State: k.state, Sealed: k.sealed}
	r.Label, r.Author, r.Endorsed = k.label, k.author, k.endorsed
	if k.flagged {
		r.Quarantine = []string{""}
	}
	authors := strings.Split(k.sourceAuthors, separator)
	r.Lineage.Authors = authors[:len(authors)-1]
	return r
}

func noteOf(t *table.Table, row driver.Row) *note {
	e := t.Codec.Decode(row)
	k := kind{state: e.State, sealed: e.Sealed, endorsed: e.Endorsed, flagged: len(e.Quarantine) > 0, label: e.Label, author: e.Author}
	if len(e.Lineage.Authors) > 0 {
		k.sourceAuthors = strings.Join(e.Lineage.Authors, separator) + separator
	}
	n := &note{kind: unique.Make(k), ref: t.Rules.Home.Ref(&e.Stored)}
	n.ref.Source = stamp.Source{}
	return n
}

// judgeOf returns what tells the rows that rank high enough for gate, or nil if all do.
func judgeOf(gate table.Gate) *driver.Judge {
	if gate.IsOpen() {
		return nil
	}
	t, rules := gate.Table, gate.Rules
	passes := func(r *policy.Record) bool { return rules.MayRead(policy.View{}, gate.MinTrust, r) }
	verdicts := map[unique.Handle[kind]]bool{}
	counts := func(noted driver.Note) bool {
		n := noted.(*note)
		if !rules.Cases.IsEmpty() && n.free.Load() != rules.Cases {
			if reach := rules.Reach(n.ref); len(reach.Here)+len(reach.Elsewhere)+len(reach.Lowerings) > 0 {
				r := n.kind.Value().record()
				r.Reach = reach
				return passes(r)
			}
			n.free.Store(rules.Cases)
		}
		verdict, known := verdicts[n.kind]
		if !known {
			verdict = passes(n.kind.Value().record())
			verdicts[n.kind] = verdict
		}
		return verdict
	}
	return &driver.Judge{Note: func(row driver.Row) driver.Note { return noteOf(t, row) }, Counts: counts}
}
