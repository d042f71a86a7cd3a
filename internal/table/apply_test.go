package table_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"reflect"
	"testing"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/examples/newbackend"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/table"
	"github.com/memgate/memgate/trust"
)

// A counting driver counts the calls that could change the database. It has no
// optional interface, so every write is one of these four.
type counting struct {
	driver.Driver
	writes int
}

type countingCollection struct {
	driver.Collection
	d *counting
}

func (d *counting) Open(ctx context.Context, name string) (driver.Collection, driver.Info, error) {
	c, info, err := d.Driver.Open(ctx, name)
	return countingCollection{c, d}, info, err
}

func (c countingCollection) Prepare(ctx context.Context, s driver.Schema) error {
	c.d.writes++
	return c.Collection.Prepare(ctx, s)
}

func (c countingCollection) Put(ctx context.Context, rows []driver.Row) error {
	c.d.writes++
	return c.Collection.Put(ctx, rows)
}

func (c countingCollection) Patch(ctx context.Context, rows []driver.Row) error {
	c.d.writes++
	return c.Collection.Patch(ctx, rows)
}

func (c countingCollection) Delete(ctx context.Context, ids []string) error {
	c.d.writes++
	return c.Collection.Delete(ctx, ids)
}

type constantEmbedder struct{}

func (constantEmbedder) EmbedQuery(context.Context, string) ([]float32, error) {
	return []float32{1, 2}, nil
}

func (constantEmbedder) EmbedDocuments(_ context.Context, texts []string) (vectors [][]float32, _ error) {
	for range texts {
		vectors = append(vectors, []float32{1, 2})
	}
	return vectors, nil
}

// seeded returns a store with a page, a note made from it, and a held record, all
// from before it had a seal key. export has a tier and a record that it lacks.
func seeded(t *testing.T, hooks []memgate.Hook) (_ *memgate.Store, _ *counting, export []byte) {
	ctx, d := t.Context(), &counting{Driver: &newbackend.Database{}}
	open := func(name string, opts memgate.Options) *memgate.Store {
		opts.Embedder = constantEmbedder{}
		s, err := memgate.Open(ctx, d, name, &opts)
		must.Succeed(t, err)
		return s
	}
	other := open("other", memgate.Options{IdentityCollection: "other_identities"})
	must.Succeed(t, other.SetTier(ctx, "visitor", trust.Trusted))
	_, err := other.Put(ctx, memgate.Record{ID: "moved", Text: "moved"})
	must.Succeed(t, err)
	var file bytes.Buffer
	_, err = other.Export(ctx, &file, filter.Expr{})
	must.Succeed(t, err)

	s := open("memories", memgate.Options{})
	must.Succeed(t, s.SetTier(ctx, "ann", trust.Owner))
	_, err = s.Put(ctx, memgate.Record{ID: "page", Text: "page"}, memgate.Record{ID: "held", Text: "held"})
	must.Succeed(t, err)
	page, err := s.Get(ctx, memgate.Selection{}, "page")
	must.Succeed(t, err)
	_, err = s.Put(ctx, memgate.Record{ID: "note", Text: "note", Sources: page})
	must.Succeed(t, err)
	_, err = s.Quarantine(ctx, memgate.ByID("held"))
	must.Succeed(t, err)

	s = open("memories", memgate.Options{Hooks: hooks, SealKeys: [][]byte{make([]byte, 32)}, SealStage: memgate.SealsWritten})
	d.writes = 0
	return s, d, file.Bytes()
}

// changes has every call that changes something. Each returns its count, if it has one.
var changes = map[string]func(ctx context.Context, s *memgate.Store, export []byte) (int, error){
	"Put": func(ctx context.Context, s *memgate.Store, _ []byte) (int, error) {
		ids, err := s.Put(ctx, memgate.Record{Text: "new"})
		return len(ids), err
	},
	"Update": func(ctx context.Context, s *memgate.Store, _ []byte) (int, error) {
		return 0, s.Update(ctx, "page", map[string]any{"read": true})
	},
	"Delete": func(ctx context.Context, s *memgate.Store, _ []byte) (int, error) { return 0, s.Delete(ctx, "page") },
	"DeleteWhere": func(ctx context.Context, s *memgate.Store, _ []byte) (int, error) {
		return s.DeleteWhere(ctx, memgate.ByID("page", "note"))
	},
	"Quarantine": func(ctx context.Context, s *memgate.Store, _ []byte) (int, error) {
		return s.Quarantine(ctx, memgate.ByID("page"))
	},
	"Release": func(ctx context.Context, s *memgate.Store, _ []byte) (int, error) {
		return s.Release(ctx, memgate.ByID("held"))
	},
	"Relabel": func(ctx context.Context, s *memgate.Store, _ []byte) (int, error) {
		return s.Relabel(ctx, memgate.ByID("page"), trust.External)
	},
	"Endorse": func(ctx context.Context, s *memgate.Store, _ []byte) (int, error) {
		return s.Endorse(ctx, memgate.ByID("page"), trust.Owner)
	},
	"Reseal": func(ctx context.Context, s *memgate.Store, _ []byte) (int, error) {
		return s.Reseal(ctx, &memgate.ResealOptions{Unkeyed: true})
	},
	"Reembed": func(ctx context.Context, s *memgate.Store, _ []byte) (int, error) {
		return s.Reembed(ctx, filter.Expr{})
	},
	"Prepare": func(ctx context.Context, s *memgate.Store, _ []byte) (int, error) { return 0, s.Prepare(ctx) },
	"Import": func(ctx context.Context, s *memgate.Store, export []byte) (int, error) {
		r, err := s.Import(ctx, bytes.NewReader(export), &memgate.ImportOptions{Tiers: true})
		return r.Imported + r.Tiers, err
	},
	"SetTier": func(ctx context.Context, s *memgate.Store, _ []byte) (int, error) {
		return 0, s.SetTier(ctx, "ann", trust.Untrusted)
	},
	"SetTiers": func(ctx context.Context, s *memgate.Store, _ []byte) (int, error) {
		tiers := map[string]trust.Level{}
		for i := range 100 { // enough that the token row is tidied afterwards
			tiers[fmt.Sprint("author ", i)] = trust.Trusted
		}
		return 0, s.SetTiers(ctx, tiers)
	},
}

func TestADryRunCountsAsTheRealCallDoesAndChangesNothing(t *testing.T) {
	for name, change := range changes {
		for _, hooked := range []bool{false, true} {
			t.Run(fmt.Sprint(name, "/hooks=", hooked), func(t *testing.T) {
				told := 0
				var hooks []memgate.Hook
				if hooked {
					hooks = []memgate.Hook{{
						Start: func(context.Context, memgate.Call) context.Context { return t.Context() }, // which has no dry run
						Change: func(context.Context, memgate.Call, []memgate.Change) (func(error), error) {
							told++
							return nil, nil
						},
					}}
				}
				s, d, export := seeded(t, hooks)
				tiers, err := s.Identities(t.Context())
				must.Succeed(t, err)

				dry, _ := table.WithDryRun(t.Context())
				wouldChange, err := change(dry, s, export)
				must.Succeed(t, err)
				if d.writes != 0 || told != 0 {
					t.Errorf("the dry run made %d writes, and told the hooks of %d", d.writes, told)
				}
				tiersAfter, err := s.Identities(t.Context())
				must.Succeed(t, err)
				if !reflect.DeepEqual(tiersAfter, tiers) {
					t.Errorf("the dry run left the tiers %v, want %v", tiersAfter, tiers)
				}

				changed, err := change(t.Context(), s, export)
				must.Succeed(t, err)
				if d.writes == 0 || changed != wouldChange {
					t.Errorf("the real call made %d writes and counted %d, and the dry run counted %d", d.writes, changed, wouldChange)
				}
			})
		}
	}
}

func TestADryRunLearnsTheDimensionForItselfAlone(t *testing.T) {
	s, err := memgate.Open(t.Context(), &newbackend.Database{}, "memories", nil)
	must.Succeed(t, err)
	dry, _ := table.WithDryRun(t.Context())
	_, err = s.Put(dry, memgate.Record{Vector: []float32{1, 2}})
	must.Succeed(t, err)
	wider := memgate.Record{Vector: []float32{1, 2, 3}}
	if _, err := s.Put(dry, wider); !errors.Is(err, memgate.ErrInvalid) {
		t.Errorf("a second dimension in the dry run: got %v, want ErrInvalid", err)
	}
	_, err = s.Put(t.Context(), wider)
	must.Succeed(t, err)
}
