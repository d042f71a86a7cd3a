package sqlite

import (
	"cmp"
	"context"
	"database/sql"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/sqlite/internal/words"
)

const rowsPerCore = 2000 // the fewest that are worth another goroutine

var _ driver.Ranker = (*collection)(nil)

// Search ranks every row that the filter selects: by vector, or by keyword if q has none.
func (c *collection) Search(ctx context.Context, q driver.Query) (driver.Page, error) {
	return c.search(ctx, q, q.Filter, func(ctx context.Context, tx *sql.Tx, best []match) ([]driver.Row, error) {
		return fetch(ctx, tx, best, q.Vectors)
	})
}

// Rank is Search without reading the rows, and with keyword statistics from corpus.
func (c *collection) Rank(ctx context.Context, q driver.Query, corpus filter.Expr) (driver.Page, error) {
	return c.search(ctx, q, corpus, func(_ context.Context, _ *sql.Tx, best []match) ([]driver.Row, error) {
		rows := make([]driver.Row, len(best))
		for i, m := range best {
			rows[i] = driver.Row{ID: m.id, Measure: m.score}
		}
		return rows, nil
	})
}

// search finds the best matches, and has toRows make a page's rows of them.
func (c *collection) search(ctx context.Context, q driver.Query, corpus filter.Expr,
	toRows func(context.Context, *sql.Tx, []match) ([]driver.Row, error),
) (driver.Page, error) {
	selects := newSelection(q.Filter, q.Under)
	need := needs{tests: selects.tests, keywords: q.Vector == nil}
	var (
		counts selection
		terms  []words.Term
	)
	if need.keywords {
		counts = newSelection(corpus, q.Under)
		need.tests = slices.Concat(selects.tests, counts.tests)
		terms = words.Query(q.Text)
	}
	if need.keywords && q.Judge != nil {
		need.note = q.Judge.Note
	}
	page := driver.Page{Done: true}
	var best []match // one more than the limit, if there are more
	containing, err := c.containing(ctx, q)
	if err != nil {
		return page, err
	}
	err = c.withIndex(ctx, need, func(x *contents) (err error) {
		selected := selects.slots(x)
		for slot := 0; containing != nil && slot < len(selected); slot++ {
			selected[slot] = selected[slot] && containing[x.rows[slot]]
		}
		if need.keywords {
			best = x.byKeyword(q, selected, counts.slots(x), terms)
		} else {
			best, err = x.byVector(q, selected)
			page.Metric = x.distance.measure(best)
			page.Vectorless = x.vectorless > 0
		}
		return err
	}, func(ctx context.Context, tx *sql.Tx) (err error) {
		page.Done = len(best) <= q.Limit
		page.Rows, err = toRows(ctx, tx, best[:min(len(best), q.Limit)])
		return err
	})
	return page, err
}

func (x *contents) byVector(q driver.Query, selected []bool) ([]match, error) {
	if x.dimension != 0 && len(q.Vector) != x.dimension {
		return nil, wrongDimension(len(q.Vector), x.dimension)
	}
	query := x.distance.prepare(slices.Clone(q.Vector))
	// One core cannot read memory as fast as several can.
	parts := make([][]match, min(runtime.GOMAXPROCS(0), 1+len(selected)/rowsPerCore))
	var group sync.WaitGroup
	for i := range parts {
		group.Go(func() {
			top := topK{index: x, limit: q.Limit + 1, matches: make([]match, 0, 2*q.Limit+2)}
			start := i * len(selected) / len(parts)
			end := (i + 1) * len(selected) / len(parts)
			for slot := start; slot < end; slot++ {
				if selected[slot] && x.vectors[slot] != nil {
					top.offer(slot, x.distance.score(query, x.vectors[slot]))
				}
			}
			parts[i] = top.best()
		})
	}
	group.Wait()
	all := topK{limit: q.Limit + 1, matches: slices.Concat(parts...)}
	return all.best(), nil
}

func (x *contents) byKeyword(q driver.Query, selected, counted []bool, terms []words.Term) []match {
	for slot := 0; q.Judge != nil && slot < len(counted); slot++ {
		counted[slot] = counted[slot] && q.Judge.Counts(x.notes[slot])
	}
	named := make(map[string]bool, len(q.IDs))
	for _, id := range q.IDs {
		named[id] = true
	}
	top := topK{index: x, limit: q.Limit + 1}
	for slot, score := range x.keywords.scores(terms, counted) {
		if score > 0 && selected[slot] && (q.IDs == nil || named[x.ids[slot]]) {
			top.offer(slot, score)
		}
	}
	return top.best()
}

type match struct {
	n     int64
	id    string
	score float64
}

// compare puts the better match first. Ties go by id, because the order of
// slots depends on what other rows have come and gone.
func compare(a, b match) int {
	if a.score != b.score {
		return cmp.Compare(b.score, a.score)
	}
	return strings.Compare(a.id, b.id)
}

// topK keeps the best limit of the slots that it is offered.
type topK struct {
	index   *contents
	limit   int
	matches []match
	trimmed bool // nothing below floor can be among the best
	floor   float64
}

// offer turns most slots away by their score alone, and is small enough to be inlined.
func (k *topK) offer(slot int, score float64) {
	if !k.trimmed || score >= k.floor {
		k.add(slot, score)
	}
}

func (k *topK) add(slot int, score float64) {
	k.matches = append(k.matches, match{k.index.rows[slot], k.index.ids[slot], score})
	if len(k.matches) == 2*k.limit {
		k.matches = k.best()
		k.trimmed = true
		k.floor = k.matches[k.limit-1].score
	}
}

func (k *topK) best() []match {
	slices.SortFunc(k.matches, compare)
	return k.matches[:min(len(k.matches), k.limit)]
}

// fetch reads the matches' rows, in order. The index may be of another moment
// than tx, so some may be missing.
func fetch(ctx context.Context, tx *sql.Tx, matches []match, vectors bool) ([]driver.Row, error) {
	found := make(map[int64]driver.Row, len(matches))
	for batch := range slices.Chunk(matches, 500) {
		ns := make([]int64, len(batch))
		for i, m := range batch {
			ns[i] = m.n
		}
		list, args := placeholders(nil, ns)
		if err := eachRow(ctx, tx, vectors, `WHERE n IN `+list, args, func(n int64, row driver.Row) { found[n] = row }); err != nil {
			return nil, err
		}
	}
	rows := make([]driver.Row, 0, len(matches))
	for _, m := range matches {
		if row, ok := found[m.n]; ok {
			row.Measure = m.score
			rows = append(rows, row)
		}
	}
	return rows, nil
}
