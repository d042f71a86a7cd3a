package weaviatedb

import (
	"context"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/uuid"
)

// Describe reads the schema again. A class that lacks the tenant does not exist.
func (c *collection) Describe(ctx context.Context) (driver.Description, error) {
	s, err := c.reload(ctx)
	if s == nil {
		return driver.Description{}, err
	}
	if s.Tenant != "" {
		if _, err := c.server.Get(ctx, s.Place, uuid.New(), false); noTenant(err) {
			c.hasTenant.Store(false)
			return driver.Description{}, nil
		}
	}
	dimension, err := c.firstDimension(ctx)
	c.dimension.Store(int64(dimension))
	return driver.Description{Exists: true, Dimension: dimension, Distance: s.space.name}, err
}

// firstDimension returns the length of some object's vector, or 0. The schema does not have it.
func (c *collection) firstDimension(ctx context.Context) (int, error) {
	first, _, err := c.query(ctx, request{Query: driver.Query{Limit: 1, Vectors: true}, onlyIDs: true})
	if len(first) == 0 {
		return 0, err
	}
	return len(first[0].Vector), nil
}

// Collections returns the names of the classes.
func (d *database) Collections(ctx context.Context) ([]string, error) {
	if d.invalid != nil {
		return nil, d.invalid
	}
	return d.server.Classes(ctx)
}
