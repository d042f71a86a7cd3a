package core_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/examples/newbackend"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/identity"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/trust"
)

// A stepper runs a call one request at a time.
type stepper struct {
	next chan error // what the next request fails with, or nil to make it
	over chan bool  // after each step, whether the call has returned
}

func step(d driver.Driver, call func(driver.Driver)) *stepper {
	s := &stepper{make(chan error), make(chan bool)}
	go func() {
		call(&altered{Driver: d, before: func(string, string, *driver.Query) error {
			s.over <- false
			return <-s.next
		}})
		s.over <- true
	}()
	<-s.over
	return s
}

// TestNoOrderOfWritersHidesATier interleaves the requests of three writers, one
// of which may replace the token row and leave no hints, or have one request fail.
// A store that has been reading throughout must then agree with a new one.
func TestNoOrderOfWritersHidesATier(t *testing.T) {
	ctx, always := t.Context(), &memgate.Options{IdentityRefresh: time.Nanosecond}
	for seed := range uint64(600) {
		rng, d := rand.New(rand.NewPCG(seed, 0)), &newbackend.Database{}
		reader := open(t, d, always)
		if seed%10 > 0 {
			must.Succeed(t, reader.SetTier(ctx, "first", trust.Owner))
		}
		var writers []*stepper
		for i := range 3 {
			writers = append(writers, step(d, func(d driver.Driver) {
				if i == 0 && seed%3 == 0 {
					setTierWithoutHints(ctx, d, "0")
				} else if s, err := memgate.Open(ctx, d, "memories", nil); err == nil {
					_ = s.SetTier(ctx, fmt.Sprint(i), trust.Untrusted) // it may be cut short
				}
			}))
		}
		for mayFail := seed%3 == 1; len(writers) > 0; {
			i, failure := rng.IntN(len(writers)), error(nil)
			if mayFail && rng.IntN(12) == 0 {
				failure, mayFail = errors.New("cut short"), false
			}
			writers[i].next <- failure
			if <-writers[i].over {
				writers = append(writers[:i], writers[i+1:]...)
			}
			if rng.IntN(4) == 0 {
				_, err := reader.Identities(ctx)
				must.Succeed(t, err)
			}
		}
		got, err := reader.Identities(ctx)
		must.Succeed(t, err)
		if want, err := open(t, d, nil).Identities(ctx); err != nil || !maps.Equal(got, want) || len(want) < 2 {
			t.Fatalf("seed %d: the running store has %v, and a new one %v (%v)", seed, got, want, err)
		}
	}
}

func TestASetTierThatDiesIsSeenByAllOrNone(t *testing.T) {
	outcomes := map[trust.Level]bool{}
	for requests := range 8 {
		db := &newbackend.Database{}
		running, d := open(t, db, &memgate.Options{IdentityRefresh: time.Nanosecond}), &altered{Driver: db}
		must.Succeed(t, running.SetTier(t.Context(), "eve", trust.Owner))
		write(t, running, "eve", "note", "")
		dying := open(t, d, nil)
		d.before = func(string, string, *driver.Query) error {
			requests--
			if requests < 0 {
				return errors.New("dead")
			}
			get(t, running, "note")
			return nil
		}
		_ = dying.SetTier(t.Context(), "eve", trust.Untrusted)
		listed, err := open(t, db, nil).Identities(t.Context())
		outcomes[listed["eve"]] = true
		if err != nil || get(t, running, "note").Trust != listed["eve"] {
			t.Errorf("a new store lists %v (%v), and the running one has %s", listed, err, get(t, running, "note").Trust)
		}
	}
	if len(outcomes) != 2 {
		t.Errorf("the outcomes were %v", outcomes)
	}
}

func setTierWithoutHints(ctx context.Context, d driver.Driver, author string) {
	c, _ := backend.Open(ctx, d, "memgate_identities")
	_ = c.Prepare(ctx, identity.Schema)
	_ = c.Put(ctx, []driver.Row{identity.Row(author, trust.Untrusted, stamp.Signer{})})
	_ = c.Put(ctx, []driver.Row{identity.TokenRow()})
}

func TestALoadOfTheTiersOutlivesItsCallers(t *testing.T) {
	d := &altered{Driver: &newbackend.Database{}}
	must.Succeed(t, open(t, d, nil).SetTier(t.Context(), "ann", trust.Owner))
	s, scans, proceed := open(t, d, nil), 0, make(chan bool)
	impatient, giveUp := context.WithCancel(t.Context())
	d.before = func(collection, call string, _ *driver.Query) error {
		if call == "Scan" && collection == "memgate_identities" {
			scans++
			giveUp()
			<-proceed
		}
		return nil
	}
	if _, err := s.Identities(impatient); !errors.Is(err, context.Canceled) {
		t.Errorf("the first caller got %v", err)
	}
	close(proceed)
	if tiers, err := s.Identities(t.Context()); err != nil || len(tiers) != 1 || scans != 1 {
		t.Errorf("the second caller got %v and %v, after %d loads", tiers, err, scans)
	}
}
