package postgres_test

import (
	"bytes"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/harness"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/ledger"
	"github.com/memgate/memgate/postgres"
	"github.com/memgate/memgate/trust"
)

const ownColumns = `text text, metadata jsonb, embedding vector(3)`

func TestARowKeepsItsOtherColumns(t *testing.T) {
	d := newDatabase(t)
	d.exec(`CREATE TABLE docs (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, ` + ownColumns + `, price numeric(30, 10) NOT NULL, owner uuid, tags text[],
		made timestamptz DEFAULT now(), n serial, sold date DEFAULT now(), loud text GENERATED ALWAYS AS (upper(text)) STORED);
		INSERT INTO docs (text, metadata, embedding, price, owner, tags, sold)
		VALUES ('sound', '{"big": [123456789012345678901234567890]}', '[1,0,0]', 12345678901234567890.0123456789, gen_random_uuid(), '{a,"b c"}', NULL)`)
	testserver.CheckRowStaysWhole(t, harness.Postgres(d.pool, postgres.Options{}), "docs", "1", func() []string {
		return d.texts(`SELECT (price, owner, tags, made, n, sold, loud, metadata->'big')::text FROM docs`)
	})
}

func TestAnIDThatTheDatabaseHasYetToGiveIsRefused(t *testing.T) {
	for _, id := range []string{"bigserial", "bigint GENERATED ALWAYS AS IDENTITY"} {
		d := newDatabase(t)
		d.exec(`CREATE TABLE docs (id ` + id + ` PRIMARY KEY, ` + ownColumns + `)`)
		s := d.open("docs", postgres.Options{})
		refused(t, put(t, s, "1"), memgate.ErrInvalid, ".docs_id_seq')")
		must.Succeed(t, put(t, s, d.texts(`SELECT nextval('docs_id_seq')::text`)[0]))
		d.exec(`INSERT INTO docs (text) VALUES ('theirs')`)
	}
}

func TestAViewAndAPartitionedTableAreCalledThat(t *testing.T) {
	d := newDatabase(t)
	d.exec(`CREATE TABLE docs (id text, tenant text, ` + ownColumns + `, PRIMARY KEY (tenant, id)) PARTITION BY LIST (tenant);
		CREATE TABLE docs_a PARTITION OF docs FOR VALUES IN ('a'); CREATE VIEW shown AS SELECT * FROM docs`)
	refused(t, errOf(d.try("shown", postgres.Options{})), memgate.ErrInvalid, "is a view")
	refused(t, errOf(d.try("docs", postgres.Options{})), memgate.ErrInvalid, "is partitioned")
	names, err := postgres.New(d.pool, nil).(driver.Lister).Collections(t.Context())
	must.Succeed(t, err)
	same(t, "the collections", names, []string{"docs"})
}

func TestAStaleRowOfAnotherWidthDecidesNothing(t *testing.T) {
	d := newDatabase(t)
	d.exec(`CREATE TABLE docs (id text PRIMARY KEY, text text, metadata jsonb, embedding vector);
		INSERT INTO docs VALUES ('a', 'a', '{}', '[1,0]'), ('b', 'b', '{}', '[1,0]'), ('c', 'c', '{}', '[1,1,0]')`)
	s := d.open("docs", postgres.Options{})
	refused(t, errOf(s.Search(t.Context(), memgate.Query{Vector: []float32{1}})), memgate.ErrInvalid, "dimension 1")
	must.Succeed(t, put(t, s, "d"))
	same(t, "the hits", ids(search(t, s, trusted)), []string{"c", "d"})
}

func TestAnEncodingThatWouldGarbleTextIsRefused(t *testing.T) {
	d := emptyDatabase(t)
	name := d.texts(`SELECT current_database()::text`)[0] + "_western"
	d.exec(`CREATE DATABASE ` + name + ` ENCODING 'WIN1252' LOCALE 'C' TEMPLATE template0`)
	defer d.exec(`DROP DATABASE ` + name + ` WITH (FORCE)`)
	in := func(encoding string) database {
		return d.with(func(c *pgx.ConnConfig) {
			c.Database = name
			if encoding != "" {
				c.RuntimeParams["client_encoding"] = encoding
			}
		})
	}
	refused(t, errOf(in("").try("docs", postgres.Options{})), memgate.ErrInvalid, "client_encoding=UTF8")
	for _, encoding := range []string{"WIN1252", "UTF8"} {
		s := in(encoding).open(encoding, postgres.Options{})
		must.Succeed(t, errOf(s.Put(t.Context(), memgate.Record{ID: "café", Text: "café", Vector: near})))
		same(t, "the hits", ids(search(t, s, trusted)), []string{"café"})
	}
	same(t, "what others read", in("UTF8").texts(`SELECT text FROM "UTF8"`), []string{"café"})
}

func TestAForgottenDistanceAndAnotherSpellingAreMismatches(t *testing.T) {
	d := newDatabase(t)
	must.Succeed(t, put(t, d.open("docs", postgres.Options{Distance: "dot"}), "a"))
	refused(t, errOf(d.open("docs", postgres.Options{}).Search(t.Context(), memgate.Query{Vector: near})), memgate.ErrMismatch, `"dot" in the database, and "cosine"`)

	llama := postgres.Options{Table: postgres.LlamaIndex()}
	must.Succeed(t, put(t, d.open("team_Acme", llama), "a"))
	refused(t, errOf(d.open("team_acme", llama).Get(t.Context(), trusted, "a")), memgate.ErrMismatch, "team_Acme")
}

func TestAPolicyThatHidesTheIdentitiesFromAnOpenStoreFailsItsReads(t *testing.T) {
	admin, user := withRole(t)
	s := user.open("memories", postgres.Options{})
	same(t, "the hits", ids(search(t, s, trusted)), []string{"a"})
	admin.exec(`ALTER TABLE memgate_identities ENABLE ROW LEVEL SECURITY`)
	_, _, err := s.Conversation().Trust(t.Context()) // which does not wait for the refresh
	refused(t, err, memgate.ErrMismatch, "hidden")
}

func TestAnImportIntoAnotherCollectionOfASharedTable(t *testing.T) {
	for _, table := range []postgres.Table{postgres.LangChain(), postgres.LangChainGo()} {
		d, ctx, opts := newDatabase(t), t.Context(), postgres.Options{Table: table}
		old, next := d.open("old", opts), d.open("next", opts)
		must.Succeed(t, put(t, old, "a"))
		var file bytes.Buffer
		must.Succeed(t, errOf(old.Export(ctx, &file, filter.Expr{})))
		must.Succeed(t, errOf(next.Import(ctx, &file, nil)))
		must.Succeed(t, next.Update(ctx, "a", object{"k": "v"}))
		must.Succeed(t, errOf(next.Relabel(ctx, memgate.ByID("a"), trust.Owner)))
		same(t, "the copy", ids(search(t, next, memgate.Selection{MinTrust: trust.Owner})), []string{"a"})
		same(t, "the original", search(t, old, trusted)[0].Trust, trust.Trusted)
		must.Succeed(t, old.Delete(ctx, "a"))
		must.Succeed(t, errOf(next.Put(ctx, memgate.Record{ID: "a", Vector: near, Trust: trust.Owner})))
		same(t, "the copy, written again", ids(search(t, next, trusted)), []string{"a"})
		must.Succeed(t, next.Delete(ctx, "a"))
		same(t, "what is left", d.texts(`SELECT document FROM langchain_pg_embedding`), []string{})
	}
}

func TestALedgerKeepsToItsSchemaAndNamesAMissingGrant(t *testing.T) {
	admin, user := withRole(t)
	admin.exec(`CREATE SCHEMA "my ""history"""`)
	opts := &ledger.Options{Schema: `my "history"`}
	db := stdlib.OpenDBFromPool(admin.pool)
	defer db.Close()
	book, err := ledger.Open(t.Context(), db, opts)
	must.Succeed(t, err)
	must.Succeed(t, errOf(book.Erase(t.Context(), "memories", "a")))
	must.Succeed(t, errOf(book.Verify(t.Context())))
	must.Succeed(t, book.Close())
	same(t, "its schemas", admin.texts(`SELECT DISTINCT schemaname::text FROM pg_tables WHERE tablename LIKE 'memgate_ledger%'`), []string{opts.Schema})

	denied := stdlib.OpenDBFromPool(user.pool)
	defer denied.Close()
	refused(t, errOf(ledger.Open(t.Context(), denied, opts)), memgate.ErrDenied, "its role")
}

func TestSchemasThatFindOneTableOfSettingsKeepTheirOwn(t *testing.T) {
	d := emptyDatabase(t)
	must.Succeed(t, put(t, d.open("other", postgres.Options{}), "a"))
	for _, distance := range []string{"dot", "euclidean"} {
		d.exec(`CREATE SCHEMA ` + distance)
		s := d.with(func(c *pgx.ConnConfig) { c.RuntimeParams["search_path"] = distance + ", public" }).open("docs", postgres.Options{Distance: distance})
		must.Succeed(t, put(t, s, "a"))
		must.Succeed(t, s.SetTier(t.Context(), "ann", trust.Owner))
	}
}
