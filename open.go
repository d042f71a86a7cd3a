package memgate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/identity"
	"github.com/memgate/memgate/internal/idlock"
	"github.com/memgate/memgate/internal/native"
	"github.com/memgate/memgate/internal/plan"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/trust"
)

// sampleSize is how many rows Open looks at.
const sampleSize = 100

// A collection is what a Store and all its views and conversations share.
type collection struct {
	name         string
	opts         Options
	rules        policy.Rules // with no tiers: each call takes a snapshot of those
	rows         *backend.Collection
	identityRows *backend.Collection
	codec        *stamp.Codec
	misfit       misfit
	model        string // the embedder's, if it tells
	native       native.Builder
	directory    *identity.Directory
	locks        idlock.Locks
	operating    idlock.Locks // the operator's calls take turns
	journal      journal
	planner      plan.Planner
	dimension    atomic.Int64 // 0 until it is known
	closed       atomic.Bool
	indexAdvice  sync.Once
	warnings     warnings
}

// Open puts the gate on a collection. It changes nothing: the first write
// creates a missing collection. It refuses a collection whose rows do not fit
// the layout, since they would all look legacy. If they fit but look like another
// library's, it logs a warning, and the Store refuses the changes that would do
// harm. opts may be nil.
func Open(ctx context.Context, d driver.Driver, collection string, opts *Options) (*Store, error) {
	c, err := openCollection(ctx, d, collection, opts)
	if err != nil {
		return nil, fmt.Errorf("memgate: open %.64q: %w", collection, err)
	}
	return &Store{handle{c: c, isStore: true}}, nil
}

func openCollection(ctx context.Context, d driver.Driver, name string, opts *Options) (_ *collection, err error) {
	c := &collection{name: name, warnings: warnings{last: map[string]time.Time{}}}
	c.opts, err = opts.settled()
	switch err = errors.Join(err, checkName("the collection's name", name)); {
	case err != nil:
		return nil, err
	case d == nil:
		return nil, invalid("the driver is nil")
	case strings.EqualFold(name, c.opts.IdentityCollection):
		return nil, invalid("that is the identity collection: choose another name")
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, c.close())
		}
	}()
	if c.rows, err = backend.Open(ctx, d, name); err != nil {
		return nil, err
	}
	if c.identityRows, err = backend.Open(ctx, d, c.opts.IdentityCollection); err != nil {
		return nil, err
	}
	c.rows.Info.Name = cmp.Or(c.rows.Info.Name, fmt.Sprintf("%T", d))
	keys := c.opts.keyring()
	if c.codec, err = stamp.NewCodec(c.opts.Layout, c.rows.Info, keys, policy.StateOf); err != nil {
		return nil, invalid("%w", err)
	}
	if i := slices.IndexFunc(c.opts.Indexes, c.codec.Reserved); i >= 0 {
		return nil, invalid("Indexes names the reserved key %q", c.opts.Indexes[i])
	}
	c.rules = policy.Rules{Legacy: c.opts.LegacyTrust, Default: c.opts.DefaultTrust, Seals: c.opts.SealStage == SealsRequired}
	c.native = native.Builder{Codec: c.codec, Info: c.rows.Info}
	c.directory = identity.New(c.identityRows, keys, c.opts.IdentityRefresh, identity.Policy{OfTwo: policy.TierOfTwo, Tier: func(row identity.Claim) trust.Level {
		if row.OtherKey {
			c.warn("some authors' tiers are "+otherKeyAdvice, "author", row.Author)
		}
		return c.rules.IdentityTier(row.Tier, row.Intact, row.Signer.Keyed())
	}}, c.sendTiers)
	c.model = modelOf(c.opts.Embedder)
	c.dimension.Store(int64(c.rows.Info.Dimension))
	sample, err := c.rows.Sample(ctx, driver.Query{Limit: sampleSize})
	if err != nil {
		return nil, err
	}
	for i := 0; c.model != "" && i < len(sample); i++ {
		c.warnIfOtherModel(c.codec.Decode(sample[i]))
	}
	return c, c.checkLayout(sample)
}

func (c *collection) close() (err error) {
	if c.directory != nil {
		c.directory.Close()
	}
	for _, rows := range []*backend.Collection{c.rows, c.identityRows} {
		if rows != nil {
			err = errors.Join(err, rows.Close())
		}
	}
	return err
}

// usable returns an error if the store is closed or ctx has ended.
func (c *collection) usable(ctx context.Context) error {
	if c.closed.Load() {
		return ErrClosed
	}
	return ctx.Err()
}

// keywords reports whether the backend can do without vectors.
func (c *collection) keywords() bool {
	return c.rows.Info.Keywords && c.codec.Layout.Text == c.rows.Info.Layout.Text
}
