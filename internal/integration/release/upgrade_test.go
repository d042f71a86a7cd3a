package release

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/trust"
)

var errKilled = errors.New("killed")

// A mortal driver makes so many writes, and then fails them all.
type mortal struct {
	driver.Driver
	writes int
}

func (m *mortal) Open(ctx context.Context, name string) (driver.Collection, driver.Info, error) {
	c, info, err := m.Driver.Open(ctx, name)
	info.MaxBatch = 2 // so that it can die between any two rows of a case
	return mortalCollection{backend.Passing{Collection: c}, m}, info, err
}

func (m *mortal) write(f func() error) error {
	m.writes--
	if m.writes < 0 {
		return errKilled
	}
	return f()
}

type mortalCollection struct {
	backend.Passing
	*mortal
}

func (c mortalCollection) Put(ctx context.Context, rows []driver.Row) error {
	return c.write(func() error { return c.Collection.Put(ctx, rows) })
}

func (c mortalCollection) Patch(ctx context.Context, rows []driver.Row) error {
	return c.write(func() error { return c.Collection.Patch(ctx, rows) })
}

func (c mortalCollection) PatchIf(ctx context.Context, patches []driver.Patch) error {
	return c.write(func() error { return c.Passing.PatchIf(ctx, patches) })
}

func TestTheUpgradeCanBeKilledAtEachStep(t *testing.T) {
	writes := 0
	for killed := true; killed; writes++ {
		killed = false
		t.Run(fmt.Sprint(writes), func(t *testing.T) {
			onEachDatabase(t, func(t *testing.T, db database) {
				dying := db
				dying.driver = &mortal{db.driver, writes}
				err := dying.open(t, "notes").Prepare(t.Context())
				if !errors.Is(err, errKilled) {
					must.Succeed(t, err)
				}
				killed = killed || err != nil

				n := notesAsReleased(t, db.open(t, "notes"), db.sealed())
				n.release(memgate.ByID("left", "gone", "rumour"), "left", "late", "orphan", "rumour", "gossip-1", "gossip-2")
				_, err = n.store.Quarantine(t.Context(), memgate.ByID("talk-1", "gone", "rumour"))
				must.Succeed(t, err)
				n.setHeld(true, "talk-1", "talk-3a", "talk-3b", "talk-4", "talk-5", "orphan", "rumour", "gossip-1", "gossip-2")
				n.check("quarantining again")
			})
		})
	}
	if writes < 5 {
		t.Errorf("the upgrade made only %d writes", writes-1)
	}
}

func TestOldRowsThatGoBeforeTheUpgradeCutNoChain(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, db database) {
		n := notesAsReleased(t, db.open(t, "notes"), db.sealed())
		asAgent := memgate.WithAuthor(t.Context(), "agent")
		must.Succeed(t, n.store.Delete(t.Context(), "talk-3a", "rumour", "gossip-1", "gossip-2"))
		must.Succeed(t, n.store.Delete(asAgent, "talk-3b"))
		_, err := n.store.Put(asAgent, memgate.Record{ID: "talk-4", Text: "sound", Trust: trust.PeerTrusted, Vector: []float32{1, 0, 0}})
		must.Succeed(t, err)
		for _, id := range []string{"talk-3a", "talk-3b", "rumour", "gossip-1", "gossip-2"} {
			delete(n.ranks, id)
		}
		gossip, err := n.store.Resume(db.file(t, "gossip.json"))
		must.Succeed(t, err)
		level, _, err := gossip.Trust(asAgent)
		if err != nil || level != trust.Untrusted {
			t.Errorf("a conversation that read a held record, since deleted, is %s: %v", level, err)
		}
		n.quarantineReaches(memgate.ByID("talk-3a"), "talk-5")
		n.quarantineReaches(memgate.ByID("talk-1"), "talk-1", "talk-5")
	})
}

func TestOldLinksReachAnotherCollectionOnceItIsPrepared(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, db database) {
		_, err := db.open(t, "notes").Quarantine(t.Context(), memgate.ByID("page"))
		must.Succeed(t, err)
		archive := db.open(t, "archive")
		must.Succeed(t, archive.Prepare(t.Context()))
		checkRanks(t, archive, map[string]rank{"copy of page": {"untrusted", "quarantined"}}, "trusted")
	})
}

func TestReadsFollowOldLinksAndUpgradeNothing(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, db database) {
		db.driver = &mortal{Driver: db.driver}
		n, err := db.open(t, "notes").Count(t.Context(), memgate.Selection{Where: memgate.MadeFrom("talk-1")})
		if err != nil || n != 4 {
			t.Errorf("%d records are made from talk-1, want 4: %v", n, err)
		}
	})
}
