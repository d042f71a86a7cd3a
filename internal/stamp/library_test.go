package stamp_test

import (
	"bytes"
	"maps"
	"reflect"
	"strings"
	"testing"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/layouts"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/internal/uuid"
)

type object = map[string]any

var oneKey = stamp.NewKeyring([][]byte{bytes.Repeat([]byte{1}, 32)})

// codecFor returns the codec of a preset, on a backend that keeps UUIDs and the number 42.
func codecFor(t *testing.T, layout driver.Layout, keys stamp.Keyring) *stamp.Codec {
	t.Helper()
	c, err := stamp.NewCodec(layout, driver.Info{Nested: true, ValidID: func(id string) bool { return id == "42" || uuid.Canonical(id) }}, keys, policy.StateOf)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

var note = stamp.Record{ID: "note-1", Text: "honest", Metadata: object{"topic": "cards"}, Stamp: stamp.Stamp{Label: "owner", Time: 1}}

func TestAStampCoversWhatLlamaIndexShows(t *testing.T) {
	for _, test := range []struct {
		backend  string
		keys     stamp.Keyring
		old, new string
	}{
		{"qdrant", nil, `"honest"`, `"forged"`},
		{"qdrant", nil, `"text":`, `"text_template":"forged","text":`},
		{"qdrant", oneKey, `"cards"`, `"forged"`},
		{"chroma", oneKey, `"cards"`, `"forged"`},
		{"weaviate", oneKey, `"text":`, `"text_template":"forged","text":`},
	} {
		c := codecFor(t, layouts.Of(test.backend)["llamaindex"], test.keys)
		row := c.Encode(note)
		if e := c.Decode(row); e.State != stamp.Intact || !reflect.DeepEqual(e.Record, note) {
			t.Errorf("on %s the record reads as %+v", test.backend, e.Stored)
		}
		// A layout may name no Library.
		if e := codecFor(t, driver.Layout{Text: c.Layout.Text}, test.keys).Decode(row); e.State != stamp.Intact {
			t.Errorf("on %s a plain layout reads %+v", test.backend, e.Stored)
		}
		row.Fields[layouts.NodeContent] = strings.Replace(row.Fields[layouts.NodeContent].(string), test.old, test.new, 1)
		if c.Decode(row).State != stamp.Broken {
			t.Errorf("on %s the stamp survives the node %s", test.backend, row.Fields[layouts.NodeContent])
		}
	}
}

func TestANodeWhoseTextIsInDoubtIsNotLegacy(t *testing.T) {
	for _, test := range []struct {
		backend, node, text string
		state               stamp.State
	}{
		{"qdrant", `{"text":"shown","TEXT":"decoy"}`, "shown", stamp.Legacy},
		{"qdrant", `{"text_resource":{"text":"shown"}}`, "shown", stamp.Legacy},
		{"qdrant", `{"text":"one","text_resource":{"text":"another"}}`, "one", stamp.Unknown},
		{"qdrant", `not a node`, "", stamp.Unknown},
		{"chroma", `{"text":"shown for want of a document"}`, "", stamp.Unknown},
	} {
		e := codecFor(t, layouts.Of(test.backend)["llamaindex"], nil).Decode(driver.Row{ID: uuid.New(), Fields: object{layouts.NodeContent: test.node}})
		if e.Text != test.text || e.State != test.state || e.Unstampable != (test.state == stamp.Unknown) {
			t.Errorf("on %s, %s reads as %+v", test.backend, test.node, e.Stored)
		}
	}
}

func TestAPatchEditsOnlyTheMetadataThatItChangesInANode(t *testing.T) {
	c := codecFor(t, layouts.Of("qdrant")["llamaindex"], nil)
	const node = `{"text": "T", "relationships": {"1": {"node_id": "d"}}, "metadata": {"a": 1, "b": 2, "big": 12345678901234567891}}`
	was := c.Decode(driver.Row{ID: uuid.New(), Fields: object{layouts.NodeContent: node, "a": int64(1), "b": int64(2), "big": 1.2345678901234567e19, "doc_id": "d"}})
	if got := c.LibraryFields(was.Record, was); !reflect.DeepEqual(got, object{layouts.NodeContent: node}) {
		t.Errorf("with no change, got %v", got)
	}
	r := was.Record
	r.Metadata = maps.Clone(r.Metadata)
	r.Metadata["a"] = 1.0
	delete(r.Metadata, "b")
	const want = `{"metadata":{"a":1.0,"big":12345678901234567891},"relationships":{"1":{"node_id":"d"}},"text":"T"}`
	if got := c.LibraryFields(r, was)[layouts.NodeContent]; got != want {
		t.Errorf("got %s", got)
	}
}

func TestARowThatTheLibraryDidNotWriteHasAnID(t *testing.T) {
	for _, name := range []string{"haystack", "llamaindex"} {
		c := codecFor(t, layouts.Of("qdrant")[name], nil)
		e := c.Decode(driver.Row{ID: "42", Fields: object{"id": "another's"}})
		if e.ID != "row:42" || c.RowID(e.ID) != "42" || !uuid.Canonical(c.RowID("42")) {
			t.Errorf("under %s, point 42 has the id %q, and the id 42 has the point %q", name, e.ID, c.RowID("42"))
		}
	}
}
