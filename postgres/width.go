package postgres

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// A vector column with no dimension can have rows from several models. Any length
// that one of the collection's rows has is then right.

// usualDimension returns that of most of the first rows, or 0 if none has a vector.
func (t *table) usualDimension(ctx context.Context, db querier) (int, error) {
	vector := "t." + quote(t.Vector)
	usual, err := query(ctx, db, `SELECT coalesce(mode() WITHIN GROUP (ORDER BY n), 0) FROM (SELECT vector_dims(`+vector+`) n FROM `+t.relation+
		` t WHERE `+t.owns()+` AND `+vector+` IS NOT NULL LIMIT 100) first`, pgx.NamedArgs{"collection": t.collection}, pgx.RowTo[int])
	if err != nil {
		return 0, err
	}
	return usual[0], nil
}

func (t *table) checkDimension(ctx context.Context, db querier, v []float32) error {
	if len(v) > 0 && (t.dimension == 0 || len(v) == t.dimension) {
		return nil
	}
	if t.anyLength {
		found, err := query(ctx, db, fmt.Sprintf("SELECT true FROM %s t WHERE %s AND vector_dims(t.%s) = %d LIMIT 1", t.relation, t.owns(), quote(t.Vector), len(v)),
			pgx.NamedArgs{"collection": t.collection}, pgx.RowTo[bool])
		if err != nil || len(found) > 0 {
			return err
		}
	}
	return invalid("the vector has dimension %d, and the collection %d", len(v), t.dimension)
}
