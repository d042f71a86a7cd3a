package api

import (
	"context"

	"github.com/memgate/memgate/gateway/internal/reply"
	"github.com/memgate/memgate/trust"
)

var errNoConversation = reply.Invalid("this call is about a conversation: name it in the header Memgate-Conversation")

// atLeast is the parameter that names the level which a client needs.
const atLeast = "at_least"

type trustReply struct {
	Trust   trust.Level `json:"trust"`
	Because []ref       `json:"because"`
	Enough  *bool       `json:"enough,omitempty"`
}

func (c call) trust(ctx context.Context) (trustReply, error) {
	if !c.caller.InConversation() {
		return trustReply{}, errNoConversation
	}
	var needed level
	if query := c.r.URL.Query(); query.Has(atLeast) {
		if err := needed.UnmarshalText([]byte(query.Get(atLeast))); err != nil {
			return trustReply{}, reply.Invalid("%s: %v", atLeast, err)
		}
	}
	found, because, err := c.View().Conversation().Trust(ctx)
	answer := trustReply{Trust: found, Because: refsOf(because)}
	if needed != "" {
		answer.Enough = new(found.AtLeast(trust.Level(needed)))
	}
	return answer, err
}

type observeRequest struct {
	Trust level `json:"trust"`
}

func (c call) observe(_ context.Context, r observeRequest) (emptyReply, error) {
	switch {
	case !c.caller.InConversation():
		return emptyReply{}, errNoConversation
	case r.Trust == "":
		return emptyReply{}, reply.Invalid("give the trust of the text, such as untrusted")
	}
	return emptyReply{}, c.View().Conversation().ObserveLevel(trust.Level(r.Trust))
}
