package postgres_test

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/postgres"
)

// emptyDatabase returns a new database, which lacks the extension.
func emptyDatabase(t *testing.T) database {
	return database{t: t, pool: testserver.Pool(t, testserver.Database(t))}
}

func TestEachMissingGrantIsDenied(t *testing.T) {
	role := testserver.Create(t, "ROLE")
	admin := emptyDatabase(t)
	user := admin.with(func(c *pgx.ConnConfig) { c.User, c.Password = role, role })
	s := user.open("memories", postgres.Options{})
	refused(t, put(t, s, "a"), memgate.ErrDenied, "have a superuser run CREATE EXTENSION vector")
	admin.exec(`CREATE EXTENSION vector`)
	refused(t, put(t, s, "a"), memgate.ErrDenied, "CREATE on the schema")

	must.Succeed(t, put(t, admin.open("memories", postgres.Options{}), "a"))
	refused(t, errOf(user.try("memories", postgres.Options{})), memgate.ErrDenied, "SELECT to read")
	admin.exec(`GRANT SELECT ON memories TO ` + role)
	same(t, "a reader's hits", ids(search(t, s, trusted)), []string{"a"})
	refused(t, put(t, s, "b"), memgate.ErrDenied, "INSERT, UPDATE and DELETE")
	admin.exec(`GRANT INSERT, UPDATE, DELETE ON memories TO ` + role)
	must.Succeed(t, put(t, s, "b"))

	operator := admin.open("memories", postgres.Options{})
	must.Succeed(t, operator.Prepare(t.Context()))
	admin.exec(`GRANT SELECT ON memgate_identities TO ` + role)
	note := memgate.Record{ID: "note", Vector: near, Sources: search(t, s, trusted)}
	refused(t, errOf(s.Put(t.Context(), note)), memgate.ErrDenied, `add rows in the collection "memgate_identities_links"`)
	admin.exec(`GRANT SELECT, INSERT ON memgate_identities_links TO ` + role)
	must.Succeed(t, errOf(s.Put(t.Context(), note)))
	refused(t, errOf(s.Quarantine(t.Context(), memgate.ByID("a"))), memgate.ErrDenied, "identities")
	chat, err := s.Join(t.Context(), "chat")
	must.Succeed(t, err)
	refused(t, errOf(chat.Get(t.Context(), trusted, "a")), memgate.ErrDenied, `write rows in the collection "memgate_identities_conversations"`)
	admin.exec(`GRANT SELECT, INSERT, UPDATE ON memgate_identities_conversations TO ` + role)
	must.Succeed(t, errOf(chat.Get(t.Context(), trusted, "a")))
	must.Succeed(t, errOf(chat.Put(t.Context(), memgate.Record{Vector: near})))

	stranger := admin.with(func(c *pgx.ConnConfig) { c.User, c.Password = "nobody_"+role, "hunter2" })
	_, err = stranger.try("memories", postgres.Options{})
	refused(t, err, memgate.ErrDenied, "check the user")
	if strings.Contains(err.Error(), "hunter2") {
		t.Errorf("the password is in %v", err)
	}
}

func TestASchemaThatMayNotBeUsedIsNotAnEmptyOne(t *testing.T) {
	role := testserver.Create(t, "ROLE")
	admin := emptyDatabase(t)
	admin.exec(`CREATE SCHEMA private`)
	opts := postgres.Options{Schema: "private"}
	must.Succeed(t, put(t, admin.open("memories", opts), "a"))
	user := admin.with(func(c *pgx.ConnConfig) { c.User, c.Password = role, role })
	refused(t, errOf(user.try("memories", opts)), memgate.ErrDenied, "USAGE")
}

func TestLimitsSayWhatToDo(t *testing.T) {
	d := newDatabase(t)
	must.Succeed(t, put(t, d.open(strings.Repeat("n", 63), postgres.Options{}), "a"))
	refused(t, errOf(d.try(strings.Repeat("n", 64), postgres.Options{})), memgate.ErrInvalid, "at most 63 bytes")
	refused(t, errOf(d.try(strings.Repeat("n", 59), postgres.Options{Table: postgres.LlamaIndex()})), memgate.ErrInvalid, "at most 63 bytes")
	refused(t, errOf(d.try("memories", postgres.Options{Distance: "l2"})), memgate.ErrInvalid, "cosine, dot or euclidean")

	wide := func(opts postgres.Options, n int) error {
		return errOf(d.open("wide", opts).Put(t.Context(), memgate.Record{Text: "x", Vector: append(make([]float32, n-1), 1)}))
	}
	refused(t, wide(postgres.Options{}, 16_001), memgate.ErrInvalid, "at most 16000 dimensions")
	refused(t, wide(postgres.Options{Graph: true}, 2001), memgate.ErrInvalid, "leave Options.Graph off")
	must.Succeed(t, wide(postgres.Options{}, 16_000))
}

// The server only claims to be old: this changes its catalog.
func TestAnOldServerIsRefused(t *testing.T) {
	d := emptyDatabase(t)
	d.exec(`CREATE EXTENSION vector; CREATE TABLE docs (id text PRIMARY KEY, text text, metadata json, embedding vector(3));
		ALTER FUNCTION pg_input_is_valid RENAME TO later`)
	refused(t, errOf(d.try("docs", postgres.Options{})), memgate.ErrInvalid, "needs PostgreSQL 16")
	d.exec(`UPDATE pg_extension SET extversion = '0.7.4' WHERE extname = 'vector'`)
	refused(t, put(t, d.open("new", postgres.Options{}), "a"), memgate.ErrInvalid, "pgvector is version 0.7.4, and memgate needs 0.8.0")
}
