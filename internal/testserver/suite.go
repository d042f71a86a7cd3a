package testserver

import (
	"slices"
	"testing"

	"github.com/memgate/memgate/conformance"
)

// The whole suite runs once on each backend. A variant of a backend, such as another
// transport or option, runs only the cases that it can affect. These functions choose them.

// RunCases runs each case that is in one of the lists, in the suite's order.
func RunCases(t *testing.T, h conformance.Harness, lists ...[]conformance.Case) {
	t.Helper()
	conformance.RunCases(t, h, Union(lists...))
}

// Union returns each case that is in one of the lists, in the suite's order.
func Union(lists ...[]conformance.Case) []conformance.Case {
	chosen := map[string]bool{}
	for _, c := range slices.Concat(lists...) {
		chosen[c.Name] = true
	}
	return Where(func(c conformance.Case) bool { return chosen[c.Name] })
}

// Where returns the cases that keep accepts.
func Where(keep func(conformance.Case) bool) []conformance.Case {
	return slices.DeleteFunc(conformance.Cases(), func(c conformance.Case) bool { return !keep(c) })
}

// Contract returns the cases of that kind.
func Contract() []conformance.Case {
	return Where(func(c conformance.Case) bool { return c.Kind == conformance.Contract })
}

// Rules returns the cases of the rules with these numbers, without those of scale.
func Rules(numbers ...int) []conformance.Case {
	return Where(func(c conformance.Case) bool { return c.Kind == conformance.Rule && slices.Contains(numbers, c.Number) })
}

// Scale returns the cases of scale of the rules with these numbers. The contract's number is 0.
func Scale(numbers ...int) []conformance.Case {
	return Where(func(c conformance.Case) bool {
		return c.Kind == conformance.Scale && slices.Contains(numbers, c.Number)
	})
}

// Concurrent returns the cases that the race detector has work in.
func Concurrent() []conformance.Case {
	return Where(func(c conformance.Case) bool { return c.Concurrent })
}

// Named returns the cases with exactly these names, and fails the test if one is missing.
func Named(t *testing.T, names ...string) []conformance.Case {
	t.Helper()
	cases := Where(func(c conformance.Case) bool { return slices.Contains(names, c.Name) })
	if len(cases) != len(names) {
		t.Fatalf("the suite has only %d of the cases %q", len(cases), names)
	}
	return cases
}

// manyFilters sends hundreds of filters, and takes as long as the rest of the contract.
const manyFilters = "driver/filters-never-select-less"

// EveryCall returns cases that between them use every call of a driver, beneath a store and
// through one. A variant that translates filters in its own way adds [Contract].
func EveryCall(t *testing.T) []conformance.Case {
	t.Helper()
	quick := slices.DeleteFunc(Contract(), func(c conformance.Case) bool { return c.Name == manyFilters })
	return Union(quick, Rules(2, 13), Named(t,
		"04-tiers-live-on-identities/set-tier", "09-native-then-judged/native", "21-quarantine/restores-exactly", "22-only-the-operator-raises/relabel"))
}

// IfLong returns the cases in the long run, and otherwise none.
func IfLong(lists ...[]conformance.Case) []conformance.Case {
	if !Long() {
		return nil
	}
	return Union(lists...)
}

// RunAdaptive runs the cases whose outcome a search plan could change, with Options.Adaptive.
// The plan is the same on every backend, so a server gets all of [Searching] only in the long run.
func RunAdaptive(t *testing.T, h conformance.Harness) {
	t.Helper()
	h.Adaptive = true
	RunCases(t, h, Rules(2, 9, 11), Named(t, "10-no-starvation/flood-of-low-labels"), IfLong(Searching(t)))
}

// Searching returns every case that depends on how a search is planned.
func Searching(t *testing.T) []conformance.Case {
	t.Helper()
	return Union(EveryCall(t), Rules(1, 3, 8, 9, 10, 11, 16, 21), Scale(10, 23))
}
