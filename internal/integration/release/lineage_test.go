package release

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"testing"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/sqlite"
	"github.com/memgate/memgate/trust"
)

// feed returns the ids of the records that the digest was made from. feed-34 has been deleted.
func feed(from, to int) (ids []string) {
	for i := from; i < to; i++ {
		ids = append(ids, fmt.Sprintf("feed-%02d", i))
	}
	return ids
}

// notes is the collection of that name, and how its records should rank.
// testdata/make/778f73f.go tells how each came to be.
type notes struct {
	t     *testing.T
	store *memgate.Store
	ranks map[string]rank // when out of quarantine
	held  map[string]bool
}

// notesAsReleased checks that s ranks every record as the release did.
func notesAsReleased(t *testing.T, s *memgate.Store, sealed bool) notes {
	t.Helper()
	byScout, fromScout := rank{"peer-trusted", "author"}, rank{"peer-trusted", "label"}
	n := notes{t: t, store: s, held: map[string]bool{}, ranks: map[string]rank{
		"faq": {"owner", "author"}, "page": byScout, "talk-1": {"self", "author"},
		"talk-3a": fromScout, "talk-3b": fromScout, "talk-4": fromScout, "talk-5": fromScout,
		"rumour": byScout, "gossip-1": fromScout, "gossip-2": fromScout,
		"browsing-1": {"untrusted", "label"},

		"from deleted": fromScout, "reused": {"unclassified", "author"}, "from reused": fromScout,
		"draft": fromScout, "from draft": fromScout, "profile": byScout, "hint": {"owner", "author"},
		"claim": {"external", "label"}, "from claim": {"external", "label"},

		"digest": fromScout, "from digest": fromScout, "left": byScout, "right": byScout, "both": fromScout,
		"late": {"untrusted", "label"}, "orphan": fromScout,
		"unstamped": {"trusted", "legacy"}, "from unstamped": {"trusted", "label"},

		"refunds": {"untrusted", "author"}, "promo": {"untrusted", "author"}, "advice": {"untrusted", "sources"},
	}}
	if sealed {
		n.ranks["unstamped"] = rank{"untrusted", "unsealed"}
		n.ranks["from unstamped"] = rank{"untrusted", "label"}
	}
	for _, id := range feed(0, 34) {
		n.ranks[id] = byScout
	}
	n.setHeld(true, feed(0, 34)...)
	n.setHeld(true, "rumour", "gossip-1", "gossip-2", "digest", "from digest", "left", "right", "both", "late", "orphan", "unstamped", "from unstamped")
	n.check("opening")
	return n
}

func (n notes) setHeld(held bool, ids ...string) {
	for _, id := range ids {
		n.held[id] = held
	}
}

// check compares every record, so a step that reaches too far fails too.
func (n notes) check(step string) {
	n.t.Helper()
	want := maps.Clone(n.ranks)
	for id := range want {
		if n.held[id] {
			want[id] = rank{"untrusted", "quarantined"}
		}
	}
	checkRanks(n.t, n.store, want, "external")
	if n.t.Failed() {
		n.t.Fatalf("that was after %s", step)
	}
}

// release checks that releasing where frees exactly these records.
func (n notes) release(where filter.Expr, freed ...string) {
	n.t.Helper()
	_, err := n.store.Release(n.t.Context(), where)
	must.Succeed(n.t, err)
	n.setHeld(false, freed...)
	n.check(fmt.Sprint("releasing ", where))
}

// quarantineReaches checks that quarantining where holds exactly these records, and then releases them.
func (n notes) quarantineReaches(where filter.Expr, reached ...string) {
	n.t.Helper()
	_, err := n.store.Quarantine(n.t.Context(), where)
	must.Succeed(n.t, err)
	n.setHeld(true, reached...)
	n.check(fmt.Sprint("quarantining ", where))
	n.release(where, reached...)
}

func get(t *testing.T, s *memgate.Store, id string) memgate.Hit {
	t.Helper()
	hits, err := s.Get(t.Context(), memgate.Selection{Vectors: true}, id)
	must.Succeed(t, err)
	if len(hits) != 1 {
		t.Fatalf("%q is missing", id)
	}
	return hits[0]
}

// onEachCopyOfNotes runs test on the collection in each database, and on an import of each export.
func onEachCopyOfNotes(t *testing.T, test func(*testing.T, notes)) {
	onEachDatabase(t, func(t *testing.T, db database) {
		test(t, notesAsReleased(t, db.open(t, "notes"), db.sealed()))
	})
	t.Run("imported", func(t *testing.T) {
		onEach(t, []string{"sqlite"}, func(t *testing.T, db database) {
			db.driver = sqlite.New(":memory:")
			s := db.open(t, "notes")
			result, err := s.Import(t.Context(), bytes.NewReader(db.file(t, "export.jsonl")), &memgate.ImportOptions{Tiers: true})
			must.Succeed(t, err)
			if result.Imported != 66 || result.Tiers != 8 {
				t.Errorf("the import gives %+v, want 66 records and 8 tiers", result)
			}
			test(t, notesAsReleased(t, s, db.sealed()))
		})
	})
}

func TestRecordsKeepTheirContentAndProvenance(t *testing.T) {
	onEachCopyOfNotes(t, func(t *testing.T, n notes) {
		profile := get(t, n.store, "profile")
		metadata := map[string]any{"big": uint64(math.MaxUint64), "whole": 2.0, "nul": "a\x00b"}
		if profile.Text != "text of profile" || !reflect.DeepEqual(profile.Metadata, metadata) || !slices.Equal(profile.Vector, []float32{1, 0.9375, 0.5}) {
			t.Errorf("the profile reads as %+v", profile)
		}
		for id, want := range map[string][]string{"talk-5": {"agent", "ann", "scout"}, "profile": {"ann"}, "from reused": {"scout"}} {
			got := get(t, n.store, id).Provenance.SourceAuthors
			if !slices.Equal(got, want) {
				t.Errorf("%q is made from the work of %q, want %q", id, got, want)
			}
		}
		for id, want := range map[string][]string{"both": {"left", "right"}, "late": {"left"}, "orphan": {"gone"}, "gossip-2": {"rumour"}} {
			got := get(t, n.store, id).Provenance.QuarantinedBy
			if !slices.Equal(got, want) {
				t.Errorf("%q is held by %q, want %q", id, got, want)
			}
		}
	})
}

func TestAQuarantineFollowsStoredLinks(t *testing.T) {
	onEachCopyOfNotes(t, func(_ *testing.T, n notes) {
		// A conversation. talk-2 has been deleted, and talk-3b edited.
		n.quarantineReaches(memgate.ByID("faq"), "faq", "talk-1", "talk-3a", "talk-3b", "talk-4", "talk-5")
		n.quarantineReaches(memgate.ByID("page"), "page", "talk-3a", "talk-3b", "talk-4", "talk-5")
		n.quarantineReaches(memgate.ByID("talk-1"), "talk-1", "talk-3a", "talk-3b", "talk-4", "talk-5")
		n.quarantineReaches(memgate.ByID("talk-3a"), "talk-3a", "talk-4", "talk-5")
		n.quarantineReaches(memgate.ByID("talk-3b"), "talk-3b", "talk-4", "talk-5")
		n.quarantineReaches(memgate.ByID("talk-5"), "talk-5")

		n.quarantineReaches(memgate.ByID("deleted"), "from deleted")
		n.quarantineReaches(memgate.ByAuthor("stranger"), "reused")
		n.quarantineReaches(memgate.ByID("draft"), "draft", "from draft")
		n.quarantineReaches(memgate.ByID("hint"), "hint", "profile")
	})
}

func TestALoweringFollowsStoredLinks(t *testing.T) {
	onEachCopyOfNotes(t, func(t *testing.T, n notes) {
		_, err := n.store.Relabel(t.Context(), memgate.ByID("talk-1"), trust.External)
		must.Succeed(t, err)
		for _, id := range []string{"talk-1", "talk-3a", "talk-3b", "talk-4", "talk-5"} {
			n.ranks[id] = rank{"external", "label"}
		}
		n.check("lowering talk-1")
	})
}

func TestStoredHoldsEndOneByOne(t *testing.T) {
	onEachCopyOfNotes(t, func(_ *testing.T, n notes) {
		n.release(memgate.ByID("gossip-2", "both", "orphan", "digest")) // none of these holds began on them
		n.release(memgate.ByID("rumour"), "rumour", "gossip-1", "gossip-2")
		n.release(memgate.ByID("left"), "left", "late")
		n.release(memgate.ByID("right"), "right", "both")
		n.release(memgate.ByID("gone"), "orphan")
		n.release(memgate.ByID("unstamped"), "unstamped", "from unstamped")
	})
}

// The digest names its first 32 holds, and has a marker for the other three. Nothing
// says which those are, so it has a quarantine of its own, as has what was made from it.
func TestARecordWithMoreThan32HoldsIsReleasedByItself(t *testing.T) {
	t.Run("last", func(t *testing.T) {
		onEachCopyOfNotes(t, func(_ *testing.T, n notes) {
			n.release(memgate.ByID(feed(0, 32)...), feed(0, 32)...)
			n.release(memgate.ByOrigin("feed"), feed(32, 34)...)
			n.release(memgate.ByID("digest", "from digest"), "digest", "from digest")
		})
	})
	t.Run("first", func(t *testing.T) {
		onEachCopyOfNotes(t, func(_ *testing.T, n notes) {
			n.release(memgate.ByID("digest", "from digest"))
			n.release(memgate.ByID(feed(0, 33)...), feed(0, 33)...)
			n.release(memgate.ByID("feed-33"), "feed-33", "digest", "from digest")
		})
	})
}

func TestARevocationReachesAnotherCollection(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, db database) {
		archive := db.open(t, "archive")
		checkRanks(t, archive, map[string]rank{"copy of page": {"peer-trusted", "label"}}, "trusted")
		sources := get(t, archive, "copy of page").Provenance.Sources
		if len(sources) != 1 || sources[0].Collection != "notes" || sources[0].ID != "page" {
			t.Errorf("the sources are %v", sources)
		}
		must.Succeed(t, archive.SetTier(t.Context(), "scout", trust.Untrusted))
		checkRanks(t, archive, map[string]rank{"copy of page": {"untrusted", "sources"}}, "trusted")
	})
}

func TestPrepareChangesNoRank(t *testing.T) {
	onEachCopyOfNotes(t, func(t *testing.T, n notes) {
		must.Succeed(t, n.store.Prepare(t.Context()))
		n.check("Prepare")
	})
}

func TestSavedConversationsResume(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, db database) {
		n := notesAsReleased(t, db.open(t, "notes"), db.sealed())
		asAgent := memgate.WithAuthor(t.Context(), "agent")
		resume := func(file string, want trust.Level, cause string) *memgate.Conversation {
			t.Helper()
			c, err := n.store.Resume(db.file(t, file))
			must.Succeed(t, err)
			level, because, err := c.Trust(asAgent)
			must.Succeed(t, err)
			blamed := cause == "" || slices.ContainsFunc(because, func(s memgate.Source) bool { return s.ID == cause })
			if level != want || !blamed {
				t.Errorf("%s is %s because of %v, want %s because of %q", file, level, because, want, cause)
			}
			return c
		}
		resume("browsing.json", "untrusted", "")
		resume("gossip.json", "untrusted", "rumour")
		n.release(memgate.ByID("rumour"), "rumour", "gossip-1", "gossip-2")
		resume("gossip.json", "peer-trusted", "rumour")

		// A new write is linked to all that the conversation read and wrote before it was saved.
		_, err := resume("talk.json", "peer-trusted", "page").Put(asAgent, memgate.Record{ID: "talk-6", Text: "x", Vector: []float32{1, 0, 0}})
		must.Succeed(t, err)
		n.ranks["talk-6"] = rank{"peer-trusted", "label"}
		n.quarantineReaches(memgate.ByID("page"), "page", "talk-3a", "talk-3b", "talk-4", "talk-5", "talk-6")
		n.quarantineReaches(memgate.ByID("talk-3a"), "talk-3a", "talk-4", "talk-5", "talk-6")
	})
}
