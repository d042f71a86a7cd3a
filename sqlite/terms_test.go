package sqlite_test

import (
	"database/sql"
	"path/filepath"
	"slices"
	"testing"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/trust"
)

// queryValue returns the one value that an SQL query gives.
func queryValue(t *testing.T, path, query string) string {
	t.Helper()
	db, err := sql.Open("sqlite", path)
	must.Succeed(t, err)
	defer db.Close()
	var got sql.NullString
	must.Succeed(t, db.QueryRowContext(t.Context(), query).Scan(&got))
	return got.String
}

func wantValue(t *testing.T, path, query, want string) {
	t.Helper()
	got := queryValue(t, path, query)
	if got != want {
		t.Errorf("%s gives %q, want %q", query, got, want)
	}
}

func wantFound(t *testing.T, path, text string, want ...string) {
	t.Helper()
	if got := found(t, open(t, path), memgate.Query{Text: text}); !slices.Equal(got, want) {
		t.Errorf("%q found %q, want %q", text, got, want)
	}
}

const (
	allTerms   = `SELECT group_concat(terms, '|' ORDER BY n) FROM memgate_terms`
	termsAdded = `SELECT count(*) FROM sqlite_schema WHERE name LIKE 'memgate_terms%'`
	caughtUp   = `SELECT change = (SELECT max(change) FROM memgate_changes) FROM memgate_terms_state`
)

func TestOnlyAWriteOfTextAddsTermsToAFileWithout(t *testing.T) {
	path := format1(t)
	s := open(t, path)
	wantFound(t, path, "approvals", "fact", "poison")
	must.Succeed(t, s.SetTier(t.Context(), "ann", trust.Trusted))
	put(t, s, memgate.Record{Vector: []float32{0, 1}})
	wantValue(t, path, termsAdded, "0")

	put(t, s, memgate.Record{Text: "zebras", Vector: []float32{1, 1}})
	wantValue(t, path, `SELECT count(*) FROM memgate_rows LEFT JOIN memgate_terms USING (n) WHERE (terms IS NULL) = (coalesce(text, '') != '')`, "0")
}

func TestTermsFollowAProgramThatDoesNotKnowThem(t *testing.T) {
	path := filepath.Join(t.TempDir(), "memory.db")
	s := open(t, path)
	put(t, s, memgate.Record{ID: "kept", Text: "Apples"}, memgate.Record{ID: "edited", Text: "Pears"}, memgate.Record{ID: "deleted", Text: "Plums"})
	wantValue(t, path, allTerms, "appl|pear|plum")
	run(t, path, `DELETE FROM memgate_rows WHERE id = 'deleted'; UPDATE memgate_rows SET text = 'Figs' WHERE id = 'edited';
		INSERT INTO memgate_rows (collection, id, text, fields) VALUES ('memories', 'added', 'Limes', '{}')`)
	wantFound(t, path, "pear plum")
	wantFound(t, path, "apple fig lime", "added", "edited", "kept")
	wantValue(t, path, allTerms, "appl")

	put(t, open(t, path), memgate.Record{Text: "Melons"}) // a first write catches up
	must.Succeed(t, s.Delete(t.Context(), "kept"))
	wantValue(t, path, allTerms, "fig|lime|melon")
	for range 64 {
		put(t, s, memgate.Record{Text: "Melons"})
	}
	wantValue(t, path, `SELECT count(*) FROM memgate_terms`, "67")
}

func TestPrepareCatchesUpPastAGapInTheLog(t *testing.T) {
	path := filepath.Join(t.TempDir(), "memory.db")
	c := collection(t, path, "memories")
	must.Succeed(t, c.Put(t.Context(), []driver.Row{row("first", "ann", "first")}))
	run(t, path, `WITH RECURSIVE c(x) AS (SELECT 1 UNION ALL SELECT x+1 FROM c WHERE x < 10050)
		INSERT INTO memgate_rows (collection, id, text, fields) SELECT 'memories', x, x, '{}' FROM c`)
	must.Succeed(t, c.Prepare(t.Context(), driver.Schema{Reindex: true}))
	wantValue(t, path, `SELECT count(*) FROM memgate_terms`, "10051")
	wantValue(t, path, caughtUp, "1")
}

func TestStoredTermsAreUsedOnlyIfTheirVersionIsKnown(t *testing.T) {
	path := filepath.Join(t.TempDir(), "memory.db")
	put(t, open(t, path), memgate.Record{ID: "a", Text: "apple"})
	wantValue(t, path, `SELECT version FROM memgate_terms_state`, "2")
	run(t, path, `UPDATE memgate_terms SET terms = 'plum'`)
	wantFound(t, path, "plum", "a")

	run(t, path, `UPDATE memgate_terms_state SET version = 3`)
	put(t, open(t, path), memgate.Record{ID: "b", Text: "pear"})
	wantFound(t, path, "plum")
	wantFound(t, path, "apple pear", "a", "b")
	wantValue(t, path, allTerms, "plum")

	run(t, path, `UPDATE memgate_terms_state SET version = 1`)
	wantFound(t, path, "plum")
	put(t, open(t, path), memgate.Record{ID: "c", Text: "fig"})
	wantValue(t, path, `SELECT version FROM memgate_terms_state`, "2")
	wantValue(t, path, `SELECT count(*) FROM memgate_terms WHERE terms != 'plum'`, "3")
}
