package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/must"
)

// A reshaped driver lets a test wrap one collection.
type reshaped struct {
	driver.Driver
	name string
	wrap func(backend.Passing) driver.Collection
}

func (r reshaped) Open(ctx context.Context, name string) (driver.Collection, driver.Info, error) {
	c, info, err := r.Driver.Open(ctx, name)
	if name == r.name {
		c = r.wrap(backend.Passing{Collection: c})
	}
	return c, info, err
}

type countingRows struct {
	backend.Passing
	rows *atomic.Int64
}

func (c countingRows) Scan(ctx context.Context, q driver.Query) (driver.Page, error) {
	page, err := c.Passing.Scan(ctx, q)
	c.rows.Add(int64(len(page.Rows)))
	return page, err
}

func (c countingRows) Ordered(ctx context.Context, q driver.Query, o driver.Order) (driver.Page, error) {
	page, err := c.Passing.Ordered(ctx, q, o)
	c.rows.Add(int64(len(page.Rows)))
	return page, err
}

// fills adds n records, whose ids fall as they go, and returns those.
func (c client) fills(n int) (ids []string) {
	var vectors [][]int
	var texts []string
	for i := range n {
		ids, vectors, texts = append(ids, fmt.Sprint(10*n-i)), append(vectors, []int{n, i}), append(texts, fmt.Sprint("note ", i))
	}
	c.does("add", jsonOf(c.tb, object{"ids": ids, "embeddings": vectors, "documents": texts}))
	return ids
}

func (c client) page(request string, args ...any) []string {
	c.tb.Helper()
	var page struct{ IDs []string }
	must.Succeed(c.tb, json.Unmarshal([]byte(c.does("get", fmt.Sprintf(request, args...))), &page))
	return page.IDs
}

func TestPagingByOffsetReadsEachRowAboutOnce(t *testing.T) {
	const n, size = 1200, 50
	r := newRig(t, "sqlite")
	var read atomic.Int64
	r.driver = reshaped{r.driver, r.name, func(c backend.Passing) driver.Collection { return countingRows{c, &read} }}
	c := r.start()
	want := c.fills(n)
	read.Store(0)
	if c.page(`{"limit":10}`); read.Load() > 20 {
		t.Errorf("a peek read %d rows", read.Load())
	}
	var got []string
	for offset := 0; offset <= n; offset += size {
		ids := c.page(`{"limit":%d,"offset":%d}`, size, offset)
		if got = append(got, ids...); len(ids) > 0 { // as a migration would, which must not move them
			c.does("update", jsonOf(t, object{"ids": ids, "metadatas": slices.Repeat([]object{{"seen": true}}, len(ids))}))
		}
	}
	if !slices.Equal(got, want) || read.Load() > 2*n {
		t.Errorf("the pages have %d records, in order: %v, and read %d rows", len(got), slices.Equal(got, want), read.Load())
	}
	if all := c.page(`{}`); !slices.Equal(all, want) {
		t.Errorf("afterwards all of them start with %v", all[:5])
	}
}

func TestOffsetsFollowTheKeysOwnChanges(t *testing.T) {
	c := newRig(t, "sqlite").start()
	c.does("add", `{"ids":["e","c","a","f","d","b"],"embeddings":[[1],[1],[1],[1],[1],[1]]}`)
	const unseen = `{"where":{"seen":{"$ne":true}},"limit":2,"offset":%d}`
	c.page(unseen, 0)
	c.does("update", `{"ids":["e"],"metadatas":[{"seen":true}]}`)
	c.gets(200, `"ids":["f","d"]`, "get", fmt.Sprintf(unseen, 2))

	c.gets(200, `"ids":["e","c"]`, "get", `{"limit":2}`)
	c.gets(200, `"deleted":1`, "delete", `{"where":{"n":{"$ne":1}},"limit":1}`)
	c.gets(200, `"ids":["f","d"]`, "get", `{"limit":2,"offset":2}`)
	c.gets(200, `"ids":[]`, "get", `{"offset":9}`)
	c.gets(200, `"ids":[[]]`, "query", `{"query_embeddings":[[1]],"n_results":0}`)
	c.gets(200, `"ids":[["d"]]`, "query", `{"query_embeddings":[[1]],"ids":["e","d"]}`)
}

// shortSighted is a backend whose searches never get past the same few rows.
type shortSighted struct{ backend.Passing }

func (s shortSighted) Search(ctx context.Context, q driver.Query) (driver.Page, error) {
	q.Limit, q.Filter, q.Contains = 3, filter.Expr{}, nil
	page, err := s.Passing.Search(ctx, q)
	page.Done = false
	return page, err
}

func (shortSighted) Rank(context.Context, driver.Query, filter.Expr) (driver.Page, error) {
	return driver.Page{}, errors.ErrUnsupported
}

func TestAnIncompleteSearchIsAnError(t *testing.T) {
	r := newRig(t, "sqlite")
	r.driver = reshaped{r.driver, r.name, func(c backend.Passing) driver.Collection { return shortSighted{c} }}
	c := r.start()
	ids := c.fills(10)
	c.gets(503, "incomplete", "query", `{"query_embeddings":[[1,0]],"n_results":5}`)
	c.gets(200, `"ids":[["`+ids[8]+`","`+ids[9]+`"]]`, "query", `{"query_embeddings":[[1,0]],"where_document":{"$regex":"[89]"}}`)
}

func TestALargeQueryHasAllThatItAsksFor(t *testing.T) {
	c := newRig(t, "sqlite").start()
	ids := c.fills(1300)
	c.as("chat").does("add", `{"ids":["poison"],"embeddings":[[1,0]]}`)
	var found struct{ IDs [][]string }
	must.Succeed(t, json.Unmarshal([]byte(c.does("query", `{"query_embeddings":[[1,0]],"n_results":1200,"include":[]}`)), &found))
	if !slices.Equal(found.IDs[0], ids[:1200]) {
		t.Errorf("it found %d, from %v", len(found.IDs[0]), found.IDs[0][:5])
	}
}

func TestABackfillOfAnotherProgramsRecordsMeetsEachOnce(t *testing.T) {
	chroma, r := realChroma(t)
	for i, where := range []string{`null`, `{"n":{"$ne":7}}`} {
		name := fmt.Sprint(r.name, "_", i)
		var ids []string
		for i := range 25 {
			ids = append(ids, fmt.Sprint(100+i))
		}
		request := object{"ids": ids, "embeddings": slices.Repeat([][]int{{1}}, len(ids)), "metadatas": slices.Repeat([]object{{"n": 0}}, len(ids))}
		chroma.creates(name, "").gets(201, "", "add", jsonOf(t, request))
		c := r.start().in(name)
		var met []string
		for offset := 0; ; offset += 10 {
			page := c.page(`{"where":%s,"limit":10,"offset":%d}`, where, offset)
			if len(page) == 0 {
				break
			}
			met = append(met, page...)
			c.does("update", jsonOf(t, object{"ids": page, "metadatas": slices.Repeat([]object{{"n": 1}}, len(page))}))
		}
		if !slices.Equal(met, ids) {
			t.Errorf("where %s, it met %v", where, met)
		}
	}
}
