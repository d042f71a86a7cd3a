package postgres_test

import (
	"fmt"
	"testing"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/admin"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/settings"
	"github.com/memgate/memgate/postgres"
	"github.com/memgate/memgate/trust"
)

func TestATableByItsDescription(t *testing.T) {
	d, ctx := newDatabase(t), t.Context()
	d.exec(`CREATE TABLE docs (n bigint PRIMARY KEY, body varchar NOT NULL, trust text, year int, meta json, v halfvec(3),
			added date DEFAULT '2020-01-01', size int GENERATED ALWAYS AS (length(body)) STORED);
		INSERT INTO docs (n, body, trust, year, meta, v) VALUES (1, 'old', NULL, 2020, '{"big": 12345678901234567891, "e": 1e2}', '[1,0,0]'),
			(2, 'poison', 'untrusted', 2020, NULL, '[1,0,0]'), (3, 'nul', NULL, NULL, '{"k": "\u0000"}', '[1,1,0]'),
			(4, 'a list', NULL, NULL, '[1]', '[1,0,0]'), (5, 'no vector', NULL, NULL, 'null', NULL), (6, 'zero', NULL, NULL, '{}', '[0,0,0]')`)
	_, err := d.try("docs", postgres.Options{})
	refused(t, err, memgate.ErrInvalid, "name its columns in Options.Table")

	s := d.open("docs", postgres.Options{Table: postgres.Table{ID: "n", Text: "body", Metadata: "meta", Vector: "v"}})
	same(t, "the trusted rows", ids(search(t, s, trusted)), []string{"1", "3", "6"})
	same(t, "those of a year", ids(search(t, s, memgate.Selection{Where: filter.Ge("year", 2020)})), []string{"1", "2"})

	must.Succeed(t, errOf(s.Put(ctx, memgate.Record{ID: "7", Text: "new", Vector: near, Trust: trust.Owner, Metadata: object{"year": 2026, "size": "mine"}})))
	refused(t, put(t, s, "seven"), memgate.ErrInvalid, "give each record an id of that type")
	must.Succeed(t, errOf(s.Relabel(ctx, memgate.ByID("1"), trust.Owner)))
	must.Succeed(t, errOf(s.Quarantine(ctx, memgate.ByID("3"))))
	same(t, "the rows", d.texts(`SELECT concat_ws(' ', n, trust, year, added, size, meta->'big', meta->'e', meta->'size') FROM docs WHERE n IN (1, 7) ORDER BY n`),
		[]string{"1 owner 2020 2020-01-01 3 12345678901234567891 1e2", `7 owner 2026 2020-01-01 3 "mine"`})
	same(t, "the trusted rows at the end", ids(search(t, s, trusted)), []string{"1", "6", "7"})
}

func TestAnIDColumnMustBeUnique(t *testing.T) {
	d := newDatabase(t)
	d.exec(`CREATE TABLE docs (id text, text text, metadata jsonb, embedding vector(3))`)
	refused(t, errOf(d.try("docs", postgres.Options{})), memgate.ErrInvalid, "run CREATE UNIQUE INDEX")
}

func TestAWriteNeverTouchesAnotherCollectionsRow(t *testing.T) {
	const id, other = "00000000-0000-4000-8000-000000000001", "00000000-0000-4000-8000-000000000002"
	for name, table := range map[string]postgres.Table{"LangChain": postgres.LangChain(), "LangChainGo": postgres.LangChainGo()} {
		t.Run(name, func(t *testing.T) {
			d, ctx, opts := newDatabase(t), t.Context(), postgres.Options{Table: table}
			theirs, ours := d.open("theirs", opts), d.open("ours", opts)
			must.Succeed(t, errOf(theirs.Put(ctx, memgate.Record{ID: id, Text: "theirs", Vector: []float32{1, 0}})))
			const all = `SELECT e::text FROM langchain_pg_embedding e WHERE document = 'theirs'`
			before := d.texts(all)

			must.Succeed(t, put(t, ours, other))
			must.Succeed(t, put(t, ours, id))
			must.Succeed(t, ours.Delete(ctx, id))
			must.Succeed(t, errOf(ours.Quarantine(ctx, memgate.ByID(id))))
			raw, _, err := postgres.New(d.pool, &opts).Open(ctx, "ours")
			must.Succeed(t, err)
			must.Succeed(t, raw.Patch(ctx, []driver.Row{{ID: id, Fields: object{"trust": "system"}}}))
			must.Succeed(t, raw.Delete(ctx, []string{id}))
			same(t, "their row", d.texts(all), before)
			same(t, "ours", ids(search(t, ours, trusted)), []string{other})

			// LangChain deletes a collection and makes it again, with another uuid.
			d.exec(`DELETE FROM langchain_pg_collection WHERE name = 'ours'`)
			same(t, "ours, once it is deleted", ids(search(t, ours, trusted)), nil)
			must.Succeed(t, put(t, ours, other))
			same(t, "ours, once it is written again", ids(search(t, ours, trusted)), []string{other})
		})
	}
}

func TestTheNewestOfLlamaIndexsCopiesIsTheRecord(t *testing.T) {
	d := newDatabase(t)
	s := d.open("Notes", postgres.Options{Table: postgres.LlamaIndex()})
	must.Succeed(t, put(t, s, "a"))
	d.exec(`INSERT INTO data_notes (node_id, text, metadata_, embedding) VALUES ('a', 'poison', '{"trust": "untrusted"}', '[1,0,0]')`)
	same(t, "the trusted records", ids(search(t, s, trusted)), nil)
	must.Succeed(t, s.Delete(t.Context(), "a"))
	same(t, "the rows after Delete", d.texts(`SELECT text FROM data_notes`), []string{})
}

func TestATableThatIsDroppedReadsAsEmpty(t *testing.T) {
	d := newDatabase(t)
	s := d.open("memories", postgres.Options{})
	must.Succeed(t, put(t, s, "a"))
	d.exec(`DROP TABLE memories`)
	same(t, "the hits", ids(search(t, s, trusted)), nil)
	must.Succeed(t, put(t, s, "b"))
	same(t, "the hits after a write", ids(search(t, s, trusted)), []string{"b"})
}

func TestACollectionOfASharedTableHasItsOwnDistanceAndIsDroppedAlone(t *testing.T) {
	d, ctx, opts := newDatabase(t), t.Context(), postgres.Options{Table: postgres.LangChain()}
	theirs := d.open("theirs", opts)
	must.Succeed(t, errOf(theirs.Put(ctx, memgate.Record{Vector: []float32{3, 4}})))
	_, err := admin.Of(d.open("ours", opts)).Create(ctx, settings.Declaration{Distance: "euclidean"})
	must.Succeed(t, err)
	must.Succeed(t, errOf(d.open("ours", opts).Put(ctx, memgate.Record{Vector: []float32{3, 4}})))
	scores := func(s *memgate.Store) (all []string) {
		hits, err := s.Search(ctx, memgate.Query{Vector: []float32{3, 0}})
		must.Succeed(t, err)
		for _, h := range hits {
			all = append(all, fmt.Sprintf("%.1f", h.Score))
		}
		return all
	}
	ours := d.open("ours", opts)
	before := fmt.Sprint(scores(theirs), scores(ours))
	must.Succeed(t, admin.Of(ours).Drop(ctx))
	if after := fmt.Sprint(scores(theirs), scores(ours)); before != "[0.6] [0.2]" || after != "[0.6] []" {
		t.Errorf("the scores were %s, and are %s", before, after)
	}
}
