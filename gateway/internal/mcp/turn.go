package mcp

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// maxMessages bounds a JSON-RPC batch, which protocols before 2025-06-18 allow.
// All of its replies are held in memory until the last is ready.
const maxMessages = 16

// A turn is what one HTTP request may use. The gateway limits a key's requests, so
// the messages in one run one at a time, and end when it does.
type turn struct {
	request context.Context

	running  sync.Mutex
	messages int
}

type turnKey struct{}

// serveInTurn has the SDK's handler answer r, whose context must have a deadline. The handler
// gets a second longer, or it would answer a late call with an empty 200 in place of its error.
func serveInTurn(w http.ResponseWriter, r *http.Request, handler http.Handler) {
	deadline, _ := r.Context().Deadline()
	ctx, cancel := context.WithDeadline(context.WithoutCancel(r.Context()), deadline.Add(time.Second))
	defer cancel()
	handler.ServeHTTP(w, r.WithContext(context.WithValue(ctx, turnKey{}, &turn{request: r.Context()})))
}

// withinTurn holds each message to the turn of the request that carried it.
func withinTurn(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
		t := ctx.Value(turnKey{}).(*turn) // the SDK keeps the values of the request's context
		t.running.Lock()
		defer t.running.Unlock()
		t.messages++
		if t.messages > maxMessages {
			return nil, fmt.Errorf("only %d messages of a batch are served: send this one again", maxMessages)
		}
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		stop := context.AfterFunc(t.request, cancel)
		defer stop()
		return next(ctx, method, request)
	}
}
