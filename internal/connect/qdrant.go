package connect

import (
	"context"
	"net"
	"strings"

	pb "github.com/qdrant/go-client/qdrant"
	"google.golang.org/grpc"

	"github.com/memgate/memgate/internal/layouts"
	"github.com/memgate/memgate/qdrant"
)

// Qdrant is what a Qdrant driver was made from.
type Qdrant struct {
	Client  *pb.Client
	Options qdrant.Options
}

// QdrantClient returns the vendor's client for t.
func QdrantClient(t Target, key string, opts ...grpc.DialOption) (*pb.Client, error) {
	host := strings.TrimSuffix(net.JoinHostPort(t.Host, ""), ":") // with brackets for IPv6
	return pb.NewClient(&pb.Config{Host: host, Port: t.Port, UseTLS: t.TLS, APIKey: key, PoolSize: 1, SkipCompatibilityCheck: true, GrpcOptions: opts})
}

func dialQdrant(t Target, key string) (*Conn, error) {
	client, err := QdrantClient(t, key)
	if err != nil {
		return nil, err
	}
	opts := qdrant.Options{VectorName: t.Params.Get("vector"), Replicas: t.replicas(), Exact: t.Params.Has("exact")}
	version := func(ctx context.Context) (string, error) {
		health, err := client.HealthCheck(ctx)
		return health.GetVersion(), err
	}
	return &Conn{
		Driver:  qdrant.New(client, &opts),
		Layouts: layouts.Of("qdrant"),
		Close:   client.Close,
		Client:  "github.com/qdrant/go-client",
		Server:  version,
		Vendor:  Qdrant{client, opts},
	}, nil
}
