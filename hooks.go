package memgate

import (
	"context"

	"github.com/memgate/memgate/internal/table"
	"github.com/memgate/memgate/trust"
)

// Hook is told of a store's calls: see Options.Hooks. It can stop a read or a
// change, but cannot alter one. Any of its functions may be nil. They are called
// concurrently, some under the store's locks, so they must not call the store.
// All hooks are given the same values, and must not change them.
type Hook struct {
	// Start comes first. The context that it returns is used for the call and the
	// other functions, but an author that it sets is ignored.
	Start func(ctx context.Context, call Call) context.Context
	// Serve is told of records before the caller has them. List and Export tell it
	// a page at a time. An error withholds the records, and fails the call.
	Serve func(ctx context.Context, call Call, records []Version) error
	// Change is told of each batch of changes before it is sent. An error refuses the
	// batch. Unless it is one of this package's or the context's, it becomes [ErrProtected].
	// sent may be nil. It is told how the batch ended; after an error, part may have been stored.
	Change func(ctx context.Context, call Call, changes []Change) (sent func(error), err error)
	// Erase is for a hook that keeps Change.Row. [Store.Forget] calls it, more than once. It must show
	// picks each such row of the call's collection, erase those that are picked, and say how many.
	Erase func(ctx context.Context, call Call, picks func(row []byte) bool) (versions int, err error)
	// Done comes last, after a call that was refused too.
	Done func(ctx context.Context, call Call, outcome Outcome)
}

// Call is one call on a store, a view or a conversation.
type Call struct {
	// Name is search, get, list, page, count or export; put, update, delete or delete-where;
	// quarantine, release, relabel, endorse, reseal, prepare, reembed, import, sweep, forget,
	// set-tier, remove-identity or adopt-settings;
	// or the ledger's undo, rollback, history, trace or erase. More may be added.
	Name                string
	Backend, Collection string
	// Store tells this collection from those of its name in other databases: the database's
	// id, a slash, and the collection's place in it. It is empty until the stored settings have been read.
	Store string
	// Author is the view's or the context's, and Origin the view's.
	Author, Origin string
	// MinTrust is the gate of a read, with the view's floor applied.
	MinTrust trust.Level
	// Conversation is the name given to Join, if any. TraceID is that of a gateway's request.
	Conversation, TraceID string
}

// Version is a record at one moment, without its text and metadata.
type Version struct {
	ID    string
	Trust trust.Level
	// Version is as in [Provenance].
	Version string
	// Digest tells it from the record's other versions. It does not cover the vector.
	Digest        string
	Author        string
	Sources       []Source
	SourceAuthors []string
}

// Change is a change to one record, or to what the identity collection keeps.
type Change struct {
	// Identities is the identity collection's name if this is no record, but a tier. The
	// versions then have the author as their ID, and the tier as their Trust.
	Identities string
	// Containment, beside Identities, says that this is no tier either, but what starts on
	// one record: "quarantine", or "lowering" and a name for that. The versions have the record's ID.
	Containment string
	// Before is nil for something new, and After for a delete.
	Before, After *Version
	// Row is the whole row of Before, text included, as docs/contributing/format.md specifies.
	Row []byte
}

// Outcome is how a call ended.
type Outcome struct {
	Err error
	// Records is how many were served or counted, or sent as changes with no error.
	Records int
	// Fetches is how many times a read asked the backend for the nearest rows, or for a page.
	Fetches int
	// Dropped counts the rows that a read fetched in vain. Each key is the [Reason] why
	// they ranked too low, or view, where, expired or per-author.
	Dropped map[string]int
}

// forTable returns h as the table calls it.
func (h Hook) forTable() (t table.Hook) {
	if h.Start != nil {
		t.Start = func(ctx context.Context, call table.CallInfo) context.Context { return h.Start(ctx, Call(call)) }
	}
	if h.Serve != nil {
		t.Serve = func(ctx context.Context, call table.CallInfo, served []table.Version) error {
			records := make([]Version, len(served))
			for i, v := range served {
				records[i] = versionOf(v)
			}
			return h.Serve(ctx, Call(call), records)
		}
	}
	if h.Change != nil {
		t.Change = func(ctx context.Context, call table.CallInfo, planned []table.Change) (func(error), error) {
			changes := make([]Change, len(planned))
			for i, c := range planned {
				changes[i] = changeOf(c)
			}
			return h.Change(ctx, Call(call), changes)
		}
	}
	if h.Erase != nil {
		t.Erase = func(ctx context.Context, call table.CallInfo, picks func([]byte) bool) (int, error) {
			return h.Erase(ctx, Call(call), picks)
		}
	}
	if h.Done != nil {
		t.Done = func(ctx context.Context, call table.CallInfo, o table.Outcome) { h.Done(ctx, Call(call), Outcome(o)) }
	}
	return t
}

func versionOf(v table.Version) Version {
	return Version{ID: v.ID, Trust: v.Trust, Version: v.Version, Digest: v.Digest, Author: v.Author, Sources: sourcesOf(v.Sources), SourceAuthors: v.SourceAuthors}
}

func changeOf(c table.Change) Change {
	change := Change{Identities: c.Identities, Containment: c.Containment, Row: c.Row}
	if c.Before != nil {
		change.Before = new(versionOf(*c.Before))
	}
	if c.After != nil {
		change.After = new(versionOf(*c.After))
	}
	return change
}
