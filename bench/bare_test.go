package bench

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	chromago "github.com/amikos-tech/chroma-go/pkg/api/v2"
	"github.com/amikos-tech/chroma-go/pkg/embeddings"
	"github.com/go-openapi/strfmt"
	pb "github.com/qdrant/go-client/qdrant"
	weaviatego "github.com/weaviate/weaviate-go-client/v4/weaviate"
	"github.com/weaviate/weaviate/entities/models"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/encoding/prototext"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/chroma/chromahttp"
	"github.com/memgate/memgate/conformance"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/connect"
	"github.com/memgate/memgate/internal/harness"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/qdrant"
	"github.com/memgate/memgate/trust"
	"github.com/memgate/memgate/weaviate"
)

// A search returns the ids of the nearest k.
type search func(v []float32) []string

// bare is a backend as a program without memgate uses it.
type bare struct {
	conformance.Harness
	trips atomic.Int64
	// among returns the simplest filter on one key, in the form that Store.Explain prints.
	among func(key string, values []string) string
	// search sends a native filter, or none if it is empty. With namesFields, a query
	// must name its fields: whole then asks for all of them, and not only text, trust and origin.
	search      func(collection, native string, whole bool) search
	namesFields bool
	// plainFilter, if set, excludes untrusted labels with the database's default settings.
	plainFilter func(collection string) search
	// put writes rows with these fields.
	put func(collection string, rows []driver.Row)
	// settle waits for indexing that the server does in the background.
	settle func(collection string)
	// bulk, if set, stops work on the graph until resume is called.
	bulk func(collection string) (resume func())
}

// load has fill write many rows to a collection that exists, and returns once they are indexed.
func (c *bare) load(collection string, fill func()) {
	resume := func() {}
	if c.bulk != nil {
		resume = c.bulk(collection)
	}
	fill()
	resume()
	c.settle(collection)
}

func (c *bare) RoundTrip(r *http.Request) (*http.Response, error) {
	c.trips.Add(1)
	return http.DefaultTransport.RoundTrip(r)
}

func asJSON[T any](v T) string {
	data, _ := json.Marshal(v)
	return string(data)
}

func onEach(b *testing.B, f func(*testing.B, *bare)) {
	for _, name := range append([]string{"sqlite", "graph-postgres"}, testserver.Servers...) {
		b.Run(name, func(b *testing.B) {
			c := &bare{settle: func(string) {}}
			map[string]func(*testing.B, connect.Target){
				"sqlite": c.sqlite, "chroma": c.chroma, "qdrant": c.qdrant, "weaviate": c.weaviate,
				"postgres":       func(b *testing.B, t connect.Target) { c.postgres(b, t, false) },
				"graph-postgres": func(b *testing.B, t connect.Target) { c.postgres(b, t, true) },
			}[name](b, testserver.Target(b, strings.TrimPrefix(name, "graph-")))
			f(b, c)
		})
	}
}

// sqlite has no vendor's client for vectors, so its baseline is the driver alone.
func (c *bare) sqlite(b *testing.B, t connect.Target) {
	c.Harness = testserver.Dial(b, "sqlite:"+t.Path).Harness
	c.Drop = func(context.Context, string) error { return nil } // the file is temporary
	c.among = func(key string, values []string) string { return key + " " + strings.Join(values, " ") }
	opened := map[string]*backend.Collection{}
	c.search = func(collection, native string, _ bool) search {
		if opened[collection] == nil {
			raw, err := backend.Open(b.Context(), c.Driver, collection)
			must.Succeed(b, err)
			opened[collection] = raw
		}
		q := driver.Query{Limit: k}
		if words := strings.Fields(native); len(words) > 0 {
			q.Filter = filter.In(words[0], words[1:]...)
		}
		return func(v []float32) (ids []string) {
			q.Vector = v
			page, err := opened[collection].Search(b.Context(), q)
			must.Succeed(b, err)
			for _, row := range page.Rows {
				ids = append(ids, row.ID)
			}
			return ids
		}
	}
}

func (c *bare) qdrant(b *testing.B, t connect.Target) {
	client, err := connect.QdrantClient(t, "", grpc.WithUnaryInterceptor(
		func(ctx context.Context, method string, in, out any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
			c.trips.Add(1)
			return invoke(ctx, method, in, out, conn, opts...)
		}))
	must.Succeed(b, err)
	c.Harness = harness.Qdrant(client, qdrant.Options{}, nil)
	c.among = func(key string, values []string) string {
		return prototext.Format(&pb.Filter{Must: []*pb.Condition{pb.NewMatchKeywords(key, values...)}})
	}
	c.search = func(collection, native string, _ bool) search {
		var where *pb.Filter
		if native != "" {
			where = &pb.Filter{}
			must.Succeed(b, prototext.Unmarshal([]byte(native), where))
		}
		return func(v []float32) (ids []string) {
			points, err := client.Query(b.Context(), &pb.QueryPoints{
				CollectionName: collection, Query: pb.NewQueryDense(v), Filter: where, Limit: new(uint64(k)), WithPayload: pb.NewWithPayload(true),
			})
			must.Succeed(b, err)
			for _, p := range points {
				ids = append(ids, p.GetId().GetUuid())
			}
			return ids
		}
	}
	c.put = func(collection string, rows []driver.Row) {
		request := &pb.UpsertPoints{CollectionName: collection, Wait: new(true)}
		for _, row := range rows {
			request.Points = append(request.Points, &pb.PointStruct{Id: pb.NewID(row.ID), Vectors: pb.NewVectorsDense(row.Vector), Payload: pb.NewValueMap(row.Fields)})
		}
		_, err := client.Upsert(b.Context(), request)
		must.Succeed(b, err)
	}
	c.bulk = func(collection string) func() {
		info, err := client.GetCollectionInfo(b.Context(), collection)
		must.Succeed(b, err)
		indexFrom := func(kb uint64) {
			must.Succeed(b, client.UpdateCollection(b.Context(), &pb.UpdateCollection{CollectionName: collection, OptimizersConfig: &pb.OptimizersConfigDiff{IndexingThreshold: &kb}}))
		}
		indexFrom(0) // never
		return func() { indexFrom(info.GetConfig().GetOptimizerConfig().GetIndexingThreshold()) }
	}
	c.settle = func(collection string) {
		for green := 0; green < 3; time.Sleep(500 * time.Millisecond) {
			info, err := client.GetCollectionInfo(b.Context(), collection)
			must.Succeed(b, err)
			green++
			if info.GetStatus() != pb.CollectionStatus_Green {
				green = 0
			}
		}
	}
}

// rawWhere is a Chroma filter that is already JSON.
type rawWhere string

func (w rawWhere) String() string               { return string(w) }
func (w rawWhere) Validate() error              { return nil }
func (w rawWhere) MarshalJSON() ([]byte, error) { return []byte(w), nil }
func (w rawWhere) UnmarshalJSON([]byte) error   { return nil }

func (c *bare) chroma(b *testing.B, t connect.Target) {
	client, err := chromago.NewHTTPClient(chromago.WithBaseURL("http://"+t.Address()), chromago.WithHTTPClient(&http.Client{Transport: c}))
	must.Succeed(b, err)
	c.Harness = harness.Chroma("http://"+t.Address(), chromahttp.Options{Client: &http.Client{Transport: c}})
	get := func(name string) chromago.Collection {
		collection, err := client.GetCollection(b.Context(), name, chromago.WithEmbeddingFunctionGet(embeddings.NewConsistentHashEmbeddingFunction()))
		must.Succeed(b, err)
		return collection
	}
	c.among = func(key string, values []string) string { return `{"` + key + `":{"$in":` + asJSON(values) + "}}" }
	c.search = func(name, native string, _ bool) search {
		collection := get(name)
		return func(v []float32) (ids []string) {
			opts := []chromago.CollectionQueryOption{chromago.WithQueryEmbeddings(embeddings.NewEmbeddingFromFloat32(v)), chromago.WithNResults(k)}
			if native != "" {
				opts = append(opts, chromago.WithWhere(rawWhere(native)))
			}
			result, err := collection.Query(b.Context(), opts...)
			must.Succeed(b, err)
			for _, id := range result.GetIDGroups()[0] {
				ids = append(ids, string(id))
			}
			return ids
		}
	}
	c.put = func(name string, rows []driver.Row) {
		var ids []chromago.DocumentID
		var texts []string
		var vectors []embeddings.Embedding
		var metadatas []chromago.DocumentMetadata
		for _, row := range rows {
			delete(row.Fields, "#document")
			metadata, err := chromago.NewDocumentMetadataFromMap(row.Fields)
			must.Succeed(b, err)
			ids, texts = append(ids, chromago.DocumentID(row.ID)), append(texts, text)
			vectors, metadatas = append(vectors, embeddings.NewEmbeddingFromFloat32(row.Vector)), append(metadatas, metadata)
		}
		must.Succeed(b, get(name).Upsert(b.Context(), chromago.WithIDs(ids...), chromago.WithTexts(texts...), chromago.WithEmbeddings(vectors...), chromago.WithMetadatas(metadatas...)))
	}
}

func (c *bare) weaviate(b *testing.B, t connect.Target) {
	client, err := weaviatego.NewClient(weaviatego.Config{Host: t.Address(), Scheme: "http", ConnectionClient: &http.Client{Transport: c}})
	must.Succeed(b, err)
	c.Harness = harness.Weaviate(client, weaviate.Options{})
	c.namesFields = true
	c.among = func(key string, values []string) string {
		return `{path:["` + key + `"],operator:ContainsAny,valueText:` + asJSON(values) + "}"
	}
	c.search = func(name, native string, whole bool) search {
		fields := "text trust origin"
		if whole {
			class, err := client.Schema().ClassGetter().WithClassName(name).Do(b.Context())
			must.Succeed(b, err)
			fields = ""
			for _, p := range class.Properties {
				fields += p.Name + " "
			}
		}
		if native != "" {
			native = ",where:" + native
		}
		return func(v []float32) (ids []string) {
			reply, err := client.GraphQL().Raw().WithQuery(fmt.Sprintf("{Get{%s(limit:%d,nearVector:{vector:%s}%s){%s _additional{id distance}}}}",
				name, k, asJSON(v), native, fields)).Do(b.Context())
			must.Succeed(b, err)
			for _, object := range reply.Data["Get"].(map[string]any)[name].([]any) {
				ids = append(ids, object.(map[string]any)["_additional"].(map[string]any)["id"].(string))
			}
			return ids
		}
	}
	c.put = func(name string, rows []driver.Row) {
		batch := client.Batch().ObjectsBatcher()
		for _, row := range rows {
			batch.WithObjects(&models.Object{Class: name, ID: strfmt.UUID(row.ID), Vector: row.Vector, Properties: row.Fields})
		}
		results, err := batch.Do(b.Context())
		must.Succeed(b, err)
		if results[0].Result.Errors != nil {
			b.Fatal(results[0].Result.Errors.Error[0])
		}
	}
}

// stores opens a new collection twice, with default options and with NativeOnly.
// Its authors have tiers: each level is also the name of an author at that level.
func (c *bare) stores(b *testing.B) (s, nativeOnly *memgate.Store, name, identities string) {
	name, identities = testserver.Scratch(b, c.Harness), testserver.Scratch(b, c.Harness)
	s = testserver.Open(b, c.Harness, name, memgate.Options{IdentityCollection: identities})
	tiers := map[string]trust.Level{}
	for _, level := range trust.Levels() {
		tiers[string(level)] = level
	}
	must.Succeed(b, s.SetTiers(b.Context(), tiers))
	return s, testserver.Open(b, c.Harness, name, memgate.Options{IdentityCollection: identities, NativeOnly: true}), name, identities
}

func (c *bare) slowFilters(b *testing.B) bool {
	raw, err := backend.Open(b.Context(), c.Driver, "Memgate_scratch")
	must.Succeed(b, err)
	defer raw.Close()
	return raw.Info.SlowFilters
}
