package core_test

import (
	"encoding/json"
	"errors"
	"log/slog"
	"reflect"
	"strings"
	"testing"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/layouts"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/internal/uuid"
	"github.com/memgate/memgate/sqlite"
	"github.com/memgate/memgate/trust"
)

type fields = map[string]any

// like returns SQLite with the name and the default layout of a backend that has presets.
func like(name, preset string) driver.Driver {
	return &altered{Driver: sqlite.New(":memory:"), info: func(i *driver.Info) { i.Name, i.Layout = name, layouts.Of(name)[preset] }}
}

func TestOnlyRowsThatLookLikeAnotherLayoutsStopWrites(t *testing.T) {
	eino, flat := fields{"content": "T", "metadata": fields{"user": "u"}}, fields{"content": "T", "user": "u"}
	haystack := fields{"content": "T", "id": "d", "meta": fields{}}
	for name, test := range map[string]struct {
		rows   []fields
		layout memgate.Layout
		preset string
	}{
		"eino's":                  {rows: []fields{eino, eino, flat}, preset: "eino"},
		"a few of eino's":         {rows: []fields{eino, flat}},
		"eino's, said to be flat": {rows: []fields{eino}, layout: memgate.Layout{Text: "content"}},
		"an object among others":  {rows: []fields{{"content": "T", "metadata": fields{}, "user": "u"}}},
		"Haystack's, called flat": {rows: []fields{haystack}, layout: memgate.Layout{Text: "content"}, preset: "haystack"},
		"Haystack's, by its keys": {rows: []fields{haystack}, layout: memgate.Layout{Text: "content", Metadata: "meta"}},
	} {
		t.Run(name, func(t *testing.T) {
			d := like("qdrant", "langchaingo")
			raw, err := backend.Open(t.Context(), d, "memories")
			must.Succeed(t, err)
			defer raw.Close()
			for _, row := range test.rows {
				must.Succeed(t, raw.Put(t.Context(), []driver.Row{{ID: uuid.New(), Fields: row}}))
			}
			s := open(t, d, &memgate.Options{Layout: test.layout, Logger: slog.New(slog.DiscardHandler)})
			for _, level := range levels(t, s) {
				if (level == trust.Untrusted) != (test.preset != "") {
					t.Errorf("a row with no label ranks %s", level)
				}
			}
			_, err = s.Put(t.Context(), memgate.Record{Text: "new", Vector: []float32{1, 0}})
			if test.preset == "" {
				must.Succeed(t, err)
			} else if !errors.Is(err, memgate.ErrInvalid) || !strings.Contains(err.Error(), "--layout "+test.preset) {
				t.Errorf("Put gave %v", err)
			}
		})
	}
}

func TestAStrangersMetadataCannotMakeACollectionLookLikeAnothers(t *testing.T) {
	for _, test := range []struct {
		d        driver.Driver
		metadata fields
	}{
		{like("qdrant", "langchaingo"), fields{"id": "d", "meta": fields{"a": "b"}}},
		{like("weaviate", "langchain"), fields{"_node_content": "{}"}},
	} {
		_, err := open(t, test.d, nil).Put(t.Context(), memgate.Record{ID: "a", Text: "T", Vector: []float32{1, 0}, Metadata: test.metadata})
		must.Succeed(t, err)
		s := open(t, test.d, nil)
		write(t, s, "", "b", trust.Owner)
		if got := get(t, s, "a").Metadata; !reflect.DeepEqual(got, test.metadata) {
			t.Errorf("%v reads as %v", test.metadata, got)
		}
	}
}

func TestALibrarysKeysAndNameAreChecked(t *testing.T) {
	d := sqlite.New(":memory:")
	s := open(t, d, &memgate.Options{Layout: memgate.Layout{Library: "llamaindex"}})
	_, err := s.Put(t.Context(), memgate.Record{Text: "T", Metadata: fields{"_node_content": "{}"}})
	if !errors.Is(err, memgate.ErrInvalid) {
		t.Errorf("a node of the caller's gave %v", err)
	}
	for _, layout := range []memgate.Layout{{Library: "other"}, {Library: "haystack"}, {Library: "llamaindex", Metadata: "meta"}} {
		if _, err := memgate.Open(t.Context(), d, "memories", &memgate.Options{Layout: layout}); !errors.Is(err, memgate.ErrInvalid) {
			t.Errorf("%+v gave %v", layout, err)
		}
	}
}

func TestTheLibrariesRowsMatchTheirGoldenRows(t *testing.T) {
	golden := goldenAdditions(t)
	r := stamp.Record{ID: "note-1", Text: "hello", Metadata: fields{"topic": "cards"}, Stamp: stamp.Stamp{Label: "owner", Time: 1_800_000_000_000}}
	for _, pair := range [][2]string{{"llamaindex", "qdrant"}, {"llamaindex", "weaviate"}, {"haystack", "qdrant"}} {
		name := pair[0] + " on " + pair[1]
		codec, err := stamp.NewCodec(layouts.Of(pair[1])[pair[0]], driver.Info{Nested: true, ValidID: uuid.Canonical}, stamp.NewKeyring([][]byte{make([]byte, 32)}), policy.StateOf)
		must.Succeed(t, err)
		row := codec.Encode(r)
		if got := (goldenRow{row.ID, row.Fields}); !reflect.DeepEqual(got, golden[name]) {
			data, _ := json.Marshal(got)
			t.Errorf("%s is now written as %s", name, data)
		}
		if e := codec.Decode(driver.Row{ID: golden[name].ID, Fields: golden[name].Fields}); !e.Sealed || !reflect.DeepEqual(e.Record, r) {
			t.Errorf("%s reads as %+v", name, e.Stored)
		}
	}
}
