package testserver

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/uuid"
)

// initPostgres makes the node's database, where every user but postgres needs a password.
func (n *Node) initPostgres(ctx context.Context, port string) error {
	// SIGQUIT also ends the server's children at once, and the next start recovers as after a crash.
	n.readyPage, n.crash, n.notRoot = "", syscall.SIGQUIT, true
	n.args = []string{"-D", "data", "-h", "127.0.0.1", "-p", port, "-k", "", "-c", "shared_buffers=512MB"}
	initdb := exec.CommandContext(ctx, filepath.Join(filepath.Dir(Binary("postgres")), "initdb"), //nolint:gosec // the developer's own server
		"--auth=trust", "--username=postgres", "--encoding=UTF8", "--no-locale", "--no-sync", filepath.Join(n.dir, "data"))
	initdb.SysProcAttr = unprivileged()
	if out, err := initdb.CombinedOutput(); err != nil {
		return fmt.Errorf("initdb: %w\n%s", err, out)
	}
	return os.WriteFile(filepath.Join(n.dir, "data", "pg_hba.conf"), []byte("host all postgres 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n"), 0o600)
}

// Pool connects to a PostgreSQL URL until the test ends.
func Pool(tb testing.TB, url string) *pgxpool.Pool {
	tb.Helper()
	pool, err := pgxpool.New(tb.Context(), url)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(pool.Close)
	return pool
}

// Create makes a ROLE, a SCHEMA or a DATABASE on the PostgreSQL server until the test ends, and
// returns its name. That is also a role's password.
func Create(tb testing.TB, kind string) string {
	tb.Helper()
	pool, name := Pool(tb, URL(tb, "postgres")), "memgate_scratch_"+uuid.New()[:8]
	exec := func(sql string) {
		if _, err := pool.Exec(context.Background(), sql); err != nil {
			tb.Fatal(err)
		}
	}
	if kind == "SCHEMA" { // or the extension could be made inside it, and be dropped with it
		exec("SELECT pg_advisory_xact_lock(1573678846307946496); CREATE EXTENSION IF NOT EXISTS vector")
	}
	exec("CREATE " + kind + " " + name + map[string]string{"ROLE": " LOGIN PASSWORD '" + name + "'"}[kind])
	tb.Cleanup(func() {
		exec("DROP " + kind + " " + name + map[string]string{"SCHEMA": " CASCADE", "DATABASE": " (FORCE)"}[kind])
	})
	return name
}

// Database returns the URL of a new database, which lacks the extension.
func Database(tb testing.TB) string {
	tb.Helper()
	u, _ := url.Parse(URL(tb, "postgres")) // Create would fail on it
	u.Path = Create(tb, "DATABASE")
	return u.String()
}

// PgBouncer starts one in transaction mode, in front of the PostgreSQL server, and
// returns its URL. It has fewer connections than a pool, so that they change hands.
func PgBouncer(tb testing.TB) string {
	tb.Helper()
	if Binary("pgbouncer") == "" {
		skip(tb, "starts PgBouncer, and MEMGATE_PGBOUNCER_BIN is not set", "scripts/test")
	}
	server := Pool(tb, URL(tb, "postgres")).Config().ConnConfig
	ports, err := freePorts(1)
	if err != nil {
		tb.Fatal(err)
	}
	n := &Node{URL: At("postgres", "127.0.0.1:"+ports[0]), args: []string{Binary("pgbouncer"), "pgbouncer.ini"}, dir: tb.TempDir(), crash: os.Kill, notRoot: true}
	tb.Cleanup(n.Kill)
	settings := fmt.Sprintf("[databases]\npostgres = host=%s port=%d dbname=%s user=%s\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = %s\n"+
		"unix_socket_dir =\nauth_type = any\npool_mode = transaction\ndefault_pool_size = 3\nserver_round_robin = 1\n", server.Host, server.Port, server.Database, server.User, ports[0])
	must.Succeed(tb, os.WriteFile(filepath.Join(n.dir, "pgbouncer.ini"), []byte(settings), 0o600))
	must.Succeed(tb, n.Restart(tb.Context()))
	return n.URL
}
