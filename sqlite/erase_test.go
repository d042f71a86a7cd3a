package sqlite_test

import (
	"bytes"
	"context"
	"database/sql"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/must"
)

// copies counts s in a database's files. Closing them drops this process's
// locks on them, which matters only beside another process.
func copies(t *testing.T, path, s string) (n int) {
	t.Helper()
	for _, name := range []string{path, path + "-wal"} {
		data, err := os.ReadFile(name)
		must.Succeed(t, err)
		n += bytes.Count(data, []byte(s))
	}
	return n
}

// vectorBytes is how the vector of a secret is stored.
const vectorBytes = "\xdb\x0f\x49\x40\x54\xf8\x2d\x40"

// secret is a row whose text and metadata hold "q4471xw".
func secret(id, word string) driver.Row {
	return driver.Row{ID: id, Fields: fields{"text": "The code is " + word + "q4471xw.", "note": "q4471xw"},
		Vector: []float32{math.Pi, math.E}}
}

func TestDeleteErases(t *testing.T) {
	for _, how := range []string{"Delete", "Swap", "Drop", "a file of format 1"} {
		t.Run(how, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "memory.db")
			if how == "a file of format 1" {
				path = format1(t)
				run(t, path, `INSERT INTO memgate_rows (collection, id, text, fields) VALUES ('memories', 'b', 'xq4471xw', '{}');
					UPDATE memgate_rows SET text = text || printf('%9000s', 'xq4471xw') WHERE id = 'b';
					DELETE FROM memgate_rows WHERE id = 'b'`)
			}
			c, last := openFile(t, path), secret("b", "z")
			must.Succeed(t, c.Put(t.Context(), []driver.Row{{ID: "a", Fields: fields{"text": "Lunch at noon."}}, secret("b", "y")}))
			must.Succeed(t, c.Put(t.Context(), []driver.Row{last}))
			if copies(t, path, vectorBytes) == 0 {
				t.Fatal("the vector is not where the test looks")
			}
			switch how {
			case "Drop":
				must.Succeed(t, c.Drop(t.Context()))
			case "Swap":
				must.Succeed(t, c.Swap(t.Context(), []driver.Swap{{Row: last, Delete: true, Was: last.Fields}}))
			default:
				must.Succeed(t, c.Delete(t.Context(), []string{"b"}))
			}
			if words, vectors := copies(t, path, "q4471xw"), copies(t, path, vectorBytes); words+vectors > 0 {
				t.Errorf("the files hold the word %d times and the vector %d times", words, vectors)
			}
		})
	}
}

// Rows that grow, shrink and go make SQLite move their neighbours between pages.
func TestDeleteErasesRowsThatHaveMoved(t *testing.T) {
	path := filepath.Join(t.TempDir(), "memory.db")
	c, rng := openFile(t, path), rand.New(rand.NewPCG(1, 1))
	const n = 1000
	word := func(i int) string { return fmt.Sprintf("%c%04dq%04dq", 'a'+i%16, i*7919%10000, i) }
	var rows, patches []driver.Row
	for i := range n {
		text := word(i) + strings.Repeat(" pad", rng.IntN(100))
		rows = append(rows, driver.Row{ID: fmt.Sprint(i), Fields: fields{"text": text}})
		patches = append(patches, driver.Row{ID: fmt.Sprint(rng.IntN(n)), Fields: fields{"pad": strings.Repeat("x", rng.IntN(600))}})
	}
	must.Succeed(t, c.Put(t.Context(), rows))
	must.Succeed(t, c.Patch(t.Context(), patches))
	gone := rng.Perm(n)[:n*7/10]
	var ids []string
	for _, i := range gone {
		ids = append(ids, fmt.Sprint(i))
	}
	must.Succeed(t, c.Delete(t.Context(), ids))
	data, err := os.ReadFile(path)
	must.Succeed(t, err)
	for _, i := range gone {
		if bytes.Contains(data, []byte(word(i)[5:])) {
			t.Errorf("%s is left", word(i))
		}
	}
	wantValue(t, path, `PRAGMA integrity_check`, "ok")
}

func TestALongReaderOnlyDelaysErasing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "memory.db")
	c := openFile(t, path)
	must.Succeed(t, c.Put(t.Context(), []driver.Row{secret("b", "z")}))
	db, err := sql.Open("sqlite", path)
	must.Succeed(t, err)
	defer db.Close()
	reader, err := db.BeginTx(t.Context(), nil)
	must.Succeed(t, err)
	var rows int
	must.Succeed(t, reader.QueryRowContext(t.Context(), `SELECT count(*) FROM memgate_rows`).Scan(&rows))

	ctx, cancel := context.WithCancel(t.Context())
	go func() { // ends Delete's wait for the reader, once it has committed
		defer cancel()
		for left := 1; left > 0 && db.QueryRowContext(ctx, `SELECT count(*) FROM memgate_rows`).Scan(&left) == nil; {
			time.Sleep(time.Millisecond)
		}
	}()
	must.Succeed(t, c.Delete(ctx, []string{"b"}))
	must.Succeed(t, reader.Rollback())
	must.Succeed(t, c.Put(t.Context(), []driver.Row{{ID: "a"}}))
	if n := copies(t, path, "q4471xw"); n > 0 {
		t.Errorf("after the next write the files hold the word %d times", n)
	}
}
