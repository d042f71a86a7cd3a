package settings

import (
	"context"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/uuid"
)

// A backend has no collection until its first write, so the gateway notes the name
// of each one that a client creates.

// IDOf returns the id by which the gateway's clients know a collection.
func IDOf(name string) string { return uuid.Named("collection:" + name) }

type note struct {
	Name string `json:"name"`
}

// noteKey keeps apart the notes of tenants, who all share the collection.
func noteKey(c *backend.Collection, id string) string {
	return c.FullName(driver.SettingsCollection) + ":" + id
}

// nameIn returns the name that a row notes for this tenant, or "".
func nameIn(c *backend.Collection, row driver.Row) (string, error) {
	if name, _ := row.Fields[c.Info.Layout.Text].(string); row.ID == IDOf(name) { // a record of format 1
		return name, nil
	}
	var n note
	if err := decode(row, kindName, &n); err != nil || row.ID != rowID(kindName, noteKey(c, IDOf(n.Name))) {
		return "", err
	}
	return n.Name, nil
}

// Names returns all that have been noted, some perhaps twice.
func (r *Registry) Names(ctx context.Context) (names []string, _ error) {
	err := r.each(ctx, func(c *backend.Collection, row driver.Row) error {
		name, err := nameIn(c, row)
		if name != "" {
			names = append(names, name)
		}
		return err
	})
	return names, named(err)
}

// NameOf returns the noted name that has this id, or "".
func (r *Registry) NameOf(ctx context.Context, id string) (string, error) {
	c, err := r.Open(ctx)
	if err != nil {
		return "", named(err)
	}
	rows, err := c.Get(ctx, driver.Query{IDs: []string{id, rowID(kindName, noteKey(c, id))}})
	for _, row := range rows {
		if name, err := nameIn(c, row); err != nil || name != "" && IDOf(name) == id {
			return name, named(err)
		}
	}
	return "", named(err)
}

// AddName notes a name.
func (r *Registry) AddName(ctx context.Context, name string) error {
	c, err := r.Open(ctx)
	if err == nil {
		err = c.Prepare(ctx, schema)
	}
	if err == nil {
		err = c.Put(ctx, []driver.Row{encode(kindName, noteKey(c, IDOf(name)), note{name})})
	}
	return named(err)
}

// remove removes a collection's settings, and the note of its name.
func (r *Registry) remove(ctx context.Context, o Own) error {
	c, err := r.Open(ctx)
	if err != nil {
		return err
	}
	return c.Delete(ctx, []string{rowID(kindCollection, o.Place), rowID(kindName, noteKey(c, IDOf(o.Name))), IDOf(o.Name)})
}
