package weaviatedb

import (
	"context"
	"encoding/json"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
)

// otherVectors is Rest.OfText.
type otherVectors struct {
	Unnamed []float32      `json:"unnamed,omitempty"`
	Named   map[string]any `json:"named,omitempty"`
	// Unread says that the client could not read them.
	Unread bool `json:"unread,omitempty"`
}

// references is Rest.OfID: where each property leads.
type references map[string][]struct {
	Beacon string `json:"beacon"`
}

func (s *shape) hasRest() bool { return s != nil && (s.otherVectors || len(s.references) > 0) }

// readRest reads the Rest of rows, which takes a request for each.
func (c *collection) readRest(ctx context.Context, s *shape, rows []driver.Row) error {
	return forEach(ctx, rows, func(row *driver.Row) error {
		o, err := c.server.Get(ctx, s.Place, row.ID, s.otherVectors && !s.vectorsUnreadable)
		if notFound(err) || noTenant(err) {
			return nil
		} else if err != nil {
			return err
		}
		row.Rest, err = s.restOf(o)
		return err
	})
}

func (s *shape) restOf(o Object) (rest driver.Rest, err error) {
	links := map[string]any{}
	for _, name := range s.references {
		if to := o.Properties[name]; to != nil {
			links[name] = to
		}
	}
	rest.OfID, err = json.Marshal(links)
	if err != nil {
		return rest, err
	}
	others := otherVectors{Named: o.Vectors, Unread: s.vectorsUnreadable}
	delete(others.Named, s.vectorName)
	if s.vectorName != "" {
		others.Unnamed = o.Vector
	}
	if others.Unread || len(others.Named)+len(others.Unnamed) > 0 {
		rest.OfText, err = json.Marshal(others)
	}
	return rest, err
}

// addRest gives o what rest has.
func addRest(o *Object, rest driver.Rest) error {
	var links references
	var others otherVectors
	if len(rest.OfID) > 0 && json.Unmarshal(rest.OfID, &links) != nil || len(rest.OfText) > 0 && json.Unmarshal(rest.OfText, &others) != nil {
		return backend.Invalid("the references or the other vectors of %s cannot be read", o.ID)
	}
	if others.Unread {
		return errMultiVectors
	}
	for name, to := range links {
		o.Properties[name] = to
	}
	o.Vector, o.Vectors = others.Unnamed, others.Named
	return nil
}

var errMultiVectors = backend.Invalid("this client cannot keep the class's multi-vectors: use the package weaviategrpc")
