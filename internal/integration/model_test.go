package integration

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/conformance"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/harness"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/internal/uuid"
	"github.com/memgate/memgate/sqlite"
	"github.com/memgate/memgate/trust"
)

var (
	modelIDs = []string{uuid.Named("a"), uuid.Named("b"), uuid.Named("c"), uuid.Named("d"), uuid.Named("e"), uuid.Named("f"), uuid.Named("g")}
	anID     = rapid.SampledFrom(modelIDs)
	aLevel   = rapid.SampledFrom(trust.Levels())
	anAuthor = rapid.SampledFrom([]string{"", "ann", "bob"})
)

// A machine applies each step to a store and to the model.
type machine struct {
	model
	ctx          context.Context
	h            conformance.Harness
	name         string
	store        *memgate.Store
	raw          *backend.Collection
	conversation *memgate.Conversation
	seen         memory
	held         []heldHit // read earlier, to be cited later
	writes       int
	latest       *note // of the conversation's writes, which the next one reads again
	// No id is both: a source of another record, and quarantined or lowered.
	cited, contained map[string]bool
}

type heldHit struct {
	hit    memgate.Hit
	memory memory
}

type restricter interface {
	memgate.TrustAwareStore
	Restrict(memgate.Scope) (*memgate.View, error)
}

// handle draws the store, the conversation, or a view of either.
func (m *machine) handle(t *rapid.T) (_ context.Context, _ memgate.TrustAwareStore, c caller, talking bool) {
	ctx, s := m.ctx, restricter(m.store)
	c = caller{author: anAuthor.Draw(t, "author"), limit: trust.System, operator: true, seen: memory{level: trust.System}}
	talking = rapid.IntRange(0, 3).Draw(t, "conversation") == 3
	if talking {
		s, c.seen, c.operator = m.conversation, m.seen, false
		if m.latest != nil {
			c.seen = c.seen.plus(memory{level: trust.System, sources: []*note{m.latest}})
		}
	}
	if c.author != "" {
		ctx = memgate.WithAuthor(ctx, c.author)
	}
	if rapid.IntRange(0, 3).Draw(t, "view") < 3 {
		return ctx, s, c, talking
	}
	c.limit, c.user, c.operator = aLevel.Draw(t, "MaxTrust"), rapid.SampledFrom([]string{"u1", "u2"}).Draw(t, "user"), false
	view, err := s.Restrict(memgate.Scope{MaxTrust: c.limit, Metadata: map[string]string{"user": c.user}})
	must.Succeed(t, err)
	return ctx, view, c, talking
}

func agree(t *rapid.T, allowed bool, err error) {
	if allowed && err != nil || !allowed && !errors.Is(err, memgate.ErrProtected) {
		t.Fatalf("the model allows it: %v; the store says %v", allowed, err)
	}
}

func (m *machine) content() (string, []float32) {
	m.writes++
	return fmt.Sprint("text ", m.writes), []float32{1, float32(m.writes%7) + 1, float32(m.writes) / 10}
}

func (m *machine) write(t *rapid.T) {
	ctx, s, c, talking := m.handle(t)
	r, from := memgate.Record{ID: anID.Draw(t, "id")}, memory{level: trust.System}
	if talking {
		m.cite(t, r.ID)
	}
	r.Text, r.Vector = m.content()
	if rapid.Bool().Draw(t, "labelled") {
		r.Trust = aLevel.Draw(t, "label")
	}
	for _, source := range m.held[max(len(m.held)-rapid.IntRange(0, 2).Draw(t, "sources"), 0):] {
		if source.hit.ID != r.ID {
			r.Sources, from = append(r.Sources, source.hit), from.plus(source.memory)
		}
	}
	allowed := m.put(c, r.ID, r.Text, r.Trust, from)
	agree(t, allowed, errOf(s.Put(ctx, r)))
	if allowed && talking {
		read := m.read(r.ID)
		m.latest, read.sources = m.notes[r.ID], nil
		m.seen = m.seen.plus(read)
	}
}

func (m *machine) cite(t *rapid.T, id string) {
	if m.contained[id] {
		t.Skip("the id has been quarantined or lowered")
	}
	m.cited[id] = true
}

func (m *machine) contain(t *rapid.T, id string) {
	if m.cited[id] {
		t.Skip("the id has been cited")
	}
	m.contained[id] = true
}

func (m *machine) get(t *rapid.T) {
	ctx, s, c, talking := m.handle(t)
	id := anID.Draw(t, "id")
	m.cite(t, id)
	hits, err := s.Get(ctx, memgate.Selection{}, id)
	must.Succeed(t, err)
	if n := m.notes[id]; (n != nil && (c.user == "" || c.user == n.user)) != (len(hits) == 1) {
		t.Fatalf("Get gave %+v for %+v", hits, n)
	}
	for _, h := range hits {
		if m.held = append(m.held, heldHit{h, m.read(id)}); talking {
			m.seen = m.seen.plus(m.read(id))
		}
	}
}

// foreign replaces a row with the vendor's client: wholly, or only its text.
func (m *machine) foreign(t *rapid.T) {
	row := conformance.Row{ID: anID.Draw(t, "id")}
	if m.contained[row.ID] {
		t.Skip("the row would count as made from a record that has been quarantined or lowered")
	}
	row.Text, row.Vector = m.content()
	n, label := &note{kind: legacy, label: trust.Trusted}, aLevel.Draw(t, "label")
	switch how := rapid.SampledFrom([]string{"reword", "legacy", "labelled", "unknown"}).Draw(t, "how"); {
	case how == "reword" && m.notes[row.ID] != nil:
		rows, err := m.raw.Get(m.ctx, driver.Query{IDs: []string{row.ID}})
		must.Succeed(t, err)
		row.Metadata, n = rows[0].Fields, new(*m.notes[row.ID])
		delete(row.Metadata, m.raw.Info.Layout.Text)
		if n.hasStamp {
			n.kind = flawed
		}
	case how == "labelled":
		row.Metadata, n = map[string]any{"trust": string(label)}, &note{kind: labelled, label: label}
	case how == "unknown":
		row.Metadata, n = map[string]any{"trust": "very " + string(label)}, &note{kind: flawed}
	}
	n.id, n.text, m.notes[row.ID] = row.ID, row.Text, n
	must.Succeed(t, m.raw.Delete(m.ctx, []string{row.ID}))
	must.Succeed(t, m.h.Seed(m.ctx, m.name, []conformance.Row{row}))
}

func (m *machine) actions() map[string]func(*rapid.T) {
	return map[string]func(*rapid.T){
		"": m.check, "write": m.write, "write again": m.write, "write more": m.write, "get": m.get, "get again": m.get, "foreign": m.foreign,
		"delete": func(t *rapid.T) {
			ctx, s, c, _ := m.handle(t)
			id := anID.Draw(t, "id")
			agree(t, m.delete(c, id), s.Delete(ctx, id))
		},
		"set tier": func(t *rapid.T) {
			author, tier := rapid.SampledFrom([]string{"ann", "bob"}).Draw(t, "author"), aLevel.Draw(t, "tier")
			m.tiers[author] = tier
			must.Succeed(t, m.store.SetTier(m.ctx, author, tier))
		},
		"relabel or endorse": func(t *rapid.T) {
			id, label, endorse, call := anID.Draw(t, "id"), aLevel.Draw(t, "label"), rapid.Bool().Draw(t, "endorse"), m.store.Relabel
			if n := m.notes[id]; n != nil && (n.kind == flawed || !label.AtLeast(n.label)) {
				m.contain(t, id)
			}
			m.relabel(id, label, endorse)
			if endorse {
				call = m.store.Endorse
			}
			must.Succeed(t, errOf(call(m.ctx, memgate.ByID(id), label)))
		},
		"quarantine": func(t *rapid.T) {
			id := anID.Draw(t, "id")
			m.contain(t, id)
			m.setHeld(id, true)
			must.Succeed(t, errOf(m.store.Quarantine(m.ctx, memgate.ByID(id))))
		},
		"release": func(t *rapid.T) {
			id := anID.Draw(t, "id")
			m.setHeld(id, false)
			must.Succeed(t, errOf(m.store.Release(m.ctx, memgate.ByID(id))))
		},
		"new conversation": func(*rapid.T) {
			m.conversation, m.seen, m.latest = m.store.Conversation(), memory{level: trust.System}, nil
		},
	}
}

// check is the invariant: every text reads at the model's trust, and no eligible one is lost.
func (m *machine) check(t *rapid.T) {
	minimum := aLevel.Draw(t, "MinTrust")
	found, err := m.store.Search(m.ctx, memgate.Query{Vector: []float32{1, 1, 1}, MinTrust: minimum})
	must.Succeed(t, err)
	all, err := m.store.Get(m.ctx, memgate.Selection{}, modelIDs...)
	must.Succeed(t, err)
	for _, h := range slices.Concat(found, all) {
		if n := m.notes[h.ID]; n == nil || n.text != h.Text || h.Trust.Compare(m.trust(n)) != 0 {
			t.Fatalf("the store has %+v, and the model %+v", h, n)
		}
	}
	eligible := slices.DeleteFunc(slices.Collect(maps.Values(m.notes)), func(n *note) bool { return !m.trust(n).AtLeast(minimum) })
	if len(all) != len(m.notes) || len(found) != len(eligible) {
		t.Fatalf("got %d of %d records, and %d of %d at %s", len(all), len(m.notes), len(found), len(eligible), minimum)
	}
}

func TestAgainstTheModel(t *testing.T) {
	onEach(t, backends, func(t *testing.T, name string) {
		runs, h := "150", harness.Through(sqlite.New(":memory:"))
		if name != "sqlite" {
			runs, h = "6", testserver.Dial(t, testserver.URL(t, name)).Harness
		}
		given := map[string]bool{}
		flag.Visit(func(f *flag.Flag) { given[f.Name] = true })
		for name, v := range map[string]string{"rapid.checks": runs, "rapid.seed": "1", "rapid.steps": "50", "rapid.nofailfile": "true"} {
			if !given[name] {
				must.Succeed(t, flag.Lookup(name).Value.Set(v))
			}
		}
		rapid.Check(t, func(rt *rapid.T) {
			m := &machine{model: model{map[string]*note{}, map[string]trust.Level{}}, ctx: t.Context(), h: h, name: testserver.Scratch(t, h)}
			m.store = testserver.Open(t, h, m.name, memgate.Options{IdentityRefresh: time.Hour})
			m.conversation, m.seen = m.store.Conversation(), memory{level: trust.System}
			m.cited, m.contained = map[string]bool{}, map[string]bool{}
			var err error
			m.raw, err = backend.Open(m.ctx, h.Driver, m.name)
			must.Succeed(rt, err)
			rt.Repeat(m.actions())
		})
	})
}
