package ledger

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/admin"
	"github.com/memgate/memgate/trust"
)

// Trace is how far some records have spread.
type Trace struct {
	// Versions are those in question, if the trace is of some versions of one record.
	Versions []Version `json:"versions,omitempty"`
	// Records are those traced and all that was made from them, deleted ones too.
	Records []Traced `json:"records"`
	// Served has the reads that returned one. Each entry keeps only those of its records.
	Served []Entry `json:"served"`
	// Afterwards has the changes that each of those readers made once it had been
	// served. A reader with no author cannot be followed.
	Afterwards []Entry `json:"afterwards"`
	// Copies are the records which those changes wrote, and which no lineage ties to the trace.
	// They include what was made from those, and the copies of those.
	Copies []Copy `json:"may_be_copies"`
}

// Traced is a record of a [Trace].
type Traced struct {
	Ref
	// From has those of its sources that are in the trace, as far as the ledger knows them.
	From []Ref `json:"from,omitempty"`
	// Now is how it ranks, if it is in the store's collection and is still a version that was traced.
	Now trust.Level `json:"now,omitempty"`
}

// Trace follows every version of the record id.
func (l *Ledger) Trace(ctx context.Context, store *memgate.Store, id string) (Trace, error) {
	return l.TraceOf(ctx, store, Subject{ID: id, AllVersions: true})
}

// TraceAuthor follows the versions that author wrote, in any collection.
func (l *Ledger) TraceAuthor(ctx context.Context, store *memgate.Store, author string) (Trace, error) {
	return l.TraceOf(ctx, store, Subject{Author: author})
}

// TraceOf follows a subject, and what was made from it. It knows a read by the version that was served, and never by its time.
func (l *Ledger) TraceOf(ctx context.Context, store *memgate.Store, s Subject) (trace Trace, _ error) {
	err := l.with(ctx, store, "trace", func(ctx context.Context, in target) error {
		t := l.newTracer(in)
		versions, err := t.follow(ctx, s)
		if err != nil {
			return err
		}
		trace, err = t.readers(ctx)
		if err != nil {
			return err
		}
		trace.Versions = versions
		if t.unknown && len(trace.Served) == 0 {
			trace.Records = []Traced{}
		}
		if err := t.rankRecords(ctx, trace.Records); err != nil {
			return err
		}
		trace.Copies, err = t.followCopies(ctx, trace.Copies, anyTime)
		if err != nil {
			return err
		}
		return t.rankCopies(ctx, trace.Copies)
	})
	return trace, err
}

// readers finds who was served the marked versions, and what they then changed.
func (t *tracer) readers(ctx context.Context) (Trace, error) {
	trace := Trace{Records: []Traced{}, Served: []Entry{}, Afterwards: []Entry{}}
	for _, ref := range t.order {
		traced := Traced{Ref: ref}
		for _, source := range t.tainted[ref].sources {
			if t.tainted[source] != nil && !slices.Contains(traced.From, source) {
				traced.From = append(traced.From, source)
			}
		}
		trace.Records = append(trace.Records, traced)
	}
	first := map[string]Entry{} // the lowest number and the earliest time of each author's reads
	err := t.having(ctx, keysOf(servedID, t.order), func(b *body) {
		b.Records = slices.DeleteFunc(b.Records, func(r Record) bool { return !t.has(Ref{b.Collection, r.ID}, r.State) })
		if b.Outcome != Served || len(b.Records) == 0 {
			return
		}
		trace.Served = append(trace.Served, b.Entry)
		if earlier, known := first[b.Author]; b.Author != "" && (!known || b.Time.Before(earlier.Time)) {
			first[b.Author] = Entry{Number: cmp.Or(earlier.Number, b.Number), Time: b.Time}
		}
	})
	for _, author := range slices.Sorted(maps.Keys(first)) {
		if err == nil {
			trace.Afterwards, err = t.appendChanges(ctx, trace.Afterwards, author, first[author])
		}
	}
	slices.SortFunc(trace.Afterwards, func(a, b Entry) int { return cmp.Compare(a.Number, b.Number) })
	trace.Copies = t.copiesIn(trace)
	return trace, err
}

// appendChanges adds author's changes after a read. A read is entered late, so one with a lower number can still have followed it.
func (t *tracer) appendChanges(ctx context.Context, changes []Entry, author string, read Entry) ([]Entry, error) {
	numbers, err := t.ledger.numbers(ctx, fmt.Sprintf(`SELECT n FROM memgate_ledger_keys JOIN memgate_ledger USING (n) WHERE k = %d AND (n > %d OR at >= %d)`,
		keyOf(writer, author), read.Number, read.Time.UnixMilli()))
	if err != nil {
		return nil, err
	}
	err = t.ledger.visit(ctx, numbers, func(b *body) bool {
		if b.changes() && b.Author == author && t.in.mayConcern(b) {
			changes = append(changes, b.Entry)
		}
		return true
	})
	return changes, err
}

// stored returns those of n records that the store has now.
func (t *tracer) stored(ctx context.Context, n int, refOf func(int) Ref) (map[Ref]admin.Current, error) {
	var keys []admin.Key
	for i := range n {
		if ref := refOf(i); ref.Collection == t.in.Collection {
			keys = append(keys, recordKey(ref.ID))
		}
	}
	stored := map[Ref]admin.Current{}
	for batch := range slices.Chunk(keys, maxRecords) {
		found, err := t.in.Now(ctx, batch)
		if err != nil {
			return nil, err
		}
		for key, now := range found {
			now.Text = ""
			stored[Ref{t.in.Collection, key.ID}] = now
		}
	}
	return stored, nil
}

func (t *tracer) rankRecords(ctx context.Context, records []Traced) error {
	stored, err := t.stored(ctx, len(records), func(i int) Ref { return records[i].Ref })
	for i, r := range records {
		if now := stored[r.Ref]; t.has(r.Ref, State{Digest: now.Digest}) {
			records[i].Now = now.Trust
		}
	}
	return err
}

func (t *tracer) rankCopies(ctx context.Context, copies []Copy) error {
	stored, err := t.stored(ctx, len(copies), func(i int) Ref { return copies[i].Ref })
	for i, c := range copies {
		if now := stored[c.Ref]; t.has(c.Ref, State{Digest: now.Digest}) {
			copies[i].Now = now.Trust
		}
	}
	return err
}
