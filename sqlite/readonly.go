package sqlite

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"modernc.org/sqlite"
	lib "modernc.org/sqlite/lib"

	"github.com/memgate/memgate/internal/backend"
)

// cannotMakeLog reports whether a read has failed for want of the files that SQLite keeps beside the database.
func cannotMakeLog(err error) bool {
	failure, ok := errors.AsType[*sqlite.Error](err)
	return ok && (failure.Code()&0xff == lib.SQLITE_READONLY || failure.Code()&0xff == lib.SQLITE_CANTOPEN)
}

// readUnlocked is read for a folder that cannot be written, such as a snapshot. SQLite
// then has no locks, so the read counts only if no writer has come by.
func (d *database) readUnlocked(ctx context.Context, f work) error {
	path, err := filepath.EvalSymlinks(d.path)
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err != nil {
		return err
	}
	return backend.Retry(ctx, backend.Briefly, func() (again bool, _ error) {
		before, err := atRest(path)
		if err != nil {
			return true, err
		}
		pool, err := openPool(path, 1, "mode=ro&immutable=1")
		if err != nil {
			return false, err
		}
		err = errors.Join(d.run(ctx, pool, true, f), pool.Close())
		if after, changed := atRest(path); changed != nil || after.Size() != before.Size() || !after.ModTime().Equal(before.ModTime()) {
			return true, errors.New("another user keeps writing the file: get the right to write its folder")
		}
		return false, err
	})
}

// atRest describes a database that has all of its writes in its own file.
func atRest(path string) (os.FileInfo, error) {
	if log, err := os.Stat(path + "-wal"); err == nil && log.Size() > 0 {
		return nil, fmt.Errorf("its latest writes are in %s-wal, which cannot be read from here: copy both files to a folder that you can write", filepath.Base(path))
	}
	return os.Stat(path)
}
