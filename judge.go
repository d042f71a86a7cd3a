package memgate

import (
	"context"
	"time"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/identity"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/trust"
)

// A judge ranks rows against one snapshot of the tiers. Each call makes one.
type judge struct {
	*core
	tiers *identity.Tiers
}

// ranked is a row and its verdict.
type ranked struct {
	*stamp.Entry
	trust  trust.Level
	reason Reason
}

func (c *core) newJudge(ctx context.Context) (judge, error) {
	tiers, err := c.directory.Tiers(ctx)
	return judge{c, tiers}, err
}

// confirm makes sure of the tiers that rows will be ranked by.
func (j judge) confirm(ctx context.Context, rows []driver.Row) error {
	return j.directory.Confirm(ctx, j.tiers, func(yield func(string) bool) {
		for _, row := range rows {
			e := j.codec.Decode(row)
			for _, author := range append(e.Lineage.Authors, e.Author) {
				if !yield(author) {
					return
				}
			}
		}
	})
}

func (j judge) rank(row driver.Row) ranked {
	r := ranked{Entry: j.codec.Decode(row), trust: trust.Untrusted}
	switch r.reason = j.flaw(r.Entry); {
	case len(r.Quarantine) > 0:
		r.reason = ReasonQuarantined
	case r.reason != "":
	case r.State == stamp.Legacy:
		r.trust, r.reason = j.opts.LegacyTrust, ReasonLegacy
	case r.State == stamp.Labelled:
		r.trust, r.reason = trust.Level(r.Label), ReasonLabel
	default:
		r.trust, r.reason = j.lowest(r.Stamp)
	}
	return r
}

// flaw says why a row's label cannot be believed, if it cannot.
func (c *core) flaw(e *stamp.Entry) Reason {
	switch {
	case e.State == stamp.Broken:
		return ReasonBroken
	case e.State == stamp.Unknown:
		return ReasonUnknownLabel
	case !c.codec.Keys.Accepts(e.Signer):
		return ReasonUnsealed
	case e.State == stamp.Intact && !trust.Level(e.Label).Valid() && (e.Label != stamp.ByAuthor || e.Author == "" || e.Endorsed):
		return ReasonUnknownLabel
	}
	return ""
}

// lowest is rule 1, for a stamp that has been verified.
func (j judge) lowest(s stamp.Stamp) (trust.Level, Reason) {
	level, reason := ceiling(s.Label), ReasonLabel
	if s.Endorsed {
		return level, ReasonEndorsed
	}
	if tier := j.tiers.Of(s.Author); s.Label == stamp.ByAuthor || s.Author != "" && !tier.AtLeast(level) {
		level, reason = tier, ReasonAuthor
	}
	if tier := j.lowestTier(s.Lineage.Authors); !tier.AtLeast(level) {
		level, reason = tier, ReasonSources
	}
	return level, reason
}

// lowestTier returns the lowest tier among a record's source authors. Past the
// limit some have been forgotten, and any of those may be revoked.
func (j judge) lowestTier(authors []string) trust.Level {
	if len(authors) > maxSources {
		return trust.Untrusted
	}
	level := trust.System
	for _, author := range authors {
		level = level.Min(j.tiers.Of(author))
	}
	return level
}

// ceiling returns the highest that a record with this label can rank.
func ceiling(label string) trust.Level {
	if label == stamp.ByAuthor {
		return trust.System
	}
	return trust.System.Min(trust.Level(label))
}

// statedCeiling is ceiling for a stored row, legacy included.
func (c *core) statedCeiling(e *stamp.Entry) trust.Level {
	if e.State == stamp.Legacy {
		return c.opts.LegacyTrust
	}
	return ceiling(e.Label)
}

// author returns the author that r's stamp names. Without a stamp only the label counts.
func (r ranked) author() string {
	if r.State == stamp.Intact || r.State == stamp.Broken {
		return r.Author
	}
	return ""
}

func (j judge) hit(r ranked) Hit {
	p := Provenance{
		Collection:    j.name,
		Label:         r.Label,
		Author:        r.author(),
		SourceAuthors: r.Lineage.Authors,
		QuarantinedBy: r.Quarantine,
		Reason:        r.reason,
	}
	if p.Author != "" {
		p.AuthorTier = j.tiers.Of(p.Author)
	}
	if r.Time != 0 {
		p.Time = time.UnixMilli(r.Time).UTC()
	}
	for _, s := range r.Lineage.Sources {
		if s.Collection == "" {
			s.Collection = j.name
		}
		p.Sources = append(p.Sources, Source(s))
	}
	return Hit{ID: r.ID, Text: r.Text, Vector: r.Row.Vector, Metadata: r.Metadata, Trust: r.trust, Origin: r.Origin, Provenance: p}
}

// load fetches and ranks rows with no gate. The result is keyed by row id.
func (j judge) load(ctx context.Context, rowIDs []string) (map[string]ranked, error) {
	rows, err := j.rows.Get(ctx, driver.Query{IDs: distinct(rowIDs)})
	if err == nil {
		err = j.confirm(ctx, rows)
	}
	found := make(map[string]ranked, len(rows))
	for _, row := range rows {
		found[row.ID] = j.rank(row)
	}
	return found, err
}

// distinct returns the first of each value, in order.
func distinct[T comparable](values []T) []T {
	seen := make(map[T]bool, len(values))
	out := make([]T, 0, len(values))
	for _, v := range values {
		if !seen[v] {
			seen[v] = true
			out = append(out, v)
		}
	}
	return out
}
