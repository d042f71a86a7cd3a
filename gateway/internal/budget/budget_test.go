package budget

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/must"
)

const total = 1 << 20

// A request is one that has asked for memory.
type request struct {
	ctx    context.Context
	end    func()
	answer chan error
}

func ask(t *testing.T, b *Budget, key string, bytes int64) request {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	r := request{answer: make(chan error, 1)}
	r.ctx, r.end = b.Begin(ctx, key)
	go func() { r.answer <- ForBody(r.ctx, bytes) }()
	synctest.Wait()
	return r
}

func (r request) waits() bool { return len(r.answer) == 0 }

func TestOneKeyLeavesRoomForAnothersLargestRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(Sizes{Total: total})
		var greedy []request
		for i := range 8 {
			greedy = append(greedy, ask(t, b, "greedy", total/8))
			if greedy[i].waits() != (i > 4) { // four make a half, and one is outside
				t.Errorf("request %d waits: %v", i, greedy[i].waits())
			}
		}
		if ask(t, b, "other", 10*total).waits() || ask(t, b, "greedy", total/1024).waits() {
			t.Error("another key's request waits, or a small one")
		}
		greedy[4].end()
		synctest.Wait()
		if greedy[5].waits() || !greedy[6].waits() {
			t.Error("the room did not go to the oldest alone")
		}
		start := time.Now()
		if err := <-greedy[6].answer; !errors.Is(err, errFull) || time.Since(start) != 30*time.Second {
			t.Errorf("after %v it got %v", time.Since(start), err)
		}
	})
}

func TestRequestsThatGrowAllFinishAndFreeTheirMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(Sizes{Total: total})
		var all sync.WaitGroup
		for i := range 60 {
			all.Go(func() {
				ctx, end := b.Begin(t.Context(), string(rune('a'+i%10)))
				defer end()
				for bytes := int64(total / 64); bytes <= total; bytes *= 2 {
					if err := ForBody(ctx, bytes); err != nil {
						t.Error(err)
					}
					time.Sleep(time.Second)
				}
			})
		}
		all.Wait()
		if b.free != total || b.outside != nil || len(b.byKey)+len(b.waiting) > 0 {
			t.Errorf("the budget is left as %+v", b)
		}
	})
}

// rows is a collection whose every read gives one row of 1,000 bytes, and notes what was free meanwhile.
type rows struct {
	driver.Collection
	budget *Budget
	free   int64
}

func (r *rows) Open(context.Context, string) (driver.Collection, driver.Info, error) {
	return r, driver.Info{}, nil
}

func (r *rows) Search(context.Context, driver.Query) (driver.Page, error) {
	r.free = r.budget.free
	return driver.Page{Rows: []driver.Row{{Fields: map[string]any{"text": strings.Repeat("x", 1000)}}}}, nil
}

func (r *rows) Scan(ctx context.Context, q driver.Query) (driver.Page, error) {
	return r.Search(ctx, q)
}

func (r *rows) Ordered(ctx context.Context, q driver.Query, _ driver.Order) (driver.Page, error) {
	return r.Search(ctx, q)
}

func (*rows) Lacks(context.Context, string, string) (bool, error) { return false, nil }

func (r *rows) Get(ctx context.Context, q driver.Query) ([]driver.Row, error) {
	page, err := r.Search(ctx, q)
	return page.Rows, err
}

func TestAReadClaimsTheMostAndKeepsWhatItTook(t *testing.T) {
	b := New(Sizes{Total: total, Record: 10_000, Reply: total})
	raw := &rows{budget: b}
	c, _, err := Metered(raw, func(string) bool { return false }).Open(t.Context(), "notes")
	must.Succeed(t, err)
	q := driver.Query{Limit: 10, IDs: make([]string, 10)}
	for name, read := range map[string]func(context.Context){
		"get":     func(ctx context.Context) { _, err = c.Get(ctx, q) },
		"search":  func(ctx context.Context) { _, err = c.Search(ctx, q) },
		"scan":    func(ctx context.Context) { _, err = c.Scan(ctx, q) },
		"ordered": func(ctx context.Context) { _, err = c.(driver.Orderer).Ordered(ctx, q, driver.Order{}) },
	} {
		ctx, end := b.Begin(t.Context(), "key")
		read(ctx)
		if during, after := total-raw.free, total-b.free; err != nil || during < 100_000 || after < 4000 || after > 10_000 {
			t.Errorf("%s held %d and then %d, with %v", name, during, after, err)
		}
		end()
	}
}

func TestAChangeNeverWaitsOnceItHasBegun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(Sizes{Total: total, Record: 10_000})
		change := ask(t, b, "key", 0)
		must.Succeed(t, ForChange(change.ctx, 1))
		for range 3 {
			ask(t, b, "key", total)
		}
		_, err := meter(change.ctx, 1000, true, func() (driver.Page, error) { return driver.Page{}, nil })
		must.Succeed(t, err)
	})
}
