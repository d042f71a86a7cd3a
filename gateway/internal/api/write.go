package api

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/gateway/internal/budget"
	"github.com/memgate/memgate/gateway/internal/reply"
	"github.com/memgate/memgate/gateway/internal/request"
	"github.com/memgate/memgate/internal/intent"
	"github.com/memgate/memgate/internal/value"
	"github.com/memgate/memgate/trust"
)

type record struct {
	ID       string         `json:"id"`
	Text     string         `json:"text"`
	Vector   request.Vector `json:"vector"`
	Metadata value.Object   `json:"metadata"`
	Trust    level          `json:"trust"`
	Origin   string         `json:"origin"`
	Expires  moment         `json:"expires"`
	Sources  []source       `json:"sources"`
}

type moment time.Time

func (m *moment) UnmarshalText(text []byte) error {
	if (*time.Time)(m).UnmarshalText(text) != nil {
		return errors.New("write expires as in RFC 3339, such as 2040-01-31T09:00:00Z")
	}
	return nil
}

// A source is all that a client may say of one.
type source struct {
	Collection string `json:"collection"`
	ID         string `json:"id"`
	Version    string `json:"version"`
}

type putRequest struct {
	Records []record `json:"records"`
}

type putReply struct {
	IDs []string `json:"ids"`
}

func (c call) put(ctx context.Context, r putRequest) (putReply, error) {
	if len(r.Records) == 0 {
		return putReply{}, reply.Invalid("records must be a list of at least one")
	}
	var named []source
	for _, given := range r.Records {
		named = append(named, given.Sources...)
	}
	if err := cmp.Or(c.limits.CheckBatch("records", len(r.Records)), c.limits.CheckBatch("sources", len(named))); err != nil {
		return putReply{}, err
	}
	sources, err := c.readSources(ctx, named)
	if err != nil {
		return putReply{}, err
	}
	records := make([]memgate.Record, len(r.Records))
	for i, g := range r.Records {
		records[i] = memgate.Record{ID: g.ID, Text: g.Text, Vector: g.Vector, Metadata: g.Metadata, Trust: trust.Level(g.Trust), Origin: g.Origin, Expires: time.Time(g.Expires)}
		for _, s := range g.Sources {
			records[i].Sources = append(records[i].Sources, sources[s])
		}
	}
	if err := budget.ForChange(ctx, len(records)+len(sources)); err != nil {
		return putReply{}, err
	}
	ids, err := c.Put(ctx, records)
	return putReply{ids}, err
}

// readSources returns each of named as the request's own view finds it.
func (c call) readSources(ctx context.Context, named []source) (map[source]memgate.Hit, error) {
	ids := map[string][]string{} // by collection
	for _, s := range named {
		if s.ID == "" || s.Version == "" {
			return nil, reply.Invalid("a source needs its id, and the version in its provenance")
		}
		ids[s.Collection] = append(ids[s.Collection], s.ID)
	}
	found := map[source]memgate.Hit{}
	for _, collection := range slices.Sorted(maps.Keys(ids)) {
		in, err := c.caller.Open(ctx, cmp.Or(collection, c.r.PathValue("collection")))
		if err != nil {
			return nil, err
		}
		for h, err := range in.View().List(intent.Peeking(ctx), memgate.Selection{Where: memgate.ByID(ids[collection]...)}) {
			if err != nil {
				return nil, err
			}
			found[source{collection, h.ID, h.Provenance.Version}] = memgate.Hit{ID: h.ID, Trust: h.Trust, Provenance: h.Provenance}
		}
	}
	for _, s := range named {
		if _, isFound := found[s]; !isFound {
			return nil, reply.Errorf(http.StatusConflict, "the source %.64q has changed or gone, or this request cannot read it: read it again, and make the record anew", s.ID)
		}
	}
	return found, nil
}

type updateRequest struct {
	ID       string       `json:"id"`
	Metadata value.Object `json:"metadata"`
}

type emptyReply struct{}

func (c call) update(ctx context.Context, r updateRequest) (emptyReply, error) {
	if r.Metadata == nil {
		return emptyReply{}, reply.Invalid("give metadata, with the keys to set, and null for those to remove")
	}
	if err := budget.ForChange(ctx, 1); err != nil {
		return emptyReply{}, err
	}
	return emptyReply{}, c.Update(ctx, r.ID, r.Metadata)
}

type deleteRequest struct {
	condition
	IDs []string `json:"ids"`
}

type deleteReply struct {
	Deleted int `json:"deleted"`
}

// delete goes by a filter even for ids, since a refusal by id would tell of a record outside the view.
func (c call) delete(ctx context.Context, r deleteRequest) (deleteReply, error) {
	where, err := c.filterOf(r.condition)
	switch err := cmp.Or(err, c.limits.CheckBatch("ids", len(r.IDs))); {
	case err != nil:
		return deleteReply{}, err
	case r.IDs == nil && where.IsZero():
		return deleteReply{}, reply.Invalid("say which records, with ids, where or contains")
	case r.IDs != nil && len(r.IDs) == 0:
		return deleteReply{}, nil
	case r.IDs != nil:
		where = filter.And(memgate.ByID(r.IDs...), where)
	}
	if err := budget.ForChange(ctx, len(r.IDs)); err != nil {
		return deleteReply{}, err
	}
	deleted, err := c.View().DeleteWhere(ctx, where)
	if err != nil {
		return deleteReply{}, err
	}
	return deleteReply{deleted}, c.DeleteHidden(ctx, where)
}
