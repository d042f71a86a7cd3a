package gateway

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/gateway/internal/reply"
)

// An allowance is what one key may add to the ledger. It fills evenly, up to an hour's worth.
type allowance struct {
	perHour int64

	mu      sync.Mutex
	spent   float64 // as of updated
	updated time.Time
}

// spend takes bytes if any are left, even past the limit, so that no entry is too large ever to be made.
func (a *allowance) spend(bytes int) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	now, limit := time.Now(), float64(a.perHour)
	a.spent = max(a.spent-limit*now.Sub(a.updated).Hours(), 0)
	a.updated = now
	if a.spent >= limit {
		wait := time.Duration((a.spent - limit) / limit * float64(time.Hour))
		// A store takes a hook's other errors for a refusal by the policy.
		return fmt.Errorf("%w: %w", memgate.ErrUnavailable, reply.TooMany(
			"this key has added its %d bytes an hour to the ledger: repeat the request in %v, or raise --max-ledger", a.perHour, wait.Truncate(time.Second)+time.Second))
	}
	a.spent += float64(bytes)
	return nil
}

// A tab is what one request has added to the ledger, and whether the policy has refused it.
type tab struct {
	allowance *allowance
	refused   atomic.Bool

	mu     sync.Mutex
	served map[served]bool // nil until a read has been entered
}

// served is all that the ledger says of a record that was read.
type served struct{ collection, id, trust, digest string }

type tabKey struct{}

func withTab(ctx context.Context, t *tab) context.Context { return context.WithValue(ctx, tabKey{}, t) }

var errNoTab = errors.New("the gateway made a call for no request, so it cannot be entered in the ledger")

// rationed holds the ledger's hook to each key's allowance. What is past that is refused, and never left out.
func rationed(ledger memgate.Hook) memgate.Hook {
	hook := ledger
	hook.Serve = func(ctx context.Context, call memgate.Call, records []memgate.Version) error {
		t, ok := ctx.Value(tabKey{}).(*tab)
		if !ok {
			return errNoTab
		}
		return t.enterRead(call, records, func(news []memgate.Version) error { return ledger.Serve(ctx, call, news) })
	}
	hook.Change = func(ctx context.Context, call memgate.Call, changes []memgate.Change) (func(error), error) {
		t, ok := ctx.Value(tabKey{}).(*tab)
		if !ok {
			return nil, fmt.Errorf("%w: %w", memgate.ErrUnavailable, errNoTab)
		}
		bytes := 2*entryBytes + len(call.Author) + len(call.Conversation) // with its outcome
		for _, c := range changes {
			bytes += len(c.Row) + changedBytes(c.Before) + changedBytes(c.After)
		}
		if err := t.allowance.spend(bytes); err != nil {
			return nil, err
		}
		return ledger.Change(ctx, call, changes)
	}
	return hook
}

// enterRead enters a record once, however many of the request's queries find it.
func (t *tab) enterRead(call memgate.Call, records []memgate.Version, enter func([]memgate.Version) error) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	keyOf := func(v memgate.Version) served { return served{call.Collection, v.ID, string(v.Trust), v.Digest} }
	var news []memgate.Version
	bytes := entryBytes + len(call.Author) + len(call.Conversation)
	for _, v := range records {
		if !t.served[keyOf(v)] {
			news = append(news, v)
			bytes += recordBytes + len(v.ID)
		}
	}
	if t.served != nil && len(news) == 0 {
		return nil
	}
	if err := t.allowance.spend(bytes); err != nil {
		return err
	}
	if err := enter(news); err != nil {
		return err
	}
	if t.served == nil {
		t.served = make(map[served]bool, len(news))
	}
	for _, v := range news {
		t.served[keyOf(v)] = true
	}
	return nil
}

// About how many bytes these take in the ledger, with their indexes.
const (
	entryBytes  = 512
	recordBytes = 100 // besides its names
)

func changedBytes(v *memgate.Version) int {
	if v == nil {
		return 0
	}
	bytes := recordBytes + len(v.ID) + len(v.Author)
	for _, source := range v.Sources {
		bytes += recordBytes + len(source.ID)
	}
	for _, author := range v.SourceAuthors {
		bytes += recordBytes + len(author)
	}
	return bytes
}
