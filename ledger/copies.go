package ledger

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/backend"
)

// Copy is a version that was written by someone who had been served a traced record. Outside
// a conversation a write names no sources by itself, so only its text can show whether it is one.
type Copy struct {
	Ref
	// Version is empty if an earlier memgate made the entry.
	Version string `json:"version,omitempty"`
	Entry   int64  `json:"entry"`
	Author  string `json:"author"`
	// After is how long before the write that author was last served such a record.
	After time.Duration `json:"after_nanoseconds"`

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
		if e.Call != "put" && e.Call != "update" {
			continue
		}
		after, follows := sinceLastRead(reads[e.Author], e)
		for _, r := range e.Records {
			if ref := e.Ref(r); follows && r.Identities == "" && r.Digest != "" && !t.has(ref, r.State) {
				copies = append(copies, Copy{ref, r.Version, e.Number, e.Author, after, r.State})
			}
		}
	}
	return copies
}

// sinceLastRead returns how long before a write the last of reads was that can have reached it.
// A read in one named conversation cannot reach a write in another.
func sinceLastRead(reads []Entry, write Entry) (_ time.Duration, found bool) {
	before, _ := slices.BinarySearchFunc(reads, write.Time, func(read Entry, at time.Time) int { return cmp.Or(read.Time.Compare(at), -1) })
	for _, read := range slices.Backward(reads[:before]) {
		if read.Conversation == "" || write.Conversation == "" || read.Conversation == write.Conversation {
			return write.Time.Sub(read.Time), true
		}
	}
	return 0, false
}

// Poison names what [Ledger.CopiesOf] starts from: records, or all that some authors wrote.
type Poison struct {
	IDs, Authors []string
	// Since leaves out earlier reads.
	Since time.Time
}

// CopiesOf returns the versions whose writer had been served the poison, or anything made from
// it, at most this long before. It follows those in the same way, through any number of steps.
func (l *Ledger) CopiesOf(ctx context.Context, store *memgate.Store, p Poison, within time.Duration) (copies []Copy, _ error) {
	err := l.with(ctx, store, "trace", func(ctx context.Context, in target) error {
		if len(p.IDs)+len(p.Authors) == 0 || within <= 0 {
			return backend.Invalid("give ids or authors, and a time above zero")
		}
		t := l.newTracer(in, p.Since)
		for _, id := range p.IDs {
			if err := t.follow(ctx, id, ""); err != nil {
				return err
			}
		}
		for _, author := range p.Authors {
			if err := t.follow(ctx, "", author); err != nil {
				return err
			}
		}
		for {
			trace, err := t.readers(ctx)
			near := slices.DeleteFunc(trace.Copies, func(c Copy) bool { return c.After > within })
			if err != nil || len(near) == 0 {
				return err
			}
			copies = append(copies, near...)
			for _, c := range near {
				t.mark(c.Ref, c.state)
			}
			if err := t.followSources(ctx); err != nil {
				return err
			}
		}
	})
	return copies, err
}

// countCopies returns how many records may be copies of author's work, by the reads since a time.
func (l *Ledger) countCopies(ctx context.Context, in target, author string, since time.Time) (int, error) {
	t := l.newTracer(in, since)
	if err := t.follow(ctx, "", author); err != nil {
		return 0, err
	}
	trace, err := t.readers(ctx)
	return CountRecords(trace.Copies), err
}
