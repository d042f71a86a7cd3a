package conformance_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/memgate/memgate/conformance"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/examples/newbackend"
	"github.com/memgate/memgate/internal/harness"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/sqlite"
)

func named(t *testing.T, name string) conformance.Case {
	t.Helper()
	return testserver.Named(t, name)[0]
}

// The plan is the same on every backend, so this quick one gets all of the floods.
func TestAdaptiveInMemory(t *testing.T) {
	h := harness.Through(new(newbackend.Database))
	h.Adaptive = true
	testserver.RunCases(t, h, testserver.Searching(t))
}

func TestOnlyAnUnsupportedFixtureIsSkipped(t *testing.T) {
	h := harness.Through(sqlite.New(":memory:"))
	seed := h.Seed
	h.Seed = func(ctx context.Context, name string, rows []conformance.Row) error {
		if rows[0].Metadata["trust"] == true {
			return errors.ErrUnsupported
		}
		return seed(ctx, name, rows)
	}
	c := named(t, "03-unknown-fails-closed/other-types")
	if skipped, err := c.Check(t.Context(), h); err != nil || !slices.Equal(skipped, []string{"the label true"}) {
		t.Errorf("got %q and %v", skipped, err)
	}
	h.Seed = func(context.Context, string, []conformance.Row) error { return errors.ErrUnsupported }
	if _, err := named(t, "02-legacy/no-label").Check(t.Context(), h); err == nil {
		t.Error("a harness that seeds nothing passed")
	}
}

func TestACaseDropsWhatItMade(t *testing.T) {
	h := harness.Through(sqlite.New(":memory:"))
	var dropped []string
	h.Prefix, h.Drop = "x", func(_ context.Context, name string) error {
		dropped = append(dropped, name)
		return nil
	}
	if _, err := named(t, "04-tiers-live-on-identities/set-tier").Check(t.Context(), h); err != nil || !slices.Equal(dropped, []string{"x_0", "x_1", "x_0_links", "x_0_conversations"}) {
		t.Errorf("dropped %q, with the error %v", dropped, err)
	}
}

func TestACasesNumberIsThatInItsName(t *testing.T) {
	for _, c := range conformance.Cases() {
		prefix := fmt.Sprintf("%02d-", c.Number)
		if c.Number == 0 {
			prefix = "driver/"
		}
		if !strings.HasPrefix(c.Name, prefix) || c.Kind != conformance.Scale && (c.Kind == conformance.Contract) != (c.Number == 0) {
			t.Errorf("%s has the number %d and the kind %d", c.Name, c.Number, c.Kind)
		}
	}
}

func TestASearchThatFailsOnlyBesideAWriteIsNoticed(t *testing.T) {
	var deleted atomic.Bool
	h := brokenHarness(broken{
		delete: func(ctx context.Context, c collection, ids []string) error {
			deleted.Store(true)
			return c.Delete(ctx, ids)
		},
		search: func(ctx context.Context, c collection, q driver.Query) (driver.Page, error) {
			if deleted.Load() {
				return driver.Page{Done: true}, nil
			}
			return c.Search(ctx, q)
		},
	})
	_, err := named(t, "09-native-then-judged/concurrent-writes").Check(t.Context(), h)
	if err == nil || !strings.Contains(err.Error(), "a gated search returned []") {
		t.Errorf("got %v", err)
	}
}

func results(t *testing.T, h conformance.Harness, cases []conformance.Case) []conformance.Result {
	return slices.Collect(conformance.Results(t.Context(), h, cases))
}

func TestAFaultInTheContractIsOneFailure(t *testing.T) {
	h := brokenHarness(broken{get: func(context.Context, collection, driver.Query) ([]driver.Row, error) { return nil, nil }})
	all := results(t, h, conformance.Cases())
	if len(all) != len(conformance.Cases()) || all[0].Err == nil {
		t.Fatalf("there are %d results, and the first is %+v", len(all), all[0])
	}
	for _, r := range all[1:] {
		if r.Err != nil || r.Skipped != "it waits for "+all[0].Name+" to pass" {
			t.Errorf("got %+v", r)
		}
	}
	if err := conformance.Check(t.Context(), h); err == nil || strings.Count(err.Error(), "driver/") != 1 {
		t.Errorf("Check returned %v", err)
	}
}

func TestOtherFailuresAreAllReported(t *testing.T) {
	h := brokenHarness(broken{})
	h.Seed = func(context.Context, string, []conformance.Row) error { return errors.New("no seeds") }
	all := results(t, h, testserver.Rules(2))
	if len(all) < 2 || slices.ContainsFunc(all, func(r conformance.Result) bool { return r.Err == nil }) {
		t.Errorf("got %+v", all)
	}
}

func TestAFailureSaysWhatToMend(t *testing.T) {
	for name, parts := range map[string][]string{
		"patches 512 rows":             {"a call takes Info.MaxBatch rows", "after a Patch of 1000 rows, Get returned 488 of 1000 rows wrong", `"a":"put 512"`, `"a":"Patch 512"`, ".Patch(1000 rows"},
		"whole floats become integers": {"float64(1) never as int64(1)", `got  {"a":"1", "amount":int64(1)`, `want {"a":"1", "amount":float64(1)`},
		"patch reads and then writes":  {"cannot read the row and then store it", "overlapped a Patch"},
		"keeps 512 values":             {"never cut it", "Get returned 52 rows, want all 201", "its longest list has 2000 values"},
		"hides legacy":                 {"ranks at LegacyTrust", "want map[", "IS MISSING", ".Search(limit ", "returned Done, and no rows"},
	} {
		_, err := named(t, faults[name].fails).Check(t.Context(), brokenHarness(faults[name].driver))
		for _, part := range parts {
			if err == nil || !strings.Contains(err.Error(), part) {
				t.Errorf("%s: there is no %q in\n%v", name, part, err)
			}
		}
	}
}

func TestACaseThatChecksNothingIsSkipped(t *testing.T) {
	all := results(t, harness.Through(new(newbackend.Database)), testserver.Named(t, "driver/describe", "driver/swap"))
	want := []conformance.Result{
		{Name: "driver/describe", Omitted: []string{"driver.Lister"}},
		{Name: "driver/swap", Skipped: "the driver lacks driver.Swapper", Omitted: []string{"driver.Swapper"}},
	}
	if !reflect.DeepEqual(all, want) {
		t.Errorf("got %+v", all)
	}
}
