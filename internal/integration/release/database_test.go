package release

import (
	"bytes"
	"database/sql"
	"os"
	"path/filepath"
	"testing"

	"github.com/jackc/pgx/v5/stdlib"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/postgres"
	"github.com/memgate/memgate/sqlite"
)

var sealKeys = [][]byte{bytes.Repeat([]byte("k"), 32)}

// A database is a scratch copy of one in testdata/778f73f.
type database struct {
	dir    string // of the original
	keys   [][]byte
	driver driver.Driver
	ledger *sql.DB
}

// onEach runs test on a copy of each of these backends' databases, plain and sealed.
func onEach(t *testing.T, backends []string, test func(*testing.T, database)) {
	for _, backend := range backends {
		for kind, keys := range map[string][][]byte{"plain": nil, "sealed": sealKeys} {
			t.Run(backend+"/"+kind, func(t *testing.T) {
				db := database{dir: "testdata/778f73f/" + backend + "-" + kind, keys: keys}
				if backend == "sqlite" {
					db.copySQLite(t)
				} else {
					db.loadPostgres(t)
				}
				t.Cleanup(func() { must.Succeed(t, db.ledger.Close()) })
				test(t, db)
			})
		}
	}
}

func onEachDatabase(t *testing.T, test func(*testing.T, database)) {
	onEach(t, []string{"sqlite", "postgres"}, test)
}

func (db *database) copySQLite(t *testing.T) {
	scratch := t.TempDir()
	must.Succeed(t, os.CopyFS(scratch, os.DirFS(db.dir)))
	db.driver = sqlite.New(filepath.Join(scratch, "store.db"))
	var err error
	db.ledger, err = sql.Open("sqlite", filepath.Join(scratch, "ledger.db"))
	must.Succeed(t, err)
}

// loadPostgres skips the test if there is no server.
func (db *database) loadPostgres(t *testing.T) {
	pool := testserver.Pool(t, testserver.Database(t))
	_, err := pool.Exec(t.Context(), string(db.file(t, "dump.sql")))
	must.Succeed(t, err)
	db.driver = postgres.New(pool, nil)
	db.ledger = stdlib.OpenDBFromPool(pool)
}

func (db *database) file(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(db.dir, name))
	must.Succeed(t, err)
	return data
}

func (db *database) sealed() bool { return db.keys != nil }

func (db *database) open(t *testing.T, collection string, hooks ...memgate.Hook) *memgate.Store {
	t.Helper()
	s, err := memgate.Open(t.Context(), db.driver, collection, &memgate.Options{SealKeys: db.keys, Hooks: hooks})
	must.Succeed(t, err)
	t.Cleanup(func() { must.Succeed(t, s.Close()) })
	return s
}
