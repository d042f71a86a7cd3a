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

// readiness is the last answer. Anyone may ask, so the backend hears of it once a second.
type readiness struct {
	mu    sync.Mutex
	asked time.Time
	err   error
}

func (g *Gateway) serveReadiness(w http.ResponseWriter, r *http.Request) {
	if _, err := g.keys.current(); err != nil {
		reply.Unavailable("the keys cannot be read").Send(w)
		return
	}
	if err := g.ping(r.Context()); err != nil {
		reply.Unavailable("the store does not answer").Send(w)
		return
	}
	reply.OK(w, "ready")
}

func (g *Gateway) ping(ctx context.Context) error {
	last := &g.readiness
	last.mu.Lock()
	defer last.mu.Unlock()
	if time.Since(last.asked) >= time.Second {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
		defer cancel()
		_, last.err = g.probe.Describe(ctx)
		last.asked = time.Now()
	}
	return last.err
}
