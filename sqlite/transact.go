package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"modernc.org/sqlite"
	lib "modernc.org/sqlite/lib"

	"github.com/memgate/memgate/internal/backend"
)

// work is the body of a transaction. It may be run again.
type work func(context.Context, *sql.Tx) error

// read runs f on one snapshot, unless nothing has been written yet.
func (c *collection) read(ctx context.Context, f work) error {
	p, err := c.connect(false)
	if p == nil {
		return err
	}
	err = c.db.run(ctx, p.readers, true, f)
	if cannotMakeLog(err) && p.log != nil {
		return c.db.readUnlocked(ctx, f)
	}
	return err
}

// write is read for changes.
func (c *collection) write(ctx context.Context, f work) error {
	return c.asWriter(ctx, false, func(p *pools) error { return c.db.run(ctx, p.writer, false, f) })
}

// asWriter runs f as this process's only writer, unless there is no file. It upgrades
// the file first, and looks after the write-ahead log afterwards. If f deletes, the log is emptied.
func (c *collection) asWriter(ctx context.Context, deletes bool, f func(*pools) error) error {
	d := c.db
	select {
	case d.writing <- struct{}{}:
		defer func() { <-d.writing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	p, err := c.connect(false)
	if p == nil {
		return err
	}
	if err := d.upgrade(ctx, p); err != nil {
		return err
	}
	if err := f(p); err != nil {
		return err
	}
	if p.log != nil && d.ready.Load() {
		p.log.afterWrite(ctx, deletes)
	}
	return nil
}

func (d *database) run(ctx context.Context, pool *sql.DB, readOnly bool, f work) error {
	return retryWhileBusy(ctx, func() error {
		return d.transact(ctx, pool, readOnly, func(ctx context.Context, tx *sql.Tx) error {
			exist, err := d.tablesExist(ctx, tx)
			if !exist {
				return err
			}
			return f(ctx, tx)
		})
	})
}

func (d *database) transact(ctx context.Context, pool *sql.DB, readOnly bool, f work) error {
	begin := pool.BeginTx
	if d.path == inMemory {
		// The context ends only the wait for the connection: database/sql may throw
		// away that of a cancelled transaction, and the data would go with it.
		conn, err := pool.Conn(ctx)
		if err != nil {
			return err
		}
		defer conn.Close()
		begin = conn.BeginTx
		ctx = context.WithoutCancel(ctx)
	}
	tx, err := begin(ctx, &sql.TxOptions{ReadOnly: readOnly})
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if err := f(ctx, tx); err != nil {
		return err
	}
	return tx.Commit()
}

// retryWhileBusy repeats f for up to 30 seconds while another process holds the
// file. SQLite's own wait ignores the context, so it is kept short.
func retryWhileBusy(ctx context.Context, f func() error) error {
	return backend.Retry(ctx, backend.Polling(30*time.Second), func() (bool, error) {
		err := f()
		failure, ok := errors.AsType[*sqlite.Error](err)
		return ok && failure.Code()&0xff == lib.SQLITE_BUSY, err
	})
}
