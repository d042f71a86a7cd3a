package connect

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
)

// A Reserve is a file beside a SQLite ledger that only takes up space. SQLite cannot
// delete a row on a full disk, so a prune deletes this first.
type Reserve struct{ path string }

// reserveBytes is room for the write-ahead log to be copied into the file, and for a prune's steps.
const reserveBytes = 32 << 20

// ReserveOf returns the reserve of a ledger. Unless that is in SQLite, its methods do nothing.
func ReserveOf(t Target) Reserve {
	if t.Backend != "sqlite" {
		return Reserve{}
	}
	return Reserve{t.Path + "-reserve"}
}

// Keep makes the file, if it is missing or short.
func (r Reserve) Keep() error {
	if info, err := os.Stat(r.path); r.path == "" || err == nil && info.Size() >= reserveBytes {
		return nil
	}
	f, err := os.OpenFile(r.path, os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = io.CopyN(f, rand.Reader, reserveBytes) // which no file system can compress
	if err := errors.Join(err, f.Close()); err != nil {
		return errors.Join(err, os.Remove(r.path)) // the ledger needs what little room there is
	}
	return nil
}

// Release deletes the file, and reports whether there was one.
func (r Reserve) Release() (had bool, _ error) {
	if r.path == "" {
		return false, nil
	}
	err := os.Remove(r.path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}
