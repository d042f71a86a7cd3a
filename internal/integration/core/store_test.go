package core_test

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/harness"
	"github.com/memgate/memgate/internal/identity"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/sqlite"
	"github.com/memgate/memgate/trust"
)

var gated = memgate.Query{Vector: []float32{1, 0}, Limit: 2, MinTrust: trust.Trusted}

func oneRowAtATime(info *driver.Info) { info.MaxBatch = 1 }

// searches returns the driver calls that n gated searches make.
func searches(t *testing.T, d *altered, s *memgate.Store, n int) (calls []string) {
	t.Helper()
	d.before = func(_, call string, q *driver.Query) error {
		if q.Filter.IsZero() {
			call = "unfiltered " + call
		}
		calls = append(calls, call)
		return nil
	}
	for range n {
		hits, err := s.Search(t.Context(), gated)
		if err != nil || len(hits) != gated.Limit {
			t.Fatal(hits, err)
		}
	}
	d.before = nil
	return calls
}

func TestTheUsualSearchIsOneCall(t *testing.T) {
	d := &altered{Driver: sqlite.New(":memory:")}
	s := open(t, d, &memgate.Options{IdentityRefresh: time.Hour})
	for i, label := range []trust.Level{trust.Untrusted, trust.Trusted, trust.Owner} {
		write(t, s, "", fmt.Sprint(i), label)
	}
	if calls := searches(t, d, s, 1); !slices.Equal(calls, []string{"Search"}) {
		t.Errorf("the calls were %q", calls)
	}
}

func TestTheAdaptivePlanBacksOffUnderAFlood(t *testing.T) {
	d := &altered{Driver: sqlite.New(":memory:")}
	s := open(t, d, &memgate.Options{IdentityRefresh: time.Hour, Adaptive: true})
	_, err := s.Put(t.Context(), slices.Repeat([]memgate.Record{{Vector: []float32{1, 1}}}, 5)...)
	must.Succeed(t, err)
	if calls := searches(t, d, s, 3); !slices.Equal(calls, slices.Repeat([]string{"unfiltered Search"}, 3)) {
		t.Errorf("with all eligible, the calls were %q", calls)
	}
	flood, err := s.Put(t.Context(), slices.Repeat([]memgate.Record{{Vector: gated.Vector, Trust: trust.Untrusted}}, 20)...)
	must.Succeed(t, err)
	if calls := searches(t, d, s, 200); len(calls) > 210 {
		t.Errorf("200 searches under a flood made %d calls", len(calls))
	}
	must.Succeed(t, s.Delete(t.Context(), flood...))
	if calls := searches(t, d, s, 70); calls[len(calls)-1] != "unfiltered Search" {
		t.Error("the plan did not recover after the flood")
	}
}

func TestOneCallSeesOneSnapshotOfTheTiers(t *testing.T) {
	s := open(t, &altered{Driver: sqlite.New(":memory:"), info: oneRowAtATime}, nil)
	write(t, s, "ann", "a", "")
	write(t, s, "ann", "b", "")
	var got []trust.Level
	for h, err := range s.List(t.Context(), memgate.Selection{}) {
		must.Succeed(t, errors.Join(err, s.SetTier(t.Context(), "ann", trust.Owner)))
		got = append(got, h.Trust)
	}
	if !slices.Equal(got, []trust.Level{trust.Unclassified, trust.Unclassified}) {
		t.Errorf("one List gave %v", got)
	}
}

func TestARevocationThatAScanMissesStillHolds(t *testing.T) {
	d := &altered{Driver: sqlite.New(":memory:"), info: func(info *driver.Info) { info.ScansMayLag = func() bool { return true } }}
	s := open(t, d, nil)
	write(t, s, "eve", "note", "")
	write(t, s, "", "summary", "", get(t, s, "note"))
	must.Succeed(t, s.SetTier(t.Context(), "eve", trust.Untrusted))
	d.before = func(collection, call string, q *driver.Query) error {
		if collection == "memgate_identities" && call == "Scan" {
			q.Filter = filter.Missing(identity.KeyAuthor)
		}
		return nil
	}
	if got := levels(t, open(t, d, nil)); got["note"] != trust.Untrusted || got["summary"] != trust.Untrusted {
		t.Errorf("List gave %v", got)
	}
	if hits, err := open(t, d, nil).Search(t.Context(), memgate.Query{Vector: gated.Vector, MinTrust: trust.External}); len(hits) > 0 || err != nil {
		t.Errorf("Search gave %v, %v", hits, err)
	}
	if _, err := open(t, d, nil).Put(memgate.WithAuthor(t.Context(), "eve"), memgate.Record{Trust: trust.External}); !errors.Is(err, memgate.ErrProtected) {
		t.Errorf("Put gave %v", err)
	}
}

func TestAnInterruptedOperationCanBeRepeated(t *testing.T) {
	low := map[string]trust.Level{"a": trust.Untrusted, "b": trust.Untrusted, "c": trust.Untrusted}
	high := map[string]trust.Level{"a": trust.Trusted, "b": trust.Trusted, "c": trust.Trusted}
	// The filters of Quarantine and Release stop matching once their record has been changed.
	source := filter.And(memgate.ByID("a"), filter.Not(memgate.Quarantined()))
	quarantine := func(s *memgate.Store) (int, error) { return s.Quarantine(t.Context(), source) }
	for name, steps := range map[string][]func(*memgate.Store) (int, error){
		"Relabel": {func(s *memgate.Store) (int, error) { return s.Relabel(t.Context(), source, trust.Untrusted) }},
		"Quarantine and Release": {quarantine, func(s *memgate.Store) (int, error) {
			return s.Release(t.Context(), filter.And(memgate.ByID("a"), memgate.Quarantined()))
		}},
	} {
		for stopAt := range 3 {
			d := &altered{Driver: sqlite.New(":memory:"), info: oneRowAtATime}
			s := open(t, d, nil)
			write(t, s, "", "a", "")
			write(t, s, "", "c", "", get(t, s, "a"))
			write(t, s, "", "b", "", get(t, s, "c"))
			for i, step := range steps {
				patches := 0
				d.before = func(collection, call string, _ *driver.Query) error {
					if call == "Patch" && collection == "memories" {
						patches++
						if patches == stopAt+1 {
							return errors.New("cut off")
						}
					}
					return nil
				}
				first, failure := step(s)
				second, err := step(s)
				must.Succeed(t, err)
				want := []map[string]trust.Level{low, high}[i]
				if got := levels(t, s); !errors.Is(failure, memgate.ErrUnavailable) || first+second != 3 || !maps.Equal(got, want) {
					t.Errorf("%s, stopped after %d: %v, then %d+%d changed, leaving %v", name, stopAt, failure, first, second, got)
				}
			}
		}
	}
}

func TestProtectionIsAtomicWithinAStore(t *testing.T) {
	s := open(t, sqlite.New(":memory:"), nil)
	for round := range 20 {
		errs := make([]error, 4)
		var group sync.WaitGroup
		for i := range errs {
			group.Go(func() {
				_, errs[i] = s.Put(memgate.WithAuthor(t.Context(), fmt.Sprint(i)), memgate.Record{ID: fmt.Sprint(round)})
			})
		}
		group.Wait()
		if won := slices.DeleteFunc(errs, func(err error) bool { return errors.Is(err, memgate.ErrProtected) }); len(won) != 1 || won[0] != nil {
			t.Fatalf("of four strangers writing one id, those not refused got %v", won)
		}
	}
}

func TestAConversationShowsTheLatestSourcesAndKeepsThemAll(t *testing.T) {
	s := open(t, sqlite.New(":memory:"), nil)
	c := s.Conversation()
	must.Succeed(t, c.Observe(memgate.Hit{ID: "first", Trust: trust.External, Provenance: memgate.Provenance{Author: "eve"}}))
	for i := range 2500 {
		must.Succeed(t, c.Observe(memgate.Hit{ID: fmt.Sprint(i), Trust: trust.System}))
	}
	write(t, c, "", "note", "")
	p := get(t, s, "note").Provenance
	if len(p.Sources) != 32 || p.Sources[0].ID != "2499" || p.Label != "external" || !slices.Equal(p.SourceAuthors, []string{"eve"}) {
		t.Errorf("got %d sources from %v, the label %s and the authors %v", len(p.Sources), p.Sources[0], p.Label, p.SourceAuthors)
	}
	_, err := s.Quarantine(t.Context(), memgate.ByID("first"))
	must.Succeed(t, err)
	if got := get(t, s, "note").Provenance.QuarantinedBy; !slices.Equal(got, []string{"first"}) {
		t.Errorf("after a quarantine of its oldest source, the note is held by %q", got)
	}
}

func TestMissingIndexesAreLoggedOnce(t *testing.T) {
	var log bytes.Buffer
	d := &altered{Driver: sqlite.New(":memory:"), info: func(info *driver.Info) { info.Indexed = func(_, _ string) bool { return false } }}
	s := open(t, d, &memgate.Options{Logger: slog.New(slog.NewTextHandler(&log, nil))})
	for range 2 {
		_, err := s.Search(t.Context(), gated)
		must.Succeed(t, err)
	}
	if strings.Count(log.String(), "run Store.Prepare") != 1 {
		t.Errorf("the log is %q", log.String())
	}
}

func TestOpenRefusesBadOptions(t *testing.T) {
	for _, opts := range []memgate.Options{
		{IdentityRefresh: -1}, {IdentityCollection: "Memories"}, {Indexes: []string{"trust"}}, {Indexes: []string{""}},
		{Layout: memgate.Layout{Trust: "Text"}}, {Layout: memgate.Layout{Author: "memgate_author"}},
	} {
		if _, err := memgate.Open(t.Context(), sqlite.New(":memory:"), "memories", &opts); !errors.Is(err, memgate.ErrInvalid) {
			t.Errorf("%+v: got %v", opts, err)
		}
	}
	if _, err := memgate.Open(t.Context(), nil, "memories", nil); !errors.Is(err, memgate.ErrInvalid) {
		t.Errorf("no driver: got %v", err)
	}
}

func TestALabelWhereAnotherLayoutPutsItIsNotLegacy(t *testing.T) {
	d := harness.WithoutSettings(sqlite.New(":memory:"))
	flat, nested := open(t, d, nil), open(t, d, &memgate.Options{Layout: memgate.Layout{Metadata: "metadata"}})
	write(t, flat, "", "flat", trust.System)
	write(t, nested, "", "nested", trust.System)
	if a, b := get(t, flat, "nested"), get(t, nested, "flat"); a.Trust != trust.Untrusted || b.Trust != trust.Untrusted {
		t.Errorf("they rank %s and %s", a.Trust, b.Trust)
	}
}
