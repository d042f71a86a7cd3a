package postgres_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/uuid"
	"github.com/memgate/memgate/postgres"
	"github.com/memgate/memgate/trust"
)

var forms = map[string]postgres.Table{"own": {}, "shared": postgres.LangChain(), "repeating ids": postgres.LlamaIndex()}

// together runs f n times at once, each time with a pool of its own, as processes would.
func (d database) together(n int, f func(i int, d database) error) {
	d.t.Helper()
	errs, start := make([]error, n), make(chan struct{})
	var group sync.WaitGroup
	for i := range n {
		own := d.with(func(*pgx.ConnConfig) {})
		must.Succeed(d.t, own.pool.Ping(d.t.Context()))
		group.Go(func() {
			defer own.pool.Close()
			<-start
			errs[i] = f(i, own)
		})
	}
	close(start)
	group.Wait()
	must.Succeed(d.t, errors.Join(errs...))
}

func TestSeveralProcessesCreateOneTable(t *testing.T) {
	for name, table := range forms {
		t.Run(name, func(t *testing.T) {
			d, opts := emptyDatabase(t), postgres.Options{Table: table, Graph: table != postgres.LangChain()}
			d.together(8, func(i int, d database) error {
				s, err := d.try(fmt.Sprint("memories", i%2), opts)
				if err != nil {
					return err
				}
				return errors.Join(put(t, s, fmt.Sprint(i)), s.SetTier(t.Context(), fmt.Sprint(i), trust.Owner))
			})
			s := d.open("memories0", opts)
			same(t, "the records", ids(search(t, s, trusted)), []string{"0", "2", "4", "6"})
			tiers, err := s.Identities(t.Context())
			must.Succeed(t, err)
			same(t, "the number of tiers", len(tiers), 8)
		})
	}
}

func TestOverlappingWritesDoNotDeadlock(t *testing.T) {
	for name, table := range forms {
		t.Run(name, func(t *testing.T) {
			d, ctx := newDatabase(t), t.Context()
			d.together(4, func(i int, d database) error {
				c, _, err := postgres.New(d.pool, &postgres.Options{Table: table}).Open(ctx, "memories")
				if err == nil {
					err = c.Prepare(ctx, driver.Schema{Dimension: len(near)})
				}
				rng := rand.New(rand.NewPCG(uint64(i), 1))
				for turn := i; turn < i+30 && err == nil; turn++ {
					var rows []driver.Row
					var ids []string
					for _, n := range rng.Perm(300)[:200] {
						ids = append(ids, uuid.Named(fmt.Sprint(n)))
						rows = append(rows, driver.Row{ID: ids[len(ids)-1], Fields: object{"turn": int64(turn)}, Vector: near})
					}
					err = []func() error{
						func() error { return c.Put(ctx, rows) }, func() error { return c.Patch(ctx, rows) }, func() error { return c.Delete(ctx, ids) },
					}[turn%3]()
				}
				return err
			})
			if table == postgres.LlamaIndex() {
				same(t, "the ids with two rows", d.texts(`SELECT node_id FROM data_memories GROUP BY 1 HAVING count(*) > 1`), []string{})
			}
		})
	}
}
