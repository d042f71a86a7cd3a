package connect

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
)

// SQL opens the database of a ledger. A missing SQLite file is an error unless create is set.
func SQL(ctx context.Context, t Target, create bool) (*sql.DB, error) {
	switch t.Backend {
	case "postgres":
		config, err := pgxpool.ParseConfig(t.DSN)
		if err != nil {
			return nil, err
		}
		config.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeExec // which a pooler allows
		return stdlib.OpenDB(*config.ConnConfig), nil
	case "sqlite":
		return openSQLite(ctx, t.Path, create)
	}
	return nil, errors.New("a ledger is sqlite:FILE or postgres://USER@HOST/DATABASE")
}

func openSQLite(ctx context.Context, path string, create bool) (*sql.DB, error) {
	_, err := os.Stat(path)
	isNew := errors.Is(err, fs.ErrNotExist) && create
	if isNew {
		var f *os.File
		f, err = os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600) //nolint:gosec // the operator names the file
		if err == nil {
			err = f.Close()
		}
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	dsn := url.URL{Scheme: "file", Path: filepath.ToSlash(path), OmitHost: true, RawQuery: "mode=rw&_pragma=busy_timeout(10000)&_pragma=synchronous(FULL)"}
	db, err := sql.Open("sqlite", dsn.String())
	if err != nil {
		return nil, err
	}
	// With a write-ahead log, a long read holds up no writer.
	settings := "PRAGMA journal_mode = WAL"
	if isNew { // so that a prune can shrink the file without copying it
		settings = "PRAGMA auto_vacuum = INCREMENTAL; " + settings
	}
	_, _ = db.ExecContext(ctx, settings) // which fails while another process is setting them
	return db, nil
}
