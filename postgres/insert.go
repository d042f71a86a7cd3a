package postgres

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5"

	"github.com/memgate/memgate/driver"
)

// insert returns [driver.ErrChanged] if another writer has added one of the rows first.
func (c *collection) insert(ctx context.Context, tx pgx.Tx, t *table, rows []stored) error {
	slices.SortFunc(rows, func(a, b stored) int { return cmp.Compare(a.id, b.id) })
	if err := t.checkNewIDs(ctx, tx, rows); err != nil {
		return err
	}
	if err := c.avoidOthersIDs(ctx, tx, t, rows); err != nil {
		return err
	}
	for len(rows) > 0 {
		n := 1
		for n < len(rows) && slices.EqualFunc(rows[n].restored, rows[0].restored, func(a, b column) bool { return a.Name == b.Name }) {
			n++
		}
		if err := c.insertAlike(ctx, tx, t, rows[:n]); err != nil {
			return err
		}
		rows = rows[n:]
	}
	return nil
}

// checkNewIDs refuses the ids that the column cannot hold, and those that its sequence has yet to give to another row.
func (t *table) checkNewIDs(ctx context.Context, tx pgx.Tx, rows []stored) error {
	var highest int64
	for _, s := range rows {
		if !t.holdsID(s.id) {
			return invalid("the %s column %s cannot hold the id %q: give each record an id of that type", t.idType, quote(t.ID), s.id)
		}
		n, _ := strconv.ParseInt(s.id, 10, 64)
		highest = max(highest, n)
	}
	if !t.idGenerated || highest == 0 {
		return nil
	}
	ahead, err := query(ctx, tx, `SELECT name FROM pg_get_serial_sequence(@relation::text, @id::text) name WHERE coalesce(pg_sequence_last_value(name), 0) < @highest::bigint AND name IS NOT NULL`,
		pgx.NamedArgs{"relation": t.relation, "id": t.ID, "highest": highest}, pgx.RowTo[string])
	if len(ahead) > 0 {
		return invalid("the database generates the ids of %s, and would later give %d to another row: take each new id from SELECT nextval('%s'), which this role must be able to use", t.relation, highest, ahead[0])
	}
	return err
}

// avoidOthersIDs moves to their aliases the rows whose ids another collection has.
func (c *collection) avoidOthersIDs(ctx context.Context, tx pgx.Tx, t *table, rows []stored) error {
	if !t.shared {
		return nil
	}
	args := c.args()
	taken, err := query(ctx, tx, "SELECT t."+quote(t.ID)+"::text FROM "+t.relation+" t WHERE "+t.among(keysOf(rows), args)+" AND ("+t.owns()+") IS NOT TRUE", args, pgx.RowTo[string])
	slices.Sort(taken)
	for i := 0; err == nil && i < len(rows); i++ {
		if _, is := slices.BinarySearch(taken, rows[i].id); is {
			rows[i], err = rows[i].moveTo(t.alias(rows[i].id))
		}
	}
	return err
}

func keysOf(rows []stored) []string {
	keys := make([]string, len(rows))
	for i, s := range rows {
		keys[i] = s.key
	}
	return keys
}

// insertAlike inserts rows that set the same columns.
func (c *collection) insertAlike(ctx context.Context, tx pgx.Tx, t *table, rows []stored) error {
	args := c.args()
	names, values, from := t.source(rows, rows[0].restored, args)
	if t.shared {
		names += ", collection_id"
		values += ", owner.uuid"
		from += ", " + t.owner + " owner"
	}
	sql := fmt.Sprintf("INSERT INTO %s (%s, %s) OVERRIDING SYSTEM VALUE SELECT u.id::%s, %s FROM %s", t.relation, quote(t.ID), names, t.idType, values, from)
	if t.unique {
		sql += " ON CONFLICT (" + quote(t.ID) + ") DO NOTHING"
	}
	done, err := tx.Exec(ctx, sql, binary, args)
	if err != nil || int(done.RowsAffected()) == len(rows) {
		return err
	}
	c.found.Store(nil) // the collection may have left its shared table
	return driver.ErrChanged
}
