package search

import (
	"cmp"
	"context"
	"fmt"
	"hash/maphash"
	"math"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/native"
	"github.com/memgate/memgate/internal/search/plan"
	"github.com/memgate/memgate/internal/table"
	"github.com/memgate/memgate/trust"
)

const (
	defaultLimit = 10
	maxLimit     = 1000
)

// Query is memgate.Query.
type Query struct {
	Text      string
	Vector    []float32
	Limit     int
	MinTrust  trust.Level
	Where     filter.Expr
	PerAuthor int
	Weighted  bool
	Hybrid    bool
	MinScore  float64
	Diversity float64
	Vectors   bool
}

// A Searcher is what the searches of one collection share: their options, and
// what they have learnt about its filters. It is safe for concurrent use.
type Searcher struct {
	// Adaptive and NativeOnly are as in memgate.Options.
	Adaptive, NativeOnly bool

	planner plan.Planner
}

// Search returns the nearest eligible records. With [table.ErrIncomplete] it returns those that it found.
func (sr *Searcher) Search(ctx context.Context, h table.Handle, q Query) ([]table.Hit, error) {
	var served []table.Hit
	sel := table.Selection{MinTrust: q.MinTrust, Where: q.Where, Vectors: q.Vectors}
	err := run(ctx, h, "search", sel, func(ctx context.Context, r read) error {
		s := search{searcher: sr, k: cmp.Or(q.Limit, defaultLimit), perAuthor: q.PerAuthor, minScore: q.MinScore}
		err := checkQuery(q)
		if err != nil {
			return err
		}
		s.vector, err = vectorOf(ctx, r.Table, q)
		if err != nil {
			return err
		}
		s.Gate, err = r.gate(ctx)
		if err != nil {
			return err
		}
		if s.vector == nil {
			s = s.forWords(q.Text)
		}
		hits, err := s.answer(ctx, q)
		if err != nil && len(hits) == 0 {
			return err
		}
		if err := r.serve(ctx, hits); err != nil {
			return err
		}
		served = hits
		return err
	})
	return served, h.Wrap("search", err)
}

func (s search) answer(ctx context.Context, q Query) ([]table.Hit, error) {
	q.Hybrid = q.Hybrid && !s.byKeyword()
	switch {
	case q.Hybrid || q.Diversity > 0:
		return s.fromPool(ctx, q)
	case q.Weighted:
		return s.weighted(ctx)
	}
	return s.nearest(ctx)
}

func checkLimit(limit int) error {
	if limit < 0 || limit > maxLimit {
		return table.Invalid("Limit is %d, and must be from 1 to %d", limit, maxLimit)
	}
	return nil
}

func checkQuery(q Query) error {
	if err := cmp.Or(table.CheckText("the query's text", q.Text, table.MaxTextBytes), checkLimit(q.Limit)); err != nil {
		return err
	}
	switch {
	case q.PerAuthor < 0:
		return table.Invalid("PerAuthor is %d: use 0 for no limit", q.PerAuthor)
	case math.IsNaN(q.MinScore) || math.IsInf(q.MinScore, 0):
		return table.Invalid("MinScore is %v: use a number, or 0 for no limit", q.MinScore)
	case math.IsNaN(q.Diversity) || q.Diversity < 0 || q.Diversity > 1:
		return table.Invalid("Diversity is %v, and must be from 0 to 1", q.Diversity)
	case q.Hybrid && q.Text == "":
		return table.Invalid("a hybrid search needs the query's text")
	case len(q.Vector) == 0 && q.Text == "":
		return table.Invalid("the query has neither text nor a vector")
	}
	return nil
}

// vectorOf returns q's vector or that of its text. It is nil for a search by keyword.
func vectorOf(ctx context.Context, t *table.Table, q Query) (vector []float32, err error) {
	if len(q.Vector) > 0 || t.Embedder != nil {
		if err := cmp.Or(t.Agree(ctx), t.Settings.CheckSearch()); err != nil {
			return nil, err
		}
	}
	switch {
	case len(q.Vector) > 0:
		vector = q.Vector
	case t.Embedder != nil:
		vector, err = t.Embedder.EmbedQuery(ctx, q.Text)
		if err != nil {
			return nil, table.EmbedderError(ctx, err)
		}
	case t.Keywords():
		return nil, nil
	default:
		return nil, table.ErrNoVector
	}
	if err := table.CheckVector(vector, t.DimensionFor(ctx, vector)); err != nil {
		return nil, fmt.Errorf("the query: %w", err)
	}
	return vector, nil
}

// A search finds the k records nearest to a vector, or to a text by keyword, behind a gate.
type search struct {
	table.Gate
	searcher     *Searcher
	vector       []float32
	text         string
	corpus       filter.Expr // the rows that a search by keyword takes its statistics from
	counts       *driver.Judge
	k, perAuthor int
	minScore     float64 // or 0

	part  filter.Expr // of Where, that is being searched
	named []string    // its rows, if it names them
}

// forWords returns s as a search by keyword.
func (s search) forWords(text string) search {
	s.vector, s.text, s.counts = nil, text, judgeOf(s.Gate)
	s.corpus = filter.And(s.Filter(math.MaxInt, filter.Expr{}), native.Unexpired(s.Rules.Now))
	return s
}

func (s search) isTooFar(score float64) bool { return s.minScore != 0 && score < s.minScore }

func (s search) byKeyword() bool { return s.text != "" }

// fetchNearest makes the fetches that the plan asks for, until k records are eligible.
func (s search) fetchNearest(ctx context.Context) ([]table.Hit, error) {
	f := fetcher{search: s, plan: s.searcher.planner.Start(s.request())}
	for {
		result, err := f.fetch(ctx)
		if err != nil {
			return nil, err
		}
		switch f.plan.After(result) {
		case plan.Finish:
			return f.hits, nil
		case plan.TooManyRows:
			if result.Rows < plan.MaxRows {
				return f.hits, incomplete("the backend gives only the nearest %d rows, of which %d are eligible", result.Rows, len(f.hits))
			}
			return f.hits, incomplete("only %d of the nearest %d rows are eligible", len(f.hits), plan.MaxRows)
		case plan.TooManyBytes:
			return f.hits, incomplete("only %d of the nearest %d MiB of rows are eligible", len(f.hits), plan.MaxBytes>>20)
		case plan.Again:
		}
	}
}

func incomplete(format string, args ...any) error {
	return fmt.Errorf("%w: %s", table.ErrIncomplete, fmt.Sprintf(format, args...))
}

// request tells the planner which filters the search may try. A search by
// keyword always sends the whole gate.
func (s search) request() plan.Request {
	mayTryNone := (s.Info.SlowFilters || s.searcher.Adaptive) && !s.searcher.NativeOnly
	hasFilter := !s.IsOpen() || len(s.View.Metadata) > 0
	return plan.Request{
		Kind:        plan.Kind{Minimum: s.MinTrust, View: s.viewHash(), Narrowed: !s.Where.IsZero() || s.perAuthor > 0},
		K:           s.k,
		Unfiltered:  mayTryNone && hasFilter && !s.byKeyword() && s.Where.IsZero(),
		Label:       !s.byKeyword() && !s.IsOpen(),
		Author:      !s.byKeyword() && s.NamesAuthors(),
		SlowFilters: s.Info.SlowFilters,
	}
}

var viewSeed = maphash.MakeSeed()

func (s search) viewHash() (sum uint64) {
	for key, v := range s.View.Metadata {
		sum += maphash.Comparable(viewSeed, [2]string{key, v})
		for _, shared := range s.View.Shared[key] {
			sum += maphash.Comparable(viewSeed, [2]string{key, shared})
		}
	}
	return sum
}
