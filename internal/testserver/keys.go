package testserver

import (
	"errors"
	"testing"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/conformance"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/trust"
)

// CheckKeys checks a server through a key that may do anything, one that may only
// read, and ones that it does not know.
func CheckKeys(t *testing.T, admin conformance.Harness, readOnly driver.Driver, wrong ...driver.Driver) {
	t.Helper()
	ctx, name, opts := t.Context(), Scratch(t, admin), memgate.Options{IdentityCollection: Scratch(t, admin)}
	denied := func(what string, err error) {
		t.Helper()
		if !errors.Is(err, memgate.ErrDenied) || !errors.Is(err, memgate.ErrUnavailable) {
			t.Errorf("%s: got %v, want ErrDenied and ErrUnavailable", what, err)
		}
	}
	for _, d := range wrong {
		_, err := memgate.Open(ctx, d, name, &opts)
		denied("Open with a wrong key", err)
	}

	record := memgate.Record{ID: "note", Text: "x", Vector: []float32{1, 0}}
	writes := func(s *memgate.Store) {
		_, err := s.Put(ctx, memgate.Record{Text: "x", Vector: record.Vector})
		denied("Put", err)
		denied("SetTier", s.SetTier(ctx, "ann", trust.Untrusted))
	}
	reader := conformance.Harness{Driver: readOnly}
	writes(Open(t, reader, name, opts)) // these would create the collections

	operator := Open(t, admin, name, opts)
	_, err := operator.Put(memgate.WithAuthor(ctx, "ann"), record)
	must.Succeed(t, err)
	must.Succeed(t, operator.SetTier(ctx, "ann", trust.Owner))
	s := Open(t, reader, name, opts)
	writes(s)
	_, err = s.Quarantine(ctx, memgate.ByID("note"))
	denied("Quarantine", err)
	denied("Delete", s.Delete(ctx, "note"))

	owners := memgate.Selection{MinTrust: trust.Owner}
	found, searchErr := s.Search(ctx, memgate.Query{Vector: record.Vector, MinTrust: trust.Owner})
	got, err := s.Get(ctx, owners, "note")
	for hit, listErr := range s.List(ctx, owners) {
		got, err = append(got, hit), errors.Join(err, listErr)
	}
	err = errors.Join(err, searchErr)
	if err != nil || len(found) != 1 || len(got) != 2 {
		t.Errorf("with the key that reads, Search gave %d records, and Get and List %d: %v", len(found), len(got), err)
	}
}
