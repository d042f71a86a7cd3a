package sqlite

import (
	"context"
	"database/sql"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/sqlite/internal/words"
)

// termTables save a search from splitting every text again, as docs/contributing/format.md
// describes. The triggers drop a row's terms with its text, whichever program
// writes, so terms can be missing but never wrong.
const termTables = `
CREATE TABLE memgate_terms_state (version INTEGER NOT NULL, change INTEGER NOT NULL) STRICT;
CREATE TABLE memgate_terms (n INTEGER PRIMARY KEY, terms TEXT NOT NULL) STRICT;
CREATE TRIGGER memgate_terms_deleted AFTER DELETE ON memgate_rows BEGIN
	DELETE FROM memgate_terms WHERE n = old.n;
END;
CREATE TRIGGER memgate_terms_reworded AFTER UPDATE ON memgate_rows WHEN old.text IS NOT new.text OR old.n != new.n BEGIN
	DELETE FROM memgate_terms WHERE n = old.n;
END;`

const (
	// termsPerWrite bounds how long one write holds the file to catch up.
	termsPerWrite = 10_000
	// neverCaughtUp is before the start of any change log.
	neverCaughtUp = -1
)

// termsState is the row of memgate_terms_state, or zero if there is no such table.
type termsState struct {
	version int
	change  int64 // every row that has not changed since this one has its terms
}

func readTermsState(ctx context.Context, tx *sql.Tx) (s termsState, err error) {
	found, err := hasTable(ctx, tx, "memgate_terms_state")
	if err == nil && found {
		err = tx.QueryRowContext(ctx, `SELECT version, change FROM memgate_terms_state`).Scan(&s.version, &s.change)
	}
	return s, err
}

// ensureTermTables creates the tables if they are missing, and returns their state.
func ensureTermTables(ctx context.Context, tx *sql.Tx) (termsState, error) {
	state, err := readTermsState(ctx, tx)
	if err != nil || state.version >= words.Version {
		return state, err
	}
	if state.version != 0 { // an earlier release's terms are made anew
		state = termsState{words.Version, neverCaughtUp}
		if _, err := tx.ExecContext(ctx, `DELETE FROM memgate_terms`); err != nil {
			return state, err
		}
		_, err := tx.ExecContext(ctx, `UPDATE memgate_terms_state SET version = ?, change = ?`, state.version, state.change)
		return state, err
	}
	if _, err := tx.ExecContext(ctx, termTables); err != nil {
		return state, err
	}
	state = termsState{words.Version, neverCaughtUp}
	return state, insert(ctx, tx, `memgate_terms_state`, 2, []any{state.version, state.change})
}

// eachTerms calls f with the terms of the rows that the SQL in clause selects.
// It splits the texts whose terms are not stored.
func eachTerms(ctx context.Context, tx *sql.Tx, clause string, args []any, f func(n int64, terms string)) error {
	state, err := readTermsState(ctx, tx)
	if err != nil {
		return err
	}
	columns := `SELECT n, text, FALSE FROM memgate_rows `
	if state.version == words.Version {
		columns = `SELECT n, coalesce(terms, text), terms IS NOT NULL FROM memgate_rows LEFT JOIN memgate_terms USING (n) `
	}
	rows, err := tx.QueryContext(ctx, columns+clause, args...)
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	var splitter words.Splitter
	for rows.Next() {
		var (
			n      int64
			s      sql.NullString
			stored bool
		)
		if err := rows.Scan(&n, &s, &stored); err != nil {
			return err
		}
		if !stored {
			s.String = splitter.Terms(s.String)
		}
		f(n, s.String)
	}
	return rows.Err()
}

// storeTermsAfter catches up after this process's first write of text, and then
// after every rowsPerStatement texts. Doing it for each would add a quarter to a
// small write, and a search can split those few by itself. Only the writer calls it.
func (d *database) storeTermsAfter(ctx context.Context, tx *sql.Tx, rows []driver.Row) (err error) {
	for _, row := range rows {
		if s, _ := row.Fields[textField].(string); s != "" {
			d.textsUntilTerms--
		}
	}
	if d.textsUntilTerms >= 0 {
		return nil
	}
	more, err := storeTerms(ctx, tx)
	if err == nil && !more {
		d.textsUntilTerms = rowsPerStatement - 1
	}
	return err
}

// storeTerms stores the terms of rows that lack them, in any collection, and
// reports whether it may have left some for another call.
func storeTerms(ctx context.Context, tx *sql.Tx) (more bool, err error) {
	state, err := ensureTermTables(ctx, tx)
	if err != nil || state.version != words.Version { // a later release's terms are left to it
		return false, err
	}
	first, last, err := changeLogRange(ctx, tx)
	if err != nil {
		return false, err
	}
	query := `SELECT n, text FROM memgate_rows r WHERE NOT EXISTS (SELECT 1 FROM memgate_terms t WHERE t.n = r.n) AND text != ''`
	var args []any
	if state.change >= max(first-1, 0) { // the log has no gap
		query += ` AND n IN (SELECT n FROM memgate_changes WHERE change > ?)`
		args = []any{state.change}
	}
	more, err = splitAndStore(ctx, tx, query, args)
	if more || err != nil {
		return more, err
	}
	_, err = tx.ExecContext(ctx, `UPDATE memgate_terms_state SET change = ?`, last)
	return false, err
}

// splitAndStore stores the terms of the first termsPerWrite texts that query
// selects, and reports whether there are more.
func splitAndStore(ctx context.Context, tx *sql.Tx, query string, args []any) (more bool, err error) {
	rows, err := tx.QueryContext(ctx, query, args...)
	if err != nil {
		return false, err
	}
	defer func() { _ = rows.Close() }()
	var (
		splitter words.Splitter
		batch    []any
	)
	for count := 0; rows.Next(); count++ {
		if count == termsPerWrite {
			more = true
			break
		}
		var (
			n int64
			s string
		)
		if err := rows.Scan(&n, &s); err != nil {
			return false, err
		}
		batch = append(batch, n, splitter.Terms(s))
		if len(batch) == 2*rowsPerStatement {
			if err := insert(ctx, tx, `memgate_terms`, 2, batch); err != nil {
				return false, err
			}
			batch = batch[:0]
		}
	}
	if err := rows.Err(); err != nil {
		return false, err
	}
	return more, insert(ctx, tx, `memgate_terms`, 2, batch)
}
