// Package table is an open collection: its rows, its authors' tiers, its links and its hooks.
//
// Every call starts with [Handle.Begin], and takes a [Snapshot] of the tiers. It
// reads rows through a [Gate], or loads them by id into a [Batch]. It changes
// them through [Table.Apply], which is the only way that there is.
package table

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/identity"
	"github.com/memgate/memgate/internal/idlock"
	"github.com/memgate/memgate/internal/lineage"
	"github.com/memgate/memgate/internal/lineage/named"
	"github.com/memgate/memgate/internal/native"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/settings"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/trust"
)

// sampleSize is how many rows Open looks at.
const sampleSize = 100

// Config is memgate.Options once it has been checked, with its defaults filled in.
type Config struct {
	Name, IdentityCollection string
	IdentityRefresh          time.Duration
	// Rules has no tiers: each call takes a snapshot of those.
	Rules     policy.Rules
	Keys      stamp.Keyring
	SealStage SealStage // empty with no keys
	// GivenLayout is the user's, before any default. Codec.Layout is the one in use.
	GivenLayout driver.Layout
	Indexes     []string

	Embedder Embedder // may be nil
	Model    string   // the embedder's, if it tells

	Hooks  []Hook
	Logger *slog.Logger
	// RecordError returns a *memgate.RecordError, which this package cannot name.
	RecordError func(index int, id string, cause error) error
}

// SealStage is memgate.SealStage.
type SealStage string

// The stages.
const (
	SealsAccepted SealStage = "accepted"
	SealsWritten  SealStage = "written"
	SealsRequired SealStage = "required"
)

// Reader is a collection's rows, with no way to change them.
type Reader interface {
	Get(ctx context.Context, q driver.Query) ([]driver.Row, error)
	Pages(ctx context.Context, q driver.Query) iter.Seq2[[]driver.Row, error]
	Search(ctx context.Context, q driver.Query) (driver.Page, error)
	Rank(ctx context.Context, q driver.Query, corpus filter.Expr) (driver.Page, error)
	Ordered(ctx context.Context, q driver.Query, o driver.Order) (driver.Page, error)
	Lacks(ctx context.Context, under, key string) (bool, error)
	Explain(ctx context.Context, q driver.Query) (string, error)
	Describe(ctx context.Context) (driver.Description, error)
}

// Table is what a store and all its views and conversations share. It is safe for concurrent use.
type Table struct {
	Config
	Info          driver.Info
	Rows          Reader
	Codec         *stamp.Codec
	Identities    *identity.Directory
	Links         *lineage.Links
	Conversations *named.Conversations
	Settings      *settings.Keeper
	Clock         stamp.Clock

	driver             driver.Driver
	rows, identityRows *backend.Collection
	native             native.Builder
	fit                policy.Fit
	misfit             error // why a change is refused, unless the layout fits
	locks              idlock.Locks
	state              atomic.Pointer[lineage.State] // never older than the tiers
	dimension          atomic.Int64                  // 0 until it is known
	closed             atomic.Bool
	indexAdvice        sync.Once
	warnings           warnings
}

// Open opens a collection and its identities, and checks the layout against its first rows.
func Open(ctx context.Context, d driver.Driver, config Config) (*Table, error) {
	switch {
	case d == nil:
		return nil, Invalid("the driver is nil")
	case strings.EqualFold(config.Name, config.IdentityCollection):
		return nil, Invalid("that is the identity collection: choose another name")
	case lineage.IsReserved(config.Name, config.IdentityCollection):
		return nil, Invalid("that is the collection of links, or of conversations: choose another name")
	case strings.EqualFold(config.Name, driver.SettingsCollection), strings.EqualFold(config.IdentityCollection, driver.SettingsCollection):
		return nil, Invalid("%s holds the settings: choose another name", driver.SettingsCollection)
	}
	t := &Table{Config: config, driver: d, warnings: warnings{last: map[string]time.Time{}}}
	if err := t.open(ctx, d); err != nil {
		return nil, errors.Join(err, t.release())
	}
	return t, nil
}

func (t *Table) open(ctx context.Context, d driver.Driver) (err error) {
	t.rows, err = backend.Open(ctx, d, t.Name)
	if err != nil {
		return err
	}
	t.identityRows, err = backend.Open(ctx, d, t.IdentityCollection)
	if err != nil {
		return err
	}
	t.Rows, t.Info = t.rows, t.rows.Info
	t.Info.Name = cmp.Or(t.Info.Name, fmt.Sprintf("%T", d))
	t.dimension.Store(int64(t.Info.Dimension))

	t.Codec, err = stamp.NewCodec(t.GivenLayout, t.Info, t.Keys, policy.StateOf)
	if err != nil {
		return Invalid("%w", err)
	}
	if i := slices.IndexFunc(t.Indexes, t.Codec.Reserved); i >= 0 {
		return Invalid("Indexes names the reserved key %q", t.Indexes[i])
	}
	t.native = native.Builder{Codec: t.Codec, Info: t.Info}
	t.Rules.Home = stamp.Home{Collection: t.Name, FullName: t.rows.FullName, RowID: t.Codec.RowID}
	t.state.Store(&lineage.State{})
	t.Links = lineage.NewLinks(d, t.IdentityCollection, t.Keys)
	t.Conversations = named.New(d, t.IdentityCollection, t.rows.FullName("memgate"))
	tiers := identity.Policy{Tier: t.identityTier, OfTwo: policy.TierOfTwo, Facts: t.takeFacts}
	t.Identities = identity.New(t.identityRows, t.Keys, t.IdentityRefresh, tiers, t.sendTiers)

	sample, err := t.rows.Sample(ctx, driver.Query{Limit: sampleSize, Vectors: t.Info.Keywords})
	if err != nil {
		return err
	}
	if err := t.checkLayout(sample); err != nil {
		return err
	}
	t.Settings = t.newKeeper(d, sample)
	return nil
}

func (t *Table) identityTier(row identity.Claim) trust.Level {
	if row.OtherKey {
		t.Warn("some authors' tiers are "+OtherKeyAdvice, "author", row.Author)
	}
	return t.Rules.IdentityTier(row.Tier, row.Intact, row.Signer.Keyed())
}

func (t *Table) takeFacts(facts []stamp.Fact) error {
	state, err := lineage.NewState(t.Rules, facts)
	if err != nil {
		return err
	}
	t.state.Store(state)
	return nil
}

// Close ends the table. Closing again does nothing.
func (t *Table) Close() error {
	if wasClosed := t.closed.Swap(true); wasClosed {
		return nil
	}
	if err := t.release(); err != nil {
		return fmt.Errorf("memgate: close %q: %w: %w", t.Name, driver.ErrUnavailable, err)
	}
	return nil
}

func (t *Table) release() (err error) {
	if t.Identities != nil {
		t.Identities.Close()
		err = errors.Join(t.Links.Close(), t.Conversations.Close())
	}
	if t.Settings != nil {
		err = errors.Join(err, t.Settings.Registry.Close())
	}
	for _, rows := range []*backend.Collection{t.rows, t.identityRows} {
		if rows != nil {
			err = errors.Join(err, rows.Close())
		}
	}
	return err
}

// CheckOpen returns [ErrClosed] once the table is closed.
func (t *Table) CheckOpen() error {
	if t.closed.Load() {
		return ErrClosed
	}
	return nil
}

// Usable returns an error if the table is closed or ctx has ended.
func (t *Table) Usable(ctx context.Context) error { return cmp.Or(t.CheckOpen(), ctx.Err()) }

// Keywords reports whether the backend can do without vectors.
func (t *Table) Keywords() bool {
	return t.Info.Keywords && t.Codec.Layout.Text == t.Info.Layout.Text
}

// Layout returns a copy of the layout, with its defaults filled in.
func (t *Table) Layout() driver.Layout {
	l := t.Codec.Layout
	l.Defaults = maps.Clone(l.Defaults)
	return l
}
