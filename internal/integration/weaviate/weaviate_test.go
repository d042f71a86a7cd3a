package weaviate_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"

	client "github.com/weaviate/weaviate-go-client/v4/weaviate"
	"github.com/weaviate/weaviate/entities/models"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/conformance"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/admin"
	"github.com/memgate/memgate/internal/connect"
	"github.com/memgate/memgate/internal/harness"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/internal/uuid"
	"github.com/memgate/memgate/trust"
	"github.com/memgate/memgate/weaviate"
)

var near = []float32{1, 0}

func dial(t *testing.T) *client.Client {
	c, hangUp, err := connect.WeaviateClient(testserver.Target(t, "weaviate"), "")
	must.Succeed(t, err)
	t.Cleanup(hangUp)
	return c
}

func put(t *testing.T, s *memgate.Store, r memgate.Record) {
	t.Helper()
	_, err := s.Put(t.Context(), r)
	must.Succeed(t, err)
}

func search(t *testing.T, s *memgate.Store, minimum trust.Level, where filter.Expr) []memgate.Hit {
	t.Helper()
	hits, err := s.Search(t.Context(), memgate.Query{Vector: near, MinTrust: minimum, Where: where})
	must.Succeed(t, err)
	return hits
}

func TestATenantAndNamedVectors(t *testing.T) {
	testserver.RunCases(t, harness.Weaviate(dial(t), weaviate.Options{Tenant: "a", VectorName: "meaning"}), testserver.EveryCall(t), testserver.IfLong(testserver.Rules(21)))
}

func TestTenantsShareOnlyIdentities(t *testing.T) {
	c := dial(t)
	a, b, none := harness.Weaviate(c, weaviate.Options{Tenant: "a"}), harness.Weaviate(c, weaviate.Options{Tenant: "b"}), harness.Weaviate(c, weaviate.Options{})
	name, plain, opts := testserver.Scratch(t, a), testserver.Scratch(t, a), memgate.Options{IdentityCollection: testserver.Scratch(t, a)}
	first := testserver.Open(t, a, name, opts)
	must.Succeed(t, first.SetTier(t.Context(), "ann", trust.Owner))
	put(t, first, memgate.Record{Vector: near})
	second := testserver.Open(t, b, name, opts)
	if tiers, err := second.Identities(t.Context()); err != nil || len(tiers) != 1 || len(search(t, second, "", filter.Expr{})) != 0 {
		t.Errorf("the other tenant sees the tiers %v, %v, or a record", tiers, err)
	}
	put(t, testserver.Open(t, none, plain, opts), memgate.Record{Vector: near})
	for collection, h := range map[string]conformance.Harness{name: none, plain: a} {
		if _, err := memgate.Open(t.Context(), h.Driver, collection, nil); !errors.Is(err, memgate.ErrInvalid) {
			t.Errorf("a tenant that does not fit gave %v", err)
		}
	}
}

func TestADropTakesOnlyItsTenant(t *testing.T) {
	c := dial(t)
	ours, theirs := harness.Weaviate(c, weaviate.Options{Tenant: "a"}), harness.Weaviate(c, weaviate.Options{Tenant: "b"})
	name, opts := testserver.Scratch(t, ours), memgate.Options{IdentityCollection: testserver.Scratch(t, ours)}
	dropped, kept := testserver.Open(t, ours, name, opts), testserver.Open(t, theirs, name, opts)
	put(t, dropped, memgate.Record{Vector: near})
	put(t, kept, memgate.Record{Vector: near})
	must.Succeed(t, admin.Of(dropped).Drop(t.Context()))
	if left, others := len(search(t, dropped, "", filter.Expr{})), len(search(t, kept, "", filter.Expr{})); left != 0 || others != 1 {
		t.Errorf("it has %d records, and the other tenant %d", left, others)
	}
}

func TestEveryDistance(t *testing.T) {
	for distance, want := range map[string]string{"cosine": "0.600", "dot": "3.000", "l2-squared": "0.183", "manhattan": "0.143"} {
		h := harness.Weaviate(dial(t), weaviate.Options{Distance: distance})
		s := testserver.Open(t, h, testserver.Scratch(t, h), memgate.Options{})
		put(t, s, memgate.Record{Vector: []float32{3, 4}})
		if got := fmt.Sprintf("%.3f", search(t, s, "", filter.Expr{})[0].Score); got != want {
			t.Errorf("%s: got the score %s, want %s", distance, got, want)
		}
	}
}

func TestPropertiesAddedSinceOpenAreRead(t *testing.T) {
	c := dial(t)
	h := harness.Weaviate(c, weaviate.Options{})
	name := testserver.Scratch(t, h)
	must.Succeed(t, h.Seed(t.Context(), name, []conformance.Row{{ID: uuid.New(), Text: "old", Vector: []float32{1, 1}}}))
	before, err := c.Schema().ClassGetter().WithClassName(name).Do(t.Context())
	must.Succeed(t, err)
	reader := testserver.Open(t, h, name, memgate.Options{})
	search(t, reader, trust.Trusted, filter.Expr{})
	if after, err := c.Schema().ClassGetter().WithClassName(name).Do(t.Context()); err != nil || !reflect.DeepEqual(before, after) {
		t.Errorf("opening and searching changed the class to %+v, %v", after, err)
	}

	must.Succeed(t, h.Seed(t.Context(), name, []conformance.Row{{ID: uuid.New(), Text: "poison", Vector: near, Metadata: map[string]any{"trust": "untrusted"}}}))
	if hits := search(t, reader, trust.Trusted, filter.Expr{}); len(hits) != 1 || hits[0].Text != "old" {
		t.Errorf("after auto-schema added trust, got %+v", hits)
	}
	writer := testserver.Open(t, h, name, memgate.Options{})
	for _, key := range []string{"first", "second"} {
		put(t, writer, memgate.Record{ID: "new", Vector: near, Trust: trust.Owner, Metadata: map[string]any{key: "x"}})
		if hits := search(t, reader, trust.Owner, filter.Expr{}); len(hits) != 1 || hits[0].Metadata[key] != "x" {
			t.Errorf("after another store added %s, got %+v", key, hits)
		}
	}
}

func TestAnotherProgramsProperties(t *testing.T) {
	c := dial(t)
	h := harness.Weaviate(c, weaviate.Options{})
	name := testserver.Scratch(t, h)
	must.Succeed(t, c.Schema().ClassCreator().WithClass(&models.Class{Class: name, Vectorizer: "none", Properties: []*models.Property{
		{Name: "millis", DataType: []string{"int"}}, {Name: "link", DataType: []string{name}},
		{Name: "hidden", DataType: []string{"text"}, IndexFilterable: new(false), IndexSearchable: new(false)},
	}}).Do(t.Context()))
	metadata := map[string]any{"millis": int64(1) << 40, "hidden": "x", "user": uuid.New(), "nested": map[string]any{"a": "b"},
		"place": map[string]any{"latitude": 1.5, "longitude": 2.5}}
	must.Succeed(t, h.Seed(t.Context(), name, []conformance.Row{{ID: uuid.New(), Text: "old", Vector: near, Metadata: metadata}}))
	s := testserver.Open(t, h, name, memgate.Options{})
	put(t, s, memgate.Record{Vector: []float32{1, 1}, Metadata: metadata})
	hits := search(t, s, trust.Trusted, filter.And(filter.Gt("millis", 1.5), filter.Eq("hidden", "x"), filter.Eq("user", metadata["user"])))
	if len(hits) != 2 || !reflect.DeepEqual(hits[0].Metadata, metadata) || !reflect.DeepEqual(hits[1].Metadata, metadata) {
		t.Errorf("got %+v", hits)
	}

	name = testserver.Scratch(t, h)
	must.Succeed(t, h.Seed(t.Context(), name, []conformance.Row{{ID: uuid.New(), Text: "old", Vector: near, Metadata: map[string]any{"trust": 0.5}}}))
	if _, err := testserver.Open(t, h, name, memgate.Options{}).Put(t.Context(), memgate.Record{Vector: near}); !errors.Is(err, memgate.ErrInvalid) {
		t.Errorf("a write where trust is a number gave %v", err)
	}
}

func TestOpenRefuses(t *testing.T) {
	old := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"version":"1.32.9"}`) }))
	defer old.Close()
	d := testserver.Dial(t, "weaviate://"+old.Listener.Addr().String()).Driver
	for name, cause := range map[string]string{"memories": "Weaviate 1.33.0 or later", "A{id} B": "class's name"} {
		if _, err := memgate.Open(t.Context(), d, name, nil); !errors.Is(err, memgate.ErrInvalid) || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
