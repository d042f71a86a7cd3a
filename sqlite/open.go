// Package sqlite is memgate's embedded backend: one file, with no server and
// no cgo.
//
// Vector search is exact, over a copy of the vectors kept in memory. It is by
// cosine similarity, unless the collection was created with another distance.
// Without an embedder, text is searched by keyword (BM25).
// Several processes can share a file on a local disk, and a write that has
// returned survives a crash.
package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"

	_ "modernc.org/sqlite" // the database/sql driver

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
)

const (
	inMemory  = ":memory:"
	textField = "text"
	// maxReaders bounds the connections that read, and so the open descriptors.
	maxReaders = 16
)

// New returns the backend in the file at path, which the first write creates.
// The path ":memory:" is a private database that lasts as long as the result.
func New(path string) driver.Driver {
	return &database{path: path, writing: make(chan struct{}, 1), sifting: make(chan struct{}, maxReaders/2)}
}

type database struct {
	path            string
	writing         chan struct{} // queues this process's writers, which would otherwise poll
	sifting         chan struct{} // queues the reads that look for a substring
	textsUntilTerms int           // how many more are written before storeTermsAfter catches up again
	ready           atomic.Bool   // the tables have been seen
	upgraded        atomic.Bool   // the file is known to have the current format

	mu    sync.Mutex
	pools *pools
	users int
}

// pools are the connections to a database. The writer has its own, so it never
// queues behind readers. No call holds one connection while it waits for another.
type pools struct {
	readers, writer *sql.DB
	log             *writeAheadLog // nil in memory
}

type collection struct {
	db         *database
	name       string
	index      index
	closed     atomic.Bool
	keyIndexes sync.Map // those that are known to exist
}

// Open opens a collection in the file, and creates neither.
func (d *database) Open(ctx context.Context, name string) (driver.Collection, driver.Info, error) {
	info := driver.Info{Name: "sqlite", Layout: driver.Layout{Text: textField}, Nested: true, Keywords: true}
	c, err := d.open(name)
	if err != nil {
		return nil, info, err
	}
	err = c.read(ctx, func(ctx context.Context, tx *sql.Tx) (err error) {
		info.Dimension, err = c.dimension(ctx, tx)
		return err
	})
	if err != nil {
		return nil, info, errors.Join(fmt.Errorf("%s: %w", d.path, err), c.Close())
	}
	return c, info, nil
}

func (d *database) open(name string) (*collection, error) {
	if d.path == "" {
		return nil, backend.Invalid("the file's path is empty")
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.users++
	return &collection{db: d, name: name}, nil
}

// Close closes the file when the last collection in it is closed.
func (c *collection) Close() error {
	alreadyClosed := c.closed.Swap(true)
	if alreadyClosed {
		return nil
	}
	c.index.close()

	d := c.db
	d.mu.Lock()
	defer d.mu.Unlock()
	d.users--
	if d.users > 0 || d.pools == nil || d.path == inMemory {
		return nil
	}
	p := d.pools
	d.pools = nil
	d.ready.Store(false)
	d.upgraded.Store(false)
	p.log.close()
	return errors.Join(p.readers.Close(), p.writer.Close())
}

// connect returns the connections, or nil if there is no file to read.
func (c *collection) connect(create bool) (*pools, error) {
	d := c.db
	d.mu.Lock()
	defer d.mu.Unlock()
	if c.closed.Load() {
		return nil, sql.ErrConnDone
	}
	if d.pools != nil {
		return d.pools, nil
	}
	if d.path == inMemory {
		pool, err := sql.Open("sqlite", inMemory)
		if err != nil {
			return nil, err
		}
		pool.SetMaxOpenConns(1) // each connection would be a database of its own
		runtime.AddCleanup(d, func(pool *sql.DB) { _ = pool.Close() }, pool)
		d.pools = &pools{readers: pool, writer: pool}
		return d.pools, nil
	}

	path, err := filepath.Abs(d.path)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		if !create {
			return nil, nil
		}
		if err := createPrivate(path); err != nil {
			return nil, err
		}
	}
	d.pools, err = openPools(path)
	return d.pools, err
}

func openPools(path string) (*pools, error) {
	path, err := filepath.EvalSymlinks(path) // SQLite keeps its log beside the real file
	if err != nil {
		return nil, err
	}
	readers, err := openPool(path, maxReaders, "mode=rw&_pragma=busy_timeout(100)")
	if err != nil {
		return nil, err
	}
	// secure_delete overwrites with zeros what a write frees.
	writer, err := openPool(path, 1, "mode=rw&_txlock=immediate&_pragma=busy_timeout(10)&_pragma=secure_delete(ON)"+logOptions)
	if err != nil {
		return nil, errors.Join(err, readers.Close())
	}
	return &pools{readers, writer, &writeAheadLog{writer: writer, sweeper: sweeper{path: path + "-wal"}}}, nil
}

func openPool(path string, size int, options string) (*sql.DB, error) {
	dsn := url.URL{Scheme: "file", Path: filepath.ToSlash(path), OmitHost: true, RawQuery: "_pragma=synchronous(FULL)&" + options}
	pool, err := sql.Open("sqlite", dsn.String())
	if err == nil {
		pool.SetMaxOpenConns(size)
		pool.SetMaxIdleConns(size)
	}
	return pool, err
}

// createPrivate makes a file that only its owner can use, since whoever can
// write it can forge stamps. It never opens an existing one: closing any
// descriptor of a file drops this process's SQLite locks on it.
func createPrivate(path string) error {
	f, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600) //nolint:gosec // the caller names the file
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return f.Close()
}
