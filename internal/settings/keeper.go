package settings

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
)

// askAgainAfter is how long a process that lacks a grant goes on without trying it.
const askAgainAfter = time.Minute

// Evidence is what the rows that are there say, for the settings that have not been stored.
type Evidence struct {
	// Disagrees says that most of them were written with other seals or another layout.
	Disagrees bool
	// OtherModel says that most of them were embedded by another.
	OtherModel bool
	Signers    []string
	// Kinds has those of the rows.
	Kinds map[Kind]bool
}

// Config is what a [Keeper] needs of its table.
type Config struct {
	Own
	Refresh time.Duration
	// Records is from the collection's first rows, and Tiers reads those of the identities.
	Records Evidence
	Tiers   func(context.Context) (Evidence, error)
	// Exists also makes the table and its driver forget what no longer holds of the collection.
	Exists func(context.Context) (bool, error)
	Warn   func(message string, cause error)
}

// A Keeper holds one process to the settings of one collection. It is safe for concurrent use.
type Keeper struct {
	Config
	Registry *Registry

	turn      chan struct{} // held over all I/O
	cached    atomic.Pointer[state]
	missingAt atomic.Int64 // see Collection.Since
	remade    atomic.Bool  // the collection is not the one that was opened
	// The turn covers these.
	asked        bool
	nextSave     time.Time
	warnedOfRead sync.Once
	warnedOfSave sync.Once
}

// A state is the settings at one moment.
type state struct {
	Stored
	declared Declaration
	fields   map[string]map[string]any // as they were read; nil if this process cannot read them
	// dropped says that the collection's settings are those of one that has gone, and count for nothing.
	dropped       bool
	err           error // the mismatch, for a call with no allowance
	asOf, expires time.Time
}

func (s *state) collection() Collection {
	if s.dropped {
		return Collection{Since: s.Collection.Since}
	}
	return s.Collection
}

// follows reports whether s is of a later collection than before, under the same name.
func (s *state) follows(before *state) bool {
	settingsWent := before.Collection.Name != "" && (s.Collection.Name == "" || s.Collection.Since != before.Collection.Since)
	return settingsWent || s.declared.Time != before.declared.Time
}

// records returns what the collection's first rows said, while it is still that collection.
func (k *Keeper) records() Evidence {
	if k.remade.Load() {
		return Evidence{}
	}
	return k.Records
}

// NewKeeper makes no request.
func NewKeeper(d driver.Driver, config Config) *Keeper {
	return &Keeper{Config: config, Registry: NewRegistry(d), turn: make(chan struct{}, 1)}
}

type allowanceKey struct{}

// Allowing returns the context of a call that has an allowance.
func Allowing(ctx context.Context, a Allowance) context.Context {
	return context.WithValue(ctx, allowanceKey{}, a)
}

func allowanceOf(ctx context.Context) Allowance {
	a, _ := ctx.Value(allowanceKey{}).(Allowance)
	return a
}

func (k *Keeper) withTurn(ctx context.Context, f func() error) error {
	select {
	case k.turn <- struct{}{}:
		defer func() { <-k.turn }()
		return f()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// fresh returns settings that are at most Refresh old.
func (k *Keeper) fresh(ctx context.Context) (s *state, err error) {
	now := time.Now()
	if s := k.cached.Load(); s != nil && s.expires.After(now) {
		return s, nil
	}
	err = k.withTurn(ctx, func() (err error) {
		s = k.cached.Load()
		if s == nil || !s.expires.After(now) {
			s, err = k.load(ctx)
		}
		return err
	})
	return s, err
}

// load reads the settings. A process that may not keeps those that it had, if any.
func (k *Keeper) load(ctx context.Context) (*state, error) {
	now := time.Now()
	s := &state{asOf: now, expires: now.Add(k.Refresh)}
	switch err := k.Registry.load(ctx, k.Own, s); {
	case LacksAccess(err):
		k.warnedOfRead.Do(func() {
			k.Warn("this process cannot read "+driver.SettingsCollection+", so nothing checks that it is set up as the others are", err)
		})
		*s = *cmp.Or(k.cached.Load(), &state{})
		s.fields, s.expires = nil, now.Add(max(k.Refresh, askAgainAfter))
	case err != nil:
		return nil, named(err)
	default:
		if err := k.judge(ctx, s); err != nil {
			return nil, err
		}
	}
	k.cached.Store(s)
	return s, nil
}

// LacksAccess reports whether err says that this process cannot have stored settings, as with no grant or no room.
func LacksAccess(err error) bool {
	return errors.Is(err, driver.ErrDenied) || errors.Is(err, driver.ErrInvalid) && !errors.Is(err, backend.ErrMismatch)
}

// judge compares s with this process, and asks whether the collection exists where that matters.
func (k *Keeper) judge(ctx context.Context, s *state) error {
	s.err = mismatches(k.compare(s.Collection, Allowance{}))
	before := k.cached.Load()
	remade := before != nil && before.fields != nil && s.follows(before)
	if remade {
		k.remade.Store(true)
		k.missingAt.Store(0)
		k.asked = false
	}
	isNew := !k.asked && s.Collection.Name == "" && len(k.records().Kinds) == 0
	if !remade && !isNew && (s.err == nil || !s.Collection.Used) {
		return nil
	}
	now := time.Now().UnixMilli()
	exists, err := k.Exists(ctx)
	switch {
	case err != nil:
		return err
	case !exists && isNew:
		k.missingAt.Store(now)
	case !exists && s.err != nil && s.Collection.Used:
		s.dropped, s.err = true, nil
	}
	k.asked = true
	return nil
}

// Check returns the settings, or the mismatch if this process disagrees with them.
func (k *Keeper) Check(ctx context.Context) (Stored, error) {
	s, err := k.fresh(ctx)
	if err != nil {
		return Stored{}, err
	}
	return Stored{s.Database, s.collection(), s.Identities}, k.mismatch(ctx, s)
}

func (k *Keeper) mismatch(ctx context.Context, s *state) error {
	if s.err == nil {
		return nil
	}
	return mismatches(k.compare(s.Collection, allowanceOf(ctx)))
}

// Known returns the settings as they were last read.
func (k *Keeper) Known() Stored {
	s := cmp.Or(k.cached.Load(), &state{})
	return Stored{s.Database, s.collection(), s.Identities}
}

// Since returns [Collection.Since], or 0 if that is not known.
func (k *Keeper) Since() int64 { return k.Known().Collection.Since }

// Reload reads the settings now.
func (k *Keeper) Reload(ctx context.Context) error {
	now := time.Now()
	return k.withTurn(ctx, func() error {
		if s := k.cached.Load(); s != nil && s.asOf.After(now) { // another call has, while this one waited
			return nil
		}
		_, err := k.load(ctx)
		return err
	})
}

// An edit changes settings, or says why it may not. It may be called again.
type edit func(*Stored) error

// plan returns what e makes of s, and whether that is anything new.
func (s *state) plan(e edit) (after Stored, changed bool, _ error) {
	before := Stored{s.Database, s.collection(), s.Identities}
	after = before
	err := e(&after)
	if s.declared.Distance != "" { // the database records that one, and no process's own counts
		for name, v := range after.Collection.Vectors {
			v.Distance = ""
			after.Collection.setVector(name, v)
		}
	}
	return after, err == nil && (s.dropped || !reflect.DeepEqual(before, after)), err
}

// update stores what e makes of the settings, if this process agrees with them.
// One that lacks the grant goes on without.
func (k *Keeper) update(ctx context.Context, e edit) error {
	s, err := k.fresh(ctx)
	if err = cmp.Or(err, k.mismatch(ctx, cmp.Or(s, &state{}))); err != nil || s.fields == nil {
		return err
	}
	if _, changed, err := s.plan(e); !changed {
		return err
	}
	return k.withTurn(ctx, func() error {
		if time.Now().Before(k.nextSave) {
			return nil
		}
		err := k.store(ctx, func(s *state) error { return k.mismatch(ctx, s) }, e)
		if _, unmade := errors.AsType[unmadeError](err); ctx.Err() != nil || !unmade && !LacksAccess(err) {
			return err
		}
		k.nextSave = time.Now().Add(askAgainAfter)
		k.warnedOfSave.Do(func() {
			k.Warn("this process cannot store its settings in "+driver.SettingsCollection+": have the operator run memgate prepare with the same ones", err)
		})
		return nil
	})
}

var errRaced = errors.New("other processes keep changing them")

// store reads, edits and saves until what it reads needs no edit, since not every backend can compare and swap.
func (k *Keeper) store(ctx context.Context, check func(*state) error, e edit) error {
	return backend.Retry(ctx, backend.Briefly, func() (again bool, _ error) {
		s, err := k.load(ctx)
		if err == nil {
			err = check(s)
		}
		if err != nil || s.fields == nil {
			return false, err
		}
		after, changed, err := s.plan(e)
		if !changed {
			return false, err
		}
		if err := k.Registry.save(ctx, k.Own, s, after); err != nil && !errors.Is(err, driver.ErrChanged) {
			return false, named(err)
		}
		return true, named(backend.Typed(ctx, errRaced))
	})
}
