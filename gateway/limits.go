package gateway

import (
	"cmp"
	"fmt"
	"time"

	"github.com/memgate/memgate"
)

// Limits bound what one key can cost, and Memory what all can. A zero field has its default.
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
	// Running is how many of a key's requests are served at once. The default is 8. Each can
	// hold a connection, so give a driver's pool several times as many.
	Running int
	// Waiting is how many more may wait, with their bodies unread. The default is 256.
	Waiting int
	// Collections is how many a key may have in use. The default is 64.
	Collections int
	// Ledger is about the most bytes that a key may add to Options.Ledger in an hour. The default is 1 GiB.
	Ledger int64
	// Memory is about the most bytes that the requests of all keys hold together. One key gets
	// at most half. A request waits for its part, for up to half of its time. The default is 1 GiB.
	Memory int64
}

func (l Limits) withDefaults() (Limits, error) {
	if min(l.Body, l.Record, l.Batch, l.Rate, l.Running, l.Waiting, l.Collections) < 0 || l.Time < 0 || min(l.Ledger, l.Memory) < 0 {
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
		Ledger:      cmp.Or(l.Ledger, 1<<30),
		Memory:      cmp.Or(l.Memory, 1<<30),
	}, nil
}
