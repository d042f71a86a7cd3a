package admin

import (
	"context"
	"maps"
	"slices"

	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/lineage"
	"github.com/memgate/memgate/internal/native"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/internal/table"
)

// Forgotten is what a call of Forget has done.
type Forgotten struct {
	IDs    []string // of the records that it deleted, sorted
	Erased int      // old versions, by the hooks
	// Elsewhere names the other collections that still have some of what it reached, or that could not be read.
	Elsewhere []string
}

// Forget deletes the records that where matches and all that was made from them, and has the hooks erase their versions.
func (a *Admin) Forget(ctx context.Context, where filter.Expr) (f Forgotten, err error) {
	_, err = a.operate(ctx, request{name: "forget", where: where, invalid: checkTests(where)}, func(ctx context.Context, op *operation) error {
		roots, gone, err := op.rootsToForget(ctx, where)
		if err != nil {
			return err
		}
		var descent table.Descent
		f.IDs, descent, err = op.removeDescent(ctx, roots)
		if err != nil {
			return err
		}
		for _, id := range f.IDs {
			gone[id] = nil
		}
		f.Erased, err = op.Erase(ctx, func(e *stamp.Entry) bool {
			_, isGone := gone[e.ID]
			return isGone || op.Matches(where, e) || descent.Reaches(op.Rules.Home.Ref(&e.Stored))
		})
		if err != nil {
			return err
		}
		f.Elsewhere, err = op.alsoIn(ctx, descent, wholeAuthors(where))
		return err
	})
	slices.Sort(f.IDs)
	return f, err
}

// EraseDeleted has the hooks erase all versions of the deleted records that where matched, and returns how many.
func (a *Admin) EraseDeleted(ctx context.Context, where filter.Expr) (versions int, err error) {
	_, err = a.operate(ctx, request{name: "erase", where: where, invalid: checkTests(where)}, func(ctx context.Context, op *operation) error {
		gone, err := op.deletedMatches(ctx, where)
		if err != nil {
			return err
		}
		versions, err = op.Erase(ctx, func(e *stamp.Entry) bool { return gone[e.ID] != nil })
		return err
	})
	return versions, err
}

// deletedMatches returns, by id, a root on each old row of the hooks' that where matches, if no row has that id now.
func (op *operation) deletedMatches(ctx context.Context, where filter.Expr) (map[string][]stamp.Root, error) {
	gone := map[string][]stamp.Root{}
	_, err := op.Erase(ctx, func(e *stamp.Entry) bool {
		if op.Matches(where, e) {
			gone[e.ID] = append(gone[e.ID], op.Rules.RootOn(&e.Stored, policy.ByFilter, policy.Past{}, op.Rules.Now))
		}
		return false
	})
	if err != nil {
		return nil, err
	}
	for ids := range slices.Chunk(slices.Sorted(maps.Keys(gone)), batchSize) {
		b, err := op.LoadIDs(ctx, ids)
		if err != nil {
			return nil, err
		}
		for id := range b.Records {
			delete(gone, id)
		}
	}
	return gone, nil
}

// rootsToForget returns a quarantine's roots, and those on the matches that have been deleted, which are in gone too.
func (op *operation) rootsToForget(ctx context.Context, where filter.Expr) (roots []stamp.Root, gone map[string][]stamp.Root, _ error) {
	sel, err := op.selector(where)
	if err != nil {
		return nil, nil, err
	}
	if err := op.openCases(ctx); err != nil {
		return nil, nil, err
	}
	roots, err = op.selectRoots(ctx, sel)
	if err != nil {
		return nil, nil, err
	}
	gone, err = op.deletedMatches(ctx, where)
	if err != nil {
		return nil, nil, err
	}
	for _, id := range slices.Sorted(maps.Keys(gone)) {
		roots = append(roots, gone[id]...)
	}
	ofAuthors, err := op.rootsOfAuthors(ctx, where)
	return append(roots, ofAuthors...), gone, err
}

// wholeAuthors returns those of whom where matches every record.
func wholeAuthors(where filter.Expr) []string {
	return slices.DeleteFunc(native.Values(where, native.FactAuthor), func(author string) bool {
		return !native.Implied(where, map[string]any{native.FactAuthor: author})
	})
}

// rootsOfAuthors finds the work of the authors that where names, where no row here has it: the
// versions that only the links know, in any collection, and what has such an author as a source.
func (op *operation) rootsOfAuthors(ctx context.Context, where filter.Expr) (roots []stamp.Root, _ error) {
	authors := map[stamp.Key]string{}
	for _, author := range native.Values(where, native.FactAuthor) {
		authors[stamp.AuthorKey(author)] = author
	}
	var derived []filter.Expr
	for _, author := range wholeAuthors(where) {
		derived = append(derived, filter.Contains(native.FactSources, author))
	}
	g, err := op.work.Graph(ctx)
	if err != nil {
		return nil, err
	}
	for ref := range g.Refs() {
		if author := authors[ref.Author]; author != "" && native.Implied(where, map[string]any{native.FactAuthor: author, native.FactTime: ref.Time}) {
			roots = append(roots, policy.RootOnVersion(ref))
		}
	}
	if len(derived) == 0 {
		return roots, nil
	}
	err = op.scan(ctx, filter.Or(derived...), func(page []*stamp.Entry) error {
		for _, e := range page {
			roots = append(roots, policy.RootOnVersion(op.Rules.Home.Ref(&e.Stored)))
		}
		return nil
	})
	return roots, err
}

// maxForgetRounds is how often Forget goes after what has been written meanwhile.
const maxForgetRounds = 8

// removeDescent deletes the roots' own records last, so that a call which is cut short can be repeated.
func (op *operation) removeDescent(ctx context.Context, roots []stamp.Root) (ids []string, d table.Descent, _ error) {
	for round := range maxForgetRounds {
		g, err := op.work.Graph(ctx)
		if err != nil {
			return ids, d, err
		}
		next := op.Descent(g, roots)
		if round > 0 && len(next.Refs) == len(d.Refs) {
			return ids, d, nil
		}
		d = next
		rowIDs, err := op.reachedRows(ctx, roots)
		if err != nil {
			return ids, d, err
		}
		for _, descendants := range []bool{true, false} {
			removed, err := op.remove(ctx, rowIDs, func(e *stamp.Entry) bool {
				return d.Reaches(op.Rules.Home.Ref(&e.Stored)) && d.Has(&e.Stored) == descendants
			})
			ids = append(ids, removed...)
			if err != nil {
				return ids, d, err
			}
		}
		if added, err := op.work.Rescan(ctx); err != nil || len(added) == 0 || table.IsDryRun(ctx) {
			return ids, d, err
		}
	}
	op.outrun = lineage.ErrOutrun
	return ids, d, nil
}
