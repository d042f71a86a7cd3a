package gateway

import (
	"context"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/gateway/internal/chroma"
	"github.com/memgate/memgate/gateway/internal/mcp"
	"github.com/memgate/memgate/internal/idlock"
	"github.com/memgate/memgate/internal/keyfile"
)

// An access is one key's way into one collection. It implements [chroma.Access].
type access struct {
	*collection
	key     keyfile.Key
	limits  Limits
	writing *idlock.Locks
	names   *names

	view *memgate.View
	// floorless also reaches what the key has written below its own floor. Nothing
	// that is read through it may be sent, so no protocol gets it.
	floorless *memgate.View
	bookmarks chroma.Bookmarks

	// The client's lock covers these.
	busyUntil time.Time
	agent     *mcp.Agent
	agentUsed time.Time
}

func newAccess(opened *collection, c *client, names *names) (*access, error) {
	k := c.key
	floorless, err := opened.store.Restrict(memgate.Scope{
		Author: k.Author, Origin: k.Origin, MaxTrust: k.MaxTrust, Metadata: k.Scope, ReadOnly: k.ReadOnly, MaxAge: time.Duration(k.MaxAge),
		NoCreate: !k.Powers().Creates(),
	})
	if err != nil {
		return nil, err
	}
	view, err := floorless.Restrict(memgate.Scope{Author: k.Author, MinTrust: k.MinTrust})
	if err != nil {
		return nil, err
	}
	return &access{collection: opened, key: k, limits: c.limits, writing: &c.writing, names: names, view: view, floorless: floorless}, nil
}

func (a *access) forChroma() chroma.Collection {
	return chroma.Collection{Ref: chroma.Ref{ID: a.id, Name: a.name}, View: a.view, Bookmarks: &a.bookmarks, Access: a}
}

func (a *access) Describe(ctx context.Context) (chroma.Description, error) {
	found, err := a.recent(ctx)
	return describe(found), err
}

func (a *access) Peeking(ctx context.Context) context.Context { return peeking(ctx) }

// keepFor keeps a from being given up for at least d. The caller holds the client's lock.
func (a *access) keepFor(d time.Duration) {
	if until := time.Now().Add(d); until.After(a.busyUntil) {
		a.busyUntil = until
	}
}

func (a *access) close() { a.release() }
