// Package named keeps conversations in the database, where any process can go on with them.
// docs/contributing/format.md specifies the rows.
//
// A conversation is a set of notes, each in a row whose id follows from what it says. So
// requests add to it with no lock and no transaction, and what is known already costs no write.
// Once a write has linked to a version, its note moves to a shelf that no later write reads.
//
// Ending a conversation starts its next epoch, in which no earlier note counts. A call that
// overlaps the end belongs to the old one.
package named

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/lineage"
	"github.com/memgate/memgate/internal/lineage/recall"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/internal/uuid"
)

// keyShelf is the field by which rows are found together.
const keyShelf = driver.Prefix + "shelf"

// The shelves of all heads and of all ends, and the two that each epoch has.
const (
	heads, ends = "heads", "ends"
	open, cited = "open", "cited"
)

var schema = driver.Schema{Dimension: 1, Identities: true, Fields: []driver.Field{
	{Name: stamp.KeyVersion, Kind: driver.Int}, {Name: stamp.KeyBody}, {Name: keyShelf, Index: true, Lookup: true},
}}

// A Head says whose a conversation is, and when it was last used.
type Head struct {
	Key   string            `json:"key"`
	Name  string            `json:"name"`
	Owner string            `json:"owner,omitempty"`
	Scope map[string]string `json:"scope,omitempty"`
	// Tenant is what the driver adds to a collection's name.
	Tenant string `json:"tenant"`
	Epoch  int64  `json:"epoch"`
	// Idle is the time with no call after which it ends by itself, or 0. Both are in milliseconds.
	Idle int64 `json:"idle,omitempty"`
	Used int64 `json:"used"`
	// Token is new in every head that is stored.
	Token stamp.Key `json:"token"`
}

// An end says that a conversation's epochs before Epoch are over. None is ever removed.
type end struct {
	Key   string `json:"key"`
	Epoch int64  `json:"epoch"`
}

// An epoch is one conversation, from one end to the next.
type epoch end

func headID(key string) string { return uuid.Named("conversation " + key) }
func endID(key string) string  { return uuid.Named("end " + key) }

func (e epoch) shelf(which string) string { return fmt.Sprintf("%s %d %s", e.Key, e.Epoch, which) }

func (e epoch) noteID(n recall.Note) string { return uuid.Named(e.shelf(n.Name())) }

func (e epoch) rows(which string, notes []recall.Note) (rows []driver.Row) {
	for _, n := range notes {
		rows = append(rows, rowOf(e.noteID(n), e.shelf(which), n))
	}
	return rows
}

func rowOf[T Head | end | recall.Note](id, shelf string, body T) driver.Row {
	data, _ := json.Marshal(body) // strings and integers always marshal
	return driver.Row{ID: id, Vector: []float32{1}, Fields: map[string]any{stamp.KeyVersion: stamp.Format, keyShelf: shelf, stamp.KeyBody: string(data)}}
}

func bodyOf[T Head | end | recall.Note](row driver.Row) (body T, _ error) {
	if format, _ := stamp.Integer(row.Fields[stamp.KeyVersion]); format != stamp.Format {
		return body, fmt.Errorf("%w: the row %s has format %d, and this memgate reads format %d: upgrade memgate", driver.ErrUnavailable, row.ID, format, stamp.Format)
	}
	data, _ := row.Fields[stamp.KeyBody].(string)
	if err := json.Unmarshal([]byte(data), &body); err != nil {
		return body, fmt.Errorf("%w: the row %s is damaged: restore it, or use another name for the conversation: %w", driver.ErrUnavailable, row.ID, err)
	}
	return body, nil
}

// Conversations is the collection of them. It is opened when it is first needed, so a
// program that joins none needs no grant on it. It is safe for concurrent use.
type Conversations struct {
	backend.Lazy
	tenant string
}

// New returns the conversations that go with an identity collection. All tenants share that, but no conversation.
func New(d driver.Driver, identities, tenant string) *Conversations {
	return &Conversations{backend.Lazy{Driver: d, Name: lineage.ConversationsName(identities)}, tenant}
}

// with calls f with the open collection, and names that in its error.
func (all *Conversations) with(ctx context.Context, f func(rows) error) error {
	c, err := all.Open(ctx)
	if err == nil {
		err = f(rows{c})
	}
	switch {
	case errors.Is(err, driver.ErrDenied):
		return fmt.Errorf("named conversations need the grants to read and write rows in the collection %q, which the operator's Store.Prepare creates: %w", all.Name, err)
	case err != nil:
		return fmt.Errorf("conversations in %q: %w", all.Name, err)
	}
	return nil
}

// Prepare creates the collection, if it is missing.
func (all *Conversations) Prepare(ctx context.Context) error {
	return all.with(ctx, func(r rows) error { return r.Prepare(ctx, schema) })
}

// rows is the open collection.
type rows struct{ *backend.Collection }

func (r rows) put(ctx context.Context, batch ...driver.Row) error {
	if len(batch) == 0 {
		return nil
	}
	if err := r.Prepare(ctx, schema); err != nil {
		return err
	}
	return r.Put(ctx, batch)
}

func (r rows) get(ctx context.Context, ids ...string) (map[string]driver.Row, error) {
	found, err := r.Get(ctx, driver.Query{IDs: ids})
	byID := make(map[string]driver.Row, len(found))
	for _, row := range found {
		byID[row.ID] = row
	}
	return byID, err
}

func shelfQuery(shelf string) driver.Query {
	return driver.Query{Filter: filter.Eq(keyShelf, shelf), Lookup: &driver.Lookup{Field: keyShelf, Value: shelf}}
}

// onShelf returns the bodies of a shelf's rows.
func onShelf[T Head | end | recall.Note](ctx context.Context, r rows, shelf string) (bodies []T, _ error) {
	for page, err := range r.Pages(ctx, shelfQuery(shelf)) {
		if err != nil {
			return nil, err
		}
		for _, row := range page {
			if row.Fields[keyShelf] != shelf {
				continue
			}
			body, err := bodyOf[T](row)
			if err != nil {
				return nil, err
			}
			bodies = append(bodies, body)
		}
	}
	return bodies, nil
}
