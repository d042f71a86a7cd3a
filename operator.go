package memgate

import (
	"cmp"
	"context"
	"io"

	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/admin"
	"github.com/memgate/memgate/internal/search"
	"github.com/memgate/memgate/trust"
)

// SetTier sets an author's tier in every collection that shares the identity
// collection. It rewrites no record. It holds at once in this Store, and in
// others within Options.IdentityRefresh.
func (s *Store) SetTier(ctx context.Context, author string, tier trust.Level) error {
	return s.SetTiers(ctx, map[string]trust.Level{author: tier})
}

// SetTiers is [Store.SetTier] for many authors. It checks them all first, and then
// stores them in batches. After a failure some may be set, and it can be repeated.
func (s *Store) SetTiers(ctx context.Context, tiers map[string]trust.Level) error {
	return admin.Of(s).SetTiers(ctx, tiers)
}

// Identities returns the authors whose tier has been set, with their tiers. A
// forged identity is listed as untrusted.
func (s *Store) Identities(ctx context.Context) (map[string]trust.Level, error) {
	return admin.Of(s).Tiers(ctx)
}

// RemoveIdentity removes an author's tier, so that the name is a stranger's again. It is
// [ErrProtected] while a record names them as its author or as a source's, here or in
// another collection whose stored settings have these identities. See [Store.Forget].
func (s *Store) RemoveIdentity(ctx context.Context, author string) error {
	_, err := admin.Of(s).RemoveIdentity(ctx, author)
	return err
}

// Forget deletes the records that where matches and all that was made from them, through
// deleted steps too, and returns their ids. With [ByAuthor] it also deletes what was made
// from the author's records that are gone, or in other collections.
//
// A ledger erases every version of all those, and of the matches that were deleted earlier.
// Ids and names stay in the links and the ledger.
//
// It changes only this collection, and logs a warning that names the others which still
// have descendants or records of such an author, or which it could not read. It can be
// repeated, and refuses a filter that has no test.
func (s *Store) Forget(ctx context.Context, where filter.Expr) (ids []string, err error) {
	forgotten, err := admin.Of(s).Forget(ctx, where)
	if h := s.store; len(forgotten.Elsewhere) > 0 {
		h.Logger.Warn("memgate: other collections may have records to forget too", "collection", h.Name, "others", forgotten.Elsewhere)
	}
	return forgotten.IDs, err
}

// Sweep deletes the records that have expired, and returns how many. No read needs it:
// it frees their room. A ledger keeps what it deletes, as for any delete.
//
// It also ends the named conversations that have been idle for 30 days, and does not count those.
func (s *Store) Sweep(ctx context.Context) (deleted int, err error) { return admin.Of(s).Sweep(ctx) }

// Quarantine makes the records that where matches rank untrusted until [Store.Release],
// with all that was made from them, in every collection that shares the identities.
// Deleting, rewriting, undoing or importing a record frees nothing. It returns how
// many records of this collection it changed.
//
// It takes each match with its author's earlier and later versions of it. [ByID] also
// takes what the record was updated from, and what its author had under the id before.
// If no stamped record has the id, it takes all that has had it. [ByVersion] takes
// that version alone.
//
// It holds at once in this Store, and in others within Options.IdentityRefresh. No write
// that overlaps it escapes. All quarantines together can have a million versions.
func (s *Store) Quarantine(ctx context.Context, where filter.Expr) (changed int, err error) {
	return admin.Of(s).Quarantine(ctx, where)
}

// Release ends the quarantines that began on the records that where matches, wherever
// they reached, and returns how many records of this collection it changed. A record
// is restored when no quarantine reaches it. [ByID] ends every one that began on that
// id, and is the way to end one whose record has been deleted.
func (s *Store) Release(ctx context.Context, where filter.Expr) (changed int, err error) {
	return admin.Of(s).Release(ctx, where)
}

// Relabel sets the label of the records that where matches, stamps those that
// have no stamp, and returns how many records it changed. Lowering a record
// lowers all that a quarantine of it would reach, until each of those is relabelled or endorsed.
//
// It leaves what [Broken] matches, other than legacy records. The author's and
// source authors' tiers still apply, so it ends an endorsement.
//
// Like the other calls that return a count, it streams, lets this Store's other
// writes go on, and can be repeated after an interruption. If a race with another
// process breaks a record, it finishes the rest, and names that record in an
// error. Like Endorse, Quarantine and Release, it refuses a filter that matches
// every record because it has no test.
func (s *Store) Relabel(ctx context.Context, where filter.Expr, label trust.Level) (changed int, err error) {
	return admin.Of(s).Relabel(ctx, where, label)
}

// Endorse vouches for the records that where matches as they now stand, broken
// stamps included. They rank at label whoever wrote them and whatever they
// came from. They keep their lineage, and any quarantine. It returns how many
// records it changed.
func (s *Store) Endorse(ctx context.Context, where filter.Expr, label trust.Level) (changed int, err error) {
	return admin.Of(s).Endorse(ctx, where, label)
}

// ResealOptions configures [Store.Reseal].
type ResealOptions struct {
	// Unkeyed also seals the stamps and identities that were written with no
	// key. Anyone with access to the database can make those, so use it only
	// once, at the stage [SealsWritten].
	Unkeyed bool
}

// Reseal moves this collection's records, the identities and the links from the
// older of Options.SealKeys to the first. It never repairs a broken stamp or adopts
// a record that has none. It returns how many records and identities it changed.
// opts may be nil.
func (s *Store) Reseal(ctx context.Context, opts *ResealOptions) (changed int, err error) {
	return admin.Of(s).Reseal(ctx, opts != nil && opts.Unkeyed)
}

// Prepare builds the indexes that the gate and Options.Indexes need, over the
// rows that are already there. It also gives the derived records that lack it the
// key by which a search excludes a flood of them. Reads are right without it, but
// may be slower, or incomplete under such a flood. It can be repeated.
//
// It also stores the collection's [Store.Settings] and creates the collections of links and of conversations, so that an
// agent needs no grant to. It adds the links of the rows that an earlier memgate wrote.
func (s *Store) Prepare(ctx context.Context) error { return admin.Of(s).BuildIndexes(ctx) }

// Reembed gives the records that where matches new vectors from Options.Embedder,
// and returns how many it changed. No stamp changes. It leaves out records with no
// text, and those that are known to be from the embedder's model already.
//
// It is how a collection moves to another model. Until a call has covered every record,
// a search by vector is [ErrMismatch].
//
// A collection keeps its dimension. For a model of another width, use
// [Store.Export], and [Store.Import] into a new collection.
func (s *Store) Reembed(ctx context.Context, where filter.Expr) (changed int, err error) {
	return admin.Of(s).Reembed(ctx, where)
}

// Export streams the tiers and the records that where matches to w, as JSON Lines
// that [Store.Import] takes into any backend. It returns how many records it wrote.
// They have their vectors, stamps, links, quarantines and ranks. The export is not
// encrypted, and is no snapshot: records that change meanwhile may be missing.
func (s *Store) Export(ctx context.Context, w io.Writer, where filter.Expr) (n int, err error) {
	return search.Export(ctx, s.store.Handle, w, where)
}

// ImportOptions says what [Store.Import] does beside adding records.
type ImportOptions struct {
	// Tiers sets the export's tiers for the authors who have none here, or a higher
	// one. They hold in every collection that shares the identity collection.
	Tiers bool
	// Reembed takes the vectors from Options.Embedder, and not from the export.
	Reembed bool
}

// ImportResult is what [Store.Import] has done.
type ImportResult struct {
	Imported int // records
	Skipped  int // records whose id is taken here
	Refused  int // lines
	Tiers    int // that were set
}

// Import adds the records of an export, each with the stamp that it had. It leaves
// alone the ids that are taken, so it can be repeated. opts may be nil. Without Reembed,
// a new collection gets the export's distance if that is dot or euclidean.
//
// It raises nothing, and drops no quarantine or revocation that either side has. It
// refuses a line that was edited, a record that would rank higher here than in the
// export, and a tier that would raise a record of this collection, and goes on. Those
// lines, or a file that was cut short, make the error [ErrIncomplete].
//
// It brings back what has been deleted since the export, poison too. No digest
// covers the vectors.
func (s *Store) Import(ctx context.Context, r io.Reader, opts *ImportOptions) (ImportResult, error) {
	result, err := admin.Of(s).Import(ctx, r, admin.ImportOptions(*cmp.Or(opts, &ImportOptions{})))
	return ImportResult(result), err
}
