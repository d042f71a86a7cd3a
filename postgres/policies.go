package postgres

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/memgate/memgate/driver"
)

// Row-level security gives no error: a statement just passes over the rows that it may not touch.

func (t *table) keptByPolicy(command string) error {
	return fmt.Errorf("%w: a row-level policy or a trigger keeps rows of %s from this role: give it a policy FOR %s", driver.ErrDenied, t.relation, command)
}

// changeAll runs a statement that must change n rows, which the transaction has locked.
func (t *table) changeAll(ctx context.Context, tx pgx.Tx, command string, n int, sql string, mode pgx.QueryExecMode, args pgx.NamedArgs) error {
	done, err := tx.Exec(ctx, sql, mode, args)
	if err == nil && done.RowsAffected() < int64(n) {
		return t.keptByPolicy(command)
	}
	return err
}

// checkLockable refuses ids whose rows the role can read but not lock, which to a write look missing.
func (t *table) checkLockable(ctx context.Context, tx pgx.Tx, ids []string, args pgx.NamedArgs) error {
	args["relation"] = t.relation
	visible, err := query(ctx, tx, "SELECT t."+quote(t.ID)+"::text FROM "+t.relation+" t WHERE row_security_active(@relation::text) AND "+t.named(ids, args)+" AND "+t.shows(),
		args, pgx.RowTo[string])
	if len(visible) == 0 {
		return err
	}
	locked, err := t.lock(ctx, tx, visible, args)
	if err == nil && len(locked) < len(visible) {
		return t.keptByPolicy("UPDATE")
	}
	return err
}

// checkAllVisible refuses a table of memgate's own in which a policy could hide a revocation or a quarantine.
func (t *table) checkAllVisible(ctx context.Context, db querier) error {
	hidden, err := query(ctx, db, `WITH policies AS (
		SELECT polpermissive, pg_get_expr(polqual, polrelid) = 'true' AS shows_all FROM pg_policy
		WHERE polrelid = @relation::text::regclass AND polcmd IN ('r', '*')
			AND EXISTS (SELECT FROM unnest(polroles) member WHERE CASE member WHEN 0 THEN true ELSE pg_has_role(member, 'USAGE') END))
		SELECT true WHERE row_security_active(@relation::text) AND (NOT EXISTS (SELECT FROM policies WHERE polpermissive AND shows_all)
			OR EXISTS (SELECT FROM policies WHERE NOT polpermissive AND NOT shows_all))`, pgx.NamedArgs{"relation": t.relation}, pgx.RowTo[bool])
	if len(hidden) > 0 {
		return fmt.Errorf("%w: row-level security on %s could hide a revocation or a quarantine: give this role a policy FOR SELECT USING (true)", driver.ErrDenied, t.relation)
	}
	return err
}
