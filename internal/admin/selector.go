package admin

import (
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/native"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/internal/table"
)

// A selector tells how a filter selects: what it names can be quarantined and
// released although no row has it.
type selector struct {
	op       *operation
	where    filter.Expr
	ids      []string // that it names
	versions []stamp.Version
	named    map[stamp.Key]bool
}

func checkVersions(where filter.Expr) error {
	for _, v := range native.Values(where, native.FactVersion) {
		if !stamp.Version(v).Valid() {
			return table.Invalid("%.64q is not a version: give a hit's Provenance.Version", v)
		}
	}
	return nil
}

func (op *operation) selector(where filter.Expr) (selector, error) {
	s := selector{op: op, where: where, named: map[stamp.Key]bool{}}
	for _, id := range native.Values(where, native.FactID) {
		if id == "" || !s.matchesBlank(id, "") || s.matchesBlank("", "") {
			continue
		}
		if err := table.CheckName("an id", id); err != nil {
			return s, err
		}
		s.ids = append(s.ids, id)
		s.named[op.Rules.Home.At(stamp.Source{ID: id})] = true
	}
	for _, v := range native.Values(where, native.FactVersion) {
		s.versions = append(s.versions, stamp.Version(v))
	}
	return s, nil
}

// matchesBlank reports whether the filter matches a held record of which nothing else is known.
func (s selector) matchesBlank(id string, v stamp.Version) bool {
	e := &stamp.Entry{}
	e.ID, e.Quarantine = id, []string{id}
	return s.op.MatchesAs(s.where, e, v)
}

// namesVersion reports whether the filter selects a version for being that one. id may be empty.
func (s selector) namesVersion(id string, v stamp.Version) bool {
	return s.matchesBlank(id, v) && !s.matchesBlank(id, "")
}

// by says how the filter has matched e.
func (s selector) by(e *stamp.Entry) policy.Selector {
	switch {
	case len(s.named) > 0 && s.named[s.op.Rules.Home.At(stamp.Source{ID: e.ID})]:
		return policy.ByID
	case len(s.versions) > 0 && !s.op.MatchesAs(s.where, e, ""):
		return policy.ByVersion
	}
	return policy.ByFilter
}
