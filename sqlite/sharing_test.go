package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/must"
)

// filled returns a collection with one row, and its connections.
func filled(t *testing.T, path string) (*collection, *pools) {
	t.Helper()
	opened, _, err := New(path).Open(t.Context(), "memories")
	must.Succeed(t, err)
	c := opened.(*collection)
	t.Cleanup(func() { must.Succeed(t, c.Close()) })
	must.Succeed(t, c.Put(t.Context(), []driver.Row{{ID: "a", Fields: map[string]any{"text": "apple"}, Vector: []float32{1}}}))
	return c, c.db.pools
}

// occupy takes every connection that reads, until release is called.
func occupy(t *testing.T, p *pools) (release func()) {
	t.Helper()
	conns := make([]*sql.Conn, p.readers.Stats().MaxOpenConnections)
	for i := range conns {
		var err error
		conns[i], err = p.readers.Conn(t.Context())
		must.Succeed(t, err)
	}
	return func() {
		for _, conn := range conns {
			must.Succeed(t, conn.Close())
		}
	}
}

func TestALoadOutlivesItsCallersButNotClose(t *testing.T) {
	for _, path := range []string{filepath.Join(t.TempDir(), "memory.db"), inMemory} {
		c, p := filled(t, path)
		gone, cancel := context.WithCancel(t.Context())
		cancel()
		abandon := func(need needs) (l *load, release func()) {
			release = occupy(t, p)
			if err := c.await(gone, c.loadRows(gone, need)); !errors.Is(err, context.Canceled) {
				t.Fatalf("a caller that gave up got %v", err)
			}
			return c.loadRows(gone, need), release
		}

		l, release := abandon(needs{})
		release()
		if <-l.done; l.err != nil || len(c.index.rows) != 1 {
			t.Errorf("the load gave %d rows and %v", len(c.index.rows), l.err)
		}

		l, release = abandon(needs{keywords: true})
		must.Succeed(t, c.Close())
		select {
		case <-l.done:
		default:
			t.Error("the load outlived Close")
		}
		release()
	}
}

func TestASearchCatchesUpWithFewChangesOrMany(t *testing.T) {
	c, _ := filled(t, inMemory)
	for _, n := range []int{1, 2, 2 * maxCatchUp} {
		rows := make([]driver.Row, n)
		for i := range rows {
			rows[i] = driver.Row{ID: fmt.Sprint(i), Fields: map[string]any{"text": "pear"}}
		}
		must.Succeed(t, c.Put(t.Context(), rows))
		if page, err := c.Search(t.Context(), driver.Query{Text: "pear", Limit: 1000}); err != nil || len(page.Rows) != n {
			t.Errorf("found %d of %d, %v", len(page.Rows), n, err)
		}
	}
}

func TestReadersAreBoundedAndLeaveRoomToWrite(t *testing.T) {
	c, p := filled(t, filepath.Join(t.TempDir(), "memory.db"))
	release := occupy(t, p)
	var group sync.WaitGroup
	for range 200 {
		group.Go(func() {
			if page, err := c.Search(t.Context(), driver.Query{Vector: []float32{1}, Limit: 1}); err != nil || len(page.Rows) != 1 {
				t.Errorf("found %v, %v", page.Rows, err)
			}
		})
	}
	must.Succeed(t, c.Put(t.Context(), []driver.Row{{ID: "b"}}))
	release()
	group.Wait()
	if s := p.readers.Stats(); s.MaxOpenConnections != maxReaders || s.MaxIdleClosed > 0 {
		t.Errorf("the pool is %+v", s)
	}
}

func TestTheLogIsBoundedUnderOverlappingReaders(t *testing.T) {
	path := filepath.Join(t.TempDir(), "memory.db")
	c, _ := filled(t, path)
	_, other := filled(t, path)
	snapshot := func() *sql.Tx {
		tx, err := other.readers.BeginTx(t.Context(), nil)
		must.Succeed(t, err)
		_, _, err = changeLogRange(t.Context(), tx)
		must.Succeed(t, err)
		return tx
	}
	// Each read begins before the last one ends, and every write commits during one.
	reader := snapshot()
	for i := range 30 {
		written := make(chan error, 1)
		row := driver.Row{ID: fmt.Sprint(i), Fields: map[string]any{"pad": fmt.Sprintf("%1000000d", i)}}
		go func() { written <- c.Put(t.Context(), []driver.Row{row}) }()
		for len(written) == 0 {
			time.Sleep(time.Millisecond)
			next := snapshot()
			must.Succeed(t, reader.Rollback())
			reader = next
		}
		must.Succeed(t, <-written)
	}
	must.Succeed(t, reader.Rollback())
	info, err := os.Stat(path + "-wal")
	must.Succeed(t, err)
	if info.Size() > 10<<20 {
		t.Errorf("the log has %d bytes", info.Size())
	}
}
