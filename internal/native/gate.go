// Package native writes the gate and a caller's filter as a filter on stored
// fields, for the database to apply. Such a filter selects every record that
// the policy admits. It may select more, so each row is judged again.
package native

import (
	"slices"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/identity"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/trust"
)

// Builder makes the filters of one collection.
type Builder struct {
	Codec *stamp.Codec
	Info  driver.Info
}

// MaxAuthors is the longest list of authors that every backend takes.
const MaxAuthors = 1000

// Label returns the gate on the label alone. It is cheaper than [Builder.Whole],
// and lets through the records of authors who rank below their label.
func (b Builder) Label(rules policy.Rules, tiers *identity.Tiers, minimum trust.Level) filter.Expr {
	passes := tierPasses(minimum)
	return b.labels(rules, minimum, passes(trust.Unclassified) || tiers.Count(passes) > 0)
}

// Author returns the gate as a choice of an author who passes or a label that does. Where
// tiers decide, only the first selects any rows, so it costs little more than a list of authors.
// It lets through what those authors have labelled lower. Use it only if [NamesAuthors].
func (b Builder) Author(rules policy.Rules, tiers *identity.Tiers, minimum trust.Level) filter.Expr {
	return filter.Or(filter.In(stamp.KeyAuthor, hashes(tiers, tierPasses(minimum))...), b.labels(rules, minimum, false))
}

// labels selects the rows whose label passes, and with byAuthor those that rank at their author's tier.
func (b Builder) labels(rules policy.Rules, minimum trust.Level, byAuthor bool) filter.Expr {
	pass, fail := policy.Labels(minimum)
	if byAuthor {
		pass = append(pass, stamp.ByAuthor)
	} else {
		fail = append(fail, stamp.ByAuthor)
	}
	switch label := b.Codec.Layout.Trust; {
	case !rules.LegacyPasses(minimum):
		return filter.In(label, pass...)
	case b.Info.BlindToMissing:
		return filter.Not(filter.In(label, fail...))
	default:
		return filter.Or(filter.In(label, pass...), filter.Missing(label))
	}
}

// Whole returns the gate that selects as few ineligible rows as the backend can
// tell apart, without naming more than maxAuthors.
func (b Builder) Whole(rules policy.Rules, tiers *identity.Tiers, minimum trust.Level, maxAuthors int) filter.Expr {
	pass, fail := policy.Labels(minimum)
	label := b.Codec.Layout.Trust
	authors := authorGate(tiers, minimum, maxAuthors)

	if b.Info.BlindToMissing {
		// Exact labels make the rank redundant, and every clause costs time here.
		labels := filter.In(label, append(pass, stamp.ByAuthor)...)
		if rules.LegacyPasses(minimum) {
			labels = filter.Not(filter.In(label, fail...))
		}
		if !rules.Seals {
			authors = filter.Or(authors, filter.Not(filter.In(stamp.KeyVersion, stamp.OldFormat, stamp.Format, stamp.ExpiringFormat)))
		}
		return filter.And(labels, authors)
	}

	stamped := filter.And(filter.Ge(stamp.KeyRank, stamp.Rank(string(minimum))), authors)
	if rules.Seals {
		return stamped
	}
	labels := filter.In(label, pass...)
	if rules.LegacyPasses(minimum) {
		labels = filter.Or(labels, filter.Missing(label))
	}
	return filter.Or(stamped, filter.And(filter.Missing(stamp.KeyVersion), labels))
}

func tierPasses(minimum trust.Level) func(trust.Level) bool {
	return func(tier trust.Level) bool { return policy.TierPasses(tier, minimum) }
}

// NamesAuthors reports whether a list of up to maxAuthors can have all the authors who pass.
func NamesAuthors(tiers *identity.Tiers, minimum trust.Level, maxAuthors int) bool {
	passes := tierPasses(minimum)
	return !passes(trust.Unclassified) && tiers.Count(passes) <= maxAuthors
}

// authorGate names the authors who pass or, where strangers pass too or that
// list is too long, those who do not. If both are too long it names none, and a
// search excludes the authors that it meets.
func authorGate(tiers *identity.Tiers, minimum trust.Level, maxAuthors int) filter.Expr {
	passes := tierPasses(minimum)
	fails := func(tier trust.Level) bool { return !passes(tier) }
	switch {
	case NamesAuthors(tiers, minimum, maxAuthors):
		return filter.In(stamp.KeyAuthor, append(hashes(tiers, passes), stamp.NoAuthor)...)
	case tiers.Count(fails) <= maxAuthors:
		return filter.Not(filter.In(stamp.KeyAuthor, hashes(tiers, fails)...))
	}
	return filter.And()
}

func hashes(tiers *identity.Tiers, pick func(trust.Level) bool) (list []string) {
	for author := range tiers.Authors(pick) {
		list = append(list, stamp.AuthorHash(author))
	}
	slices.Sort(list)
	return list
}

// Unexpired selects the rows that have not expired by a time.
func Unexpired(now int64) filter.Expr {
	return filter.Or(filter.Not(filter.Eq(stamp.KeyVersion, stamp.ExpiringFormat)), filter.Ge(stamp.KeyExpires, now+1))
}
