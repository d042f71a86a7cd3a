package ledger

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/admin"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/stamp"
)

// Trace is how far some records have spread.
type Trace struct {
	// Records are those traced and all that was made from them, deleted ones too.
	Records []Traced `json:"records"`
	// Served has the reads that returned one. Each entry keeps only those of its records.
	Served []Entry `json:"served"`
	// Afterwards has the changes that each of those readers made once it had been
	// served. A reader with no author cannot be followed.
	Afterwards []Entry `json:"afterwards"`
	// Copies are the records which those changes wrote, and which no lineage ties to the trace.
	Copies []Copy `json:"may_be_copies"`
}

// Traced is a record of a [Trace].
type Traced struct {
	Ref
	// From has those of its sources that are in the trace, as far as the ledger knows them.
	From []Ref `json:"from,omitempty"`
}

// Trace follows every version of the record id.
func (l *Ledger) Trace(ctx context.Context, store *memgate.Store, id string) (Trace, error) {
	return l.trace(ctx, store, id, "")
}

// TraceAuthor follows the versions that author wrote, in any collection.
func (l *Ledger) TraceAuthor(ctx context.Context, store *memgate.Store, author string) (Trace, error) {
	return l.trace(ctx, store, "", author)
}

// A tracer is one trace in progress.
type tracer struct {
	ledger  *Ledger
	in      target
	roots   map[Ref]bool // the records of which every version is traced
	since   time.Time    // of the reads that count
	order   []Ref
	tainted map[Ref]*taint
}

// A taint is the versions of one record that a trace has reached, and their sources.
type taint struct {
	contents map[string]bool
	sources  []Ref
}

func (l *Ledger) newTracer(in target, since time.Time) *tracer {
	return &tracer{ledger: l, in: in, since: since, roots: map[Ref]bool{}, tainted: map[Ref]*taint{}}
}

func (l *Ledger) trace(ctx context.Context, store *memgate.Store, id, author string) (trace Trace, _ error) {
	err := l.with(ctx, store, "trace", func(ctx context.Context, in target) (err error) {
		t := l.newTracer(in, time.Time{})
		if err := t.follow(ctx, id, author); err != nil {
			return err
		}
		trace, err = t.readers(ctx)
		return err
	})
	return trace, err
}

// follow marks what was made from the record id or, if that is empty, by or from author.
// It starts with what the store knows, which may be older than the ledger.
func (t *tracer) follow(ctx context.Context, id, author string) error {
	markAll := func(stored admin.Digests) {
		for _, id := range slices.Sorted(maps.Keys(stored)) {
			t.mark(Ref{t.in.Collection, id}, State{Digest: stored[id]})
		}
	}
	switch {
	case id != "":
		root := Ref{t.in.Collection, id}
		t.roots[root] = true
		t.mark(root, State{})
		stored, err := t.in.MadeFrom(ctx, id)
		if err != nil {
			return err
		}
		markAll(stored)
		return t.followSources(ctx)
	case author != "":
		stored, err := t.in.ByOrFrom(ctx, author)
		if err != nil {
			return err
		}
		markAll(stored)
		return t.followAuthor(ctx, author)
	}
	return backend.Invalid("there is nothing to trace: give an id or an author")
}

// has reports whether a version of a record is marked.
func (t *tracer) has(ref Ref, s State) bool {
	return t.roots[ref] || t.tainted[ref] != nil && t.tainted[ref].contents[stamp.Content(s.Digest)]
}

// having is the ledger's, less the entries of other databases.
func (t *tracer) having(ctx context.Context, keys []int64, f func(*body)) error {
	return t.ledger.having(ctx, keys, func(b *body) {
		if t.in.mayConcern(b) {
			f(b)
		}
	})
}

func (t *tracer) mark(ref Ref, s State) {
	if t.tainted[ref] == nil {
		t.tainted[ref] = &taint{contents: map[string]bool{}}
		t.order = append(t.order, ref)
	}
	t.tainted[ref].contents[stamp.Content(s.Digest)] = true
	t.tainted[ref].sources = append(t.tainted[ref].sources, s.Sources...)
}

// markIf marks each version of b's records that passes a test.
func (t *tracer) markIf(b *body, test func(s State, written bool) bool) {
	for _, r := range b.Records {
		for i, s := range []State{r.Before, r.State} {
			if b.changes() && r.Identities == "" && s.Digest != "" && test(s, i == 1) {
				t.mark(Ref{b.Collection, r.ID}, s)
			}
		}
	}
}

// followAuthor needs no links, since every record names all of its source authors.
func (t *tracer) followAuthor(ctx context.Context, author string) error {
	return t.having(ctx, []int64{keyOf(madeBy, author), keyOf(writer, author)}, func(b *body) {
		// An update of a legacy record leaves no author on it.
		t.markIf(b, func(s State, written bool) bool {
			return s.by(author) || written && b.Call == "update" && b.Author == author
		})
	})
}

func (t *tracer) followSources(ctx context.Context) error {
	for done := 0; done < len(t.order); {
		keys := t.keys(madeFrom, t.order[done:])
		done = len(t.order)
		err := t.having(ctx, keys, func(b *body) {
			t.markIf(b, func(s State, _ bool) bool {
				return slices.ContainsFunc(s.Sources, func(source Ref) bool { return t.tainted[source] != nil })
			})
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *tracer) keys(kind string, refs []Ref) []int64 {
	keys := make([]int64, len(refs))
	for i, ref := range refs {
		keys[i] = keyOf(kind, ref.ID)
	}
	return keys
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

	first := map[string]time.Time{} // when each author was first served
	err := t.having(ctx, t.keys(servedID, t.order), func(b *body) {
		b.Records = slices.DeleteFunc(b.Records, func(r Record) bool {
			return !t.has(Ref{b.Collection, r.ID}, r.State)
		})
		if b.Outcome != Served || len(b.Records) == 0 || b.Time.Before(t.since) {
			return
		}
		trace.Served = append(trace.Served, b.Entry)
		if since, known := first[b.Author]; b.Author != "" && (!known || b.Time.Before(since)) {
			first[b.Author] = b.Time
		}
	})
	if err != nil {
		return trace, err
	}
	for author, since := range first {
		// A read is entered late, so its number does not show which changes came after it.
		numbers, err := t.ledger.numbers(ctx, fmt.Sprintf(`SELECT n FROM memgate_ledger_keys JOIN memgate_ledger USING (n) WHERE k = %d AND at >= %d`,
			keyOf(writer, author), since.UnixMilli()))
		if err == nil {
			err = t.ledger.visit(ctx, numbers, func(b *body) bool {
				if b.changes() && b.Author == author && t.in.mayConcern(b) {
					trace.Afterwards = append(trace.Afterwards, b.Entry)
				}
				return true
			})
		}
		if err != nil {
			return trace, err
		}
	}
	slices.SortFunc(trace.Afterwards, func(a, b Entry) int { return cmp.Compare(a.Number, b.Number) })
	trace.Copies = t.copiesIn(trace)
	return trace, nil
}
