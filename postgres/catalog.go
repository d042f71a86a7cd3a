package postgres

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/memgate/memgate/driver"
)

// A table is what the catalog says of a collection. In statements its alias is t.
type table struct {
	Table
	collection                     string
	relation                       string // its name, quoted
	idType, jsonType, vectorType   string
	columns                        []column // those that hold one field each, the text among them
	others                         []column // those that memgate neither reads nor sets
	dimension                      int      // 0 if the column has none, and the collection no vector
	anyLength                      bool     // the vector column has no dimension
	unique, idIndexed, idGenerated bool
	jsonIndexed, graph             bool
	listed                         []string // the keys that have an index for lists
	hasLists                       bool     // the vectors have an IVFFlat index
	roundsFloats                   bool     // the session prints floats with too few digits
	distance                       string
	ownDistance                    bool   // the database records it
	owner                          string // if it is shared, the expression for the collection's uuid
}

// A column is one of a table's, with the access methods and operator classes of the indexes on it alone.
type column struct {
	Name, Type, Category string
	Modifier             int
	Generated, Unique    bool
	Indexes              []string
	Computed             bool   // from the other columns
	Kind                 string // of its table, as in pg_class
	Comment              string
	key                  string // the field that it holds
}

// inSchema tests that pg_class c is a table or a view in @schema, or on the search path.
const inSchema = `relkind IN ('r', 'p', 'v', 'm', 'f') AND CASE @schema::text WHEN '' THEN pg_table_is_visible(c.oid)
	ELSE relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = @schema::text) END`

// to_regclass would be shorter, but can miss a table made since the transaction began.
const columnsSQL = `WITH indexes AS NOT MATERIALIZED (
	SELECT indrelid, indkey[0] AS attnum, indisunique AND indimmediate AS is_unique, amname || ' ' || opcname AS kind
	FROM pg_index JOIN pg_opclass o ON o.oid = indclass[0] JOIN pg_am m ON m.oid = opcmethod
	WHERE indisvalid AND indnkeyatts = 1 AND indpred IS NULL)
SELECT attname::text, format_type(atttypid, -1), typcategory::text, atttypmod,
	attgenerated <> '' OR attidentity <> '' OR coalesce(pg_get_expr(adbin, adrelid) LIKE 'nextval(%', false),
	EXISTS (SELECT FROM indexes i WHERE indrelid = c.oid AND i.attnum = a.attnum AND is_unique),
	ARRAY(SELECT kind FROM indexes i WHERE indrelid = c.oid AND i.attnum = a.attnum), attgenerated <> '', relkind::text,
	coalesce(col_description(c.oid, attnum), '')
FROM pg_class c JOIN pg_attribute a ON attrelid = c.oid JOIN pg_type y ON y.oid = atttypid
	LEFT JOIN pg_attrdef ON adrelid = c.oid AND adnum = attnum
WHERE relname = @table::text AND ` + inSchema + ` AND attnum > 0 AND NOT attisdropped ORDER BY attnum`

func (d *database) columns(ctx context.Context, db querier, table string) ([]column, error) {
	return query(ctx, db, columnsSQL, pgx.NamedArgs{"schema": d.opts.Schema, "table": table}, pgx.RowToStructByPos[column])
}

func quote(name string) string { return pgx.Identifier{name}.Sanitize() }

func (d *database) qualified(table string) string {
	if d.opts.Schema == "" {
		return quote(table)
	}
	return quote(d.opts.Schema) + "." + quote(table)
}

// table returns the collection's table, or nil while the collection is missing.
func (c *collection) table(ctx context.Context) (t *table, err error) {
	t = c.found.Load()
	if t == nil || t.dimension == 0 {
		t, err = c.find(ctx, c.pool)
		c.found.Store(t)
	}
	return t, err
}

// forget drops what is known of the table if err shows that it has changed, and returns err.
func (c *collection) forget(err error) error {
	if state := code(err); state == undefinedTable || state == undefinedColumn {
		c.found.Store(nil)
	}
	return err
}

// find asks the database for the collection's table, and returns nil if there is none.
func (c *collection) find(ctx context.Context, db querier) (*table, error) {
	form := c.opts.Table
	name := c.opts.Table.nameFor(c.name)
	columns, err := c.columns(ctx, db, c.name)
	if len(columns) > 0 && columns[0].Name == identities.ID {
		form = identities
		name = c.name
	} else if err == nil && name != c.name {
		columns, err = c.columns(ctx, db, name)
	}
	if err != nil || len(columns) == 0 {
		return nil, err
	}
	t := &table{Table: form, collection: c.name, relation: c.qualified(name), distance: c.opts.Distance}
	if err := t.learn(columns); err != nil {
		return nil, err
	}
	if err := checkVersions(ctx, db, t.jsonType); err != nil {
		return nil, err
	}
	if form == identities {
		if err := t.checkAllVisible(ctx, db); err != nil {
			return nil, err
		}
	}
	t.listed, err = t.listedKeys(ctx, db)
	if err != nil {
		return nil, err
	}
	s, err := c.session(ctx, db)
	if err != nil {
		return nil, err
	}
	t.roundsFloats = s.RoundsFloats
	args := pgx.NamedArgs{"collection": c.name}
	if t.shared {
		t.owner = `(SELECT uuid FROM ` + c.qualified(sharedNames) + ` WHERE name = @collection)`
		recorded, err := query(ctx, db, `SELECT coalesce(to_json(n) -> 'cmetadata' ->> '`+distanceKey+`', '') FROM `+c.qualified(sharedNames)+` n WHERE name = @collection`, args, pgx.RowTo[string])
		if len(recorded) == 0 {
			return nil, err
		}
		t.takeDistance(recorded[0])
		t.graph = t.graph && t.distance == c.opts.Distance // the index was looked for under that one
	}
	if t.anyLength {
		t.dimension, err = t.usualDimension(ctx, db)
	}
	return t, err
}

// namespace returns the schema that has the collection, or would, if the search path finds the settings in another.
func (c *collection) namespace(ctx context.Context) (string, error) {
	if c.opts.Schema != "" || c.name == driver.SettingsCollection {
		return "", nil
	}
	const schemaOf = `coalesce((SELECT relnamespace::regnamespace::text FROM pg_class c WHERE relname = ANY(%s::name[]) AND pg_table_is_visible(c.oid) ORDER BY relname = @name DESC LIMIT 1),
		quote_ident(current_schema), '')`
	schema, err := query(ctx, c.pool, fmt.Sprintf("SELECT coalesce(nullif("+schemaOf+", "+schemaOf+"), '')", "@tables", "@settings"),
		pgx.NamedArgs{"name": c.name, "tables": []string{c.name, c.opts.Table.nameFor(c.name)}, "settings": []string{driver.SettingsCollection}}, pgx.RowTo[string])
	if err != nil {
		return "", err
	}
	return schema[0], nil
}

var integerBits = map[string]int{"smallint": 16, "integer": 32, "bigint": 64}

func (t *table) takeDistance(recorded string) {
	if _, known := distances[recorded]; known {
		t.distance, t.ownDistance = recorded, true
	}
}

// learn fills in t from its columns, and refuses those that do not fit its description.
func (t *table) learn(columns []column) error {
	var have []string
	for _, c := range columns {
		have = append(have, c.Name+" "+c.Type)
		c.key = c.Name
		switch {
		case c.Name == t.ID && (c.Category == "S" || c.Type == "uuid" || integerBits[c.Type] > 0):
			t.idType = c.Type
			t.unique, t.idGenerated = c.Unique, c.Generated
			t.idIndexed = len(c.Indexes) > 0
		case c.Name == t.Metadata && (c.Type == "jsonb" || c.Type == "json"):
			t.jsonType = c.Type
			t.jsonIndexed = slices.ContainsFunc(c.Indexes, func(i string) bool { return strings.HasPrefix(i, "gin ") })
		case c.Name == t.Vector && (strings.HasSuffix(c.Type, "vector") || strings.HasSuffix(c.Type, "halfvec")):
			t.vectorType = c.Type
			t.dimension = max(c.Modifier, 0)
			t.anyLength = c.Modifier < 0
			if recorded, marked := strings.CutPrefix(c.Comment, distanceMark); marked {
				t.takeDistance(recorded)
			}
			class := c.Type + distances[t.distance].class
			t.graph = slices.Contains(c.Indexes, "hnsw "+class)
			t.hasLists = slices.Contains(c.Indexes, "ivfflat "+class)
		case c.Name == t.Text && c.Category == "S":
			c.key = textField
			fallthrough
		case !c.Generated && c.holdsFields():
			t.columns = append(t.columns, c)
		case !c.Computed && c.Name != t.serial && (!t.shared || c.Name != "collection_id"):
			t.others = append(t.others, c)
		}
	}
	switch kind := columns[0].Kind; {
	case kind != "r" && kind != "p":
		return invalid("%s is a view or a foreign table, whose rows memgate cannot lock: name the table that holds them", t.relation)
	case t.idType == "" || t.jsonType == "" || t.vectorType == "" || t.Text != "" && t.columnOf(textField) < 0:
		return invalid("the table %s has the columns %q, and memgate looked for the id in %q, the text in %q, JSON in %q and the vector in %q: %s",
			t.relation, have, t.ID, t.Text, t.Metadata, t.Vector, advice(columns))
	case !t.unique && t.serial == "" && kind == "p":
		return invalid("%s is partitioned by another column, so no index can keep its ids apart: name one of its partitions, with a unique index on %s", t.relation, quote(t.ID))
	case !t.unique && t.serial == "":
		return invalid("two rows of %s could have one id: run CREATE UNIQUE INDEX ON %[1]s (%s)", t.relation, quote(t.ID))
	}
	return nil
}

// checkVersions refuses a server that lacks iterative scans, or the test that a json column needs.
func checkVersions(ctx context.Context, db querier, jsonType string) error {
	old, err := query(ctx, db, `SELECT 'pgvector is version ' || extversion || ', and memgate needs 0.8.0 or later: install it, and run ALTER EXTENSION vector UPDATE'
		FROM pg_extension WHERE extname = 'vector' AND string_to_array(substring(extversion FROM '^\d+\.\d+'), '.')::int[] < '{0,8}'
		UNION ALL SELECT 'a json column needs PostgreSQL 16 or later: upgrade, or change the column to jsonb'
		WHERE @type = 'json' AND to_regproc('pg_input_is_valid') IS NULL`, pgx.NamedArgs{"type": jsonType}, pgx.RowTo[string])
	if len(old) > 0 {
		return invalid("%s", old[0])
	}
	return err
}

// holdsID reports whether the id column gives id back unchanged.
func (t *table) holdsID(id string) bool {
	if bits := integerBits[t.idType]; bits > 0 {
		n, err := strconv.ParseInt(id, 10, bits)
		return err == nil && strconv.FormatInt(n, 10) == id
	}
	if u := (pgtype.UUID{}); t.idType == "uuid" {
		return u.Scan(id) == nil && u.String() == id
	}
	return !strings.Contains(id, "\x00")
}

// owns is the condition on the collection's rows. It may use @collection.
func (t *table) owns() string {
	if t.shared {
		return "t.collection_id = " + t.owner
	}
	return "t." + quote(t.ID) + " IS NOT NULL"
}

// shows is owns, less the rows that a later one with the same id has replaced.
func (t *table) shows() string {
	if t.unique {
		return t.owns()
	}
	id := quote(t.ID)
	serial := quote(t.serial)
	return t.owns() + " AND NOT EXISTS (SELECT FROM " + t.relation + " later WHERE later." + id + " = t." + id + " AND later." + serial + " > t." + serial + ")"
}

// named is among for the rows with these ids, whichever key each is stored under.
func (t *table) named(ids []string, args pgx.NamedArgs) string {
	keys := slices.Clip(ids)
	for i := 0; t.shared && i < len(ids); i++ {
		keys = append(keys, t.alias(ids[i]))
	}
	return t.among(keys, args)
}

// among returns the condition on the rows that have these in their id column, and sets @ids.
func (t *table) among(ids []string, args pgx.NamedArgs) string {
	args["ids"] = slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return !t.holdsID(id) })
	return "t." + quote(t.ID) + " = ANY(@ids::" + t.idType + "[])"
}
