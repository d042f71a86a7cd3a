package settings

import (
	"cmp"
	"context"
	"errors"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/internal/uuid"
)

// A Declaration is what a collection was created with. A backend has no collection until
// its first write, which may come from another process, so this is stored beside the settings.
type Declaration struct {
	Name string `json:"name"`
	// Distance and Dimension are those that the first write must give it, if they are set.
	Distance  string `json:"distance,omitempty"`
	Dimension int    `json:"dimension,omitempty"`
	// Time is in Unix milliseconds, and By is the author who created it. Both may be missing.
	Time int64  `json:"time,omitempty"`
	By   string `json:"by,omitempty"`
	// Chroma is as in a [driver.Description], and takes the place of that one.
	Chroma string `json:"chroma,omitempty"`
}

// IDOf returns the id by which the gateway's clients know a collection.
func IDOf(name string) string { return uuid.Named("collection:" + name) }

// noteKey keeps apart the notes of tenants, who all share the collection.
func noteKey(c *backend.Collection, id string) string {
	return c.FullName(driver.SettingsCollection) + ":" + id
}

// declarationIDs returns the ids of the rows that can declare a collection: that of format 1, and then today's.
func declarationIDs(c *backend.Collection, id string) []string {
	return []string{id, rowID(kindName, noteKey(c, id))}
}

// declaredIn returns what a row declares for this tenant. It has no name if the row declares nothing.
func declaredIn(c *backend.Collection, row driver.Row) (d Declaration, _ error) {
	if name, _ := row.Fields[c.Info.Layout.Text].(string); row.ID == IDOf(name) { // a record of format 1
		return Declaration{Name: name}, nil
	}
	if err := decode(row, kindName, &d); err != nil || row.ID != rowID(kindName, noteKey(c, IDOf(d.Name))) {
		return Declaration{}, err
	}
	return d, nil
}

// Names returns all that have been declared, some perhaps twice.
func (r *Registry) Names(ctx context.Context) (names []string, _ error) {
	err := r.each(ctx, func(c *backend.Collection, row driver.Row) error {
		d, err := declaredIn(c, row)
		if d.Name != "" {
			names = append(names, d.Name)
		}
		return err
	})
	return names, named(err)
}

// NameOf returns the declared name that has this id, or "".
func (r *Registry) NameOf(ctx context.Context, id string) (string, error) {
	c, err := r.Open(ctx)
	if err != nil {
		return "", named(err)
	}
	rows, err := c.Get(ctx, driver.Query{IDs: declarationIDs(c, id)})
	for _, row := range rows {
		if d, err := declaredIn(c, row); err != nil || d.Name != "" && IDOf(d.Name) == id {
			return d.Name, named(err)
		}
	}
	return "", named(err)
}

// Declared returns the collection's declaration as it was last read. It has no name if there is none.
func (k *Keeper) Declared() Declaration { return cmp.Or(k.cached.Load(), &state{}).declared }

// Declare stores what edit makes of the collection's declaration. edit may be called again.
func (k *Keeper) Declare(ctx context.Context, edit func(*Declaration) error) error {
	c, err := k.Registry.Open(ctx)
	if err == nil {
		err = c.Prepare(ctx, schema)
	}
	if err != nil {
		return named(err)
	}
	return k.withTurn(ctx, func() error {
		return backend.Retry(ctx, backend.Briefly, func() (again bool, _ error) {
			s, err := k.load(ctx)
			if err != nil {
				return false, err
			}
			d := s.declared
			if err := edit(&d); err != nil {
				return false, err
			}
			d.Name = k.Name
			if d == s.declared {
				return false, nil
			}
			row := encode(kindName, noteKey(c, IDOf(d.Name)), d)
			if _, err := c.Swap(ctx, []driver.Swap{{Row: row, Was: s.fields[row.ID], CompareKeys: []string{stamp.KeyDigest}}}); err != nil {
				return errors.Is(err, driver.ErrChanged), named(err)
			}
			_, err = k.load(ctx)
			return false, err
		})
	})
}

// remove removes a collection's settings, and its declaration.
func (r *Registry) remove(ctx context.Context, o Own) error {
	c, err := r.Open(ctx)
	if err != nil {
		return err
	}
	return c.Delete(ctx, append(declarationIDs(c, IDOf(o.Name)), rowID(kindCollection, o.Place)))
}
