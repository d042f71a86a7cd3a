package console

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/ledger"
)

// An event is an entry, with only the records that an incident is about.
type event struct {
	ledger.Entry
	What  string
	IDs   []string
	Times int // that the same happened in a row
}

// Shown returns the first few of its ids.
func (e event) Shown() some[string] { return first(6, e.IDs) }

func eventOf(e ledger.Entry, about func(ledger.Record) bool) event {
	ev := event{Entry: e, What: e.Call, Times: 1}
	for _, r := range e.Records {
		if !about(r) {
			continue
		}
		ev.IDs = append(ev.IDs, r.ID)
		if e.Call == "set-tier" {
			ev.What = "set the tier " + string(r.Trust) + " for"
		}
	}
	ev.What = cmp.Or(map[string]string{
		"put": "wrote", "update": "updated", "import": "imported", "delete": "deleted", "delete-where": "deleted", "quarantine": "quarantined", "release": "released",
		"relabel": "relabelled", "endorse": "endorsed", "rollback": "rolled back", "undo": "undid a change to", "forget": "forgot", "erase": "erased", "sweep": "swept",
	}[e.Call], ev.What)
	switch e.Outcome {
	case ledger.Served:
		ev.What = "was served"
	case ledger.Refused:
		ev.What = "was refused a change to"
	case ledger.Failed, ledger.Unknown:
		ev.What = "may have: " + ev.What
	case ledger.Done:
	}
	return ev
}

// addEvents fills in the timeline, and what operators have done. It returns the ids of this collection's records that the incident has touched.
func (r *report) addEvents(ctx context.Context, book *ledger.Ledger, trace ledger.Trace) (ids []string, _ error) {
	entries := map[int64]ledger.Entry{}
	gather := func(f ledger.Filter, keep func(ledger.Entry) bool) error {
		for e, err := range book.Log(ctx, f) {
			if err != nil {
				return err
			}
			if e.Outcome != ledger.Served && keep(e) {
				entries[e.Number] = e
			}
		}
		return nil
	}
	touched := map[ledger.Ref]bool{}
	touch := func(ref ledger.Ref) {
		if !touched[ref] && ref.Collection == r.Collection {
			ids = append(ids, ref.ID)
		}
		touched[ref] = true
	}
	if r.Author != "" {
		if err := gather(ledger.Filter{Author: r.Author, Since: r.Since}, func(ledger.Entry) bool { return true }); err != nil {
			return nil, err
		}
	}
	for _, n := range slices.Sorted(maps.Keys(entries)) { // what the author deleted is in no trace
		for _, record := range entries[n].Records {
			if entries[n].Outcome != ledger.Refused {
				touch(entries[n].Ref(record))
			}
		}
	}
	for _, t := range trace.Records {
		touch(t.Ref)
	}
	for _, c := range trace.Copies {
		touch(c.Ref)
	}
	began := int64(0) // the entry that the incident starts with
	if len(entries) > 0 {
		began = slices.Min(slices.Collect(maps.Keys(entries)))
	} else if len(trace.Versions) > 0 {
		began = trace.Versions[0].Entry
	}
	for _, id := range slices.Concat(first(mostRows, ids).Items, []string{r.Author}) {
		if id == "" {
			continue
		}
		if err := gather(ledger.Filter{ID: id}, func(e ledger.Entry) bool { return e.Number >= began && e.Outcome != ledger.Refused }); err != nil {
			return nil, err
		}
	}
	for _, e := range trace.Served {
		entries[e.Number] = e
	}
	r.arrange(entries, touched)
	return ids, nil
}

// arrange puts entries in order, and joins those that repeat the one before.
func (r *report) arrange(entries map[int64]ledger.Entry, touched map[ledger.Ref]bool) {
	var timeline, done []event
	for _, n := range slices.Sorted(maps.Keys(entries)) {
		e := entries[n]
		ev := eventOf(e, func(record ledger.Record) bool {
			isTier := record.Identities != "" && record.Containment == ""
			return isTier && record.ID == r.Author || !isTier && (touched[e.Ref(record)] || e.Outcome == ledger.Refused)
		})
		if len(ev.IDs) == 0 {
			continue
		}
		timeline = appendEvent(timeline, ev)
		if e.Outcome != ledger.Served && e.Author == "" && (!e.Writes() && !strings.HasPrefix(e.Call, "delete") || e.Operator != "") {
			done = appendEvent(done, ev)
		}
	}
	r.Timeline, r.Done = first(mostRows, timeline), first(mostRows, done)
}

func appendEvent(events []event, ev event) []event {
	if len(events) == 0 {
		return append(events, ev)
	}
	last := &events[len(events)-1]
	switch {
	case ev.PartOf != 0 && ev.PartOf == cmp.Or(last.PartOf, last.Number):
		last.IDs = policy.Distinct(slices.Concat(last.IDs, ev.IDs))
	case last.What == ev.What && last.Author == ev.Author && last.Operator == ev.Operator && slices.Equal(last.IDs, ev.IDs):
		last.Times++
	default:
		return append(events, ev)
	}
	return events
}
