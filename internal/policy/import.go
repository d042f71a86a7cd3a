package policy

import (
	"slices"

	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/trust"
)

// MayImport returns nil, or the [Refusal] of a record that an export ranked at was.
func (p Rules) MayImport(r *Record, was trust.Level) error {
	if level, why := p.Rank(r); !was.Valid() || !was.AtLeast(level) {
		return refuse("ranked %s, and would rank %s here (%s): import the tiers too, with the same legacy trust and seal stage", was, level, why)
	}
	return nil
}

// Exported returns r with the label that the lowerings leave it, since an export carries none of those.
func (p Rules) Exported(r Record) Record {
	limit := loweredTo(&r)
	switch change := Lower(&r, limit); {
	case change.Kind != Leave:
		r.Stamp = change.Stamp
	case (r.State == stamp.Legacy || r.State == stamp.Labelled) && !limit.AtLeast(p.ceilingOf(&r)):
		r.State, r.Label = stamp.Labelled, string(limit)
	}
	return r
}

// FlagsAlone reports whether an exported record's flag may be all that says that it is in
// quarantine. It is in an export of format 1, or if the quarantine began during the export.
func FlagsAlone(r *Record, oldExport bool) bool {
	return len(r.Quarantine) > 0 && (oldExport || !holds(r.Reach))
}

// Stakes has, for each author, the highest label among the records that follow that author's tier.
type Stakes map[string]trust.Level

// Add takes in a record.
func (s Stakes) Add(p Rules, r *Record) {
	if r.Endorsed || Author(r) == "" && len(r.Lineage.Authors) == 0 || p.WhyUnverified(r) != "" {
		return
	}
	for _, author := range append(slices.Clip(r.Lineage.Authors), Author(r)) {
		if highest, known := s[author]; !known || !highest.AtLeast(ceiling(r.Label)) {
			s[author] = ceiling(r.Label)
		}
	}
}

// ImportTier reports whether an import sets an author's tier to the export's, or
// returns its [Refusal]. here is empty if the author has none, and asked says that
// the caller wants tiers. stake returns the author's among the records that were here before.
func ImportTier(exported, here trust.Level, asked bool, stake func() trust.Level) (set bool, _ error) {
	switch {
	case here != "" && exported.AtLeast(here):
		return false, nil
	case !asked && exported == trust.Untrusted && stake().Compare(exported) > 0:
		return false, refuse("is revoked in the export, and has records here: import the tiers too, or revoke the author")
	case here == "" && asked && exported.Compare(trust.Unclassified) > 0 && stake().Compare(trust.Unclassified) > 0:
		return false, refuse("has records here that the export's tier would raise: set that tier yourself, if they deserve it")
	}
	return asked, nil
}
