package gateway

import (
	"context"
	"fmt"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/gateway/internal/chroma"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/trust"
)

// An access is one request's way into one collection. It implements [chroma.Access] and [api.Access].
type access struct {
	*holding
	*caller

	view *memgate.View
	// floorless also reaches what the request's author has written below its floor. Nothing
	// that is read through it may be sent, so no protocol gets it.
	floorless *memgate.View
}

// accessTo makes the request's views. They cost no call to the database, so none is kept.
func (c *caller) accessTo(ctx context.Context, held *holding) (*access, error) {
	n := c.narrowed
	floorless, err := held.store.Restrict(memgate.Scope{
		Author: n.Author, Through: n.Through, Origin: n.Origin, MaxTrust: n.MaxTrust, Metadata: n.Metadata, Shared: n.Shared,
		ReadOnly: n.ReadOnly, MaxAge: time.Duration(c.key.MaxAge), NoCreate: !c.powers().Creates(),
	})
	if err == nil && (c.conversation != "" || n.Further != nil) {
		floorless, err = c.further(ctx, floorless)
	}
	if err != nil {
		return nil, err
	}
	view, err := floorless.Restrict(memgate.Scope{MinTrust: n.MinTrust})
	return &access{holding: held, caller: c, view: view, floorless: floorless}, err
}

// further returns v in the request's conversation, and then within the rest of its scope.
func (c *caller) further(ctx context.Context, v *memgate.View) (*memgate.View, error) {
	rest := memgate.Scope{MaxTrust: trust.System, Metadata: c.narrowed.Further}
	if c.conversation == "" {
		return v.Restrict(rest)
	}
	joined, err := v.Join(ctx, c.conversation)
	if err != nil {
		return nil, err
	}
	return joined.Restrict(rest)
}

// powers returns the key's power over whole collections, as the request has narrowed it.
func (c *caller) powers() policy.Key {
	k := c.key.Powers()
	k.Cap, k.Scoped = c.narrowed.MaxTrust, k.Scoped || c.narrowed.Further != nil
	return k
}

func (a *access) forChroma() chroma.Collection {
	col := chroma.Collection{Ref: chroma.Ref{ID: a.id, Name: a.name}, View: a.view, Bookmarks: &a.bookmarks, Access: a}
	col.Narrowing = func() string {
		return fmt.Sprintf("%s %q %q", a.narrowed.MinTrust, a.narrowed.Metadata, a.narrowed.Further)
	}
	return col
}

func (a *access) Describe(ctx context.Context) (chroma.Description, error) {
	found, err := a.recent(ctx)
	return describe(found), err
}

func (a *access) View() *memgate.View { return a.view }
