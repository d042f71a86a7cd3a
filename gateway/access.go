package gateway

import (
	"context"
	"iter"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/gateway/internal/chroma"
	"github.com/memgate/memgate/gateway/internal/mcp"
	"github.com/memgate/memgate/gateway/internal/reply"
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

	// The client's lock covers these.
	busyUntil time.Time
	agent     *mcp.Agent
	agentUsed time.Time
}

func newAccess(opened *collection, c *client, names *names) (*access, error) {
	k := c.key
	floorless, err := opened.store.Restrict(memgate.Scope{Author: k.Author, Origin: k.Origin, MaxTrust: k.MaxTrust, Metadata: k.Scope, ReadOnly: k.ReadOnly, MaxAge: time.Duration(k.MaxAge)})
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
	return chroma.Collection{Ref: chroma.Ref{ID: a.id, Name: a.name}, View: a.view, Access: a}
}

// Exists reports whether the collection exists. If it does, any gateway can then find it by its id.
func (a *access) Exists(ctx context.Context) (bool, error) {
	if a.listed.Load() {
		return true, nil
	}
	name, err := a.names.byID(ctx, a.id)
	if err != nil {
		return false, err
	}
	if name == "" {
		d, err := a.Describe(ctx)
		if err != nil || !d.Exists {
			return false, err
		}
		// The backend has it, but spells its name otherwise, or lists nothing.
		if err := a.names.add(ctx, a.name); err != nil {
			return false, err
		}
	}
	a.listed.Store(true)
	return true, nil
}

func (a *access) Create(ctx context.Context) error {
	if a.key.ReadOnly {
		return reply.Forbidden("there is no collection %q, and this key is read-only", a.name)
	}
	return a.names.add(ctx, a.name)
}

func (a *access) Peek(ctx context.Context, where filter.Expr) iter.Seq2[memgate.Hit, error] {
	return a.view.List(peeking(ctx), memgate.Selection{Where: where})
}

// keepFor keeps a from being given up for at least d. The caller holds the client's lock.
func (a *access) keepFor(d time.Duration) {
	if until := time.Now().Add(d); until.After(a.busyUntil) {
		a.busyUntil = until
	}
}

func (a *access) close() { a.release() }
