package ledger

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/admin"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/trust"
)

// Copy is a version that was written by someone who had been served a traced record. Outside
// a conversation a write names no sources by itself, so only its text can show whether it is one.
type Copy struct {
	Ref
	// Version is empty if an earlier memgate made the entry.
	Version string `json:"version,omitempty"`
	// Entry wrote it. In a trace it is 0, and so is After, for one that names a copy as its source.
	Entry  int64  `json:"entry"`
	Author string `json:"author"`
	// After is how long before the write that author was last served such a record.
	After time.Duration `json:"after_nanoseconds"`
	// Now is as in [Traced].
	Now trust.Level `json:"now,omitempty"`

	state State
}

// CountRecords returns how many different records copies are versions of.
func CountRecords(copies []Copy) int {
	refs := map[Ref]bool{}
	for _, c := range copies {
		refs[c.Ref] = true
	}
	return len(refs)
}

// copiesIn returns the unmarked versions that trace's readers wrote afterwards.
func (t *tracer) copiesIn(trace Trace) []Copy {
	reads := map[string][]Entry{} // by author, in order of time
	for _, e := range slices.SortedStableFunc(slices.Values(trace.Served), func(a, b Entry) int { return a.Time.Compare(b.Time) }) {
		reads[e.Author] = append(reads[e.Author], e)
	}
	copies := []Copy{}
	for _, e := range trace.Afterwards {
		if !e.Writes() {
			continue
		}
		after, follows := sinceLastRead(reads[e.Author], e)
		for _, r := range e.Records {
			if ref := e.Ref(r); follows && r.Identities == "" && r.Digest != "" && !t.has(ref, r.State) {
				copies = append(copies, Copy{ref, r.Version, e.Number, e.Author, after, "", r.State})
			}
		}
	}
	return copies
}

// sinceLastRead returns how long before a write the last of reads was that can have reached it.
// A read in one named conversation cannot reach a write in another.
func sinceLastRead(reads []Entry, write Entry) (_ time.Duration, found bool) {
	before, _ := slices.BinarySearchFunc(reads, write.Time, func(read Entry, at time.Time) int { return cmp.Or(read.Time.Compare(at), -1) })
	reaches := func(read Entry) bool {
		return read.Conversation == "" || write.Conversation == "" || read.Conversation == write.Conversation
	}
	for _, read := range slices.Backward(reads[:before]) {
		if reaches(read) {
			return write.Time.Sub(read.Time), true
		}
	}
	// One that was entered first came first, whatever its clock said.
	return 0, slices.ContainsFunc(reads[before:], func(read Entry) bool { return read.Number < write.Number && reaches(read) })
}

// CopiesOf returns the versions whose writer had been served one of subjects, or anything made from
// one, at most this long before. It follows those in the same way, through any number of steps.
func (l *Ledger) CopiesOf(ctx context.Context, store *memgate.Store, within time.Duration, subjects ...Subject) (copies []Copy, _ error) {
	err := l.with(ctx, store, "trace", func(ctx context.Context, in target) error {
		if len(subjects) == 0 || within <= 0 {
			return backend.Invalid("give a subject, and a time above zero")
		}
		t := l.newTracer(in)
		for _, s := range subjects {
			if _, err := t.follow(ctx, s); err != nil {
				return err
			}
		}
		trace, err := t.readers(ctx)
		if err == nil {
			copies, err = t.followCopies(ctx, trace.Copies, within)
		}
		copies = slices.DeleteFunc(copies, func(c Copy) bool { return c.Entry == 0 })
		return err
	})
	return copies, err
}

// anyTime is how long after a read a trace looks for copies.
const anyTime = time.Duration(math.MaxInt64)

// followCopies marks those of direct that came within a time of their read, and goes on from them as from the subject. It returns all that it marks.
func (t *tracer) followCopies(ctx context.Context, direct []Copy, within time.Duration) (copies []Copy, _ error) {
	for {
		near := slices.DeleteFunc(direct, func(c Copy) bool { return c.After > within })
		if len(near) == 0 {
			return append([]Copy{}, copies...), nil
		}
		copies = append(copies, near...)
		var versions []admin.VersionOf
		for _, c := range near {
			t.mark(c.Ref, c.state)
			versions = append(versions, admin.VersionOf{Source: stamp.Source(c.Ref), Version: stamp.Version(c.Version)})
		}
		known := len(t.order)
		if err := t.followVersions(ctx, versions, near[0].Entry); err != nil {
			return nil, err
		}
		for _, ref := range t.order[known:] {
			latest := t.tainted[ref].latest
			copies = append(copies, Copy{Ref: ref, Version: latest.Version, Author: latest.Author})
		}
		trace, err := t.readers(ctx)
		if err != nil {
			return nil, err
		}
		direct = trace.Copies
	}
}

// Selecting returns the filter by which a quarantine holds those of copies that are in a collection.
func Selecting(copies []Copy, collection string) filter.Expr {
	var versions, ids []string
	for _, c := range copies {
		switch {
		case c.Collection != collection:
		case c.Version == "":
			ids = append(ids, c.ID)
		default:
			versions = append(versions, c.Version)
		}
	}
	return filter.Or(memgate.ByVersion(versions...), memgate.ByID(ids...))
}

// countCopies returns how many records may be copies of a subject.
func (l *Ledger) countCopies(ctx context.Context, in target, s Subject) (int, error) {
	t := l.newTracer(in)
	if _, err := t.follow(ctx, s); err != nil {
		return 0, err
	}
	trace, err := t.readers(ctx)
	if err != nil {
		return 0, err
	}
	copies, err := t.followCopies(ctx, trace.Copies, anyTime)
	return CountRecords(copies), err
}
