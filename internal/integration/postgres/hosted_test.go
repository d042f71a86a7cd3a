package postgres_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/connect"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/postgres"
	"github.com/memgate/memgate/trust"
)

// withRole returns a database with a record and a tier, as its owner and as a role that has every grant.
func withRole(t *testing.T) (admin, user database) {
	role := testserver.Create(t, "ROLE")
	admin = emptyDatabase(t)
	s := admin.open("memories", postgres.Options{})
	must.Succeed(t, put(t, s, "a"))
	must.Succeed(t, s.SetTier(t.Context(), "scout", trust.Untrusted))
	admin.exec(`GRANT ALL ON ALL TABLES IN SCHEMA public TO ` + role)
	return admin, admin.with(func(c *pgx.ConnConfig) { c.User, c.Password = role, role })
}

func TestAChangeThatAPolicyPassesOverIsDenied(t *testing.T) {
	admin, user := withRole(t)
	s, ctx := user.open("memories", postgres.Options{}), t.Context()
	admin.exec(`ALTER TABLE memories ENABLE ROW LEVEL SECURITY;
		CREATE POLICY reads ON memories FOR SELECT USING (true); CREATE POLICY adds ON memories FOR INSERT WITH CHECK (true)`)
	for _, err := range []error{put(t, s, "a"), s.Delete(ctx, "a"), errOf(s.Relabel(ctx, memgate.ByID("a"), trust.Owner))} {
		refused(t, err, memgate.ErrDenied, "FOR UPDATE")
	}
	admin.exec(`CREATE POLICY updates ON memories FOR UPDATE USING (true)`)
	must.Succeed(t, put(t, s, "a"))
	refused(t, s.Delete(ctx, "a"), memgate.ErrDenied, "FOR DELETE")
	admin.exec(`CREATE POLICY deletes ON memories FOR DELETE USING (true)`)
	must.Succeed(t, s.Delete(ctx, "a", "missing"))
	same(t, "what is left", admin.texts(`SELECT id FROM memories`), []string{})
}

func TestAPolicyThatCouldHideARevocationIsDenied(t *testing.T) {
	admin, user := withRole(t)
	read := func() error {
		s, err := user.try("memories", postgres.Options{})
		if err != nil {
			return err
		}
		return errOf(s.Get(t.Context(), trusted, "a"))
	}
	admin.exec(`ALTER TABLE memgate_identities ENABLE ROW LEVEL SECURITY`)
	refused(t, read(), memgate.ErrDenied, "could hide a revocation")
	admin.exec(`CREATE POLICY reads ON memgate_identities FOR SELECT USING (true)`)
	must.Succeed(t, read())
	admin.exec(`CREATE POLICY hides ON memgate_identities AS RESTRICTIVE USING (memgate_identity < 'm')`)
	refused(t, read(), memgate.ErrDenied, "could hide a revocation")
}

func TestACollectionMayNotHideAType(t *testing.T) {
	d := emptyDatabase(t)
	d.exec(`CREATE SCHEMA extensions; CREATE EXTENSION vector SCHEMA extensions`)
	d = d.with(func(c *pgx.ConnConfig) { c.RuntimeParams["search_path"] = "public, extensions" })
	for _, name := range []string{"vector", "halfvec"} {
		refused(t, put(t, d.open(name, postgres.Options{}), "a"), memgate.ErrInvalid, "would hide the type")
	}
	must.Succeed(t, put(t, d.open("date", postgres.Options{}), "a"))
}

func TestFloatsAreExactWhateverTheServerPrints(t *testing.T) {
	d := newDatabase(t).with(func(c *pgx.ConnConfig) { c.RuntimeParams["extra_float_digits"] = "0" })
	d.exec(`CREATE TABLE docs (id text PRIMARY KEY, text text, metadata jsonb, embedding vector(3), ratio double precision)`)
	s := d.open("docs", postgres.Options{})
	want := memgate.Record{ID: "a", Vector: []float32{0.12345678, 1, 0}, Metadata: object{"ratio": 0.30000000000000004}}
	must.Succeed(t, errOf(s.Put(t.Context(), want)))
	must.Succeed(t, errOf(s.Relabel(t.Context(), memgate.ByID("a"), trust.Owner)))
	got, err := s.Get(t.Context(), memgate.Selection{Vectors: true}, "a")
	must.Succeed(t, err)
	found, err := s.Search(t.Context(), memgate.Query{Vector: near, Vectors: true})
	must.Succeed(t, err)
	for _, h := range []memgate.Hit{got[0], found[0]} {
		same(t, "the record", []any{h.Vector, h.Metadata, h.Trust}, []any{want.Vector, want.Metadata, trust.Owner})
	}
}

func TestAnIVFFlatIndexCostsNoRecall(t *testing.T) {
	d := newDatabase(t)
	random := rand.New(rand.NewPCG(1, 2))
	records := make([]memgate.Record, 3000)
	for i := range records {
		for range 24 {
			records[i].Vector = append(records[i].Vector, float32(random.NormFloat64()))
		}
	}
	exact := d.open("memories", postgres.Options{})
	must.Succeed(t, errOf(exact.Put(t.Context(), records...)))
	d.exec(`CREATE INDEX ON memories USING ivfflat (embedding vector_cosine_ops) WITH (lists = 30);
		CREATE INDEX ON memories USING hnsw (embedding vector_cosine_ops); ANALYZE memories`)
	indexed := d.open("memories", postgres.Options{Graph: true})
	for _, r := range records[:5] {
		want, err := exact.Search(t.Context(), memgate.Query{Vector: r.Vector})
		must.Succeed(t, err)
		got, err := indexed.Search(t.Context(), memgate.Query{Vector: r.Vector})
		must.Succeed(t, err)
		same(t, "the nearest", ids(got), ids(want))
	}
}

func TestTheParametersOfAURL(t *testing.T) {
	url := testserver.URL(t, "postgres")
	if !strings.Contains(url, "?") {
		url += "?"
	}
	dial := func(parameter string) database {
		target, err := connect.Parse(url + "&" + parameter)
		must.Succeed(t, err)
		return database{t: t, pool: testserver.Pool(t, target.DSN)}
	}
	same(t, "the timeout", dial("options=-c%20statement_timeout%3D5s").texts(`SHOW statement_timeout`), []string{"5s"})
	refused(t, errOf(dial("pgbouncer=true").try("memories", postgres.Options{})), memgate.ErrInvalid, "remove the parameter")
}
