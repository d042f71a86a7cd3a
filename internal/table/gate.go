package table

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"time"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/identity"
	"github.com/memgate/memgate/internal/native"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/trust"
)

// Selection is memgate.Selection.
type Selection struct {
	MinTrust trust.Level
	Where    filter.Expr
	Vectors  bool
}

// CheckSelection returns an error if sel is invalid, or the table cannot be used.
func (t *Table) CheckSelection(ctx context.Context, sel Selection) error {
	if err := cmp.Or(t.Usable(ctx), CheckOptionalLevel("MinTrust", sel.MinTrust)); err != nil {
		return err
	}
	if err := sel.Where.Err(); err != nil {
		return Invalid("%w", err)
	}
	for _, level := range native.Values(sel.Where, native.FactTrust) {
		if err := CheckLevel("AtMost", trust.Level(level)); err != nil {
			return err
		}
	}
	if key := t.Codec.Layout.Trust; native.TestsKey(sel.Where, key) {
		return Invalid("the key %q: %w: set MinTrust, or select with Unstamped", key, filter.ErrTrustKey)
	}
	return nil
}

// A Gate is the records that one call may select, whether to read them or to
// change them. The database applies it as a filter, and then Admits judges every
// row again, whichever filter was sent.
type Gate struct {
	Snapshot
	View policy.View
	// Selection has the view's floor in its MinTrust.
	Selection
	// WithExpired is for the operator's changes, which must reach a row for as long as it is stored.
	WithExpired bool
}

// Gate returns the gate of sel inside view.
func (s Snapshot) Gate(view policy.View, sel Selection) Gate {
	sel.MinTrust = view.Floor(sel.MinTrust)
	return Gate{Snapshot: s, View: view, Selection: sel}
}

// Admits reports whether e passes. If not, it tells the hooks why.
func (g Gate) Admits(e *stamp.Entry) bool {
	if !g.WithExpired && g.Rules.Expired(&e.Stored) {
		g.Call.Dropped("expired")
		return false
	}
	if !g.Rules.MayRead(g.View, g.MinTrust, &e.Stored) {
		g.warnIfUnverified(e)
		if g.Call.reads() {
			g.Call.Dropped(g.Rules.WhyHidden(g.View, g.MinTrust, &e.Stored))
		}
		return false
	}
	if !g.Matches(g.Where, e) {
		g.Call.Dropped("where")
		return false
	}
	return true
}

// IsOpen reports whether every level passes.
func (g Gate) IsOpen() bool { return policy.TierPasses(trust.Untrusted, g.MinTrust) }

// Filter returns the gate, the view and where as one native filter that names up to maxAuthors.
func (g Gate) Filter(maxAuthors int, where filter.Expr) filter.Expr {
	return g.filter(identity.GateKey{Authors: maxAuthors}, where, func() filter.Expr { return g.native.Whole(g.Rules, g.tiers, g.MinTrust, maxAuthors) })
}

// LabelFilter is Filter with the gate on the label alone.
func (g Gate) LabelFilter(where filter.Expr) filter.Expr {
	return g.filter(identity.GateKey{}, where, func() filter.Expr { return g.native.Label(g.Rules, g.tiers, g.MinTrust) })
}

// AuthorFilter is Filter with the gate on either the author or the label. It needs NamesAuthors.
func (g Gate) AuthorFilter(where filter.Expr) filter.Expr {
	return g.filter(identity.GateKey{Choice: true}, where, func() filter.Expr { return g.native.Author(g.Rules, g.tiers, g.MinTrust) })
}

// NamesAuthors reports whether a filter can list all the authors who pass.
func (g Gate) NamesAuthors() bool {
	return !g.IsOpen() && native.NamesAuthors(g.tiers, g.MinTrust, native.MaxAuthors)
}

func (g Gate) filter(key identity.GateKey, where filter.Expr, build func() filter.Expr) (e filter.Expr) {
	if !g.IsOpen() {
		g.adviseIndexes()
		key.Minimum = g.MinTrust
		e = g.tiers.Gate(key, build)
	}
	if len(g.View.Metadata) > 0 || !where.IsZero() {
		e = filter.And(e, g.native.Where(native.Scope(g.View), where))
	}
	return e
}

// WholeFilter returns as much of the gate as a native filter can hold.
func (g Gate) WholeFilter() filter.Expr { return g.Filter(native.MaxAuthors, g.Where) }

// Query returns a read of the rows that a native filter selects.
func (g Gate) Query(selects filter.Expr) driver.Query {
	q := driver.Query{Filter: selects, Under: g.Codec.Layout.Metadata, Vectors: g.Vectors}
	if len(g.substrings) > 0 {
		q.Contains, q.TextField = g.native.Substrings(g.Where), g.Codec.Layout.Text
	}
	return q
}

// NamedRows returns the only rows that where can match, if it names them, and else nil.
func (g Gate) NamedRows(where filter.Expr) []string { return g.native.NamedRows(where) }

// Pages streams the records that the gate admits.
func (g Gate) Pages(ctx context.Context) iter.Seq2[[]*stamp.Entry, error] {
	return g.PagesAmong(ctx, g.NamedRows(g.Where))
}

// PagesAmong is Pages for the rows with these ids, or for all if rowIDs is nil.
func (g Gate) PagesAmong(ctx context.Context, rowIDs []string) iter.Seq2[[]*stamp.Entry, error] {
	q := g.Query(g.WholeFilter())
	q.IDs = rowIDs
	return g.PagesOf(ctx, q)
}

// PagesOf is Pages for the rows that q selects.
func (g Gate) PagesOf(ctx context.Context, q driver.Query) iter.Seq2[[]*stamp.Entry, error] {
	return func(yield func([]*stamp.Entry, error) bool) {
		for rows, err := range g.Rows.Pages(ctx, q) {
			g.Call.Fetched()
			g.Rules.Now = time.Now().UnixMilli() // a scan can take long
			var page []*stamp.Entry
			if err == nil {
				page, err = g.Decode(ctx, rows)
			}
			if err := cmp.Or(g.Usable(ctx), err); err != nil {
				yield(nil, err)
				return
			}
			page = slices.DeleteFunc(page, func(e *stamp.Entry) bool { return !g.Admits(e) })
			if !yield(page, nil) {
				return
			}
		}
	}
}

// Each calls f with every page of the records that the gate admits.
func (g Gate) Each(ctx context.Context, f func([]*stamp.Entry) error) error {
	for page, err := range g.Pages(ctx) {
		if err != nil {
			return err
		}
		if err := f(page); err != nil {
			return err
		}
	}
	return nil
}
