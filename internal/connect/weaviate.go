package connect

import (
	"context"
	"net/http"

	client "github.com/weaviate/weaviate-go-client/v4/weaviate"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/memgate/memgate/internal/layouts"
	"github.com/memgate/memgate/weaviate"
	"github.com/memgate/memgate/weaviategrpc"
)

// Weaviate is what a Weaviate driver was made from. One that reads by gRPC has the same options.
type Weaviate struct {
	Client  *client.Client
	Options weaviate.Options
}

// WeaviateClient returns the vendor's client for t, and what closes its connections.
func WeaviateClient(t Target, key string) (*client.Client, func(), error) {
	web := weaviateHTTP()
	c, err := weaviateClient(t, key, web)
	return c, web.CloseIdleConnections, err
}

func weaviateHTTP() *http.Client {
	return &http.Client{Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: 16}, Timeout: requestTimeout}
}

func weaviateClient(t Target, key string, web *http.Client) (*client.Client, error) {
	config := client.Config{Host: t.Address(), Scheme: t.scheme(), ConnectionClient: web}
	if key != "" {
		config.Headers = map[string]string{"Authorization": "Bearer " + key}
	}
	return client.NewClient(config)
}

func dialWeaviate(t Target, key string) (*Conn, error) {
	web := weaviateHTTP()
	c, err := weaviateClient(t, key, web)
	if err != nil {
		return nil, err
	}
	opts := weaviate.Options{VectorName: t.Params.Get("vector"), Tenant: t.Params.Get("tenant"), Replicas: int(t.replicas())}
	conn := &Conn{
		Driver:  weaviate.New(c, &opts),
		Layouts: layouts.Of("weaviate"),
		Close:   func() error { web.CloseIdleConnections(); return nil },
		Client:  "github.com/weaviate/weaviate-go-client/v4",
		Vendor:  Weaviate{c, opts},
	}
	conn.Server = func(ctx context.Context) (string, error) {
		meta, err := c.Misc().MetaGetter().Do(ctx)
		if err != nil {
			return "", err
		}
		return meta.Version, nil
	}
	if !t.Params.Has("grpc") {
		return conn, nil
	}
	security := insecure.NewCredentials()
	if t.TLS {
		security = credentials.NewTLS(nil)
	}
	reads, err := grpc.NewClient("dns:///"+t.Params.Get("grpc"), grpc.WithTransportCredentials(security))
	if err != nil {
		return nil, err
	}
	conn.Client = "google.golang.org/grpc"
	conn.Driver = weaviategrpc.New(reads, t.scheme()+"://"+t.Address(), &weaviategrpc.Options{
		APIKey: key, HTTPClient: web, VectorName: opts.VectorName, Tenant: opts.Tenant, Replicas: opts.Replicas,
	})
	conn.Close = func() error { web.CloseIdleConnections(); return reads.Close() }
	return conn, nil
}
