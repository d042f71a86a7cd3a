package release

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/internal/value"
	"github.com/memgate/memgate/trust"
)

func TestMain(m *testing.M) { testserver.Main(m) }

// A rank is spelt in literals, so that a changed constant fails too.
type rank struct {
	trust  trust.Level
	reason memgate.Reason
}

// The rows that another program wrote.
const (
	legacy         = "00000000-0000-4000-8000-000000000001"
	plainLabel     = "00000000-0000-4000-8000-000000000002"
	misspeltLabel  = "00000000-0000-4000-8000-000000000003"
	heldLegacy     = "00000000-0000-4000-8000-000000000004"
	endorsedLegacy = "00000000-0000-4000-8000-000000000005"
)

// tiers are as the release left them. cat and eve wrote while peer-trusted, and dan has no tier.
var tiers = map[string]trust.Level{"ann": "owner", "bob": "peer-trusted", "cat": "external", "eve": "untrusted"}

// plainRanks is how the release ranks every record of the plain stores.
var plainRanks = map[string]rank{
	"default":                              {"trusted", "label"},
	"mandate":                              {"system", "label"},
	"chat":                                 {"untrusted", "label"},
	"42":                                   {"self", "label"},
	"0b5c7e1a-3f64-4d29-8a70-5e9d1c2b4f86": {"repo-trusted", "label"},

	"ann's note":     {"owner", "author"},
	"ann's aside":    {"internal-authored", "label"},
	"bob's report":   {"peer-trusted", "author"},
	"cat's report":   {"external", "author"},
	"dan's greeting": {"unclassified", "author"},
	"eve's claim":    {"untrusted", "author"},
	"eve's fix":      {"self", "endorsed"},

	"summary of bob":       {"peer-trusted", "label"},
	"summary of eve":       {"untrusted", "sources"},
	"summary of a summary": {"untrusted", "sources"},
	"ticket":               {"untrusted", "quarantined"},
	"reply":                {"untrusted", "quarantined"},

	"edited":                {"untrusted", "broken"},
	"written without a key": {"owner", "label"},

	legacy:         {"trusted", "legacy"},
	plainLabel:     {"owner", "label"},
	misspeltLabel:  {"untrusted", "unknown-label"},
	heldLegacy:     {"untrusted", "quarantined"},
	endorsedLegacy: {"self", "endorsed"},
}

// sealedRanks is where the sealed stores differ.
var sealedRanks = map[string]rank{
	"written without a key": {"untrusted", "unsealed"},
	legacy:                  {"untrusted", "unsealed"},
	plainLabel:              {"untrusted", "unsealed"},
}

func TestTheEarliestReleasesStoresRankAsTheyDid(t *testing.T) {
	for _, name := range []string{"sqlite", "chroma", "qdrant", "weaviate"} {
		for kind, keys := range map[string][][]byte{"plain": nil, "sealed": sealKeys} {
			t.Run(name+"/"+kind, func(t *testing.T) {
				checkMemories(t, openCopy(t, name, kind, memgate.Options{SealKeys: keys}), keys != nil, tiers)
			})
		}
	}
}

func TestTheReleasesStoresRankAsTheyDid(t *testing.T) {
	allTiers := map[string]trust.Level{"agent": "self", "scout": "peer-trusted", "mole": "untrusted", "key:bot": "owner"}
	maps.Copy(allTiers, tiers)
	onEachDatabase(t, func(t *testing.T, db database) {
		checkMemories(t, db.open(t, "memories"), db.sealed(), allTiers)
	})
}

// checkMemories checks the 24 records that every golden store has.
func checkMemories(t *testing.T, s *memgate.Store, sealed bool, wantTiers map[string]trust.Level) {
	t.Helper()
	want := maps.Clone(plainRanks)
	if sealed {
		maps.Copy(want, sealedRanks)
	}
	checkRanks(t, s, want, everyLevel...)
	checkContent(t, s, wantTiers)

	// The release's quarantine and revocation can still be undone.
	_, err := s.Release(t.Context(), memgate.ByID("ticket", heldLegacy))
	must.Succeed(t, err)
	must.Succeed(t, s.SetTier(t.Context(), "eve", "peer-trusted"))
	maps.Copy(want, map[string]rank{
		"ticket":               {"peer-trusted", "author"},
		"reply":                {"peer-trusted", "label"},
		heldLegacy:             want[legacy],
		"eve's claim":          {"peer-trusted", "author"},
		"summary of eve":       {"peer-trusted", "label"},
		"summary of a summary": {"peer-trusted", "label"},
	})
	checkRanks(t, s, want, everyLevel...)
}

// openCopy opens a scratch copy of a golden store.
func openCopy(t *testing.T, name, kind string, opts memgate.Options) *memgate.Store {
	t.Helper()
	if name == "sqlite" {
		data, err := os.ReadFile("testdata/sqlite-" + kind + ".db")
		must.Succeed(t, err)
		path := filepath.Join(t.TempDir(), "copy.db")
		must.Succeed(t, os.WriteFile(path, data, 0o600))
		opts.IdentityCollection = "memgate_identities"
		return testserver.Open(t, testserver.Dial(t, "sqlite:"+path).Harness, "memories", opts)
	}

	h := testserver.Dial(t, testserver.URL(t, name)).Harness
	data, err := os.ReadFile("testdata/" + name + "-" + kind + ".json")
	must.Succeed(t, err)
	var golden map[string]struct {
		Schema driver.Schema
		Rows   []struct {
			ID     string
			Vector []float32
			Fields value.Object
		}
	}
	must.Succeed(t, json.Unmarshal(data, &golden))
	load := func(collection string) string {
		scratch := testserver.Scratch(t, h)
		c, err := backend.Open(t.Context(), h.Driver, scratch)
		must.Succeed(t, err)
		defer c.Close()
		var rows []driver.Row
		for _, row := range golden[collection].Rows {
			rows = append(rows, driver.Row{ID: row.ID, Vector: row.Vector, Fields: row.Fields})
		}
		must.Succeed(t, c.Prepare(t.Context(), golden[collection].Schema))
		must.Succeed(t, c.Put(t.Context(), rows))
		return scratch
	}
	opts.IdentityCollection = load("memgate_identities")
	return testserver.Open(t, h, load("memories"), opts)
}

var everyLevel = []trust.Level{"untrusted", "external", "trusted", "internal-authored", "peer-trusted", "self", "owner", "repo-trusted", "system"}

// checkRanks checks every record's rank, and that a search at each of levels finds just those that reach it.
func checkRanks(t *testing.T, s *memgate.Store, want map[string]rank, levels ...trust.Level) {
	t.Helper()
	listed := 0
	for h, err := range s.List(t.Context(), memgate.Selection{}) {
		must.Succeed(t, err)
		listed++
		if got := (rank{h.Trust, h.Provenance.Reason}); got != want[h.ID] {
			t.Errorf("%q ranks %v, want %v", h.ID, got, want[h.ID])
		}
	}
	if listed != len(want) {
		t.Errorf("listed %d records, want %d", listed, len(want))
	}

	for _, level := range levels {
		hits, err := s.Search(t.Context(), memgate.Query{Vector: []float32{1, 1, 1}, MinTrust: level, Limit: 100})
		must.Succeed(t, err)
		var found, eligible []string
		for _, h := range hits {
			found = append(found, h.ID)
		}
		for id, r := range want {
			if r.trust.AtLeast(level) {
				eligible = append(eligible, id)
			}
		}
		slices.Sort(found)
		slices.Sort(eligible)
		if !slices.Equal(found, eligible) {
			t.Errorf("a search at %s found %q, want %q", level, found, eligible)
		}
	}
}

// checkContent checks the tiers, and what two records hold beside their rank.
func checkContent(t *testing.T, s *memgate.Store, wantTiers map[string]trust.Level) {
	t.Helper()
	identities, err := s.Identities(t.Context())
	must.Succeed(t, err)
	if !maps.Equal(identities, wantTiers) {
		t.Errorf("the tiers are %v, want %v", identities, wantTiers)
	}

	hits, err := s.Get(t.Context(), memgate.Selection{}, "summary of a summary", "reply")
	must.Succeed(t, err)
	if len(hits) != 2 {
		t.Fatalf("got %d records by id, want 2", len(hits))
	}
	summary, p := hits[0], hits[0].Provenance
	metadata := map[string]any{"topic": "café", "year": int64(2026), "tags": []any{"a", 1.5}}
	if summary.Text != "text of summary of a summary" || summary.Origin != "golden" || !reflect.DeepEqual(summary.Metadata, metadata) {
		t.Errorf("the summary reads as %+v", summary)
	}
	sources := []memgate.Source{{Collection: p.Collection, ID: "summary of eve"}}
	if p.Author != "bob" || !slices.Equal(p.Sources, sources) || !slices.Equal(p.SourceAuthors, []string{"ann", "eve"}) {
		t.Errorf("the summary's provenance is %+v", p)
	}
	if held := hits[1].Provenance.QuarantinedBy; !slices.Equal(held, []string{"ticket"}) {
		t.Errorf("the reply is held by %q, want the ticket", held)
	}
}
