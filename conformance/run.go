package conformance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"runtime/debug"
	"slices"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/lineage"
	"github.com/memgate/memgate/internal/uuid"
	"github.com/memgate/memgate/trust"
)

// A run is one case in progress.
type run struct {
	ctx         context.Context
	h           Harness
	identities  string
	made, links []string
	opened      []io.Closer
	foreignIDs  map[string]string // by the name that the case uses
	vectors     int               // handed out so far
	trace       *trace
	faults      []error
	calls       string   // the driver's last, at the first fault
	omitted     []string // fixtures and abilities
	lacks       string   // the ability without which the case stopped
}

// stop is the panic that ends a case early.
type stop struct{}

const maxFaults = 3

func newRun(ctx context.Context, h Harness) *run {
	h.Prefix = cmp.Or(h.Prefix, "memgate_scratch_"+uuid.New()[:8])
	r := &run{ctx: ctx, h: h, foreignIDs: map[string]string{}, trace: &trace{Driver: h.Driver}}
	r.h.Driver = r.trace
	r.newIdentities()
	return r
}

func (r *run) perform(body func(*run)) {
	defer r.cleanUp()
	defer func() {
		if p := recover(); p != nil && p != (stop{}) {
			r.faults = append(r.faults, fmt.Errorf("panic: %v\n%s", p, debug.Stack()))
		}
	}()
	body(r)
}

func (r *run) cleanUp() {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.ctx), 2*time.Minute)
	defer cancel()
	for _, c := range r.opened {
		if err := c.Close(); err != nil {
			r.faults = append(r.faults, err)
		}
	}
	for _, name := range slices.Concat(r.made, r.links) {
		if err := r.h.Drop(ctx, name); err != nil {
			r.faults = append(r.faults, fmt.Errorf("drop %s: %w", name, err))
		}
	}
}

// check records a fault unless ok.
func (r *run) check(ok bool, format string, args ...any) {
	if ok {
		return
	}
	if len(r.faults) == 0 {
		r.calls = r.trace.String()
	}
	r.faults = append(r.faults, fmt.Errorf("%.2000s", fmt.Sprintf(format, args...)))
	if len(r.faults) == maxFaults {
		panic(stop{})
	}
}

// must ends the case if err is not nil.
func (r *run) must(err error) {
	if err != nil {
		r.check(false, "%v", err)
		panic(stop{})
	}
}

// has reports whether the driver has the optional interface whose call returned err.
func (r *run) has(ability string, err error) bool {
	if errors.Is(err, errors.ErrUnsupported) {
		r.omit(ability)
		return false
	}
	r.must(err)
	return true
}

func (r *run) omit(what string) {
	if !slices.Contains(r.omitted, what) {
		r.omitted = append(r.omitted, what)
	}
}

// needs skips the case unless the driver has that interface.
func (r *run) needs(ability string, err error) {
	if !r.has(ability, err) {
		r.skip(ability)
	}
}

// skip ends a case that can check nothing without an ability.
func (r *run) skip(ability string) {
	r.omit(ability)
	r.lacks = ability
	panic(stop{})
}

func (r *run) refused(what string, err, want error) {
	r.check(errors.Is(err, want), "%s: got the error %v, want %v", what, err, want)
}

// changes returns a check on the results of an operator's call.
func (r *run) changes(what string, want int) func(int, error) {
	return func(got int, err error) {
		r.must(err)
		r.check(got == want, "%s changed %d records, want %d", what, got, want)
	}
}

// collection returns a new name, to be dropped when the case ends.
func (r *run) collection() string {
	r.made = append(r.made, fmt.Sprintf("%s_%d", r.h.Prefix, len(r.made)))
	return r.made[len(r.made)-1]
}

// newIdentities gives the stores that are opened from now on tiers, links and conversations of their own.
func (r *run) newIdentities() {
	r.identities = r.collection()
	r.links = append(r.links, lineage.Companions(r.identities)...)
}

// store opens a new collection with the default options.
func (r *run) store() (*memgate.Store, string) {
	name := r.collection()
	return r.open(name, memgate.Options{}), name
}

func (r *run) open(name string, opts memgate.Options) *memgate.Store {
	return r.openOn(r.h.Driver, name, opts)
}

func (r *run) openOn(d driver.Driver, name string, opts memgate.Options) *memgate.Store {
	opts.IdentityCollection, opts.Adaptive, opts.Logger = r.identities, r.h.Adaptive, slog.New(slog.DiscardHandler)
	// No request depends on the clock, so a run can be recorded and replayed.
	opts.IdentityRefresh = cmp.Or(opts.IdentityRefresh, time.Hour)
	s, err := memgate.Open(r.ctx, d, name, &opts)
	r.must(err)
	r.opened = append(r.opened, s)
	return s
}

// raw opens a collection beneath the gate.
func (r *run) raw(name string) *backend.Collection {
	c, err := backend.Open(r.ctx, r.h.Driver, name)
	r.must(err)
	r.opened = append(r.opened, c)
	return c
}

func (r *run) view(s interface {
	Restrict(memgate.Scope) (*memgate.View, error)
}, scope memgate.Scope,
) *memgate.View {
	v, err := s.Restrict(scope)
	r.must(err)
	return v
}

// as returns a context with an author, or with none if it is empty.
func (r *run) as(author string) context.Context {
	if author == "" {
		return r.ctx
	}
	return memgate.WithAuthor(r.ctx, author)
}

// unlimited is the scope of a view that lacks only the operator's calls.
var unlimited = memgate.Scope{MaxTrust: trust.System}

// everything is a filter that has a test, and that no record of the suite fails.
var everything = filter.Not(memgate.ByID("no such record"))
