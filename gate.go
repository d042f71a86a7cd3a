package memgate

import (
	"context"
	"slices"

	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/trust"
)

// maxGateAuthors is the longest list of authors that a native filter carries.
const maxGateAuthors = 1000

// gate returns a filter on stored fields that selects every row that could
// rank at minimum. Unless whole is set, it may be a cheaper one that selects more.
func (j judge) gate(minimum trust.Level, whole bool) filter.Expr {
	if trust.Untrusted.AtLeast(minimum) {
		return filter.Expr{}
	}
	j.adviseIndexes()
	build := j.wholeGate
	if whole = whole || !j.tiers.Empty(); !whole {
		build = j.labelGate
	}
	return j.tiers.Gate(minimum, whole, build)
}

// labels splits the levels at minimum, and says whether legacy rows pass.
func (j judge) labels(minimum trust.Level) (allowed, lower []string, legacy bool) {
	for _, l := range trust.Levels() {
		if l.AtLeast(minimum) {
			allowed = append(allowed, string(l))
		} else {
			lower = append(lower, string(l))
		}
	}
	return allowed, lower, !j.codec.Keys.Current().Keyed() && j.opts.LegacyTrust.AtLeast(minimum)
}

// labelGate is the gate while no author has a tier: the marker then means
// unclassified, and one key decides. It lets through an author's record that was
// relabelled higher, and a label with no seal, so a refill sends the whole gate.
func (j judge) labelGate(minimum trust.Level) filter.Expr {
	allowed, lower, legacy := j.labels(minimum)
	if trust.Unclassified.AtLeast(minimum) {
		allowed = append(allowed, stamp.ByAuthor)
	} else {
		lower = append(lower, stamp.ByAuthor)
	}
	switch label := j.codec.Layout.Trust; {
	case !legacy:
		return filter.In(label, allowed...)
	case j.rows.Info.BlindToMissing:
		return filter.Not(filter.In(label, lower...))
	default:
		return filter.Or(filter.In(label, allowed...), filter.Missing(label))
	}
}

// wholeGate selects as few ineligible rows as the backend can tell apart.
func (j judge) wholeGate(minimum trust.Level) filter.Expr {
	allowed, lower, legacy := j.labels(minimum)
	label, authors, sealed := j.codec.Layout.Trust, j.authorGate(minimum), j.codec.Keys.Current().Keyed()

	if j.rows.Info.BlindToMissing {
		// Exact labels make the rank redundant, and every clause costs time here.
		labels := filter.In(label, append(allowed, stamp.ByAuthor)...)
		if legacy {
			labels = filter.Not(filter.In(label, lower...))
		}
		if !sealed {
			authors = filter.Or(authors, filter.Not(filter.Eq(stamp.KeyVersion, stamp.Version)))
		}
		return filter.And(labels, authors)
	}

	stamped := filter.And(filter.Ge(stamp.KeyRank, stamp.Rank(string(minimum))), authors)
	if sealed {
		return stamped
	}
	labels := filter.In(label, allowed...)
	if legacy {
		labels = filter.Or(labels, filter.Missing(label))
	}
	return filter.Or(stamped, filter.And(filter.Missing(stamp.KeyVersion), labels))
}

// authorGate names the authors who pass or, where unclassified authors pass
// too or the list would be too long, those who do not.
func (j judge) authorGate(minimum trust.Level) filter.Expr {
	var pass, fail []string
	for author, tier := range j.tiers.All() {
		if tier.AtLeast(minimum) {
			pass = append(pass, stamp.AuthorHash(author))
		} else {
			fail = append(fail, stamp.AuthorHash(author))
		}
	}
	slices.Sort(pass)
	slices.Sort(fail)
	if !trust.Unclassified.AtLeast(minimum) && len(pass) <= maxGateAuthors {
		return filter.In(stamp.KeyAuthor, append(pass, stamp.NoAuthor)...)
	}
	return filter.Not(filter.In(stamp.KeyAuthor, fail[:min(len(fail), maxGateAuthors)]...))
}

func (c *core) adviseIndexes() {
	c.indexAdvice.Do(func() {
		if indexed := c.rows.Info.Indexed; indexed != nil && !indexed(c.codec.Layout.Metadata, stamp.KeyRank) {
			c.opts.Logger.Warn("memgate: the gate's fields have no index, so reads may be slow; call Prepare", "collection", c.name)
		}
	})
}

// Explain returns the native filter that a read with sel sends first, for people
// to read. It is empty if the backend cannot show one.
func (s *Store) Explain(ctx context.Context, sel Selection) (text string, err error) {
	var r reading
	if err = s.checkSelection(ctx, sel); err == nil {
		r, err = s.newReading(ctx, sel)
	}
	if err == nil {
		text, err = s.rows.Explain(ctx, r.query(false))
	}
	return text, s.wrap("explain a read of", err)
}
