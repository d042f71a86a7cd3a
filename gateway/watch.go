package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/metric/noop"
	"golang.org/x/time/rate"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/policy"
)

// Bursts are how much in one minute makes the gateway warn. It refuses nothing for them. A zero field has its default.
type Bursts struct {
	// Refusals is how many of one key's requests the key or the policy does not allow. The default is 20.
	Refusals int
	// Writes is how many records one author writes or deletes. The default is 500.
	Writes int
}

// A watch warns of what an attack looks like.
type watch struct {
	refusals, writes           burst
	refused, flooded, replaced *alarm
}

func newWatch(b Bursts, meters metric.MeterProvider, log *slog.Logger) (*watch, error) {
	if min(b.Refusals, b.Writes) < 0 {
		return nil, fmt.Errorf("gateway: %w: the size of a burst is negative: use 0 for its default", memgate.ErrInvalid)
	}
	if meters == nil {
		meters = noop.NewMeterProvider()
	}
	counter, err := meters.Meter("github.com/memgate/memgate/gateway").Int64Counter("memgate.warnings",
		metric.WithUnit("{warning}"), metric.WithDescription("Signs of an attack. The log has the key or the author."))
	if err != nil {
		return nil, err
	}
	newAlarm := func(kind, message string) *alarm {
		a := &alarm{kind: kind, message: message, log: log, counter: counter, pace: rate.NewLimiter(rate.Every(10*time.Second), 5)}
		a.count(context.Background(), 0) // so that the first is an increase
		return a
	}
	return &watch{
		refusals: burst{size: cmp.Or(b.Refusals, 20)},
		writes:   burst{size: cmp.Or(b.Writes, 500)},
		refused:  newAlarm("refused_writes", "a key has had many writes refused: see memgate log --refused"),
		flooded:  newAlarm("author_burst", "an author has changed many records: see memgate list --author"),
		replaced: newAlarm("trusted_replaced", "a trusted record was replaced by another author: see memgate history"),
	}, nil
}

// hook tells w of the stores' changes.
func (w *watch) hook() memgate.Hook {
	return memgate.Hook{
		Change: func(ctx context.Context, call memgate.Call, changes []memgate.Change) (func(error), error) {
			return func(err error) {
				if err == nil {
					w.changed(ctx, call, changes)
				}
			}, nil
		},
		Done: func(ctx context.Context, _ memgate.Call, outcome memgate.Outcome) {
			if t, ok := ctx.Value(tabKey{}).(*tab); ok && errors.Is(outcome.Err, memgate.ErrProtected) {
				t.refused.Store(true) // MCP answers that with 200
			}
		},
	}
}

func (w *watch) changed(ctx context.Context, call memgate.Call, changes []memgate.Change) {
	author, collection := slog.String("author", call.Author), slog.String("collection", call.Collection)
	if w.writes.add(call.Author, len(changes)) {
		w.flooded.raise(ctx, author, collection, slog.Int("records_in_a_minute", w.writes.size))
	}
	for _, c := range changes {
		if call.Name == "put" && c.Before != nil && policy.IsSuspectReplacement(call.Author, c.Before.Author, c.Before.Trust) {
			w.replaced.raise(ctx, author, collection, slog.String("id", c.Before.ID), slog.String("was_by", c.Before.Author))
		}
	}
}

func (w *watch) refusedKey(ctx context.Context, key string) {
	if w.refusals.add(key, 1) {
		w.refused.raise(ctx, slog.String("key", key), slog.Int("requests_in_a_minute", w.refusals.size))
	}
}

// A burst counts by name. It keeps this minute's counts and the last one's, so a burst
// that straddles the two is seen, and it holds no name for longer.
type burst struct {
	size int

	mu           sync.Mutex
	began        time.Time
	this, before map[string]int
}

// add reports whether name has now reached the size. Its count then starts again.
func (b *burst) add(name string, n int) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch age := time.Since(b.began); {
	case age >= 2*time.Minute:
		b.began, b.this, b.before = time.Now(), map[string]int{}, nil
	case age >= time.Minute:
		b.began, b.this, b.before = b.began.Add(time.Minute), map[string]int{}, b.this
	}
	b.this[name] += n
	stillCounts := 1 - time.Since(b.began).Minutes()
	if float64(b.this[name])+stillCounts*float64(b.before[name]) < float64(b.size) {
		return false
	}
	delete(b.this, name)
	delete(b.before, name)
	return true
}

// An alarm is one kind of warning. Its metric counts every one, and the log has only a few.
type alarm struct {
	kind, message string
	log           *slog.Logger
	counter       metric.Int64Counter
	pace          *rate.Limiter

	mu       sync.Mutex
	unlogged int
}

func (a *alarm) count(ctx context.Context, n int64) {
	a.counter.Add(ctx, n, metric.WithAttributes(attribute.String("kind", a.kind)))
}

func (a *alarm) raise(ctx context.Context, details ...slog.Attr) {
	a.count(ctx, 1)
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.pace.Allow() {
		a.unlogged++
		return
	}
	a.log.LogAttrs(ctx, slog.LevelWarn, a.message, append(details, slog.String("kind", a.kind), slog.Int("earlier_not_logged", a.unlogged))...)
	a.unlogged = 0
}
