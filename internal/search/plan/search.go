package plan

import "github.com/memgate/memgate/internal/backend"

// The bounds on one search.
const (
	// MaxRows is the most rows that a fetch asks for. Weaviate returns no more.
	MaxRows = 10_000
	// MaxBytes is the most that a search drops, with one filter, before it gives up.
	MaxBytes = 64 << 20
	// Surplus is the most rows that a search reads at once, beyond the hits that it lacks.
	Surplus = 64
	// surplusBytes lowers that number where the rows that were dropped are large.
	surplusBytes = 4 << 20
	// maxSteady is the most fetches that exclude a flood in place of growing.
	maxSteady = 16
)

// Search is the plan of one search. Filter and Limit describe its next fetch.
type Search struct {
	Filter Filter
	Limit  int

	planner *Planner
	request Request
	refill  bool // a fetch has been made with this filter
	steady  int
	bytes   int // dropped since the filter last narrowed
	// All that has been dropped, for the size of a row.
	allRows, allBytes int
}

// Result is what a fetch brought.
type Result struct {
	Rows int  // in the backend's answer
	Done bool // the backend has no more, and all of Rows were looked at
	// Of the rows that were looked at, Passed became hits and Dropped did not.
	Passed, Dropped int
	Filled          bool // the search has its k hits
	// Floods and Authors count what the next filter newly excludes: values that make
	// a row ineligible, and authors who have all the hits that they may.
	Floods, Authors int
}

// Step is what a search does after a fetch.
type Step int

// The steps.
const (
	Again Step = iota
	Finish
	TooManyRows
	TooManyBytes
)

// Drop counts a row that was read for nothing.
func (s *Search) Drop(bytes int) {
	s.bytes += bytes
	s.allBytes += bytes
	s.allRows++
}

// Spent reports whether the search must read no more with this filter.
func (s *Search) Spent() bool { return s.bytes > MaxBytes }

// rowsIn returns how many rows like those dropped so far take up bytes.
func (s *Search) rowsIn(bytes int) int {
	if s.allBytes == 0 {
		return MaxRows
	}
	return 1 + bytes/max(s.allBytes/s.allRows, 1)
}

// Batch returns how many rows to read at once while lacking some hits.
func (s *Search) Batch(lacking int) int { return lacking + min(Surplus, s.rowsIn(surplusBytes)) }

// Shrink lowers Limit to what MaxBytes is likely to hold, for a driver that can
// only return whole rows.
func (s *Search) Shrink() { s.Limit = min(s.Limit, s.request.K+s.rowsIn(MaxBytes)) }

// After takes in a fetch's result, and plans the next one if it returns Again.
func (s *Search) After(r Result) Step {
	k, short := s.request.K, r.Rows < s.Limit
	if !s.refill && (r.Filled || !short) {
		s.planner.learn(s.request, s.Filter, float64(r.Passed)/float64(max(r.Passed+r.Dropped, 1)), r.Filled)
	}
	if r.Filled || r.Done {
		return Finish
	}
	limit := 4 * s.Limit
	if short {
		limit += 2 * backend.Slack // probably the end: leave the room that a backend needs to be sure
	}
	s.refill = true
	switch {
	case s.Filter != Whole:
		s.Filter = Whole
		s.bytes = 0
		s.refill = false
		if !short {
			limit = k
		}
	case r.Authors > 0:
		// Each such fetch adds a hit, so there are at most k of them.
		s.bytes = 0
		limit = max(s.Limit, min(limit, k+Surplus))
	case r.Floods > 0 && (r.Dropped >= 4*r.Floods || s.Spent()) && s.steady < maxSteady:
		s.bytes = 0
		s.steady++
		limit = s.Limit
	case s.Spent():
		return TooManyBytes
	case s.Limit == MaxRows:
		return TooManyRows
	}
	s.Limit = min(limit, MaxRows)
	return Again
}
