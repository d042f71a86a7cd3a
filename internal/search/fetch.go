package search

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/native"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/search/plan"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/internal/table"
)

// A fetcher makes the fetches of one search, and keeps what one hands to the next.
type fetcher struct {
	search
	plan     *plan.Search
	hits     []table.Hit // the best so far, nearest first
	quota    policy.Quota
	excluded native.Exclusions
	dropped  map[string]bool // the rows that the whole gate selected in vain

	// Of the fetch that is under way:
	result plan.Result
	seen   map[string]bool
	metric driver.Metric
	tooFar bool // it has come to the rows below MinScore
}

// fetch makes the plan's next fetch, and judges its rows in order until there are k hits.
func (f *fetcher) fetch(ctx context.Context) (plan.Result, error) {
	f.restart()
	f.Call.Fetched()

	// A large fetch, and any by keyword, reads the rows apart from their order.
	err := errors.ErrUnsupported
	if f.byKeyword() || f.plan.Limit > f.plan.Batch(f.k) {
		err = f.rankThenRead(ctx)
	}
	if errors.Is(err, errors.ErrUnsupported) {
		err = f.searchWhole(ctx)
	}
	if f.perAuthor > 0 { // the hits of several fetches, in an order that does not depend on which
		slices.SortFunc(f.hits, nearerFirst)
	}
	f.result.Filled = f.filled()
	if f.tooFar { // which is the end, as far as this search goes
		f.result.Rows, f.result.Done = f.result.Passed+f.result.Dropped, true
	}
	return f.result, err
}

// restart keeps only the hits of the authors who have no room for more, since
// those are excluded from now on. The others come again.
func (f *fetcher) restart() {
	earlier, earlierQuota := f.hits, f.quota
	f.hits = make([]table.Hit, 0, f.k)
	f.quota = policy.Quota{PerAuthor: f.perAuthor}
	f.result = plan.Result{}
	f.seen = make(map[string]bool, f.k)
	for _, hit := range earlier {
		if author := hit.StampedAuthor(); earlierQuota.Full(author) {
			f.quota.Take(author)
			f.hits = append(f.hits, hit)
		}
	}
}

func (f *fetcher) filled() bool { return len(f.hits) == f.k }

// plannedFilter returns as much of the gate as the plan asks for.
func (f *fetcher) plannedFilter() filter.Expr {
	switch f.plan.Filter {
	case plan.None:
		return filter.Expr{}
	case plan.Label:
		return f.LabelFilter(f.part)
	case plan.Author:
		return f.AuthorFilter(f.part)
	default:
		return f.Filter(native.MaxAuthors, f.part)
	}
}

func (f *fetcher) query(selects filter.Expr) driver.Query {
	q := f.Query(f.excluded.Narrow(selects))
	q.Vector = f.vector
	if f.byKeyword() {
		q.Text, q.IDs, q.Judge = f.text, f.named, f.counts
	}
	q.Limit = f.plan.Limit
	return q
}

// searchWhole gets the rows with the backend's answer.
func (f *fetcher) searchWhole(ctx context.Context) error {
	f.plan.Shrink()
	page, err := f.Rows.Search(ctx, f.query(f.plannedFilter()))
	if err != nil {
		return err
	}
	f.notePage(page)
	f.result.Done = page.Done
	rows, err := f.withoutRemnants(ctx, page.Rows)
	if err != nil {
		return err
	}
	// Decoding costs more than fetching, so the rows past the last hit are spared it.
	for len(rows) > 0 && !f.filled() && !f.tooFar {
		n := min(len(rows), max(f.k-len(f.hits), f.result.Dropped))
		if err := f.judge(ctx, rows[:n]); err != nil {
			return err
		}
		rows = rows[n:]
	}
	return nil
}

// rankThenRead gets the order from the backend, and then the rows a batch at a time.
func (f *fetcher) rankThenRead(ctx context.Context) error {
	var selects filter.Expr
	if f.byKeyword() {
		selects = f.Filter(math.MaxInt, f.part)
	} else {
		selects = f.plannedFilter()
	}
	page, err := f.Rows.Rank(ctx, f.query(selects), f.corpus)
	if err != nil {
		return err
	}
	f.notePage(page)
	unread := slices.DeleteFunc(page.Rows, func(row driver.Row) bool { return f.dropped[row.ID] })
	for len(unread) > 0 && !f.filled() && !f.tooFar && !f.plan.Spent() {
		n := min(len(unread), f.plan.Batch(f.k-len(f.hits)))
		if err := f.read(ctx, unread[:n]); err != nil {
			return err
		}
		unread = unread[n:]
	}
	f.result.Done = page.Done && len(unread) == 0
	return nil
}

func (f *fetcher) notePage(page driver.Page) {
	f.metric = page.Metric
	f.result.Rows = len(page.Rows)
	if page.Vectorless {
		f.Warn("some records have no vector, so a search by vector cannot find them: run memgate reembed")
	}
}

// read judges the rows that ranked names, but for those that have gone since.
func (f *fetcher) read(ctx context.Context, ranked []driver.Row) error {
	ids := make([]string, len(ranked))
	measures := make(map[string]float64, len(ranked))
	for i, row := range ranked {
		ids[i] = row.ID
		measures[row.ID] = row.Measure
	}
	rows, err := f.Rows.Get(ctx, driver.Query{IDs: policy.Distinct(ids), Vectors: f.Vectors})
	if err != nil {
		return err
	}
	found := make(map[string]driver.Row, len(rows))
	for _, row := range rows {
		row.Measure = measures[row.ID]
		found[row.ID] = row
	}
	rows = rows[:0]
	for _, id := range ids {
		if row, exists := found[id]; exists {
			rows = append(rows, row)
		}
	}
	return f.judge(ctx, rows)
}

// judge makes hits of the rows that the gate admits, and learns from the others.
func (f *fetcher) judge(ctx context.Context, rows []driver.Row) error {
	entries, err := f.Decode(ctx, rows)
	if err != nil {
		return err
	}
	for _, e := range entries {
		if f.filled() || f.seen[e.Row.ID] {
			continue
		}
		f.seen[e.Row.ID] = true
		switch author := policy.Author(&e.Stored); {
		case f.isTooFar(score(f.metric, e.Row.Measure)):
			f.tooFar = true
		case !f.Admits(e):
			f.drop(e)
		case f.quota.Full(author):
			f.drop(e)
			f.Call.Dropped("per-author")
		default:
			f.keep(e, author)
		}
	}
	return nil
}

func (f *fetcher) keep(e *stamp.Entry, author string) {
	hit := f.Hit(e)
	hit.Score = score(f.metric, e.Row.Measure)
	f.hits = append(f.hits, hit)
	f.result.Passed++
	f.quota.Take(author)
	if !f.quota.Full(author) {
		return
	}
	isNew := f.excluded.Author(author)
	if isNew {
		f.result.Authors++
	}
}

func (f *fetcher) drop(e *stamp.Entry) {
	f.result.Dropped++
	f.plan.Drop(backend.Size(e.Row))
	if f.plan.Filter != plan.Whole {
		return // the whole gate may well exclude it as it is
	}
	if f.dropped == nil {
		f.dropped = map[string]bool{}
	}
	f.dropped[e.Row.ID] = true
	isNew := f.excluded.Learn(f.Rules, f.MinTrust, &e.Stored)
	if isNew {
		f.result.Floods++
	}
}

// withoutRemnants reads again the rows that have no fields. A row deleted
// during a search can come back like that, and would pass for legacy.
func (f *fetcher) withoutRemnants(ctx context.Context, rows []driver.Row) ([]driver.Row, error) {
	var empty []string
	for _, row := range rows {
		if len(row.Fields) == 0 {
			empty = append(empty, row.ID)
		}
	}
	if len(empty) == 0 {
		return rows, nil
	}
	again, err := f.Load(ctx, empty)
	// One that has fields now is being rewritten, and its distance is another's.
	return slices.DeleteFunc(slices.Clone(rows), func(row driver.Row) bool {
		e, exists := again[row.ID]
		return len(row.Fields) == 0 && (!exists || len(e.Row.Fields) > 0)
	}), err
}

func score(metric driver.Metric, measure float64) float64 {
	switch metric {
	case driver.OneMinus:
		return 1 - measure
	case driver.Negated:
		return -measure
	case driver.Distance:
		return 1 / (1 + max(measure, 0))
	case driver.SquaredDistance:
		return 1 / (1 + math.Sqrt(max(measure, 0)))
	default:
		return measure
	}
}
