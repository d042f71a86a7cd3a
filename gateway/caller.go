package gateway

import (
	"context"
	"net/http"
	"time"

	"github.com/memgate/memgate/gateway/internal/chroma"
	"github.com/memgate/memgate/gateway/internal/mcp"
	"github.com/memgate/memgate/gateway/internal/reply"
	"github.com/memgate/memgate/internal/settings"
)

// A caller is one request by a known key. It is all that a protocol gets of the
// gateway, as a [chroma.Caller] or an [mcp.Caller].
type caller struct {
	*client
	stores  *stores
	names   *names
	reached string // the collection, for the log
}

// serve waits for the key's turn, and then calls h.
func (c *caller) serve(w http.ResponseWriter, r *http.Request, deadline time.Time, h handler) error {
	ctx, cancel := context.WithDeadline(r.Context(), deadline)
	defer cancel()
	leave, err := c.requests.enter(ctx)
	if err != nil {
		return err
	}
	defer leave()
	return h(w, r.WithContext(ctx), c)
}

func (c *caller) Key() chroma.Key {
	return chroma.Key{Origin: c.key.Origin, MaxTrust: c.key.MaxTrust, ReadOnly: c.key.ReadOnly, ThreeLevels: c.key.ThreeLevels, PlainMetadata: c.key.PlainMetadata}
}

func (c *caller) MayReach(name string) bool { return c.key.Reaches(name) && !c.names.reserved(name) }

func (c *caller) ByName(ctx context.Context, name string) (chroma.Collection, error) {
	a, err := c.reach(ctx, name)
	if err != nil {
		return chroma.Collection{}, err
	}
	return a.forChroma(), nil
}

func (c *caller) ByID(ctx context.Context, id string) (_ chroma.Collection, found bool, _ error) {
	if a := c.holding(id); a != nil {
		c.reached = a.name
		return a.forChroma(), true, nil
	}
	name, err := c.names.byID(ctx, id)
	if err != nil || !c.MayReach(name) {
		return chroma.Collection{}, false, err
	}
	col, err := c.ByName(ctx, name)
	return col, err == nil, err
}

func (c *caller) List(ctx context.Context) ([]chroma.Ref, error) {
	all, unlisted, err := c.names.all(ctx)
	if err != nil {
		return nil, err
	}
	var reachable []chroma.Ref
	for _, name := range all {
		if !c.MayReach(name) {
			continue
		}
		if unlisted[name] {
			if d, err := c.Describe(ctx, name); err == nil && !d.Exists {
				continue
			}
		}
		reachable = append(reachable, chroma.Ref{ID: settings.IDOf(name), Name: name})
	}
	return reachable, nil
}

func (c *caller) Describe(ctx context.Context, name string) (chroma.Description, error) {
	if err := c.checkReach(name); err != nil {
		return chroma.Description{}, err
	}
	opened, err := c.stores.open(ctx, name)
	if err != nil {
		return chroma.Description{}, err
	}
	defer opened.release()
	found, err := opened.find(ctx)
	return describe(found), err
}

func (c *caller) Agent(ctx context.Context, name string) (*mcp.Agent, error) {
	a, err := c.reach(ctx, name)
	if err != nil {
		return nil, err
	}
	return c.agentOf(a)
}

func (c *caller) checkReach(name string) error {
	if !c.MayReach(name) {
		return reply.Forbidden("this key cannot reach the collection %.64q", name)
	}
	return nil
}

// reach returns the key's access to a collection, which need not exist.
func (c *caller) reach(ctx context.Context, name string) (*access, error) {
	if err := c.checkReach(name); err != nil {
		return nil, err
	}
	a := c.holding(settings.IDOf(name))
	if a == nil {
		var err error
		a, err = c.open(ctx, name)
		if err != nil {
			return nil, err
		}
	}
	c.reached = name
	return a, nil
}

func (c *caller) open(ctx context.Context, name string) (*access, error) {
	if err := c.makeRoom(); err != nil {
		return nil, err
	}
	opened, err := c.stores.open(ctx, name)
	if err != nil {
		return nil, err
	}
	a, err := newAccess(opened, c.client, c.names)
	if err != nil {
		opened.release()
		return nil, err
	}
	return c.hold(a)
}
