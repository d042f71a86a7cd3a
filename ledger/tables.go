package ledger

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/memgate/memgate/internal/backend"
)

// tables returns the statements that create what docs/contributing/format.md specifies.
func (l *Ledger) tables() []string {
	number, compact := "BIGINT", ""
	if l.sqlite {
		number, compact = "INTEGER", " WITHOUT ROWID"
	}
	return []string{
		`CREATE TABLE memgate_ledger (n ` + number + ` PRIMARY KEY, at BIGINT NOT NULL, body TEXT NOT NULL, hash TEXT NOT NULL)`,
		`CREATE INDEX "memgate_ledger_at" ON memgate_ledger (at, n)`,
		`CREATE TABLE memgate_ledger_keys (k BIGINT, n BIGINT, PRIMARY KEY (k, n))` + compact,
		`CREATE TABLE memgate_ledger_rows (n BIGINT, i BIGINT, k BIGINT NOT NULL, salt TEXT NOT NULL, data TEXT NOT NULL, PRIMARY KEY (n, i))`,
		`CREATE INDEX "memgate_ledger_rows_k" ON memgate_ledger_rows (k)`,
		`CREATE TABLE memgate_ledger_head (version BIGINT PRIMARY KEY, n BIGINT NOT NULL, hash TEXT NOT NULL)`,
		`INSERT INTO memgate_ledger_head VALUES (` + strconv.Itoa(formatVersion) + `, 0, '')`,
	}
}

// sql puts the schema, if there is one, before each of the ledger's tables in a statement. A pooler would not keep a search path.
func (l *Ledger) sql(statement string) string {
	if l.schema == "" || l.sqlite {
		return statement
	}
	return strings.ReplaceAll(statement, " memgate_ledger", ` "`+strings.ReplaceAll(l.schema, `"`, `""`)+`".memgate_ledger`)
}

func (l *Ledger) prepare(ctx context.Context) error {
	if err := l.db.PingContext(ctx); err != nil {
		return err
	}
	l.sqlite = l.db.QueryRowContext(ctx, `SELECT sqlite_version()`).Scan(new(string)) == nil
	var version int
	// SQLite does not wait for a writer that has begun while this transaction was only reading.
	err := backend.Retry(ctx, backend.Briefly, func() (again bool, _ error) {
		err := l.transact(ctx, sql.LevelReadCommitted, func(tx *sql.Tx) error {
			if err := l.createIfMissing(ctx, tx); err != nil {
				return err
			}
			return tx.QueryRowContext(ctx, l.sql(`SELECT max(version) FROM memgate_ledger_head`)).Scan(&version)
		})
		return err != nil && l.sqlite, err
	})
	if err != nil {
		return err
	}
	if version != formatVersion {
		return backend.Invalid("it has the format %d, and this release knows %d: upgrade memgate", version, formatVersion)
	}
	return nil
}

func (l *Ledger) createIfMissing(ctx context.Context, tx *sql.Tx) error {
	lookup := `SELECT count(*) FROM sqlite_master WHERE name = 'memgate_ledger_head'`
	var args []any
	if !l.sqlite {
		// PostgreSQL's IF NOT EXISTS fails in a race, and needs the right to create even if there is nothing to do.
		lookup = `SELECT count(*) FROM pg_class WHERE relname = 'memgate_ledger_head' AND CASE $1::text WHEN '' THEN pg_table_is_visible(oid)
			ELSE relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = $1::text) END`
		args = []any{l.schema}
		if _, err := tx.ExecContext(ctx, `SELECT pg_advisory_xact_lock(hashtext('memgate'), hashtext('memgate_ledger'))`); err != nil {
			return err
		}
	}
	var found int
	err := tx.QueryRowContext(ctx, lookup, args...).Scan(&found)
	if err != nil || found > 0 {
		return err
	}
	for _, statement := range l.tables() {
		if _, err := tx.ExecContext(ctx, l.sql(statement)); err != nil {
			return err
		}
	}
	return nil
}

// connect runs f on one connection. Nothing holds two, so a pool of one is enough.
func (l *Ledger) connect(ctx context.Context, f func(*sql.Conn) error) error {
	conn, err := l.db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	if l.sqlite {
		wait := patience
		if deadline, ok := ctx.Deadline(); ok { // no context ends that wait
			wait = min(wait, time.Until(deadline))
		}
		if _, err := conn.ExecContext(ctx, fmt.Sprintf(`PRAGMA busy_timeout = %d; PRAGMA secure_delete = ON`, wait.Milliseconds()+1)); err != nil {
			return err
		}
	}
	return f(conn)
}

func (l *Ledger) transact(ctx context.Context, level sql.IsolationLevel, f func(*sql.Tx) error) error {
	if l.sqlite {
		level = sql.LevelDefault
	}
	return l.connect(ctx, func(conn *sql.Conn) error {
		tx, err := conn.BeginTx(ctx, &sql.TxOptions{Isolation: level})
		if err != nil {
			return err
		}
		defer func() { _ = tx.Rollback() }()
		if err := f(tx); err != nil {
			return err
		}
		return tx.Commit()
	})
}

// A querier is a connection or a transaction.
type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// each scans the rows of a query into targets, and calls f after each.
func (l *Ledger) each(ctx context.Context, db querier, query string, targets []any, f func() error) error {
	rows, err := db.QueryContext(ctx, l.sql(query))
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		if err := f(); err != nil {
			return err
		}
	}
	return rows.Err()
}

// list returns numbers as SQL. Only numbers are ever written into a statement.
func list(numbers ...int64) string {
	text := []byte{'('}
	for i, n := range numbers {
		if i > 0 {
			text = append(text, ',')
		}
		text = strconv.AppendInt(text, n, 10)
	}
	return string(append(text, ')'))
}

// A tuple is a row to insert: its numbers, and then two texts or none.
type tuple struct {
	numbers []int64
	texts   []any
}

func (l *Ledger) insert(ctx context.Context, tx *sql.Tx, table string, tuples []tuple) error {
	perStatement := 2000
	if len(tuples) > 0 && tuples[0].texts != nil {
		perStatement = 50
	}
	for chunk := range slices.Chunk(tuples, perStatement) {
		var args []any
		values := make([]string, len(chunk))
		for i, t := range chunk {
			values[i] = list(t.numbers...)
			if t.texts != nil {
				values[i] = fmt.Sprintf("%s,$%d,$%d)", strings.TrimSuffix(values[i], ")"), len(args)+1, len(args)+2)
				args = append(args, t.texts...)
			}
		}
		if _, err := tx.ExecContext(ctx, l.sql("INSERT INTO "+table)+" VALUES "+strings.Join(values, ","), args...); err != nil {
			return err
		}
	}
	return nil
}
