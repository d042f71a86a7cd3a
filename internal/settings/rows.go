package settings

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/internal/uuid"
)

// The kinds of fact, which docs/contributing/format.md specifies.
const kindDatabase, kindCollection, kindIdentities, kindName = "database", "collection", "identities", "name"

var schema = driver.Schema{Dimension: 1, Identities: true, Fields: stamp.FactFields}

// Registry is the collection that holds the settings. It is safe for concurrent use.
type Registry struct{ backend.Lazy }

// NewRegistry returns the one in a database, and makes no request.
func NewRegistry(d driver.Driver) *Registry {
	return &Registry{backend.Lazy{Driver: d, Name: driver.SettingsCollection}}
}

func rowID(kind, key string) string { return uuid.Named("settings:" + kind + ":" + key) }

type body interface {
	Database | Collection | Identities | Declaration
}

func encode[T body](kind, key string, v T) driver.Row {
	data, _ := json.Marshal(v) // strings, bools and integers always marshal
	return stamp.Fact{ID: rowID(kind, key), Kind: kind, Body: string(data)}.Row(stamp.Signer{})
}

// decode leaves into alone unless row is one of this kind.
func decode[T body](row driver.Row, kind string, into *T) error {
	switch f := stamp.ReadFact(row, nil); {
	case f.Kind != kind:
		return nil
	case f.Format != stamp.Format:
		return backend.Mismatch("the row %s of %s has the format %d: upgrade memgate", row.ID, driver.SettingsCollection, f.Format)
	case json.Unmarshal([]byte(f.Body), into) != nil:
		return backend.Mismatch("the row %s of %s has been edited: delete it with the database's own client", row.ID, driver.SettingsCollection)
	}
	return nil
}

func (s Stored) rows(o Own) []driver.Row {
	return []driver.Row{encode(kindDatabase, "", s.Database), encode(kindCollection, o.Place, s.Collection), encode(kindIdentities, o.IdentitiesPlace, s.Identities)}
}

// load reads what is stored for o into s.
func (r *Registry) load(ctx context.Context, o Own, s *state) error {
	c, err := r.Open(ctx)
	if err != nil {
		return err
	}
	ids := append(declarationIDs(c, IDOf(o.Name)), rowID(kindDatabase, ""), rowID(kindCollection, o.Place), rowID(kindIdentities, o.IdentitiesPlace))
	rows, err := c.Get(ctx, driver.Query{IDs: ids})
	s.fields = map[string]map[string]any{}
	for _, row := range rows {
		s.fields[row.ID] = row.Fields
		d, unread := declaredIn(c, row)
		if d.Name != "" && (s.declared.Name == "" || row.ID != IDOf(d.Name)) {
			s.declared = d
		}
		if unread := cmp.Or(unread, decode(row, kindDatabase, &s.Database), decode(row, kindCollection, &s.Collection), decode(row, kindIdentities, &s.Identities)); unread != nil {
			return unread
		}
	}
	return err
}

// unmadeError marks a collection of settings that could not be created, as under a quota.
type unmadeError struct{ error }

func (e unmadeError) Unwrap() error { return e.error }

// save writes the rows in which after differs from what was loaded. It returns
// [driver.ErrChanged] if the backend can tell that another process came between.
func (r *Registry) save(ctx context.Context, o Own, loaded *state, after Stored) error {
	c, err := r.Open(ctx)
	if err != nil {
		return err
	}
	if err := c.Prepare(ctx, schema); err != nil {
		return unmadeError{err}
	}
	var swaps []driver.Swap
	before := loaded.rows(o)
	for i, row := range after.rows(o) {
		if row.Fields[stamp.KeyBody] != before[i].Fields[stamp.KeyBody] {
			swaps = append(swaps, driver.Swap{Row: row, Was: loaded.fields[row.ID], CompareKeys: []string{stamp.KeyDigest}})
		}
	}
	_, err = c.Swap(ctx, swaps)
	return err
}

// each calls f with every row.
func (r *Registry) each(ctx context.Context, f func(*backend.Collection, driver.Row) error) error {
	c, err := r.Open(ctx)
	if err != nil {
		return err
	}
	for rows, err := range c.Pages(ctx, driver.Query{}) {
		for i := 0; err == nil && i < len(rows); i++ {
			err = f(c, rows[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Collections returns the settings of all that have any.
func (r *Registry) Collections(ctx context.Context) (all []Collection, _ error) {
	err := r.each(ctx, func(_ *backend.Collection, row driver.Row) error {
		c := Collection{rowID: row.ID}
		err := decode(row, kindCollection, &c)
		if c.Name != "" {
			all = append(all, c)
		}
		return err
	})
	return all, named(err)
}

func named(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("settings: %w", err)
}
