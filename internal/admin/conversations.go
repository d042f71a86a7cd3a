package admin

import (
	"context"

	"github.com/memgate/memgate/internal/lineage/named"
)

// ListConversations returns the named conversations that have not ended.
func (a *Admin) ListConversations(ctx context.Context) ([]named.Head, error) {
	heads, err := a.Conversations.List(ctx)
	return heads, a.Wrap("list the conversations of", err)
}

// EndConversations makes some of those forget what they have seen. What they have written keeps its lineage.
func (a *Admin) EndConversations(ctx context.Context, heads []named.Head) error {
	err := a.agreeNow(ctx)
	if err == nil {
		err = a.Conversations.End(ctx, heads)
	}
	return a.Wrap("end a conversation of", err)
}
