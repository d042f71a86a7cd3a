package stamp_test

import (
	"bytes"
	"maps"
	"reflect"
	"slices"
	"testing"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/internal/value"
)

// spilling is sealed, on a backend that holds no metadata natively.
func spilling(f *testing.F) *stamp.Codec {
	info := driver.Info{Layout: driver.Layout{Text: "text"}, Fit: func(string, any) (any, bool) { return nil, false }}
	c, err := stamp.NewCodec(driver.Layout{}, info, stamp.NewKeyring([][]byte{bytes.Repeat([]byte{1}, 32)}), policy.StateOf)
	if err != nil {
		f.Fatal(err)
	}
	return c
}

// FuzzDecode overwrites a sealed row's fields with any JSON. It must read as
// it was written, or not as intact.
func FuzzDecode(f *testing.F) {
	for _, seed := range []string{
		`{}`, `{"trust":"system"}`, `{"memgate_rank":1.0}`, `{"memgate_version":"1"}`, `{"memgate_extra":"{\"trust\":1}"}`, `{"memgate_extra":"null"}`,
		`{"memgate_lineage":"{\"authors\":7}"}`, `{"memgate_quarantine":"{\"by\":[1]}"}`, `{"memgate_digest":"hmac-sha256:"}`, `{"memgate_id":[]}`, `{"k":2,"new":1}`,
	} {
		f.Add([]byte(seed))
	}
	c := spilling(f)
	record := stamp.Record{ID: "a", Text: "text", Metadata: map[string]any{"k": int64(1)},
		Stamp: stamp.Stamp{Label: "external", Origin: "chat", Author: "eve", Time: 1, Lineage: stamp.Lineage{Authors: []string{"bob"}}}}
	f.Fuzz(func(t *testing.T, data []byte) {
		var changes value.Object
		if changes.UnmarshalJSON(data) != nil {
			return
		}
		row := c.Encode(record)
		maps.Copy(row.Fields, changes)
		e := c.Decode(row)
		if e.State == stamp.Intact && (e.Sealed || len(c.Keys) == 0) && !reflect.DeepEqual(e.Record, record) {
			t.Errorf("an altered row verifies: %+v", e.Record)
		}
		held := e.Stamp
		held.Quarantine = []string{"a"}
		maps.Copy(row.Fields, c.Requarantine(e, held).Fields)
		if held := c.Decode(row); len(held.Quarantine) == 0 || held.State == stamp.Intact && e.State != stamp.Intact && (held.Sealed || len(c.Keys) == 0) {
			t.Errorf("a quarantine left %+v", held)
		}
	})
}

func FuzzSpilledMetadata(f *testing.F) {
	for _, seed := range []string{`{"a":1,"b":1.0,"c":1e400,"d":-0.0}`, `{"":[[],{},null,"\u0000\ud83d"]}`, `{"n":9223372036854775808}`} {
		f.Add([]byte(seed))
	}
	c := spilling(f)
	f.Fuzz(func(t *testing.T, data []byte) {
		var given value.Object
		if given.UnmarshalJSON(data) != nil {
			return
		}
		metadata, err := value.Metadata(given)
		if err != nil || slices.ContainsFunc(slices.Collect(maps.Keys(metadata)), c.Reserved) {
			return
		}
		if e := c.Decode(c.Encode(stamp.Record{ID: "a", Metadata: metadata})); e.State != stamp.Intact || !reflect.DeepEqual(e.Metadata, metadata) {
			t.Errorf("%v came back as %v, in the state %d", metadata, e.Metadata, e.State)
		}
	})
}
