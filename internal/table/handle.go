package table

import (
	"cmp"
	"context"
	"fmt"

	"github.com/memgate/memgate/internal/lineage/named"
	"github.com/memgate/memgate/internal/lineage/recall"
	"github.com/memgate/memgate/internal/policy"
)

// Handle is a table as one holder may use it.
type Handle struct {
	*Table
	View policy.View
	// Memory is that of the conversation which the holder is part of, or nil.
	Memory *recall.Memory
	// Named is set if the database keeps that conversation. Memory then has only what could not be stored.
	Named *named.Conversation
	// IsStore says that the holder has the Store, and not a view or a conversation.
	IsStore bool
}

type authorKey struct{}

// WithAuthor returns a context whose writes are by the author id.
func WithAuthor(ctx context.Context, id string) context.Context {
	return context.WithValue(ctx, authorKey{}, id)
}

// AuthorFrom returns the author that [WithAuthor] set, if any.
func AuthorFrom(ctx context.Context) (string, bool) {
	id, ok := ctx.Value(authorKey{}).(string)
	return id, ok
}

// Caller returns who is calling. The view and the context may not name different authors.
func (h Handle) Caller(ctx context.Context) (policy.Caller, error) {
	caller := policy.Caller{Author: h.View.Author, View: h.View, HoldsStore: h.IsStore}
	author, named := AuthorFrom(ctx)
	switch {
	case !named:
		return caller, nil
	case caller.Author != "" && caller.Author != author:
		return caller, Invalid("the context's author is %.64q, and the view's is %.64q: give each author a view of their own, with As", author, caller.Author)
	}
	caller.Author = author
	return caller, CheckName("the context's author", author)
}

// Writer returns the caller, if it can change anything here. misfit is what the
// layout says of the change: see [Table.RefuseContent] and [Table.RefuseStamps].
func (h Handle) Writer(ctx context.Context, misfit error) (policy.Caller, error) {
	caller, err := h.Caller(ctx)
	if !caller.MayChange() {
		err = fmt.Errorf("%w: the view is read-only", ErrProtected)
	}
	return caller, cmp.Or(h.Usable(ctx), misfit, err)
}
