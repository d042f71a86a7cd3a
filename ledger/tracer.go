package ledger

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/memgate/memgate/internal/admin"
	"github.com/memgate/memgate/internal/stamp"
)

// A tracer marks the versions that one trace reaches.
type tracer struct {
	ledger  *Ledger
	in      target
	whole   map[Ref]bool // the records of which every version is marked
	unknown bool         // only a read can still show that the subject's id has ever had a record
	order   []Ref
	tainted map[Ref]*taint
}

// A taint is the versions of one record that a trace has reached, and their sources.
type taint struct {
	contents map[string]bool
	sources  []Ref
	latest   State // that an entry has
}

func (l *Ledger) newTracer(in target) *tracer {
	return &tracer{ledger: l, in: in, whole: map[Ref]bool{}, tainted: map[Ref]*taint{}}
}

// follow marks a subject and what was made from it, and returns the versions in question, if it
// has chosen any. It starts with what the store knows, which may be older than the ledger.
func (t *tracer) follow(ctx context.Context, s Subject) ([]Version, error) {
	if err := s.check(); err != nil {
		return nil, err
	}
	if s.Author != "" {
		return nil, t.followAuthor(ctx, s.Author, s.Since)
	}
	root := Ref{t.in.Collection, s.ID}
	var history []Version
	if !s.AllVersions {
		var err error
		history, err = t.ledger.history(ctx, t.in, s.ID)
		if err != nil {
			return nil, err
		}
	}
	if len(history) == 0 && s.Version == "" {
		err := t.followID(ctx, root)
		t.unknown = !s.AllVersions && len(t.order) == 1
		return nil, err
	}
	versions, err := s.among(history)
	if err != nil || len(versions) == 0 {
		return nil, err
	}
	var named []admin.VersionOf
	for _, v := range versions {
		t.mark(root, v.State)
		named = append(named, admin.VersionOf{Source: stamp.Source(root), Version: stamp.Version(v.Version)})
	}
	return versions, t.followVersions(ctx, named, versions[0].Entry)
}

func (t *tracer) followID(ctx context.Context, root Ref) error {
	t.whole[root] = true
	t.mark(root, State{})
	made, err := t.in.MadeFrom(ctx, root.ID)
	if err != nil {
		return err
	}
	t.markStored(made.Stored)
	return t.followSources(ctx, func(*body, State) bool { return true })
}

// followVersions marks what the links reach from some versions, of which the first was written in the entry from.
func (t *tracer) followVersions(ctx context.Context, versions []admin.VersionOf, from int64) error {
	made, err := t.in.MadeFromVersions(ctx, versions)
	if err != nil {
		return err
	}
	t.markStored(made.Stored)
	reached := map[string]bool{}
	var keys []int64
	for _, ref := range made.Refs {
		reached[string(ref.Version)] = true
		keys = append(keys, keyOf(changedID, ref.ID))
	}
	err = t.having(ctx, keys, func(b *body) { t.markIf(b, func(s State, _ bool) bool { return reached[s.Version] }) })
	if err != nil {
		return err
	}
	// An earlier memgate's entries name no version, so those count that came later and name the id.
	return t.followSources(ctx, func(b *body, s State) bool { return s.Version == "" && b.Number >= from })
}

// followAuthor needs no links, since every record names all of its source authors.
func (t *tracer) followAuthor(ctx context.Context, author string, since time.Time) error {
	stored, err := t.in.ByOrFrom(ctx, author, since)
	if err != nil {
		return err
	}
	t.markStored(stored)
	recent := map[string]bool{} // the versions that were written since
	return t.having(ctx, []int64{keyOf(madeBy, author), keyOf(writer, author)}, func(b *body) {
		t.markIf(b, func(s State, written bool) bool {
			isNew := written && b.Writes() && !b.Time.Before(since.Truncate(time.Millisecond))
			if isNew && s.Version != "" {
				recent[s.Version] = true
			}
			// An update of a legacy record leaves no author on it.
			return (since.IsZero() || isNew || recent[s.Version]) && (s.by(author) || written && b.Call == "update" && b.Author == author)
		})
	})
}

// followSources marks the versions that name a marked record's id as a source, among those that count.
func (t *tracer) followSources(ctx context.Context, counts func(*body, State) bool) error {
	for done := 0; done < len(t.order); {
		keys := keysOf(madeFrom, t.order[done:])
		done = len(t.order)
		err := t.having(ctx, keys, func(b *body) {
			t.markIf(b, func(s State, _ bool) bool {
				return counts(b, s) && slices.ContainsFunc(s.Sources, func(source Ref) bool { return t.tainted[source] != nil })
			})
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// having is the ledger's, less the entries of other databases.
func (t *tracer) having(ctx context.Context, keys []int64, f func(*body)) error {
	return t.ledger.having(ctx, keys, func(b *body) {
		if t.in.mayConcern(b) {
			f(b)
		}
	})
}

// has reports whether a version of a record is marked.
func (t *tracer) has(ref Ref, s State) bool {
	return t.whole[ref] || t.tainted[ref] != nil && t.tainted[ref].contents[stamp.Content(s.Digest)]
}

func (t *tracer) mark(ref Ref, s State) {
	if t.tainted[ref] == nil {
		t.tainted[ref] = &taint{contents: map[string]bool{}}
		t.order = append(t.order, ref)
	}
	t.tainted[ref].contents[stamp.Content(s.Digest)] = true
	t.tainted[ref].sources = append(t.tainted[ref].sources, s.Sources...)
	if s.Version != "" {
		t.tainted[ref].latest = s
	}
}

func (t *tracer) markStored(stored admin.Digests) {
	for _, id := range slices.Sorted(maps.Keys(stored)) {
		t.mark(Ref{t.in.Collection, id}, State{Digest: stored[id]})
	}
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

func keysOf(kind string, refs []Ref) []int64 {
	keys := make([]int64, len(refs))
	for i, ref := range refs {
		keys[i] = keyOf(kind, ref.ID)
	}
	return keys
}
