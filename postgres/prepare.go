package postgres

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/memgate/memgate/driver"
)

// maxDimension is the most that pgvector stores.
const maxDimension = 16_000

// maxInGraph is the most that its graph takes, for each type of column.
var maxInGraph = map[string]int{"vector": 2000, "halfvec": 4000}

// extensionLock is the advisory lock under which LangChain creates the extension too.
const extensionLock = "1573678846307946496"

// Prepare creates a missing collection, and with s.Reindex adds the indexes that it lacks.
func (c *collection) Prepare(ctx context.Context, s driver.Schema) error {
	if s.Dimension > maxDimension {
		return invalid("pgvector holds at most %d dimensions, not %d: use a model with fewer", maxDimension, s.Dimension)
	}
	t, err := c.table(ctx)
	if err != nil || t != nil && !s.Reindex || t == nil && s.Dimension == 0 {
		return err
	}
	defer c.found.Store(nil)
	return c.transact(ctx, func(tx pgx.Tx) error {
		// IF NOT EXISTS fails in a race, and needs the right to create even if there is nothing to do.
		if err := takeTurns(ctx, tx, c.opts.Table.nameFor(c.name)); err != nil {
			return err
		}
		t, err := c.find(ctx, tx)
		if err == nil && t == nil && s.Dimension > 0 {
			return c.create(ctx, tx, s)
		}
		if err != nil || t == nil || !s.Reindex {
			return err
		}
		return c.index(ctx, tx, t, s)
	})
}

func (c *collection) create(ctx context.Context, tx pgx.Tx, s driver.Schema) error {
	form := c.opts.Table
	if s.Identities {
		form = identities
	}
	existing, err := c.columns(ctx, tx, form.nameFor(c.name)) // a shared table can be there without this collection
	if err == nil && len(existing) == 0 {
		err = c.createTable(ctx, tx, form, s.Dimension)
	}
	if err == nil {
		err = c.register(ctx, tx, form, s.Distance)
	}
	if err != nil || len(existing) > 0 {
		return err
	}
	t, err := c.find(ctx, tx)
	switch {
	case t == nil:
		return err
	case s.Identities:
		return t.addLookupIndexes(ctx, tx, s)
	}
	return c.index(ctx, tx, t, s)
}

// register notes a new collection in a shared table's list, and records its own distance, if it has one.
func (c *collection) register(ctx context.Context, tx pgx.Tx, form Table, distance string) error {
	_, known := distances[distance]
	switch {
	case distance != "" && !known:
		return invalid("the distance must be cosine, dot or euclidean, not %.64q", distance)
	case form.shared:
		return exec(ctx, tx, `INSERT INTO `+c.qualified(sharedNames)+` (uuid, name, cmetadata) VALUES (gen_random_uuid(), @name,
			CASE WHEN @distance::text <> '' THEN json_build_object('`+distanceKey+`', @distance::text) END) ON CONFLICT DO NOTHING`, pgx.NamedArgs{"name": c.name, "distance": distance})
	case known:
		return exec(ctx, tx, fmt.Sprintf("COMMENT ON COLUMN %s.%s IS '%s'", c.qualified(form.nameFor(c.name)), quote(form.Vector), distanceMark+distance), nil)
	}
	return nil
}

// Drop drops the table. Of a shared one it deletes the collection's rows and name.
func (c *collection) Drop(ctx context.Context) error {
	defer c.found.Store(nil)
	return c.transact(ctx, func(tx pgx.Tx) error {
		if err := takeTurns(ctx, tx, c.opts.Table.nameFor(c.name)); err != nil {
			return err
		}
		switch t, err := c.find(ctx, tx); {
		case t == nil:
			return err
		case !t.shared:
			return exec(ctx, tx, "DROP TABLE "+t.relation, nil)
		default:
			return exec(ctx, tx, "WITH gone AS (DELETE FROM "+t.relation+" t WHERE "+t.owns()+") DELETE FROM "+c.qualified(sharedNames)+" WHERE name = @collection", c.args())
		}
	})
}

func createExtension(ctx context.Context, tx pgx.Tx) error {
	missing, err := query(ctx, tx, `SELECT true FROM pg_advisory_xact_lock(`+extensionLock+`) WHERE to_regtype('vector') IS NULL`, nil, pgx.RowTo[bool])
	if err != nil || len(missing) == 0 {
		return err
	}
	_, err = tx.Exec(ctx, `CREATE EXTENSION IF NOT EXISTS vector`)
	switch code(err) {
	case noPrivilege:
		return fmt.Errorf("%w: the database lacks pgvector: have a superuser run CREATE EXTENSION vector: %w", driver.ErrDenied, err)
	case "0A000", "58P01": // its files are missing, in the words of version 15 and of those before
		return invalid("the server lacks pgvector: install it there: %w", err)
	}
	return err
}

// createTable makes a table that the form's library can use too.
func (c *collection) createTable(ctx context.Context, tx pgx.Tx, form Table, dimension int) error {
	if err := createExtension(ctx, tx); err != nil {
		return err
	}
	// A table is a type too. Only PostgreSQL's own types come first on every search path.
	hidden, err := query(ctx, tx, `SELECT true FROM pg_type WHERE typname = @name::text AND typrelid = 0 AND typnamespace <> 'pg_catalog'::regnamespace`,
		pgx.NamedArgs{"name": form.nameFor(c.name)}, pgx.RowTo[bool])
	if len(hidden) > 0 {
		return invalid("a table named %q would hide the type of that name from other programs: choose another name", form.nameFor(c.name))
	} else if err != nil {
		return err
	}
	id := quote(form.ID) + " " + form.newIDType() + " PRIMARY KEY"
	vector := fmt.Sprintf("vector(%d)", dimension)
	if form.serial != "" {
		id = quote(form.serial) + " bigserial PRIMARY KEY, " + quote(form.ID) + " text"
	}
	if form.shared {
		names := c.qualified(sharedNames)
		if err := exec(ctx, tx, "CREATE TABLE IF NOT EXISTS "+names+" (uuid uuid PRIMARY KEY, name varchar NOT NULL UNIQUE, cmetadata json)", nil); err != nil {
			return err
		}
		id += ", collection_id uuid REFERENCES " + names + " ON DELETE CASCADE"
		vector = "vector"
	}
	if form.Text != "" {
		id += ", " + quote(form.Text) + " text"
	}
	// By default a row past 2 KB keeps its vector elsewhere, and an exact search then takes several times as long.
	return exec(ctx, tx, fmt.Sprintf("CREATE TABLE %s (%s, %s jsonb, %s %s) WITH (toast_tuple_target = 8160)",
		c.qualified(form.nameFor(c.name)), id, quote(form.Metadata), quote(form.Vector), vector), nil)
}

// index adds the indexes that t lacks.
func (c *collection) index(ctx context.Context, tx pgx.Tx, t *table, s driver.Schema) error {
	indexes, err := t.orderIndexes(ctx, tx, s)
	if err != nil {
		return err
	}
	indexes = append(indexes, t.listedIndexes(s)...)
	if !t.idIndexed {
		indexes = append(indexes, "("+quote(t.ID)+")")
	}
	if t.jsonType == "jsonb" && !t.jsonIndexed {
		indexes = append(indexes, "USING gin ("+quote(t.Metadata)+" jsonb_path_ops)")
	}
	switch most := maxInGraph[t.vectorType]; {
	case !c.opts.Graph || t.graph || t.Table == identities:
	case t.anyLength:
		return invalid("a graph needs a column with a dimension: give %s of %s one, or leave Options.Graph off", quote(t.Vector), t.relation)
	case t.dimension > most:
		return invalid("pgvector's graph takes at most %d dimensions, not %d: use a model with fewer, or leave Options.Graph off", most, t.dimension)
	default:
		indexes = append(indexes, "USING hnsw ("+quote(t.Vector)+" "+t.vectorType+distances[t.distance].class+")")
	}
	for _, index := range indexes {
		if err := exec(ctx, tx, "CREATE INDEX ON "+t.relation+" "+index, nil); err != nil {
			return err
		}
	}
	return nil
}
