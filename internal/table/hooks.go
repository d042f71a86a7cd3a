package table

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/intent"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/trust"
)

// Hook is memgate.Hook, in this package's types. Any of its functions may be nil.
type Hook struct {
	Start  func(context.Context, CallInfo) context.Context
	Serve  func(context.Context, CallInfo, []Version) error
	Change func(context.Context, CallInfo, []Change) (sent func(error), err error)
	Erase  func(context.Context, CallInfo, func(row []byte) bool) (int, error)
	Done   func(context.Context, CallInfo, Outcome)
}

// CallInfo is memgate.Call.
type CallInfo struct {
	Name                  string
	Backend, Collection   string
	Store                 string
	Author, Origin        string
	MinTrust              trust.Level
	Conversation, TraceID string
}

// Outcome is memgate.Outcome.
type Outcome struct {
	Err     error
	Records int
	Fetches int
	Dropped map[string]int
}

// A Call tells the hooks of one call. With no hooks it is nil, and its methods do nothing.
type Call struct {
	table   *Table
	hooks   []Hook
	info    CallInfo
	outcome Outcome
}

type callKey struct{ t *Table }

// Begin starts a call, which [Call.End] must end. minimum is empty unless it is a read.
func (h Handle) Begin(ctx context.Context, name string, minimum trust.Level) (context.Context, *Call) {
	if len(h.Hooks) == 0 {
		return ctx, nil
	}
	caller, _ := h.Caller(ctx) // a call that needs a valid one checks it
	c := &Call{table: h.Table, hooks: h.Hooks, info: CallInfo{
		Name: name, Backend: h.Info.Name, Collection: h.Name, Author: caller.Author, Origin: h.View.Origin, MinTrust: minimum,
		Conversation: h.Named.Name(), TraceID: intent.RequestOf(ctx).TraceID,
	}}
	author, dry := ctx.Value(authorKey{}), dryRunOf(ctx)
	for _, hook := range c.hooks {
		if hook.Start != nil {
			ctx = hook.Start(ctx, c.told())
		}
	}
	// Whatever context the hooks return, they change neither who calls nor whether it is a dry run.
	ctx = context.WithValue(ctx, authorKey{}, author)
	ctx = context.WithValue(ctx, dryRunKey{}, dry)
	return context.WithValue(ctx, callKey{h.Table}, c), c
}

// told returns the call as the hooks are told of it. Its store may become known on the way.
func (c *Call) told() CallInfo {
	info := c.info
	info.Store = c.table.StoreID()
	return info
}

func (t *Table) callOf(ctx context.Context) *Call {
	if len(t.Hooks) == 0 {
		return nil
	}
	c, _ := ctx.Value(callKey{t}).(*Call)
	return c
}

// End tells the hooks how the call has ended.
func (c *Call) End(ctx context.Context, err error) {
	if c == nil {
		return
	}
	c.outcome.Err = err
	for _, hook := range slices.Backward(c.hooks) {
		if hook.Done != nil {
			hook.Done(ctx, c.told(), c.outcome)
		}
	}
}

func (c *Call) reads() bool { return c != nil && c.info.MinTrust != "" }

// Fetched counts one of a read's requests for rows.
func (c *Call) Fetched() {
	if c.reads() {
		c.outcome.Fetches++
	}
}

// Dropped counts a row that a read has fetched in vain.
func (c *Call) Dropped(why string) {
	if !c.reads() {
		return
	}
	if c.outcome.Dropped == nil {
		c.outcome.Dropped = map[string]int{}
	}
	c.outcome.Dropped[why]++
}

// Count adds n to the records that the call has served, counted or changed.
func (c *Call) Count(n int) {
	if c != nil {
		c.outcome.Records += n
	}
}

// Counted returns that number. With no hooks it is 0.
func (c *Call) Counted() int {
	if c == nil {
		return 0
	}
	return c.outcome.Records
}

// Serve tells the hooks of hits. After an error the caller must not get them.
func (c *Call) Serve(ctx context.Context, hits []Hit) error {
	if c == nil {
		return nil
	}
	var versions []Version
	for _, hook := range c.hooks {
		if hook.Serve == nil || intent.IsPeeking(ctx) {
			continue
		}
		if versions == nil {
			versions = versionsOf(hits, c.table.Rules.Home)
		}
		if err := hook.Serve(ctx, c.told(), versions); err != nil {
			return backend.Typed(ctx, err)
		}
	}
	c.Count(len(hits))
	return nil
}

// Erase has the hooks erase the old rows that picks chooses, and returns how many. A dry run
// only counts them. A row that cannot be read is an error, since it may be one to erase.
func (s Snapshot) Erase(ctx context.Context, picks func(*stamp.Entry) bool) (versions int, _ error) {
	for i := 0; s.Call != nil && i < len(s.Call.hooks); i++ {
		erase := s.Call.hooks[i].Erase
		if erase == nil {
			continue
		}
		var unread error
		n, err := erase(ctx, s.Call.told(), func(packed []byte) bool {
			row, err := Unpack(packed)
			unread = cmp.Or(unread, err)
			picked := err == nil && picks(s.DecodeRow(row))
			if picked && IsDryRun(ctx) {
				versions++
				return false
			}
			return picked
		})
		versions += n
		if err := cmp.Or(err, unread); err != nil {
			return versions, backend.Typed(ctx, err)
		}
	}
	return versions, nil
}

// WantsChanges reports whether a hook needs the rows as they were before each change.
func (c *Call) WantsChanges() bool {
	return c != nil && slices.ContainsFunc(c.hooks, func(h Hook) bool { return h.Change != nil })
}

// change calls send, which makes n changes, unless a hook refuses them. describe says what they are.
func (c *Call) change(ctx context.Context, n int, describe func() ([]Change, error), send func() error) (err error) {
	var changes []Change
	if c.WantsChanges() && n > 0 {
		changes, err = describe()
	}
	if err == nil {
		err = c.tell(ctx, changes, send)
	}
	if err == nil {
		c.Count(n)
	}
	return err
}

// tell calls send, which makes changes, unless a hook refuses them.
func (c *Call) tell(ctx context.Context, changes []Change, send func() error) (err error) {
	if len(changes) == 0 {
		return send()
	}
	if err := c.table.Settings.Identify(ctx); err != nil {
		return err
	}
	for _, hook := range c.hooks {
		if hook.Change == nil {
			continue
		}
		sent, refused := hook.Change(ctx, c.told(), changes)
		if refused != nil {
			return cmp.Or(ctx.Err(), asRefusal(refused))
		}
		if sent != nil {
			defer func() { sent(err) }()
		}
	}
	return send()
}

func asRefusal(err error) error {
	if errors.Is(err, driver.ErrUnavailable) || errors.Is(err, driver.ErrInvalid) || errors.Is(err, ErrProtected) {
		return err
	}
	return fmt.Errorf("%w: a hook refused the change: %w", ErrProtected, err)
}
