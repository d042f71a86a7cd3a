package sqlite_test

import (
	"context"
	"database/sql"
	"encoding/binary"
	"path/filepath"
	"slices"
	"testing"

	"github.com/memgate/memgate/conformance"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/harness"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/internal/value"
	"github.com/memgate/memgate/sqlite"
)

// withSQL returns a harness that seeds with plain SQL, on a connection of its own.
func withSQL(t *testing.T) conformance.Harness {
	path := filepath.Join(t.TempDir(), "memory.db")
	c, err := backend.Open(t.Context(), sqlite.New(path), "any")
	must.Succeed(t, err)
	must.Succeed(t, c.Prepare(t.Context(), driver.Schema{}))
	must.Succeed(t, c.Close())
	db, err := sql.Open("sqlite", path+"?_pragma=synchronous(OFF)&_pragma=busy_timeout(10000)")
	must.Succeed(t, err)
	t.Cleanup(func() { must.Succeed(t, db.Close()) })

	seed := func(ctx context.Context, name string, rows []conformance.Row) error {
		_, err := db.ExecContext(ctx, `INSERT OR IGNORE INTO memgate_collections VALUES (?, ?)`, name, len(rows[0].Vector))
		for i := 0; i < len(rows) && err == nil; i++ {
			fields, _ := value.Object(rows[i].Metadata).MarshalJSON()
			vector, _ := binary.Append(nil, binary.LittleEndian, rows[i].Vector)
			_, err = db.ExecContext(ctx, `INSERT INTO memgate_rows (collection, id, text, fields, vector) VALUES (?, ?, nullif(?, ''), ?, ?)`,
				name, rows[i].ID, rows[i].Text, string(fields), vector)
		}
		return err
	}
	drop := func(ctx context.Context, name string) error {
		_, err := db.ExecContext(ctx, `DELETE FROM memgate_rows WHERE collection = ?1; DELETE FROM memgate_collections WHERE name = ?1`, name)
		return err
	}
	return conformance.Harness{Driver: sqlite.New(path), Seed: seed, Drop: drop}
}

func TestConformance(t *testing.T) {
	testserver.Report(t, "sqlite", "ran against a file")
	conformance.Run(t, withSQL(t))
}

func TestConformanceInMemoryAndAdaptive(t *testing.T) {
	h := harness.Through(sqlite.New(":memory:"))
	h.Adaptive = true
	cases := slices.DeleteFunc(testserver.Searching(t), func(c conformance.Case) bool { return c.Kind == conformance.Scale && !testserver.Long() })
	testserver.RunCases(t, h, cases, testserver.Named(t, "10-no-starvation/flood-of-low-labels"))
}

func TestConcurrentCases(t *testing.T) {
	testserver.NeedRaceDetector(t)
	testserver.RunCases(t, withSQL(t), testserver.Concurrent())
}
