package gateway

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/gateway/internal/reply"
)

// openProbe opens a collection that is never made. Through it the gateway reads the tiers, and asks whether the backend answers.
func openProbe(ctx context.Context, d driver.Driver, opts memgate.Options) (*memgate.Store, error) {
	opts.Embedder, opts.Hooks = nil, nil
	opts.Layout, opts.Indexes = memgate.Layout{}, nil
	return memgate.Open(ctx, d, driver.Prefix+"probe", &opts)
}

// readiness is the last answer. Anyone may ask, so the databases hear of it once a second.
type readiness struct {
	mu      sync.Mutex
	asked   time.Time
	refusal *reply.Error // nil while it is ready
}

// whenReady returns a handler that needs no token, and sends body if the gateway can serve.
func whenReady[T any](g *Gateway, body T) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if _, err := g.keys.current(); err != nil {
			reply.Unavailable("the keys cannot be read").Send(w)
			return
		}
		if refusal := g.whyNotReady(r.Context()); refusal != nil {
			refusal.Send(w)
			return
		}
		reply.OK(w, body)
	}
}

func (g *Gateway) whyNotReady(ctx context.Context) *reply.Error {
	last := &g.readiness
	last.mu.Lock()
	defer last.mu.Unlock()
	if time.Since(last.asked) < time.Second {
		return last.refusal
	}
	refusal := g.ping(context.WithoutCancel(ctx))
	if refusal != nil && (last.refusal == nil || last.refusal.Message != refusal.Message) {
		g.log.ErrorContext(ctx, "not ready: "+refusal.Message, "cause", refusal.Cause.Error())
	}
	last.asked, last.refusal = time.Now(), refusal
	return refusal
}

func (g *Gateway) ping(ctx context.Context) *reply.Error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	if _, err := g.probe.Describe(ctx); err != nil {
		return reply.Unavailable("the store does not answer").Because(err)
	}
	if g.ledger == nil {
		return nil
	}
	if err := g.ledger.Check(ctx); err != nil {
		return reply.Unavailable("the ledger cannot be written").Because(err)
	}
	return nil
}
