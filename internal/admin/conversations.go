package admin

import (
	"context"
	"errors"

	"github.com/memgate/memgate/driver"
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

// unlessDenied returns an error about the conversations, but only warns of a missing grant. An operator whose agents name none needs none.
func (op *operation) unlessDenied(warning string, err error) error {
	if errors.Is(err, driver.ErrDenied) {
		op.Warn(warning, "cause", err.Error())
		return nil
	}
	return err
}
