package core_test

import (
	"bytes"
	"encoding/json"
	"os"
	"reflect"
	"testing"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/identity"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/internal/uuid"
	"github.com/memgate/memgate/internal/value"
	"github.com/memgate/memgate/sqlite"
	"github.com/memgate/memgate/trust"
)

// The golden rows are stored format version 1. They never change.
const goldenPath = "../../../testdata/format-v1.json"

var goldenKey = bytes.Repeat([]byte("k"), 32)

type goldenRow struct {
	ID     string       `json:"id"`
	Fields value.Object `json:"fields"`
}

var goldenCases = map[string]struct {
	record stamp.Record
	opts   memgate.Options
	strict bool // the backend takes only UUIDs and scalars
	trust  trust.Level
}{
	"labelled": {trust: trust.Untrusted, record: stamp.Record{ID: "note 1", Text: "héllo", Metadata: map[string]any{"topic": "x"},
		Stamp: stamp.Stamp{Label: "untrusted", Origin: "chat", Time: 1_800_000_000_000}}},
	"by author, mapped and spilled": {strict: true, trust: trust.Owner, record: stamp.Record{ID: "note 2", Text: "hello",
		Metadata: map[string]any{"n": int64(1), "list": []any{1.0, int64(2), nil, "<é>"}},
		Stamp:    stamp.Stamp{Label: stamp.ByAuthor, Author: "ann", Time: 1_800_000_000_000}}},
	"sealed, derived and endorsed": {opts: memgate.Options{SealKeys: [][]byte{goldenKey}}, trust: trust.Self, record: stamp.Record{ID: "note 3", Text: "hello",
		Metadata: map[string]any{"b": true, "a": map[string]any{"f": 1.5, "i": int64(-1), "l": []any{nil, "s"}}},
		Stamp: stamp.Stamp{Label: "self", Author: "bob", Time: 1_800_000_000_000, Endorsed: true,
			Lineage: stamp.Lineage{Sources: []stamp.Source{{ID: "note 1"}, {Collection: "tickets", ID: "7"}}, Authors: []string{"ann", "eve"}}}}},
	"nested, renamed and quarantined": {trust: trust.Untrusted,
		opts: memgate.Options{Layout: memgate.Layout{Text: "page_content", Metadata: "metadata", Trust: "level"}},
		record: stamp.Record{ID: "note 4", Text: "hello", Metadata: map[string]any{"topic": "x"},
			Stamp: stamp.Stamp{Label: "system", Time: 1_800_000_000_000, Quarantine: []string{"note 1", "note 4"}, OldFlag: true}}},
}

var strictInfo = driver.Info{Layout: driver.Layout{Text: "text"}, ValidID: uuid.Canonical, Fit: func(_ string, v any) (any, bool) {
	if value.IsScalar(v) {
		return v, true
	}
	return nil, false
}}

func currentRows(t *testing.T) map[string]goldenRow {
	t.Helper()
	rows := map[string]goldenRow{}
	add := func(name string, row driver.Row) { rows[name] = goldenRow{row.ID, row.Fields} }
	for name, c := range goldenCases {
		info := driver.Info{Layout: driver.Layout{Text: "text"}, Nested: true}
		if c.strict {
			info = strictInfo
		}
		codec, err := stamp.NewCodec(c.opts.Layout, info, stamp.NewKeyring(c.opts.SealKeys), policy.StateOf)
		must.Succeed(t, err)
		add(name, codec.Encode(c.record))
	}
	add("identity", identity.Row("ann", trust.Owner, stamp.Signer{}))
	add("sealed identity", identity.Row("ann", trust.Owner, stamp.NewKeyring([][]byte{goldenKey}).Current()))
	token := identity.TokenRow()
	token.Fields[identity.KeyToken] = "any text"
	add("token", token)
	return rows
}

func goldenRows(t *testing.T) (rows map[string]goldenRow) {
	t.Helper()
	data, err := os.ReadFile(goldenPath)
	must.Succeed(t, err)
	must.Succeed(t, json.Unmarshal(data, &rows))
	return rows
}

func TestWritesMatchTheGoldenRows(t *testing.T) {
	if got := currentRows(t); !reflect.DeepEqual(got, goldenRows(t)) {
		data, _ := json.MarshalIndent(got, "", "  ")
		t.Errorf("the stored format has changed from %s to\n%s", goldenPath, data)
	}
}

func TestTheGoldenRowsOpen(t *testing.T) {
	golden := goldenRows(t)
	for name, c := range goldenCases {
		d := &altered{Driver: sqlite.New(":memory:")}
		if c.strict {
			d.info = func(info *driver.Info) { *info = strictInfo }
		}
		for collection, row := range map[string]goldenRow{"memories": golden[name], "memgate_identities": golden["identity"]} {
			raw, err := backend.Open(t.Context(), d, collection)
			must.Succeed(t, err)
			must.Succeed(t, raw.Put(t.Context(), []driver.Row{{ID: row.ID, Fields: row.Fields}}))
		}
		h := get(t, open(t, d, &c.opts), c.record.ID)
		p, want := h.Provenance, c.record
		if h.Trust != c.trust || h.Text != want.Text || !reflect.DeepEqual(h.Metadata, want.Metadata) || p.Label != want.Label ||
			p.Author != want.Author || p.Time.UnixMilli() != want.Time || len(p.Sources) != len(want.Lineage.Sources) ||
			!reflect.DeepEqual(p.QuarantinedBy, want.Quarantine) {
			t.Errorf("%s reads as %+v", name, h)
		}
	}
}
