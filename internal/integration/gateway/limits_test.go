package gateway

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/memgate/memgate/gateway"
)

func TestEachLimitHasItsRefusal(t *testing.T) {
	r := newRig(t, "sqlite")
	r.opts.Limits = gateway.Limits{Body: 4000, Record: 1500, Batch: 3, Collections: 2}
	c := r.start()
	record := func(id string, size int) string {
		return `{"ids":["` + id + `"],"embeddings":[[1]],"documents":["` + strings.Repeat("x", size) + `"]}`
	}
	c.wants(200, `"max_batch_size":3`, "GET", "/api/v2/pre-flight-checks", "")
	c.gets(413, "4000 bytes", "add", record("a", 4000))
	method, path := c.route("add")
	if status, _, err := c.try(method, path, io.MultiReader(strings.NewReader(record("a", 4000)))); status != http.StatusRequestEntityTooLarge {
		t.Error("a body of no stated length gave ", status, err)
	}
	c.gets(413, "1500 bytes", "add", record("a", 1500))
	c.gets(400, "limit of 3", "add", `{"ids":["a","b","c","d"]}`)
	c.gets(400, "limit of 3", "get", `{"ids":["a","b","c","d"]}`)
	c.gets(400, "limit of 3", "query", `{"query_embeddings":[[1],[1],[1],[1]]}`)
	c.gets(400, "nests deeper", "get", `{"where":`+strings.Repeat(`{"$or":[`, 40))
	for _, id := range []string{"a", "b", "c"} {
		c.does("add", record(id, 1400))
	}
	c.gets(413, "1500 bytes", "update", `{"ids":["a"],"metadatas":[{"more":"`+strings.Repeat("x", 100)+`"}]}`)
	c.gets(413, "in a reply", "get", `{}`)
	c.gets(413, "in a reply", "query", `{"query_embeddings":[[1]]}`)
	c.does("get", `{"limit":2}`)

	c.in("support_two")
	c.wants(429, "2 collections in use", "POST", collections, `{"name":"support_three"}`)
	c.as("chat").in("support_two")
}

func TestIdleCollectionsAndSlowBodiesAreGivenUp(t *testing.T) {
	r := newRig(t, "sqlite")
	r.opts.Limits = gateway.Limits{Time: time.Second, Running: 1, Collections: 1}
	c := r.start()
	method, path := c.route("add")
	if status, reply, _ := c.try(method, path, stalled(t)); status != http.StatusBadRequest || !strings.Contains(reply, "within 1s") {
		t.Error(status, reply)
	}
	time.Sleep(2 * time.Second)
	c.in("support_two")
}

func TestOneKeyCannotStarveAnother(t *testing.T) {
	r := newRig(t, "sqlite")
	r.opts.Limits = gateway.Limits{Running: 2, Waiting: 3}
	c := r.start()
	statuses := make(chan int, 20)
	method, path := c.route("add")
	for range cap(statuses) {
		go func() {
			status, _, _ := c.as("chat").try(method, path, stalled(t))
			statuses <- status
		}()
	}
	for range cap(statuses) - 5 {
		if status := <-statuses; status != http.StatusTooManyRequests {
			t.Fatal(status)
		}
	}
	c.as("chat").gets(429, "RateLimitError", "count", "")
	c.does("add", facts)
	c.gets(200, "refunds", "query", `{"query_embeddings":[[1,0]]}`)
}

func TestAHugeRequestIsRefusedBeforeItIsBuilt(t *testing.T) {
	c := newRig(t, "sqlite").start()
	for _, body := range []string{`{"metadatas":[` + strings.Repeat("{},", 3<<20) + `{}]}`, `{"where":{"a":{"$in":[` + strings.Repeat("1,", 4<<20) + `1]}}}`} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		c.gets(413, "values", "add", body)
		runtime.ReadMemStats(&after)
		if after.TotalAlloc-before.TotalAlloc > 6*uint64(len(body)) {
			t.Errorf("%d bytes took %d", len(body), after.TotalAlloc-before.TotalAlloc)
		}
	}
}

// crowd has 200 clients each write once and search as often as asked.
func crowd(c client, searches int) error {
	var all errgroup.Group
	for i := range 200 {
		all.Go(func() error {
			call := "upsert"
			body := fmt.Sprintf(`{"ids":["client %d"],"embeddings":[[1,%[1]d]]}`, i)
			for range 1 + searches {
				method, path := c.route(call)
				if status, reply, err := c.try(method, path, strings.NewReader(body)); status != http.StatusOK {
					return fmt.Errorf("%s: %d %s (%w)", call, status, reply, err)
				}
				call, body = "query", `{"query_embeddings":[[1,0]]}`
			}
			return nil
		})
	}
	return all.Wait()
}

func TestTwoHundredClientsGetNoError(t *testing.T) {
	onEach(t, func(t *testing.T, backend string) {
		r := newRig(t, backend)
		c := r.start()
		if err := crowd(c, 1); err != nil {
			t.Fatalf("%v, with %s", err, regexp.MustCompile(`"cause":.*`).FindString(r.log.String()))
		}
		c.gets(200, "200", "count", "")
	})
}
