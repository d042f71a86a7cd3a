// Package lineage keeps what was made from what, and what that has come to: the
// links between versions, and the cases that list all that a quarantine or a
// lowering reaches. What those do to a record is for the policy to say.
//
// There are no transactions, so each side writes before it looks. A writer appends
// its link, and then reads the cases. The operator writes a case, and then reads
// the links. One of the two always sees the other.
package lineage

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/stamp"
)

// LinksName returns the name of the collection of links that goes with an identity collection.
func LinksName(identities string) string { return identities + "_links" }

// ConversationsName returns the name of the collection of named conversations that goes with it.
func ConversationsName(identities string) string { return identities + "_conversations" }

// Companions returns the names of both.
func Companions(identities string) []string {
	return []string{LinksName(identities), ConversationsName(identities)}
}

// IsReserved reports whether name is an identity collection's or one of its companions', in any letter case.
func IsReserved(name, identities string) bool {
	return slices.ContainsFunc(append(Companions(identities), identities), func(own string) bool { return strings.EqualFold(name, own) })
}

var linkSchema = driver.Schema{Dimension: 1, Identities: true, Fields: stamp.FactFields}

// Links is the collection of links. None is ever removed. It is opened when it is
// first needed, so a program that cites nothing needs no grant on it. It is safe for concurrent use.
type Links struct {
	backend.Lazy
	keys stamp.Keyring
}

// NewLinks returns the links that go with an identity collection.
func NewLinks(d driver.Driver, identities string, keys stamp.Keyring) *Links {
	return &Links{backend.Lazy{Driver: d, Name: LinksName(identities)}, keys}
}

// with calls f with the open collection, and names that in its error.
func (l *Links) with(ctx context.Context, f func(*backend.Collection) error) error {
	rows, err := l.Open(ctx)
	if err == nil {
		err = f(rows)
	}
	switch {
	case errors.Is(err, driver.ErrDenied):
		return fmt.Errorf("links: a write with sources needs the grants to read and add rows in the collection %q, which the operator's Store.Prepare creates: %w", l.Name, err)
	case err != nil:
		return fmt.Errorf("links in %q: %w", l.Name, err)
	}
	return nil
}

// Prepare creates the collection, if it is missing.
func (l *Links) Prepare(ctx context.Context) error {
	return l.with(ctx, func(rows *backend.Collection) error { return rows.Prepare(ctx, linkSchema) })
}

// Append stores links.
func (l *Links) Append(ctx context.Context, links []stamp.Link) error {
	var pieces []stamp.Link
	for _, link := range links {
		pieces = append(pieces, splitLink(link)...)
	}
	var rows []driver.Row
	for _, f := range pack(kindLinks, pieces) {
		row := f.Row(l.keys.Current())
		row.Fresh = true
		rows = append(rows, row)
	}
	if len(rows) == 0 {
		return nil
	}
	return l.with(ctx, func(c *backend.Collection) error {
		if err := c.Prepare(ctx, linkSchema); err != nil {
			return err
		}
		return c.Put(ctx, rows)
	})
}

// Each calls f with every page of the collection's facts.
func (l *Links) Each(ctx context.Context, f func([]stamp.Fact) error) error {
	return l.with(ctx, func(c *backend.Collection) error {
		for rows, err := range c.Pages(ctx, driver.Query{}) {
			if err != nil {
				return err
			}
			var facts []stamp.Fact
			for _, row := range rows {
				if stamp.IsFact(row) {
					facts = append(facts, stamp.ReadFact(row, l.keys))
				}
			}
			if err := f(facts); err != nil {
				return err
			}
		}
		return nil
	})
}

// Reseal signs facts again with the first key.
func (l *Links) Reseal(ctx context.Context, facts []stamp.Fact) error {
	return l.with(ctx, func(c *backend.Collection) error { return c.Patch(ctx, stamp.Resealed(facts, l.keys.Current())) })
}

// LinksFor returns the links of one call's new versions. Each of links has its own
// sources, and all of them also have those in seen.
func LinksFor(links []stamp.Link, seen []stamp.Ref) (all []stamp.Link) {
	if len(links) > 1 && len(seen) > 1 { // so that a batch costs the sum of the two, and not their product
		shared := stamp.Link{Of: stamp.Ref{Version: stamp.NewVersion(stamp.NewKey())}, From: seen}
		all, seen = append(all, shared), []stamp.Ref{shared.Of}
	}
	for _, link := range links {
		link.From = append(link.From, seen...)
		if len(link.From) > 0 {
			all = append(all, link)
		}
	}
	return all
}
