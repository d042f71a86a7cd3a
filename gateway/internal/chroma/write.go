package chroma

import (
	"context"
	"slices"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/gateway/internal/reply"
	"github.com/memgate/memgate/gateway/internal/request"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/value"
)

var errReadOnly = reply.Forbidden("this key is read-only")

type emptyReply struct{}

func (c *call) add(ctx context.Context, col Collection, r writeRequest) (emptyReply, error) {
	return emptyReply{}, c.write(ctx, col, policy.NewIDs, r)
}

func (c *call) update(ctx context.Context, col Collection, r writeRequest) (emptyReply, error) {
	return emptyReply{}, c.write(ctx, col, policy.TakenIDs, r)
}

func (c *call) upsert(ctx context.Context, col Collection, r writeRequest) (emptyReply, error) {
	return emptyReply{}, c.write(ctx, col, policy.AllIDs, r)
}

type writeRequest struct {
	IDs       []string         `json:"ids"`
	Vectors   []request.Vector `json:"embeddings"`
	Documents []*string        `json:"documents"`
	Metadatas []value.Object   `json:"metadatas"`
	URIs      []*string        `json:"uris"`
}

// at returns a cell of a column that may have been left out.
func at[T any](cells []T, i int) (cell T) {
	if cells == nil {
		return cell
	}
	return cells[i]
}

func (r writeRequest) check(mode policy.WriteMode) error {
	n := len(r.IDs)
	switch {
	case n == 0:
		return reply.Invalid("ids must be a list of at least one")
	case r.Vectors != nil && len(r.Vectors) != n, r.Documents != nil && len(r.Documents) != n, r.Metadatas != nil && len(r.Metadatas) != n:
		return reply.Invalid("embeddings, documents and metadatas must each be left out, or have one entry for each id")
	case slices.ContainsFunc(r.URIs, func(uri *string) bool { return uri != nil }):
		return reply.Invalid("the gateway does not support uris: put them in the metadata")
	}
	seen := make(map[string]bool, n)
	for i, id := range r.IDs {
		if v := at(r.Vectors, i); len(v) == 0 && (v != nil || mode != policy.TakenIDs) {
			return reply.Invalid("the record %.64q has no embedding", id)
		}
		if id == "" || seen[id] {
			return reply.Invalid("the id %.64q is empty, or is in the batch twice", id)
		}
		seen[id] = true
	}
	return nil
}

func (c *call) write(ctx context.Context, col Collection, mode policy.WriteMode, r writeRequest) error {
	if c.key.ReadOnly {
		return errReadOnly
	}
	if err := c.limits.CheckBatch("records", len(r.IDs)); err != nil {
		return err
	}
	if err := r.check(mode); err != nil {
		return err
	}
	defer col.Bookmarks.wrote(r.IDs)
	layout := col.View.Layout()
	return col.Write(ctx, mode, r.IDs, func(i int, record *memgate.Record) error {
		if v := at(r.Vectors, i); v != nil {
			record.Vector = v
		}
		if err := c.merge(layout, record, at(r.Documents, i), at(r.Metadatas, i)); err != nil {
			return reply.Invalid("the record %.64q: %v", record.ID, err)
		}
		return nil
	})
}
