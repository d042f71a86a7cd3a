package backend

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/memgate/memgate/driver"
)

const (
	// MaxExact bounds the rows that are compared one by one. Weaviate lists no more.
	MaxExact = 10_000
	// exactBatch is how many vectors are held at once.
	exactBatch = 250
)

// Exact is the reads that reach a collection's rows without its graph index,
// which can fail to reach some and then returns a short page with no error.
type Exact struct {
	// IDs lists up to limit of the rows that the search's native filter selects.
	IDs func(limit int) ([]string, error)
	// Vectors reads rows' vectors. It may leave out a row that has none.
	Vectors func(ids []string) ([]driver.Row, error)
	// Rows reads whole rows. It is nil if only ids and measures are wanted.
	Rows func(ids []string) ([]driver.Row, error)
	// Distance is the collection's, as the backend reports it. Lower is nearer.
	Distance func(a, b []float32) float64
}

// Complete takes a doubtful page that a graph index gave for q, and adds the
// nearest of the rows that it missed. If there are too many to compare, it
// reports so, and returns the page as it is, and not Done.
func (e Exact) Complete(ctx context.Context, q driver.Query, page driver.Page) (_ driver.Page, compared bool, _ error) {
	page.Done = false
	ids, all, err := e.selected(q.Limit)
	if err != nil || !all {
		return page, false, err
	}
	missed, err := e.measure(ctx, q.Vector, Missed(page.Rows, ids))
	if err != nil || len(missed) == 0 {
		page.Done = err == nil
		return page, true, err
	}
	rows := slices.Concat(page.Rows, missed)
	slices.SortStableFunc(rows, func(a, b driver.Row) int { return cmp.Compare(a.Measure, b.Measure) })
	page.Rows = rows[:min(len(rows), q.Limit)]
	page.Done = len(rows) <= q.Limit
	if e.Rows != nil {
		page.Rows, err = e.fill(page.Rows)
	}
	return page, true, err
}

// selected lists the selected rows, and reports whether that is all of them. It
// first asks for as many as the search did, which the server is known to allow.
func (e Exact) selected(limit int) (ids []string, all bool, err error) {
	ids, err = e.IDs(limit)
	if err != nil || len(ids) < limit || limit >= MaxExact {
		return ids, len(ids) < limit, err
	}
	ids, err = e.IDs(MaxExact)
	if errors.Is(err, driver.ErrInvalid) {
		return nil, false, nil // a quota
	}
	return ids, len(ids) < MaxExact, err
}

// Missed returns the ids that none of rows has.
func Missed(rows []driver.Row, ids []string) []string {
	found := make(map[string]bool, len(rows))
	for _, row := range rows {
		found[row.ID] = true
	}
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return found[id] })
}

// measure returns the id and distance of each of the rows that has a vector.
func (e Exact) measure(ctx context.Context, query []float32, ids []string) ([]driver.Row, error) {
	var measured []driver.Row
	for batch := range slices.Chunk(ids, exactBatch) {
		rows, err := e.Vectors(batch)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		for _, row := range rows {
			if len(row.Vector) == len(query) {
				measured = append(measured, driver.Row{ID: row.ID, Measure: e.Distance(query, row.Vector)})
			}
		}
	}
	return measured, nil
}

// fill reads the rows that have only been measured, and drops those that have gone.
func (e Exact) fill(rows []driver.Row) ([]driver.Row, error) {
	var ids []string
	for _, row := range rows {
		if row.Fields == nil {
			ids = append(ids, row.ID)
		}
	}
	read := make(map[string]driver.Row, len(ids))
	for batch := range slices.Chunk(ids, exactBatch) {
		whole, err := e.Rows(batch)
		if err != nil {
			return nil, err
		}
		for _, row := range whole {
			read[row.ID] = row
		}
	}
	for i, row := range rows {
		if whole, ok := read[row.ID]; ok {
			rows[i].Fields, rows[i].Vector = whole.Fields, whole.Vector
		}
	}
	return slices.DeleteFunc(rows, func(row driver.Row) bool { return row.Fields == nil }), nil
}

// Dot returns the dot product of two vectors of one length.
func Dot(a, b []float32) (sum float64) {
	for i, x := range a {
		sum += float64(x) * float64(b[i])
	}
	return sum
}

// Cosine returns 1 less the cosine of two vectors' angle, and 1 if either is zero.
func Cosine(a, b []float32) float64 {
	lengths := math.Sqrt(Dot(a, a) * Dot(b, b))
	if lengths == 0 {
		return 1
	}
	return 1 - Dot(a, b)/lengths
}

// SquaredEuclidean returns the square of the distance between two vectors.
func SquaredEuclidean(a, b []float32) (sum float64) {
	for i, x := range a {
		d := float64(x) - float64(b[i])
		sum += d * d
	}
	return sum
}

// Manhattan returns the sum of the differences between two vectors.
func Manhattan(a, b []float32) (sum float64) {
	for i, x := range a {
		sum += math.Abs(float64(x) - float64(b[i]))
	}
	return sum
}

// Hamming returns in how many places two vectors differ.
func Hamming(a, b []float32) (sum float64) {
	for i, x := range a {
		if x != b[i] {
			sum++
		}
	}
	return sum
}
