package sqlite

import (
	"context"
	"database/sql"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/must"
)

// A dangling link keeps even root from making the log.
func TestAFileIsReadWhereItsLogCannotBeMade(t *testing.T) {
	path, ctx := filepath.Join(t.TempDir(), "m.db"), t.Context()
	c, _, err := New(path).Open(ctx, "notes")
	must.Succeed(t, err)
	must.Succeed(t, c.Prepare(ctx, driver.Schema{}))
	must.Succeed(t, c.Put(ctx, []driver.Row{{ID: "a", Fields: map[string]any{"text": "tea"}}}))
	err = c.(*collection).db.readUnlocked(ctx, func(context.Context, *sql.Tx) error { return nil })
	if err == nil || !strings.Contains(err.Error(), "copy both files") {
		t.Errorf("with writes in the log, got %v", err)
	}
	must.Succeed(t, c.(*collection).Close())

	must.Succeed(t, os.Symlink("missing/folder", path+"-wal"))
	c, _, err = New(path).Open(ctx, "notes")
	must.Succeed(t, err)
	defer func() { _ = c.(*collection).Close() }()
	if page, err := c.Search(ctx, driver.Query{Text: "tea", Limit: 1}); err != nil || len(page.Rows) != 1 {
		t.Errorf("got %v and %v", page, err)
	}
}
