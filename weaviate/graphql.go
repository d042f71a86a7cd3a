package weaviate

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/weaviatedb"
)

const useGRPC = "read by gRPC, with weaviategrpc.New or with ?grpc=HOST:PORT in the store's URL"

func (s server) Query(ctx context.Context, q weaviatedb.Query) ([]weaviatedb.Object, error) {
	reply, err := s.client.GraphQL().Raw().WithQuery(q.GraphQL()).Do(ctx)
	err = refused(err)
	switch {
	case err == nil:
	case strings.Contains(err.Error(), "graphql api is disabled"):
		return nil, fmt.Errorf("this server has GraphQL off: %s: %w", useGRPC, err)
	case errors.Is(err, driver.ErrDenied):
		return nil, fmt.Errorf("GraphQL needs read_collections on every class, so with a narrower role %s: %w", useGRPC, err)
	default:
		return nil, err
	}
	if len(reply.Errors) > 0 { // they come with the status 200
		return nil, fmt.Errorf("%.1000s", reply.Errors[0].Message)
	}
	classes, _ := reply.Data["Get"].(map[string]any)
	found, ok := classes[q.Class].([]any)
	if !ok {
		return nil, weaviatedb.ErrMalformed
	}
	objects := make([]weaviatedb.Object, len(found))
	for i, item := range found {
		o := &objects[i]
		o.Properties, _ = item.(map[string]any)
		additional, _ := o.Properties["_additional"].(map[string]any)
		delete(o.Properties, "_additional")
		o.ID, _ = additional["id"].(string)
		o.Distance, _ = additional["distance"].(float64)
		o.Vectors, _ = additional["vectors"].(map[string]any)
		o.Vector = weaviatedb.Floats(additional["vector"])
	}
	return objects, nil
}
