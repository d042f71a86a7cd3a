package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/admin"
)

// maxRecords is the most records in one entry.
const maxRecords = 1000

// A call is what the hook keeps between the batches of one.
type call struct {
	first int64               // its first entry
	back  map[admin.Key]int64 // in an undo, the entry that each record of the batch goes back to
}

type callKey struct{ l *Ledger }

func (l *Ledger) callOf(ctx context.Context) *call {
	c, _ := ctx.Value(callKey{l}).(*call)
	return c
}

// Hook returns what puts a store's calls into the ledger, for memgate.Options.Hooks.
//
// A change is entered before it is sent, and is refused with [memgate.ErrUnavailable]
// if it cannot be. A read is entered within a second. While too many are waiting
// for that, a read waits too, or fails with ErrUnavailable if the ledger cannot be written.
func (l *Ledger) Hook() memgate.Hook {
	return memgate.Hook{
		Start: func(ctx context.Context, _ memgate.Call) context.Context {
			return context.WithValue(ctx, callKey{l}, &call{})
		},
		Serve:  l.serve,
		Change: l.change,
		Erase:  l.erasePicked,
		Done:   l.done,
	}
}

func draftOf(c memgate.Call, outcome Outcome) *draft {
	return &draft{body: body{Entry: Entry{
		Time: now(), Call: c.Name, Backend: c.Backend, Collection: c.Collection, Store: c.Store,
		Author: fmt.Sprintf("%.1024s", c.Author), Origin: c.Origin, MinTrust: c.MinTrust, Outcome: outcome,
		Conversation: c.Conversation, TraceID: c.TraceID,
	}}}
}

func (l *Ledger) serve(ctx context.Context, c memgate.Call, versions []memgate.Version) error {
	d := draftOf(c, Served)
	d.Records = make([]Record, len(versions))
	for i, v := range versions {
		d.Records[i] = Record{ID: v.ID, State: State{Trust: v.Trust, Digest: v.Digest}}
	}
	return l.queue.addRead(ctx, d, l.health.failure)
}

func (l *Ledger) change(ctx context.Context, c memgate.Call, changes []memgate.Change) (func(error), error) {
	if l.queue.isClosed() {
		return nil, errClosed
	}
	state := cmp.Or(l.callOf(ctx), &call{}) // a later hook may have replaced the context
	var drafts []*draft
	for chunk := range slices.Chunk(changes, maxRecords) {
		d := draftOf(c, "")
		d.PartOf = state.first
		drafts = append(drafts, d)
		for _, change := range chunk {
			r := Record{cmp.Or(change.Before, change.After).ID, change.Identities, change.Containment, stateOf(change.After), stateOf(change.Before)}
			d.Records = append(d.Records, r)
			d.rows = append(d.rows, change.Row)
			if state.back != nil {
				d.Back = append(d.Back, state.back[r.key()])
			}
		}
	}
	if err := l.append(ctx, drafts, nil); err != nil {
		return nil, fmt.Errorf("%w: the ledger could not enter the change, so it was not made: %w", memgate.ErrUnavailable, denial(err))
	}
	state.first = cmp.Or(state.first, drafts[0].Number)
	return func(err error) {
		outcome := Done
		if err != nil {
			outcome = Failed
		}
		for _, d := range drafts {
			l.queue.addOutcome(&draft{body: body{Entry: Entry{Time: now(), Call: callOutcome, Outcome: outcome}, Of: d.Number}})
		}
	}, nil
}

// done enters a refusal, with the first record that was refused.
func (l *Ledger) done(_ context.Context, c memgate.Call, outcome memgate.Outcome) {
	if !errors.Is(outcome.Err, memgate.ErrProtected) {
		return
	}
	d := draftOf(c, Refused)
	if refused, ok := errors.AsType[*memgate.RecordError](outcome.Err); ok {
		d.Records = []Record{{ID: refused.ID}}
	}
	l.queue.addRefusal(d)
}
