package integration

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/conformance"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/internal/uuid"
	"github.com/memgate/memgate/trust"
)

type object = map[string]any

// shapes holds what each library writes for the text "T" with the metadata user=u.
// On Chroma, #document is the document. The folder libraries runs the others for real.
var shapes = map[string]map[string]object{
	"qdrant": {
		"langchaingo": {"content": "T", "user": "u"},
		"eino":        {"content": "T", "metadata": object{"user": "u"}},
		"custom":      {"body": "T", "my.meta": object{"user": "u"}},
	},
	"chroma": {
		"langchaingo": {"#document": "T", "user": "u"},
		"praisonai":   {"#document": "T", "user": "u"},
		"custom":      {"body": "T", "user": "u"},
	},
	"weaviate": {
		"langchaingo": {"text": "T", "nameSpace": "default", "user": "u"},
		"custom":      {"body": "T", "user": "u"},
	},
}

// includes reports whether got has all of want.
func includes(got, want object) bool {
	for key, v := range want {
		inner, nested := v.(object)
		other, _ := got[key].(object)
		if nested && !includes(other, inner) || !nested && got[key] != v {
			return false
		}
	}
	return true
}

func TestOtherLibrariesLayouts(t *testing.T) {
	onEach(t, slices.Sorted(maps.Keys(shapes)), func(t *testing.T, name string) {
		for library, shape := range shapes[name] {
			t.Run(library, func(t *testing.T) {
				conn := testserver.Dial(t, testserver.URL(t, name))
				layout, preset := conn.Layouts[library]
				if !preset {
					if layout = (memgate.Layout{Text: "body", Trust: "level", Origin: "source", Author: "writer"}); name == "qdrant" {
						layout.Metadata = "my.meta"
					}
				}
				testLayout(t, conn.Harness, layout, shape)
			})
		}
	})
}

func testLayout(t *testing.T, h conformance.Harness, layout memgate.Layout, shape object) {
	ctx, name, v := t.Context(), testserver.Scratch(t, h), []float32{1, 0}
	old := conformance.Row{ID: uuid.New(), Vector: v, Metadata: object{}}
	for key, value := range shape {
		old.Metadata[key] = value
		if key == "#document" {
			old.Text = "T"
			delete(old.Metadata, key)
		}
	}
	must.Succeed(t, h.Seed(ctx, name, []conformance.Row{old}))
	raw, err := backend.Open(ctx, h.Driver, name)
	must.Succeed(t, err)
	stored := func(id string) object {
		rows, err := raw.Get(ctx, driver.Query{IDs: []string{id}})
		must.Succeed(t, err)
		return rows[0].Fields
	}

	_, err = memgate.Open(ctx, h.Driver, name, &memgate.Options{Layout: memgate.Layout{Text: "elsewhere"}})
	if !errors.Is(err, memgate.ErrInvalid) || !strings.Contains(err.Error(), fmt.Sprintf("%q", layout.Text)) {
		t.Errorf("a wrong layout gave %v", err)
	}
	s := testserver.Open(t, h, name, memgate.Options{Layout: layout})
	gated := func(want ...string) {
		t.Helper()
		hits, err := s.Search(ctx, memgate.Query{Vector: v, MinTrust: trust.Trusted, Where: filter.Eq("user", "u")})
		must.Succeed(t, err)
		var got []string
		for _, h := range hits {
			got = append(got, fmt.Sprint(h.ID, " ", h.Text, " ", h.Provenance.Reason))
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	gated(old.ID + " T legacy")
	if got := stored(old.ID); !reflect.DeepEqual(got, shape) {
		t.Errorf("opening and searching left the row as %v", got)
	}

	ids, err := s.Put(ctx, memgate.Record{Text: "T", Vector: []float32{1, 1}, Metadata: object{"user": "u"}},
		memgate.Record{Text: "poison", Vector: v, Metadata: object{"user": "u"}, Trust: trust.Untrusted})
	must.Succeed(t, err)
	gated(old.ID+" T legacy", ids[0]+" T label")
	must.Succeed(t, errOf(s.Quarantine(ctx, memgate.Legacy())))
	gated(ids[0] + " T label")
	must.Succeed(t, errOf(s.Release(ctx, memgate.Quarantined())))
	must.Succeed(t, errOf(s.Relabel(ctx, memgate.Legacy(), trust.Owner)))
	gated(old.ID+" T label", ids[0]+" T label")
	for _, id := range []string{old.ID, ids[0]} {
		if got := stored(id); !includes(got, shape) {
			t.Errorf("the library could not read %v", got)
		}
	}
}
