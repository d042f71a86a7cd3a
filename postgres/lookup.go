package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/memgate/memgate/driver"
)

func (t *table) text(key string) string { return "(" + quote(t.Metadata) + "->>'" + key + "')" }

// addLookupIndexes adds those that s asks for to a new table of memgate's own.
func (t *table) addLookupIndexes(ctx context.Context, tx pgx.Tx, s driver.Schema) error {
	for _, f := range s.Fields {
		if f.Lookup && plainKeys.MatchString(f.Name) {
			if err := exec(ctx, tx, "CREATE INDEX ON "+t.relation+" ("+t.text(f.Name)+", "+quote(t.ID)+")", nil); err != nil {
				return err
			}
		}
	}
	return nil
}

// lookup returns the condition by which such an index can serve q, if any.
func (t *table) lookup(q driver.Query, args pgx.NamedArgs) string {
	if q.Lookup == nil || !plainKeys.MatchString(q.Lookup.Field) {
		return ""
	}
	args["lookup"] = q.Lookup.Value
	return " AND " + t.text(q.Lookup.Field) + " = @lookup::text"
}
