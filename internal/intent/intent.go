// Package intent carries what agentmem, the gateway or the console means by a call, which TrustAwareStore has
// no room for. It goes in the context, so it passes through users' wrappers of a store.
package intent

import (
	"context"
	"time"
)

type (
	derivedKey struct{}
	amendsKey  struct{}
	skimKey    struct{}
	peekKey    struct{}
	sparingKey struct{}
	linksKey   struct{}
	idleKey    struct{}
	requestKey struct{}
)

// Derived marks writes as made from other records, so each must say from what.
func Derived(ctx context.Context) context.Context { return context.WithValue(ctx, derivedKey{}, true) }

// IsDerived reports whether ctx is from [Derived].
func IsDerived(ctx context.Context) bool { return ctx.Value(derivedKey{}) != nil }

// Amending marks a write in which each record that has a source is a merge into that record, the one with its id.
func Amending(ctx context.Context) context.Context { return context.WithValue(ctx, amendsKey{}, true) }

// IsAmending reports whether ctx is from [Amending].
func IsAmending(ctx context.Context) bool { return ctx.Value(amendsKey{}) != nil }

// Peeking marks reads whose records no client gets, so that no hook and no conversation takes them as served.
func Peeking(ctx context.Context) context.Context { return context.WithValue(ctx, peekKey{}, true) }

// IsPeeking reports whether ctx is from [Peeking].
func IsPeeking(ctx context.Context) bool { return ctx.Value(peekKey{}) != nil }

// ByLinksAlone marks reads that follow lineage only to show it. They leave out that of rows
// of format 1 which have no links yet, since finding those takes a scan of the collection.
func ByLinksAlone(ctx context.Context) context.Context {
	return context.WithValue(ctx, linksKey{}, true)
}

// IsByLinksAlone reports whether ctx is from [ByLinksAlone].
func IsByLinksAlone(ctx context.Context) bool { return ctx.Value(linksKey{}) != nil }

// Sparing marks an operator's Page that may stop short, and even be empty, once it has read this many rows.
// Its cursor then names a row that did not match.
func Sparing(ctx context.Context, rows int) context.Context {
	return context.WithValue(ctx, sparingKey{}, rows)
}

// MostRows returns what [Sparing] was given, or 0.
func MostRows(ctx context.Context) int {
	rows, _ := ctx.Value(sparingKey{}).(int)
	return rows
}

// EndingWhenIdle marks a Join whose conversation ends once it has had no call for this long.
func EndingWhenIdle(ctx context.Context, idle time.Duration) context.Context {
	return context.WithValue(ctx, idleKey{}, idle)
}

// Idle returns what [EndingWhenIdle] was given, or 0.
func Idle(ctx context.Context) time.Duration {
	idle, _ := ctx.Value(idleKey{}).(time.Duration)
	return idle
}

// A Request is what the gateway knows of the one that a call is made for.
type Request struct {
	TraceID string
	// OwnKeys are the keys of its scope that the operator has not named, which have no first claim to a field.
	OwnKeys []string
}

// WithRequest returns the context of r's calls.
func WithRequest(ctx context.Context, r Request) context.Context {
	return context.WithValue(ctx, requestKey{}, r)
}

// RequestOf returns what [WithRequest] was given, if anything.
func RequestOf(ctx context.Context) Request {
	r, _ := ctx.Value(requestKey{}).(Request)
	return r
}

// A Skim is a listing of which the caller keeps only some hits, of type H.
type Skim[H any] struct {
	observers []func(...H) error
}

// WithSkim returns a context in which a conversation remembers only what the skim keeps.
func WithSkim[H any](ctx context.Context) (context.Context, *Skim[H]) {
	s := &Skim[H]{}
	return context.WithValue(ctx, skimKey{}, s), s
}

// Defer hands a conversation's Observe to the context's skim, and reports whether there is one.
func Defer[H any](ctx context.Context, observe func(...H) error) bool {
	s, found := ctx.Value(skimKey{}).(*Skim[H])
	if found {
		s.observers = append(s.observers, observe)
	}
	return found
}

// Keep tells the conversations that were skimmed of hits.
func (s *Skim[H]) Keep(hits []H) error {
	for _, observe := range s.observers {
		if err := observe(hits...); err != nil {
			return err
		}
	}
	return nil
}
