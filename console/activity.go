package console

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/ledger"
)

// lately is how far back the overview looks.
const lately = 7 * 24 * time.Hour

// An activity is the writes and the refusals of the last days.
type activity struct {
	end      time.Time
	minutes  map[int64]tally // by how many before the end
	refused  map[string]int  // by author
	replaced []replacement   // the latest first
}

type tally struct{ Writes, Refusals int }

// A replacement is one author's write over a trusted record of another's.
type replacement struct {
	ID, Author string
	Time       time.Time
}

func newActivity(end time.Time) *activity {
	return &activity{end: end, minutes: map[int64]tally{}, refused: map[string]int{}}
}

func (a *activity) add(at time.Time, writes, refusals int) {
	if age := max(a.end.Sub(at), 0); age < lately {
		minute := int64(age / time.Minute)
		a.minutes[minute] = tally{a.minutes[minute].Writes + writes, a.minutes[minute].Refusals + refusals}
	}
}

func (a *activity) read(ctx context.Context, book *ledger.Ledger, collection string) error {
	latest := map[string]replacement{} // by id, unless it has been undone
	for e, err := range book.Log(ctx, ledger.Filter{Since: a.end.Add(-lately)}) {
		switch {
		case err != nil:
			return err
		case e.Outcome == ledger.Refused && e.Collection == "": // those that were only counted
			a.add(e.Time, 0, int(e.Count))
		case e.Collection != collection:
		case e.Outcome == ledger.Refused:
			a.add(e.Time, 0, 1)
			a.refused[e.Author]++
		case e.Call == "undo" || e.Call == "rollback":
			for _, r := range e.Records {
				delete(latest, r.ID)
			}
		case e.Writes() || strings.HasPrefix(e.Call, "delete"):
			a.add(e.Time, len(e.Records), 0)
			for _, r := range e.Records {
				if e.Call == "put" && policy.IsSuspectReplacement(e.Author, r.Before.Author, r.Before.Trust) {
					latest[r.ID] = replacement{r.ID, e.Author, e.Time}
				}
			}
		}
	}
	a.replaced = slices.SortedFunc(maps.Values(latest), func(a, b replacement) int { return b.Time.Compare(a.Time) })
	return nil
}

// A chart has a column for each of some equal spans of time.
type chart struct {
	Columns    []column
	Start, End time.Time
	Span       string
	Most       int
	Total      tally
}

type column struct {
	tally
	Start time.Time
	// X is its place, and the other two are the heights of its bars, from 0 to chartHeight.
	X, WritesHeight, RefusalsHeight int
}

const chartColumns, columnWidth, chartHeight = 42, 24, 120

// Chart takes the shortest span with which the columns have all that has happened.
func (a *activity) Chart() chart {
	oldest := slices.Max(append(slices.Collect(maps.Keys(a.minutes)), 0))
	spans := []struct {
		minutes int64
		name    string
	}{{1, "minute"}, {10, "ten minutes"}, {60, "hour"}, {240, "four hours"}}
	for len(spans) > 1 && oldest >= spans[0].minutes*chartColumns {
		spans = spans[1:]
	}
	span := time.Duration(spans[0].minutes) * time.Minute
	c := chart{Columns: make([]column, chartColumns), Start: a.end.Add(-chartColumns * span), End: a.end, Span: spans[0].name}
	for minute, t := range a.minutes {
		col := &c.Columns[chartColumns-1-minute/spans[0].minutes]
		col.tally = tally{col.Writes + t.Writes, col.Refusals + t.Refusals}
		c.Total = tally{c.Total.Writes + t.Writes, c.Total.Refusals + t.Refusals}
		c.Most = max(c.Most, col.Writes, col.Refusals)
	}
	height := func(n int) int { return (n*chartHeight + c.Most - 1) / max(c.Most, 1) }
	for i := range c.Columns {
		col := &c.Columns[i]
		col.X, col.Start = i*columnWidth, c.Start.Add(time.Duration(i)*span)
		col.WritesHeight, col.RefusalsHeight = max(height(col.Writes), 0), max(height(col.Refusals), 0)
	}
	return c
}
