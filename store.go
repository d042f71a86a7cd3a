package memgate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/identity"
	"github.com/memgate/memgate/internal/idlock"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/trust"
)

// Store is one collection behind the gate, with the operator's calls. Give
// the rest of a program a [View] of it.
type Store struct{ handle }

var _ TrustAwareStore = (*Store)(nil)

// A handle is the store as one holder may use it.
type handle struct {
	*core
	scope  Scope
	memory *memory // of the conversation that it is part of, if any
	bare   bool    // it is the Store itself
}

// core is what all the handles of one Store share.
type core struct {
	name         string
	opts         Options
	rows         *backend.Collection
	identityRows *backend.Collection
	codec        *stamp.Codec
	directory    *identity.Directory
	locks        idlock.Locks
	planner      planner
	dimension    atomic.Int64 // 0 until it is known
	closed       atomic.Bool
	indexAdvice  sync.Once
}

// Open puts the gate on a collection. It changes nothing: the first write
// creates a missing collection. It refuses a collection whose rows do not fit
// the layout, since they would all look legacy. opts may be nil.
func Open(ctx context.Context, d driver.Driver, collection string, opts *Options) (*Store, error) {
	c, err := open(ctx, d, collection, opts)
	if err != nil {
		return nil, fmt.Errorf("memgate: open %.64q: %w", collection, err)
	}
	return &Store{handle{core: c, bare: true}}, nil
}

func open(ctx context.Context, d driver.Driver, name string, opts *Options) (_ *core, err error) {
	c := &core{name: name}
	c.opts, err = opts.settled()
	switch err = errors.Join(err, checkName("the collection's name", name)); {
	case err != nil:
		return nil, err
	case d == nil:
		return nil, invalid("the driver is nil")
	case strings.EqualFold(name, c.opts.IdentityCollection):
		return nil, invalid("that is the identity collection")
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, c.closeCollections())
		}
	}()
	if c.rows, err = backend.Open(ctx, d, name); err != nil {
		return nil, err
	}
	if c.identityRows, err = backend.Open(ctx, d, c.opts.IdentityCollection); err != nil {
		return nil, err
	}
	c.rows.Info.Name = cmp.Or(c.rows.Info.Name, fmt.Sprintf("%T", d))
	keys := stamp.NewKeyring(c.opts.SealKeys)
	if c.codec, err = stamp.NewCodec(c.opts.Layout, c.rows.Info, keys); err != nil {
		return nil, invalid("%w", err)
	}
	if i := slices.IndexFunc(c.opts.Indexes, c.codec.Reserved); i >= 0 {
		return nil, invalid("Indexes names the reserved key %q", c.opts.Indexes[i])
	}
	c.directory = identity.New(c.identityRows, keys, c.opts.IdentityRefresh)
	c.dimension.Store(int64(c.rows.Info.Dimension))
	return c, c.checkLayout(ctx)
}

const layoutSample = 100

// checkLayout refuses a collection in whose first rows the layout finds no
// text, or no metadata, while they hold something else.
func (c *core) checkLayout(ctx context.Context) error {
	var sample []driver.Row
	for rows, err := range c.rows.Pages(ctx, driver.Query{Limit: layoutSample}) {
		if err != nil {
			return err
		}
		if sample = rows; len(sample) > 0 {
			break
		}
	}
	l := c.codec.Layout
	text, metadata := false, l.Metadata == ""
	seen := map[string]bool{}
	for _, row := range sample {
		if c.codec.Decode(row).State == stamp.Intact {
			return nil
		}
		_, isText := row.Fields[l.Text].(string)
		_, isObject := row.Fields[l.Metadata].(map[string]any)
		text, metadata = text || isText, metadata || isObject
		for key := range row.Fields {
			seen[key] = true
		}
	}
	keys := slices.Sorted(maps.Keys(seen))
	unexplained := slices.ContainsFunc(keys, func(key string) bool {
		return key != l.Text && key != l.Metadata && (l.Metadata != "" || !c.codec.Reserved(key))
	})
	switch {
	case unexplained && !text:
		return invalid("wrong layout: no row has text in %q; the keys seen were %.64q", l.Text, keys)
	case unexplained && !metadata:
		return invalid("wrong layout: no row has an object in %q; the keys seen were %.64q", l.Metadata, keys)
	}
	return nil
}

// Prepare builds the indexes that the gate and Options.Indexes need, over the
// rows that are already there. Reads are right without it, but may be slower.
// It can be repeated.
func (s *Store) Prepare(ctx context.Context) error {
	err := s.usable(ctx)
	if err == nil {
		schema := s.codec.Schema(s.opts.Indexes, nil)
		schema.Reindex = true
		err = s.rows.Prepare(ctx, schema)
	}
	return s.wrap("prepare", err)
}

// SetTier sets an author's tier in every collection that shares the identity
// collection. It rewrites no record. It holds at once in this Store, and in
// others within Options.IdentityRefresh.
func (s *Store) SetTier(ctx context.Context, author string, tier trust.Level) error {
	err := cmp.Or(s.usable(ctx), checkName("the author", author), checkLevel("the tier", tier))
	if err == nil {
		err = s.directory.Set(ctx, author, tier)
	}
	return s.wrap("set a tier for", err)
}

// Identities returns the authors whose tier has been set. A forged identity
// is listed as untrusted.
func (s *Store) Identities(ctx context.Context) (map[string]trust.Level, error) {
	if err := s.usable(ctx); err != nil {
		return nil, s.wrap("list identities of", err)
	}
	tiers, err := s.directory.Tiers(ctx)
	if err != nil {
		return nil, s.wrap("list identities of", err)
	}
	return tiers.All(), nil
}

// Close ends the store and its views and conversations. It never closes the
// client that the adapter was given. Closing again does nothing.
func (s *Store) Close() error {
	if s.closed.Swap(true) {
		return nil
	}
	if err := s.closeCollections(); err != nil {
		return fmt.Errorf("memgate: close %q: %w: %w", s.name, ErrUnavailable, err)
	}
	return nil
}

func (c *core) closeCollections() (err error) {
	for _, collection := range []*backend.Collection{c.rows, c.identityRows} {
		if collection != nil {
			err = errors.Join(err, collection.Close())
		}
	}
	return err
}

func (c *core) usable(ctx context.Context) error {
	if c.closed.Load() {
		return ErrClosed
	}
	return ctx.Err()
}
