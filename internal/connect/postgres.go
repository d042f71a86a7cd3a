package connect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/postgres"
)

// Postgres is what a PostgreSQL driver was made from.
type Postgres struct {
	Pool    *pgxpool.Pool
	Options postgres.Options
}

var postgresPresets = map[string]postgres.Table{
	"langchain": postgres.LangChain(), "langchaintable": postgres.LangChainTable(), "langchaingo": postgres.LangChainGo(),
	"mem0": postgres.Mem0(), "llamaindex": postgres.LlamaIndex(),
}

// parsePostgres takes memgate's own parameters out of the URL, and leaves the rest to pgx.
func parsePostgres(u *url.URL) (Target, error) {
	rest, err := url.ParseQuery(u.RawQuery)
	if _, has := u.User.Password(); has || rest.Has("password") || rest.Has("sslpassword") {
		return Target{}, errors.New("the store's URL holds a password: put it in PGPASSWORD or ~/.pgpass")
	}
	t := Target{Backend: "postgres", Params: url.Values{}}
	for _, key := range []string{"schema", "distance", "graph", "id_column", "text_column", "metadata_column", "vector_column"} {
		if len(rest[key]) > 1 || key == "graph" && rest.Has(key) && rest.Get(key) != "true" {
			return Target{}, fmt.Errorf("the store's URL has a wrong %s: give each parameter once, and graph only as graph=true", key)
		}
		t.Params[key] = rest[key]
		rest.Del(key)
	}
	u.RawQuery = strings.ReplaceAll(rest.Encode(), "+", "%20") // as in psql, a plus is no space
	t.DSN = u.String()
	config, unread := pgxpool.ParseConfig(t.DSN)
	if err != nil || unread != nil || u.Opaque != "" || u.Fragment != "" {
		return Target{}, errors.New("pgx cannot read the store's URL, the PG variables or a file that they name: the form is postgres://USER@HOST:5432/DATABASE?sslmode=verify-full")
	}
	t.Host, t.Port = config.ConnConfig.Host, int(config.ConnConfig.Port)
	given := config.ConnConfig.RuntimeParams
	t.Database = fmt.Sprintf("%q", []string{cmp.Or(config.ConnConfig.Database, config.ConnConfig.User), t.Params.Get("schema"), given["search_path"]})
	return t, nil
}

// OwnTables returns t without its description of another program's tables, for scratch collections.
func (t Target) OwnTables() Target {
	t.Preset, t.Params = "", maps.Clone(t.Params)
	maps.DeleteFunc(t.Params, func(key string, _ []string) bool { return strings.HasSuffix(key, "_column") })
	return t
}

const poolSize = "pool_max_conns"

// PoolSize returns the most connections that a PostgreSQL URL asks for, or 0 if it does not say.
func (t Target) PoolSize() int {
	u, err := url.Parse(t.DSN)
	if err != nil {
		return 0
	}
	size, _ := strconv.Atoi(u.Query().Get(poolSize))
	return size
}

// WithPoolSize adds the most connections to a PostgreSQL URL that does not say.
func WithPoolSize(store string, size int) string {
	separator := "?"
	if strings.Contains(store, "?") {
		separator = "&"
	}
	return fmt.Sprintf("%s%s%s=%d", store, separator, poolSize, max(size, 1))
}

func dialPostgres(t Target) (*Conn, error) {
	pool, err := pgxpool.New(context.Background(), t.DSN)
	if err != nil {
		return nil, err
	}
	opts := postgres.Options{Table: postgresPresets[t.Preset], Schema: t.Params.Get("schema"), Distance: t.Params.Get("distance"), Graph: t.Params.Get("graph") != ""}
	for key, column := range map[string]*string{"id": &opts.Table.ID, "text": &opts.Table.Text, "metadata": &opts.Table.Metadata, "vector": &opts.Table.Vector} {
		if name := t.Params.Get(key + "_column"); name != "" {
			*column = name
		}
	}
	layouts := map[string]driver.Layout{} // each preset's layout is its driver's default
	for name := range postgresPresets {
		layouts[name] = driver.Layout{}
	}
	version := func(ctx context.Context) (v string, _ error) {
		err := pool.QueryRow(ctx, `SELECT concat(current_setting('server_version'), (SELECT ', pgvector ' || extversion FROM pg_extension WHERE extname = 'vector'))`,
			pgx.QueryExecModeExec).Scan(&v)
		return v, err
	}
	return &Conn{
		Driver:  postgres.New(pool, &opts),
		Layouts: layouts,
		Close:   func() error { pool.Close(); return nil },
		Client:  "github.com/jackc/pgx/v5",
		Server:  version,
		Vendor:  Postgres{pool, opts},
	}, nil
}
