package core_test

import (
	"encoding/json"
	"maps"
	"os"
	"reflect"
	"testing"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/identity"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/sqlite"
	"github.com/memgate/memgate/trust"
)

// additionsPath pins what has been added to format 1. Its rows never change.
const additionsPath = "../../../testdata/additions.json"

var additions = map[string]stamp.Stamp{
	"sources": {Label: "trusted", Time: 1_800_000_000_000, Lineage: stamp.Lineage{Authors: []string{"ann", "eve"}}},
	"conversation and holds": {Label: "trusted", Time: 1_800_000_000_000, Quarantine: []string{"a", stamp.MoreHolds}, OldFlag: true,
		Lineage: stamp.Lineage{Sources: []stamp.Source{{ID: "a"}, {Collection: "memgate:conversation:1", ID: "c/2"}}, OldLineage: stamp.OldLineage{HoldCount: 1}}},
	"birth": {Label: "owner", Author: "bob", Time: 1_800_000_000_001, Lineage: stamp.Lineage{
		OldLineage: stamp.OldLineage{Birth: stamp.Birth{Version: 1, Time: 1_800_000_000_000, New: true, Shared: true, Author: "ann"}},
	}},
}

func TestTheTokensHintsAreReadAsTheyWereWritten(t *testing.T) {
	d := &altered{Driver: sqlite.New(":memory:")}
	raw, err := backend.Open(t.Context(), d, "memgate_identities")
	must.Succeed(t, err)
	golden := goldenAdditions(t)
	put := func(token string, rows ...driver.Row) {
		must.Succeed(t, raw.Put(t.Context(), append(rows, driver.Row{ID: golden[token].ID, Fields: golden[token].Fields})))
	}
	put("token, before")
	s := open(t, d, &memgate.Options{IdentityRefresh: time.Nanosecond})
	_, err = s.Identities(t.Context())
	must.Succeed(t, err)
	// The hints name ann, as finished, and bob, as begun. So eve is not read.
	put("token, after", identity.Row("ann", trust.Owner, stamp.Signer{}), identity.Row("bob", trust.Self, stamp.Signer{}), identity.Row("eve", trust.Self, stamp.Signer{}))
	if tiers, err := s.Identities(t.Context()); err != nil || !maps.Equal(tiers, map[string]trust.Level{"ann": trust.Owner, "bob": trust.Self}) {
		t.Errorf("got %v, %v", tiers, err)
	}
}

func goldenAdditions(t *testing.T) (golden map[string]goldenRow) {
	data, err := os.ReadFile(additionsPath)
	must.Succeed(t, err)
	must.Succeed(t, json.Unmarshal(data, &golden))
	return golden
}

func TestTheAdditionsMatchTheirGoldenRows(t *testing.T) {
	codec, err := stamp.NewCodec(driver.Layout{}, driver.Info{Layout: driver.Layout{Text: "text"}}, nil, policy.StateOf)
	must.Succeed(t, err)
	golden := goldenAdditions(t)
	for name, s := range additions {
		row := codec.Encode(stamp.Record{ID: name, Text: "hello", Stamp: s})
		if got := (goldenRow{row.ID, row.Fields}); !reflect.DeepEqual(got, golden[name]) {
			data, _ := json.MarshalIndent(got, "  ", "  ")
			t.Errorf("%s is now written as\n%s", name, data)
		}
		if e := codec.Decode(driver.Row{ID: name, Fields: golden[name].Fields}); e.State != stamp.Intact || !reflect.DeepEqual(e.Stamp, s) {
			t.Errorf("%s reads as %+v", name, e.Stored)
		}
	}
}
