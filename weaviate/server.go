package weaviate

import (
	"context"
	"encoding/json"

	"github.com/go-openapi/strfmt"
	client "github.com/weaviate/weaviate-go-client/v4/weaviate"
	"github.com/weaviate/weaviate-go-client/v4/weaviate/filters"
	"github.com/weaviate/weaviate/entities/models"

	"github.com/memgate/memgate/internal/weaviatedb"
)

// server makes the backend's requests through the client.
type server struct{ client *client.Client }

func (server) Limits() weaviatedb.Limits {
	return weaviatedb.Limits{ShortInts: true, NoMultiVectors: true}
}

func (s server) Version(ctx context.Context) (string, error) {
	meta, err := s.client.Misc().MetaGetter().Do(ctx)
	if err != nil {
		return "", refused(err)
	}
	return meta.Version, nil
}

// convert goes between the client's schema types and memgate's, which have the same JSON.
func convert[To any](from any) (to To, _ error) {
	data, err := json.Marshal(from)
	if err == nil {
		err = json.Unmarshal(data, &to)
	}
	return to, err
}

func (s server) Classes(ctx context.Context) (names []string, _ error) {
	schema, err := s.client.Schema().Getter().Do(ctx)
	if err != nil {
		return nil, refused(err)
	}
	for _, class := range schema.Classes {
		names = append(names, class.Class)
	}
	return names, nil
}

func (s server) Class(ctx context.Context, name string) (weaviatedb.Class, error) {
	class, err := s.client.Schema().ClassGetter().WithClassName(name).Do(ctx)
	if err != nil {
		return weaviatedb.Class{}, refused(err)
	}
	return convert[weaviatedb.Class](class)
}

func (s server) CreateClass(ctx context.Context, class weaviatedb.Class) error {
	model, err := convert[*models.Class](class)
	if err != nil {
		return err
	}
	return refused(s.client.Schema().ClassCreator().WithClass(model).Do(ctx))
}

func (s server) AddProperty(ctx context.Context, class string, p weaviatedb.Property) error {
	model, err := convert[*models.Property](p)
	if err != nil {
		return err
	}
	return refused(s.client.Schema().PropertyCreator().WithClassName(class).WithProperty(model).Do(ctx))
}

func (s server) AddTenant(ctx context.Context, at weaviatedb.Place) error {
	return refused(s.client.Schema().TenantsCreator().WithClassName(at.Class).WithTenants(models.Tenant{Name: at.Tenant}).Do(ctx))
}

func (s server) DeleteClass(ctx context.Context, class string) error {
	return refused(s.client.Schema().ClassDeleter().WithClassName(class).Do(ctx))
}

func (s server) DeleteTenant(ctx context.Context, at weaviatedb.Place) error {
	return refused(s.client.Schema().TenantsDeleter().WithClassName(at.Class).WithTenants(at.Tenant).Do(ctx))
}

func (s server) Get(ctx context.Context, at weaviatedb.Place, id string, vectors bool) (weaviatedb.Object, error) {
	get := s.client.Data().ObjectsGetter().WithClassName(at.Class).WithID(id).WithTenant(at.Tenant).WithConsistencyLevel(at.Consistency)
	if vectors {
		get = get.WithVector()
	}
	found, err := get.Do(ctx)
	if err != nil {
		return weaviatedb.Object{}, refused(err)
	}
	o := weaviatedb.Object{ID: string(found[0].ID), Vector: found[0].Vector, Vectors: map[string]any{}}
	o.Properties, _ = found[0].Properties.(map[string]any)
	for name, vector := range found[0].Vectors {
		o.Vectors[name] = []float32(vector)
	}
	return o, nil
}

func namedVectors(o weaviatedb.Object) models.Vectors {
	if len(o.Vectors) == 0 {
		return nil
	}
	vectors := models.Vectors{}
	for name, vector := range o.Vectors {
		vectors[name] = weaviatedb.Floats(vector)
	}
	return vectors
}

func (s server) Put(ctx context.Context, at weaviatedb.Place, objects []weaviatedb.Object) ([]weaviatedb.Result, error) {
	batch := s.client.Batch().ObjectsBatcher().WithConsistencyLevel(at.Consistency)
	for _, o := range objects {
		batch.WithObjects(&models.Object{
			Class: at.Class, Tenant: at.Tenant, ID: strfmt.UUID(o.ID), Properties: o.Properties, Vector: o.Vector, Vectors: namedVectors(o),
		})
	}
	replies, err := batch.Do(ctx)
	results := make([]weaviatedb.Result, len(replies))
	for i, reply := range replies {
		results[i].ID = string(reply.ID)
		if r := reply.Result; r != nil && r.Errors != nil && len(r.Errors.Error) > 0 {
			results[i].Failures = []string{r.Errors.Error[0].Message}
		}
	}
	return results, refused(err)
}

func (s server) Merge(ctx context.Context, at weaviatedb.Place, o weaviatedb.Object) error {
	return refused(s.client.Data().Updater().WithMerge().WithClassName(at.Class).WithID(o.ID).WithTenant(at.Tenant).
		WithProperties(o.Properties).WithVector(o.Vector).WithVectors(namedVectors(o)).WithConsistencyLevel(at.Consistency).Do(ctx))
}

func (s server) Delete(ctx context.Context, at weaviatedb.Place, id string) error {
	return refused(s.client.Data().Deleter().WithClassName(at.Class).WithID(id).WithTenant(at.Tenant).WithConsistencyLevel(at.Consistency).Do(ctx))
}

func (s server) DeleteBatch(ctx context.Context, at weaviatedb.Place, ids []string) (bool, error) {
	where := filters.Where().WithPath([]string{"id"}).WithOperator(filters.ContainsAny).WithValueText(ids...)
	reply, err := s.client.Batch().ObjectsBatchDeleter().WithClassName(at.Class).WithTenant(at.Tenant).
		WithWhere(where).WithConsistencyLevel(at.Consistency).Do(ctx)
	if err != nil {
		return false, refused(err)
	}
	return reply.Results != nil && reply.Results.Successful >= reply.Results.Matches, nil
}
