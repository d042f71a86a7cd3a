package gateway

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/memgate/memgate/gateway/internal/api"
	"github.com/memgate/memgate/gateway/internal/chroma"
	"github.com/memgate/memgate/gateway/internal/mcp"
	"github.com/memgate/memgate/gateway/internal/reply"
	"github.com/memgate/memgate/internal/intent"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/settings"
)

// A caller is one request by a known key. It is all that a protocol gets of the
// gateway, as a [chroma.Caller], an [api.Caller] or an [mcp.Caller].
type caller struct {
	*client
	stores  *stores
	names   *names
	reached string // the collection, for the log

	narrowed     policy.Narrowed
	conversation string // its whole name, which starts with the key's
}

// narrow takes on the request's headers.
func (c *caller) narrow(header http.Header) error {
	h, err := readHeaders(header, c.key.PerRequest)
	if err != nil {
		return err
	}
	c.narrowed, err = c.key.Grant().Narrow(h.Asked)
	if err != nil {
		return reply.Forbidden("%v", err)
	}
	if h.conversation != "" {
		c.conversation = c.key.Name + "/" + h.conversation
	}
	return nil
}

// serve waits for the key's turn, and then calls h.
func (c *caller) serve(w http.ResponseWriter, r *http.Request, request intent.Request, deadline time.Time, h handler) error {
	ctx, cancel := context.WithDeadline(r.Context(), deadline)
	defer cancel()
	leave, err := c.requests.enter(ctx)
	if err != nil {
		return err
	}
	defer leave()
	if err := c.narrow(r.Header); err != nil {
		return err
	}
	request.OwnKeys = slices.Collect(maps.Keys(c.narrowed.Further))
	return h(w, r.WithContext(intent.WithRequest(ctx, request)), c)
}

func (c *caller) Key() chroma.Key {
	return chroma.Key{Origin: c.key.Origin, MaxTrust: c.narrowed.MaxTrust, ReadOnly: c.key.ReadOnly, ThreeLevels: c.key.ThreeLevels, PlainMetadata: c.key.PlainMetadata}
}

func (c *caller) MayReach(name string) bool { return c.key.Reaches(name) && !c.names.reserved(name) }

func (c *caller) ByName(ctx context.Context, name string) (chroma.Collection, error) {
	a, err := c.reach(ctx, name)
	if err != nil {
		return chroma.Collection{}, err
	}
	return a.forChroma(), nil
}

func (c *caller) ByID(ctx context.Context, id string) (_ chroma.Collection, found bool, err error) {
	var name string
	if held := c.inUse(id); held != nil {
		name = held.name
	} else if name, err = c.names.byID(ctx, id); err != nil || !c.MayReach(name) {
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
	if err := c.CheckReach(name); err != nil {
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

func (c *caller) Open(ctx context.Context, name string) (api.Access, error) {
	return c.reach(ctx, name)
}

func (c *caller) InConversation() bool { return c.conversation != "" }

// conversationIdle is how long a key's own MCP conversation outlasts its last request, as in memgate mcp.
const conversationIdle = 8 * time.Hour

func (c *caller) Agent(ctx context.Context, name string) (mcp.Agent, error) {
	if err := c.key.Grant().MayNameToolsConversation(c.InConversation()); err != nil {
		return mcp.Agent{}, reply.Forbidden("%v", err)
	}
	if !c.InConversation() && !c.key.ReadOnly {
		ctx, c.conversation = intent.EndingWhenIdle(ctx, conversationIdle), c.key.Name
	}
	a, err := c.reach(ctx, name)
	if err != nil {
		return mcp.Agent{}, err
	}
	return mcp.Agent{View: a.view, Author: c.narrowed.Author, Origin: c.key.Origin, ReadOnly: c.key.ReadOnly, MaxRequestBytes: c.limits.Record, Log: c.log}, nil
}

func (c *caller) CheckReach(name string) error {
	switch {
	case !chroma.ValidName(name):
		return reply.Forbidden("no key can reach the collection %.64q: its name must be %s", name, chroma.NameRule)
	case !c.MayReach(name):
		return reply.Forbidden("this key cannot reach the collection %.64q", name)
	}
	return nil
}

// reach returns the request's access to a collection, which need not exist.
func (c *caller) reach(ctx context.Context, name string) (*access, error) {
	if err := c.CheckReach(name); err != nil {
		return nil, err
	}
	held := c.inUse(settings.IDOf(name))
	if held == nil {
		var err error
		held, err = c.open(ctx, name)
		if err != nil {
			return nil, err
		}
	}
	c.reached = name
	return c.accessTo(ctx, held)
}

func (c *caller) open(ctx context.Context, name string) (*holding, error) {
	if err := c.makeRoom(); err != nil {
		return nil, err
	}
	opened, err := c.stores.open(ctx, name)
	if err != nil {
		return nil, err
	}
	return c.hold(&holding{collection: opened})
}
