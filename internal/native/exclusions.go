package native

import (
	"slices"

	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/trust"
)

// Exclusions is what one search has learnt to leave out of its next fetch. The
// zero value excludes nothing.
type Exclusions struct {
	authors, sources []string
	expiredBy        int64
}

// Learn excludes a value that r shares with others, if today's tiers make every
// row with that value ineligible. r may be forged, so it only says which tiers
// to check. If r has expired, it excludes all that have. Learn reports whether anything new is excluded.
func (x *Exclusions) Learn(rules policy.Rules, minimum trust.Level, r *policy.Record) bool {
	if x.expiredBy == 0 && rules.Expired(r) {
		x.expiredBy = rules.Now
		return true
	}
	if author := policy.Author(r); author != "" && !rules.AuthorsPass(minimum, author) {
		return x.Author(author)
	}
	return !rules.AuthorsPass(minimum, r.Lineage.Authors...) && add(&x.sources, stamp.SourcesHash(r.Lineage.Authors))
}

// Author excludes an author's records, but for endorsed ones, and reports whether that is new.
func (x *Exclusions) Author(author string) bool { return add(&x.authors, stamp.AuthorHash(author)) }

func add(list *[]string, v string) bool {
	at, known := slices.BinarySearch(*list, v)
	if known || len(*list) == MaxAuthors {
		return false
	}
	*list = slices.Insert(*list, at, v)
	return true
}

// Narrow returns gate without what is excluded.
func (x *Exclusions) Narrow(gate filter.Expr) filter.Expr {
	if x.expiredBy != 0 {
		gate = filter.And(gate, Unexpired(x.expiredBy))
	}
	if len(x.authors) > 0 {
		gate = filter.And(gate, filter.Not(filter.In(stamp.KeyAuthor, x.authors...)))
	}
	if len(x.sources) > 0 {
		// A row that was endorsed long ago may still have the hint. The test on the
		// author is for a backend that cannot filter on the other key.
		endorsed := filter.And(filter.Eq(stamp.KeyAuthor, stamp.NoAuthor), filter.Ge(stamp.KeyEndorsed, 1))
		gate = filter.And(gate, filter.Or(filter.Not(filter.In(stamp.KeySources, x.sources...)), endorsed))
	}
	return gate
}
