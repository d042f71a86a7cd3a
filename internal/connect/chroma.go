package connect

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"

	"github.com/memgate/memgate/chroma/chromahttp"
	"github.com/memgate/memgate/internal/chromadb"
	"github.com/memgate/memgate/internal/layouts"
)

// Chroma is what a Chroma driver was made from.
type Chroma struct {
	URL     string
	Options chromahttp.Options
}

func dialChroma(t Target, key string) (*Conn, error) {
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 16}, Timeout: requestTimeout}
	server := t.scheme() + "://" + t.Address()
	version := func(ctx context.Context) (v string, _ error) { // that of its API, which 1.5.9 gives as 1.0.0
		reply, err := chromadb.HTTP(*client, server, key)(ctx, http.MethodGet, "version", nil)
		err = cmp.Or(err, json.Unmarshal(reply, &v))
		return "API " + v, err
	}
	opts := chromahttp.Options{
		APIKey: key, Tenant: t.Params.Get("tenant"), Database: t.Params.Get("database"), Cloud: t.Params.Has("cloud"), Client: client,
	}
	return &Conn{
		Driver:  chromahttp.New(server, &opts),
		Layouts: layouts.Of("chroma"),
		Close:   func() error { client.CloseIdleConnections(); return nil },
		Server:  version,
		Vendor:  Chroma{server, opts},
	}, nil
}
