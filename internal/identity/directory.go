// Package identity keeps authors' tiers, and the facts beside them, in a collection.
// It keeps a fresh copy of the tiers in memory, and hands on the facts.
package identity

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"sync/atomic"
	"time"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/trust"
)

// pageWait is how long a load of all identities waits for one page. No caller's
// deadline ends it, and a server that never answers must not hold it for ever.
const pageWait = 30 * time.Second

// maxLoads is how often a load starts again while the facts keep changing.
const maxLoads = 100

// reloadEvery is how long a copy lives by the token's hints alone. They can lack
// the change of a writer that overlapped another and was killed.
const reloadEvery = 5 * time.Minute

// Directory is the identity collection. It is safe for concurrent use.
type Directory struct {
	rows    *backend.Collection
	keys    stamp.Keyring
	refresh time.Duration
	policy  Policy
	send    Sender
	// turn is held over all I/O, so that a load that began before a Set
	// cannot undo it.
	turn     chan struct{}
	cached   atomic.Pointer[copyOf]
	expected atomic.Bool // see Expect
	open     context.Context
	close    context.CancelFunc
}

type copyOf struct {
	tiers   *Tiers
	token   token
	checked time.Time // just before the token was read
	loaded  time.Time // just before all were read
}

// A Sender calls write, which makes swaps, or else returns why it may not. In a
// dry run it does neither.
type Sender func(ctx context.Context, swaps []driver.Swap, write func() error) error

// Policy is the decisions that a Directory needs made.
type Policy struct {
	// Tier returns the tier that a row earns.
	Tier func(Claim) trust.Level
	// OfTwo returns the tier of an author whose two rows earn these.
	OfTwo func(a, b trust.Level) trust.Level
	// Facts is given all the facts whenever they may have changed, before any call has the tiers that go with them.
	Facts func([]stamp.Fact) error
}

// New returns a directory whose copy is at most refresh old. Every change to an
// identity goes through send.
func New(rows *backend.Collection, keys stamp.Keyring, refresh time.Duration, policy Policy, send Sender) *Directory {
	d := &Directory{rows: rows, keys: keys, refresh: refresh, policy: policy, send: send, turn: make(chan struct{}, 1)}
	d.open, d.close = context.WithCancel(context.Background())
	return d
}

// Close ends a load that is under way.
func (d *Directory) Close() { d.close() }

func (d *Directory) takeTurn(ctx context.Context) error {
	select {
	case d.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (d *Directory) endTurn() { <-d.turn }

func named(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("identities: %w", err)
}

// Tiers returns tiers that are fresh, or an error: never an older copy.
func (d *Directory) Tiers(ctx context.Context) (*Tiers, error) {
	return d.tiersAfter(ctx, time.Now().Add(-d.refresh), false)
}

// Latest is Tiers, but has every change that was announced before it was called.
func (d *Directory) Latest(ctx context.Context) (*Tiers, error) {
	return d.tiersAfter(ctx, time.Now(), true)
}

func (d *Directory) tiersAfter(ctx context.Context, oldest time.Time, onlyAnnounced bool) (*Tiers, error) {
	if c := d.cached.Load(); c != nil && c.checked.After(oldest) {
		return c.tiers, nil
	}
	if err := d.takeTurn(ctx); err != nil {
		return nil, err
	}
	c, err := d.catchUp(ctx, oldest, onlyAnnounced)
	if err != nil || c.tiers != nil {
		d.endTurn()
		return c.tiers, named(err)
	}

	// The load keeps the turn, and finishes whoever gives up on it.
	done := make(chan error, 1)
	go func() {
		defer d.endTurn()
		done <- d.loadAll(ctx, c)
	}()
	select {
	case err := <-done:
		return c.tiers, named(err)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// catchUp reads the token, and the identities that its hints name. The result
// has no tiers if all must be read. Writers change the token last, so whatever
// is missed is followed by another token.
func (d *Directory) catchUp(ctx context.Context, oldest time.Time, onlyAnnounced bool) (c *copyOf, err error) {
	old := d.cached.Load()
	if old != nil && old.checked.After(oldest) {
		return old, nil
	}
	c = &copyOf{checked: time.Now()}
	c.token, err = d.readToken(ctx)
	if err != nil || old == nil {
		return c, err
	}
	if onlyAnnounced && c.token.value == "" && old.token.value == "" {
		return old, nil
	}
	ids, explained := c.token.since(old.token)
	if !explained || c.checked.Sub(old.loaded) >= reloadEvery {
		return c, nil
	}
	c.loaded = old.loaded
	rows, err := d.rows.Get(ctx, driver.Query{IDs: ids})
	if err != nil {
		return c, err
	}
	c.tiers = old.tiers
	if len(rows) > 0 {
		c.tiers = old.tiers.with(d.read(rows, map[string]trust.Level{}))
	}
	d.cached.Store(c)
	return c, nil
}

// loadAll reads every identity into c, and makes c the directory's copy.
func (d *Directory) loadAll(values context.Context, c *copyOf) (err error) {
	defer func() {
		if p := recover(); p != nil { // no caller's recover covers this goroutine
			err = fmt.Errorf("%w: the driver panicked: %v", driver.ErrUnavailable, p)
		}
	}()
	ctx, stop := context.WithCancel(context.WithoutCancel(values))
	defer stop()
	defer context.AfterFunc(d.open, stop)()
	patience := time.AfterFunc(pageWait, stop)
	defer patience.Stop()

	shortBefore := false
	for range maxLoads {
		found, err := d.scan(ctx, func() { patience.Reset(pageWait) })
		after := c.token
		checked := time.Now()
		if err == nil {
			after, err = d.readToken(ctx)
		}
		if errors.Is(err, context.Canceled) {
			return fmt.Errorf("%w: the backend did not answer", driver.ErrUnavailable)
		} else if err != nil {
			return err
		}
		// A scan that overlaps a release can miss both the old facts and the new.
		if after.facts != c.token.facts {
			c.token, c.checked = after, checked
			continue
		}
		// So can one that overlaps a removal miss both the identity and what counts in its place.
		if short := found.count < c.token.count && !d.lags(); short && shortBefore && after.value == c.token.value {
			return missing("there were %d, and %d can be read", c.token.count, found.count)
		} else if short {
			c.token, c.checked, shortBefore = after, checked, true
			continue
		}
		if err := d.policy.Facts(found.facts); err != nil {
			return err
		}
		c.tiers, c.loaded = NewTiers(found.tiers), c.checked
		d.cached.Store(c)
		return nil
	}
	return fmt.Errorf("%w: the quarantines keep changing while they are read", driver.ErrUnavailable)
}

// contents is all that a scan has found.
type contents struct {
	tiers map[string]trust.Level
	facts []stamp.Fact
	count int64
}

func (d *Directory) scan(ctx context.Context, afterPage func()) (contents, error) {
	found := contents{tiers: map[string]trust.Level{}}
	for rows, err := range d.rows.Pages(ctx, driver.Query{}) {
		if err != nil {
			return found, err
		}
		afterPage()
		d.read(rows, found.tiers)
		found.facts = d.appendFacts(found.facts, rows)
		found.count += counted(rows)
	}
	return found, nil
}

// Sample returns what the identities among the first n rows claim.
func (d *Directory) Sample(ctx context.Context, n int) (claims []Claim, _ error) {
	rows, err := d.rows.Sample(ctx, driver.Query{Limit: n})
	for _, row := range rows {
		if said := decode(row, d.keys); said.Author != "" {
			claims = append(claims, said)
		}
	}
	return claims, named(err)
}

// read adds to tiers what rows earn.
func (d *Directory) read(rows []driver.Row, tiers map[string]trust.Level) map[string]trust.Level {
	for _, row := range rows {
		if row.Fields[KeyAuthor] == nil {
			continue
		}
		author, tier := d.Read(row)
		if earlier, twice := tiers[author]; twice {
			tier = d.policy.OfTwo(tier, earlier)
		}
		if author != "" {
			tiers[author] = tier
		}
	}
	return tiers
}

// Read returns the author that a row names, and the tier that it earns.
func (d *Directory) Read(row driver.Row) (author string, _ trust.Level) {
	said := decode(row, d.keys)
	return said.Author, d.policy.Tier(said)
}

// Rows returns the whole rows with these ids, by id.
func (d *Directory) Rows(ctx context.Context, ids []string) (map[string]driver.Row, error) {
	rows, err := d.rows.Get(ctx, driver.Query{IDs: ids})
	found := make(map[string]driver.Row, len(rows))
	for _, row := range rows {
		row.Vector = []float32{1}
		found[row.ID] = row
	}
	return found, err
}

// Each calls f with every identity, at the tier that it earns.
func (d *Directory) Each(ctx context.Context, f func(Claim) error) error {
	for rows, err := range d.rows.Pages(ctx, driver.Query{}) {
		if err != nil {
			return named(err)
		}
		for _, row := range rows {
			said := decode(row, d.keys)
			if said.Author == "" {
				continue
			}
			said.Tier = d.policy.Tier(said)
			if err := f(said); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *Directory) lags() bool { return d.rows.Info.ScansMayLag != nil && d.rows.Info.ScansMayLag() }

// Confirm looks up by id those of authors that t lacks, if the scan that made t
// may have missed rows. A revocation missed that way would read as unclassified.
func (d *Directory) Confirm(ctx context.Context, t *Tiers, authors iter.Seq[string]) error {
	if !d.lags() {
		return nil
	}
	found := map[string]trust.Level{}
	var ids []string
	for author := range authors {
		if _, done := t.late.Load(author); !done && author != "" && t.set(author) == "" && found[author] == "" {
			found[author] = trust.Unclassified
			ids = append(ids, RowID(author))
		}
	}
	rows, err := d.rows.Get(ctx, driver.Query{IDs: ids})
	if err != nil {
		return named(err)
	}
	for author, tier := range d.read(rows, map[string]trust.Level{}) {
		found[author] = tier
	}
	for author, tier := range found {
		t.late.LoadOrStore(author, tier)
	}
	return nil
}
