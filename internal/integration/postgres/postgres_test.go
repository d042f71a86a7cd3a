package postgres_test

import (
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/postgres"
	"github.com/memgate/memgate/trust"
)

type object = map[string]any

var (
	near    = []float32{1, 0, 0}
	trusted = memgate.Selection{MinTrust: trust.Trusted}
)

func errOf[T any](_ T, err error) error { return err }

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %#v\nwant %#v", what, got, want)
	}
}

func refused(t *testing.T, err, kind error, advice string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), advice) {
		t.Errorf("got %v, want %v with %q", err, kind, advice)
	}
}

// A database is a schema of a test's own, first on the search path of its pool.
type database struct {
	t      *testing.T
	schema string
	pool   *pgxpool.Pool
}

func newDatabase(t *testing.T) database {
	d := database{t: t, schema: testserver.Create(t, "SCHEMA"), pool: testserver.Pool(t, testserver.URL(t, "postgres"))}
	return d.with(func(c *pgx.ConnConfig) { c.RuntimeParams["search_path"] = d.schema + ", public" })
}

// with returns d with a new pool, whose settings change has changed.
func (d database) with(change func(*pgx.ConnConfig)) database {
	config := d.pool.Config()
	change(config.ConnConfig)
	pool, err := pgxpool.NewWithConfig(d.t.Context(), config)
	must.Succeed(d.t, err)
	d.t.Cleanup(pool.Close)
	d.pool = pool
	return d
}

func (d database) exec(sql string, args ...any) {
	d.t.Helper()
	must.Succeed(d.t, errOf(d.pool.Exec(d.t.Context(), sql, args...)))
}

// texts returns the one column of a query.
func (d database) texts(sql string) []string {
	d.t.Helper()
	rows, err := d.pool.Query(d.t.Context(), sql)
	must.Succeed(d.t, err)
	texts, err := pgx.CollectRows(rows, pgx.RowTo[string])
	must.Succeed(d.t, err)
	return texts
}

func (d database) try(name string, opts postgres.Options) (*memgate.Store, error) {
	return memgate.Open(d.t.Context(), postgres.New(d.pool, &opts), name, &memgate.Options{Logger: slog.New(slog.DiscardHandler)})
}

func (d database) open(name string, opts postgres.Options) *memgate.Store {
	d.t.Helper()
	s, err := d.try(name, opts)
	must.Succeed(d.t, err)
	return s
}

func put(t *testing.T, s *memgate.Store, id string) error {
	return errOf(s.Put(t.Context(), memgate.Record{ID: id, Text: "text of " + id, Vector: near}))
}

func search(t *testing.T, s *memgate.Store, sel memgate.Selection) []memgate.Hit {
	t.Helper()
	hits, err := s.Search(t.Context(), memgate.Query{Vector: near, MinTrust: sel.MinTrust, Where: sel.Where})
	must.Succeed(t, err)
	return hits
}

func ids(hits []memgate.Hit) (list []string) {
	for _, h := range hits {
		list = append(list, h.ID)
	}
	slices.Sort(list)
	return list
}

func TestNamesKeysAndValuesStayText(t *testing.T) {
	for i, text := range []string{`a"; DROP TABLE t; --`, `it's @ids $1 %s \`, "/* é\n", "t"} {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			d, ctx := newDatabase(t), t.Context()
			schema := d.schema + text
			d.exec("CREATE SCHEMA " + pgx.Identifier{schema}.Sanitize())
			defer d.exec("DROP SCHEMA " + pgx.Identifier{schema}.Sanitize() + " CASCADE")
			table := postgres.Table{ID: text + "1", Text: text, Metadata: text + "3", Vector: text + "4"}
			s := d.open(text, postgres.Options{Table: table, Schema: schema, Graph: true})
			metadata := object{text: text, "nul\x00": "a\x00b", "stand-in": "\uffff0"}
			must.Succeed(t, errOf(s.Put(ctx, memgate.Record{ID: text, Text: text + "\x00", Vector: near, Metadata: metadata}, memgate.Record{ID: "other", Text: "x", Vector: near})))
			must.Succeed(t, errOf(s.Relabel(ctx, memgate.ByID(text), trust.Owner)))
			for key, v := range metadata {
				hits := search(t, s, memgate.Selection{Where: filter.Eq(key, v)})
				if same(t, "the hits", ids(hits), []string{text}); len(hits) == 1 {
					same(t, "the record", []any{hits[0].Text, hits[0].Trust, hits[0].Metadata}, []any{text + "\x00", trust.Owner, metadata})
				}
			}
			must.Succeed(t, s.Delete(ctx, "other"))
			same(t, "what is left", ids(search(t, s, trusted)), []string{text})
		})
	}
}

// The stored form is released: docs/contributing/format.md specifies it.
func TestTheStoredForm(t *testing.T) {
	d := newDatabase(t)
	s := d.open("memories", postgres.Options{})
	must.Succeed(t, s.SetTier(t.Context(), "ann", trust.Owner))
	must.Succeed(t, errOf(s.Put(t.Context(), memgate.Record{ID: "a", Text: "a\x00\uffff", Vector: near, Metadata: object{"whole": 1e21, "n": 7, "k\x00": []any{1.0, 0.5}}})))
	same(t, "the columns", d.texts(`SELECT concat_ws(' ', table_name, column_name, udt_name) FROM information_schema.columns
		WHERE table_schema = current_schema ORDER BY table_name, ordinal_position`), []string{
		"memgate_identities memgate_identity text", "memgate_identities metadata jsonb", "memgate_identities embedding vector",
		"memories id text", "memories text text", "memories metadata jsonb", "memories embedding vector",
	})
	same(t, "the row", d.texts(`SELECT concat_ws(' ', id, text, embedding, metadata->'whole', metadata->'n', metadata->U&'k\FFFF0', metadata->'memgate_version') FROM memories`),
		[]string{"a a\uffff0\uffff1 [1,0,0] 1000000000000000000000.0 7 [1.0, 0.5] 2"})
}
