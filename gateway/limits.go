package gateway

import (
	"cmp"
	"fmt"
	"time"

	"github.com/memgate/memgate"
)

// Limits bound what one key can cost. A zero field has its default.
type Limits struct {
	// Body is the most bytes in a request, and about the most in a reply. The default is Chroma's, 40 MiB.
	Body int
	// Record is the most bytes of text and metadata in a record, and in an MCP request. The default is 128 KiB.
	Record int
	// Batch is the most records, ids or queries in a request. The default is Chroma's, 5,461.
	Batch int
	// Time is the longest that a request may take, from its headers to its reply. The default is a minute.
	Time time.Duration
	// Rate is a key's requests a second. Faster ones wait, for up to a second. The default is 1,000.
	Rate int
	// Running is how many of a key's requests are served at once. The default is 8.
	Running int
	// Waiting is how many more may wait, with their bodies unread. The default is 256.
	Waiting int
	// Collections is how many a key may have in use. The default is 64.
	Collections int
}

func (l Limits) withDefaults() (Limits, error) {
	if min(l.Body, l.Record, l.Batch, l.Rate, l.Running, l.Waiting, l.Collections) < 0 || l.Time < 0 {
		return l, fmt.Errorf("gateway: %w: a limit is negative: use 0 for its default", memgate.ErrInvalid)
	}
	return Limits{
		Body:        cmp.Or(l.Body, 40<<20),
		Record:      cmp.Or(l.Record, 128<<10),
		Batch:       cmp.Or(l.Batch, 5461),
		Time:        cmp.Or(l.Time, time.Minute),
		Rate:        cmp.Or(l.Rate, 1000),
		Running:     cmp.Or(l.Running, 8),
		Waiting:     cmp.Or(l.Waiting, 256),
		Collections: cmp.Or(l.Collections, 64),
	}, nil
}
