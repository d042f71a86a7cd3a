package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// A session is what memgate needs to know of the pool's settings, which it does not change.
type session struct {
	Encoding     string
	RoundsFloats bool // it prints them with too few digits
}

// session asks once, and refuses an encoding in which memgate and other programs would garble each other's text.
func (d *database) session(ctx context.Context, db querier) (*session, error) {
	if s := d.asked.Load(); s != nil {
		return s, nil
	}
	rows, err := query(ctx, db, `SELECT current_setting('client_encoding'), current_setting('extra_float_digits')::int < 1`, nil, pgx.RowToAddrOfStructByPos[session])
	if err != nil {
		return nil, err
	}
	s := rows[0]
	if s.Encoding != "UTF8" && s.Encoding != "SQL_ASCII" && d.pool.Config().ConnConfig.RuntimeParams["client_encoding"] == "" {
		return nil, invalid("the session's encoding is %s: add client_encoding=UTF8 to the URL. If memgate has already written here without that, "+
			"export with client_encoding=%[1]s, and import into a new database", s.Encoding)
	}
	d.asked.Store(s)
	return s, nil
}
