// Package postgres is the backend for PostgreSQL with pgvector 0.8.0 or later.
//
//	store, err := memgate.Open(ctx, postgres.New(pool, nil), "memories", opts)
//
// A collection is a table, which the first write creates. Options.Table opens
// the tables of other programs. No statement is named and no setting outlasts
// its transaction, so a pooler in transaction mode can stand in between.
package postgres

import (
	"cmp"
	"context"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/memgate/memgate/driver"
)

// Options are the adapter's settings.
type Options struct {
	// Table describes another program's tables. The zero value is memgate's own form.
	Table Table
	// Schema holds the tables, the identities' too. By default the search path decides.
	Schema string
	// Distance is cosine (the default), dot or euclidean. A collection that was
	// created with a distance of its own, as through the gateway, keeps that.
	Distance string
	// Graph gives a new table an HNSW index, and has Store.Prepare add one to an
	// existing table. Searches of many eligible rows are then faster but
	// approximate, and writes are slower. An HNSW index on the column itself is used either way.
	Graph bool
}

// A distance is pgvector's operator, the end of its operator class's name, and what it returns.
type distance struct {
	operator, class string
	metric          driver.Metric
}

var distances = map[string]distance{
	"cosine":    {"<=>", "_cosine_ops", driver.OneMinus},
	"dot":       {"<#>", "_ip_ops", driver.Negated},
	"euclidean": {"<->", "_l2_ops", driver.Distance},
}

// distanceMark comes before a collection's own distance, in the comment on its vector column.
// In a shared table the collection's cmetadata has it under distanceKey.
const distanceMark, distanceKey = "memgate: distance=", "memgate_distance"

type database struct {
	pool  *pgxpool.Pool
	opts  Options
	asked atomic.Pointer[session]
}

// New returns the driver for pool, which it never closes. opts may be nil.
func New(pool *pgxpool.Pool, opts *Options) driver.Driver {
	d := &database{pool: pool, opts: *cmp.Or(opts, &Options{})}
	d.opts.Table = cmp.Or(d.opts.Table, own)
	d.opts.Distance = cmp.Or(d.opts.Distance, "cosine")
	return d
}

func (d *database) check() error {
	switch t := d.opts.Table; {
	case d.pool == nil:
		return invalid("the pool is nil")
	case distances[d.opts.Distance] == distance{}:
		return invalid("the distance must be cosine, dot or euclidean, not %.64q", d.opts.Distance)
	case t.ID == "" || t.Metadata == "" || t.Vector == "":
		return invalid("a table's description must name its id, metadata and vector columns")
	default:
		return checkNames(d.opts.Schema, t.ID, t.Text, t.Metadata, t.Vector)
	}
}

type collection struct {
	*database
	name  string
	found atomic.Pointer[table] // nil until the collection is known to exist

	breadth breadth
}

// Open reads the catalog, and refuses a table that does not fit Options.Table.
func (d *database) Open(ctx context.Context, name string) (driver.Collection, driver.Info, error) {
	c := &collection{database: d, name: name}
	form := d.opts.Table
	if err := cmp.Or(d.check(), checkNames(name, form.nameFor(name))); err != nil {
		return nil, driver.Info{}, err
	}
	if _, err := d.session(ctx, d.pool); err != nil {
		return nil, driver.Info{}, err
	}
	if name == driver.SettingsCollection {
		c = c.inAnyForm(ctx)
	}
	t, err := c.table(ctx)
	if t == nil && err == nil && form == own && name != driver.SettingsCollection {
		err = c.checkUnclaimed(ctx)
	}
	if err != nil {
		return nil, driver.Info{}, err
	}
	t = cmp.Or(t, &table{Table: form, idType: form.newIDType()})
	info := driver.Info{Name: "postgres", Layout: t.layout(), Nested: true, ValidID: t.holdsID, HasRest: c.hasRest, Place: form.nameFor(name), Distance: d.opts.Distance}
	if t.ownDistance {
		info.Distance = ""
	}
	if form.shared {
		info.Place += "/" + name
	}
	if form.Vector != own.Vector {
		info.Vector = form.Vector
	}
	if !t.anyLength {
		info.Dimension = t.dimension
	}
	info.Namespace, err = c.namespace(ctx)
	return c, info, err
}

// Describe reads the catalog again.
func (c *collection) Describe(ctx context.Context) (driver.Description, error) {
	t, err := c.find(ctx, c.pool)
	c.found.Store(t)
	if t == nil {
		return driver.Description{}, err
	}
	return driver.Description{Exists: true, Dimension: t.dimension, Distance: t.distance}, nil
}

// Collections returns those that Options.Table can open.
func (d *database) Collections(ctx context.Context) ([]string, error) {
	if err := d.check(); err != nil {
		return nil, err
	}
	form := d.opts.Table
	sql := `SELECT substr(relname, length(@prefix) + 1) FROM pg_class c WHERE ` + inSchema + ` AND relkind IN ('r', 'p') AND NOT relispartition AND starts_with(relname, @prefix)
		AND ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = c.oid) @> @columns::text[]`
	if form.shared {
		sql = `SELECT name FROM ` + d.qualified(sharedNames)
	}
	args := pgx.NamedArgs{"schema": d.opts.Schema, "prefix": form.prefix, "columns": []string{form.ID, form.Metadata, form.Vector}}
	names, err := query(ctx, d.pool, sql, args, pgx.RowTo[string])
	if code(err) == undefinedTable {
		return nil, nil
	}
	return names, err
}

// A querier is the pool or a transaction.
type querier interface {
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
}

// query sends an unnamed statement in one round trip, whatever the pool's mode.
// Such a statement is also planned for its own values, which a filter needs.
func query[T any](ctx context.Context, db querier, sql string, args pgx.NamedArgs, scan pgx.RowToFunc[T]) ([]T, error) {
	rows, err := db.Query(ctx, sql, pgx.QueryExecModeExec, args)
	if err != nil {
		return nil, typed(err)
	}
	all, err := pgx.CollectRows(rows, scan)
	return all, typed(err)
}

func exec(ctx context.Context, tx pgx.Tx, sql string, args pgx.NamedArgs) error {
	_, err := tx.Exec(ctx, sql, pgx.QueryExecModeExec, args)
	return typed(err)
}

// transact runs f in a transaction in which each statement sees what was committed before it.
func (d *database) transact(ctx context.Context, f func(pgx.Tx) error) error {
	return typed(pgx.BeginTxFunc(ctx, d.pool, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, f))
}

// takeTurns waits for the other transactions that have asked for a turn at the table.
func takeTurns(ctx context.Context, tx pgx.Tx, table string) error {
	return exec(ctx, tx, `SELECT pg_advisory_xact_lock(hashtext('memgate'), hashtext(@table))`, pgx.NamedArgs{"table": table})
}
