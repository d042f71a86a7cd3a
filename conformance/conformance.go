// Package conformance proves that memgate's rules hold on a backend.
//
// A backend joins with one call:
//
//	conformance.Run(t, conformance.Harness{Driver: d, Seed: seed, Drop: drop})
//
// Cases are named after the rules in docs/trust-model.md. They test through a
// store and also beneath it, since the store's re-check would hide a driver
// that filters nothing. They touch only collections that they make, and drop them.
//
// The cases named "driver/" check the contract, and come first. All the others rely
// on it, so the first of them to fail is the last case to run.
package conformance

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"testing"

	"github.com/memgate/memgate/driver"
)

// Harness is what the suite needs of a backend.
type Harness struct {
	Driver driver.Driver
	// Seed adds rows as another program would: with the vendor's client and its
	// default schema, creating the collection if it is missing. It returns
	// [errors.ErrUnsupported] for a value that the backend cannot store, and
	// then only that fixture is skipped.
	Seed func(ctx context.Context, collection string, rows []Row) error
	// Drop removes a collection. A missing one is no error.
	Drop func(ctx context.Context, collection string) error

	// Prefix starts the names of the collections. By default it is random.
	Prefix string
	// Adaptive runs the cases with memgate's Options.Adaptive.
	Adaptive bool
}

// Row is a record that memgate did not write.
type Row struct {
	// ID is a UUID that no row has yet, or the id of a row that was deleted.
	ID string
	// Text goes where the driver's default layout keeps it. If it is empty,
	// the row has no text field.
	Text   string
	Vector []float32
	// Metadata is nil for null metadata. Its values are as in [driver.Row].
	Metadata map[string]any
}

// Kind says what a [Case] is for, so that a backend's variants can run only some.
type Kind int

const (
	// Rule checks one of memgate's rules through a store.
	Rule Kind = iota
	// Contract checks a promise of package driver.
	Contract
	// Scale checks a rule or a promise with very many rows or calls. These take most of the time.
	Scale
)

// Case is one check of one rule.
type Case struct {
	// Name is the rule, a slash, and what is checked: "02-legacy/no-label".
	Name string
	Kind Kind
	// Number is the rule's number, or 0 for a promise of package driver.
	Number int
	// Concurrent says that the case makes calls from several goroutines at once.
	Concurrent bool

	text string // the rule in words, which a failure quotes
	body func(*run)
}

// Cases returns the suite, in order. Later releases add cases.
func Cases() []Case {
	var all []Case
	for _, c := range contract {
		c.Name = "driver/" + c.Name
		all = append(all, c)
	}
	for i, rule := range rules {
		for _, c := range rule.cases {
			c.Name, c.Number, c.text = rule.name+"/"+c.Name, i+1, rule.text
			all = append(all, c)
		}
	}
	return all
}

// Check runs the case. skipped names the fixtures that the backend cannot store,
// and the optional interfaces that the driver lacks.
func (c Case) Check(ctx context.Context, h Harness) (skipped []string, err error) {
	result := c.result(ctx, h)
	return result.Omitted, result.Err
}

func (c Case) result(ctx context.Context, h Harness) Result {
	if h.Driver == nil || h.Seed == nil || h.Drop == nil || c.body == nil {
		return Result{Name: c.Name, Err: errors.New("conformance: a case needs to come from Cases, and a harness its Driver, Seed and Drop")}
	}
	r := newRun(ctx, h)
	r.perform(c.body)
	result := Result{Name: c.Name, Omitted: r.omitted}
	switch {
	case len(r.faults) > 0 && r.calls != "":
		r.faults = append(r.faults, errors.New("the driver's last calls before the first fault, oldest first:"+r.calls))
		fallthrough
	case len(r.faults) > 0:
		result.Err = fmt.Errorf("%s: %s\n%w", c.Name, c.text, errors.Join(r.faults...))
	case r.lacks != "":
		result.Skipped = "the driver lacks " + r.lacks
	}
	return result
}

// Result is what became of one case. It passed if Err is nil and Skipped is empty.
type Result struct {
	Name string
	// Err gives the rule, what was returned and expected, and the driver's last calls.
	Err error
	// Skipped says why the case checked nothing.
	Skipped string
	// Omitted names the fixtures that the backend cannot store, and the abilities that the driver lacks.
	Omitted []string
}

// A sequence runs cases until one finds a fault in the contract.
type sequence struct {
	h      Harness
	broken string // that case's name
}

func (s *sequence) next(ctx context.Context, c Case) Result {
	if s.broken != "" {
		return Result{Name: c.Name, Skipped: "it waits for " + s.broken + " to pass"}
	}
	result := c.result(ctx, s.h)
	if result.Err != nil && c.Number == 0 {
		s.broken = c.Name
	}
	return result
}

// Results runs cases in order, and yields a result for each until ctx ends.
func Results(ctx context.Context, h Harness, cases []Case) iter.Seq[Result] {
	return func(yield func(Result) bool) {
		s := sequence{h: h}
		for _, c := range cases {
			if ctx.Err() != nil || !yield(s.next(ctx, c)) {
				return
			}
		}
	}
}

// Check runs the suite, and returns all of its failures.
func Check(ctx context.Context, h Harness) error {
	var failures []error
	for result := range Results(ctx, h, Cases()) {
		failures = append(failures, result.Err)
	}
	return errors.Join(append(failures, ctx.Err())...)
}

// Run runs each case of the suite as a subtest of t.
func Run(t *testing.T, h Harness) {
	t.Helper()
	RunCases(t, h, Cases())
}

// RunCases is Run for some of the cases.
func RunCases(t *testing.T, h Harness, cases []Case) {
	t.Helper()
	s := sequence{h: h}
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			result := s.next(t.Context(), c)
			if result.Skipped != "" {
				t.Skip(result.Skipped)
			}
			for _, what := range result.Omitted {
				t.Logf("skipped %q: the backend cannot store it, or the driver lacks it", what)
			}
			if result.Err != nil {
				t.Error(result.Err)
			}
		})
	}
}
