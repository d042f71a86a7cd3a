package harness

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/go-openapi/strfmt"
	client "github.com/weaviate/weaviate-go-client/v4/weaviate"
	"github.com/weaviate/weaviate/entities/models"

	"github.com/memgate/memgate/conformance"
	"github.com/memgate/memgate/weaviate"
)

// Weaviate returns the harness for c. Seed leaves every property to auto-schema.
func Weaviate(c *client.Client, opts weaviate.Options) conformance.Harness {
	className := func(name string) string { return strings.ToUpper(name[:1]) + name[1:] }
	// ensure creates the class if it is missing, and returns the tenant to write as.
	ensure := func(ctx context.Context, name string) (string, error) {
		if class, err := c.Schema().ClassGetter().WithClassName(name).Do(ctx); err == nil {
			if class.MultiTenancyConfig == nil || !class.MultiTenancyConfig.Enabled {
				return "", nil
			}
			return opts.Tenant, nil
		}
		class := &models.Class{Class: name, MultiTenancyConfig: &models.MultiTenancyConfig{
			Enabled: opts.Tenant != "", AutoTenantCreation: opts.Tenant != "",
		}}
		if opts.VectorName == "" {
			class.Vectorizer = "none"
		} else {
			vector := models.VectorConfig{Vectorizer: map[string]struct{}{"none": {}}, VectorIndexType: "hnsw"}
			class.VectorConfig = map[string]models.VectorConfig{opts.VectorName: vector, "other": vector}
		}
		if opts.Replicas > 0 {
			class.ReplicationConfig = &models.ReplicationConfig{Factor: int64(opts.Replicas)}
		}
		return opts.Tenant, c.Schema().ClassCreator().WithClass(class).Do(ctx)
	}
	seed := func(ctx context.Context, name string, rows []conformance.Row) error {
		tenant, err := ensure(ctx, className(name))
		if err != nil {
			return err
		}
		batch := c.Batch().ObjectsBatcher().WithConsistencyLevel("ALL")
		for _, row := range rows {
			object := &models.Object{Class: className(name), ID: strfmt.UUID(row.ID), Tenant: tenant, Properties: flat(row, weaviate.LangChain().Text)}
			if opts.VectorName == "" {
				object.Vector = row.Vector
			} else {
				object.Vectors = models.Vectors{opts.VectorName: row.Vector}
			}
			batch.WithObjects(object)
		}
		results, err := batch.Do(ctx)
		for _, result := range results {
			if result.Result != nil && result.Result.Errors != nil {
				message := result.Result.Errors.Error[0].Message
				// A value of another type than the property's, or a key that cannot be one.
				if strings.HasPrefix(message, "invalid ") || strings.Contains(message, "is not a valid property name") {
					return fmt.Errorf("%w: %s", errors.ErrUnsupported, message)
				}
				return errors.New(message)
			}
		}
		return err
	}
	drop := func(ctx context.Context, name string) error {
		return c.Schema().ClassDeleter().WithClassName(className(name)).Do(ctx)
	}
	return conformance.Harness{Driver: weaviate.New(c, &opts), Seed: seed, Drop: drop}
}
