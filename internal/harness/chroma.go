package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/memgate/memgate/chroma/chromahttp"
	"github.com/memgate/memgate/conformance"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/chromadb"
	"github.com/memgate/memgate/internal/value"
)

// Chroma returns the harness for a server. It seeds with requests of its own, beneath the adapter.
func Chroma(server string, opts chromahttp.Options) conformance.Harness {
	d := chromahttp.New(server, &opts)
	send := chromadb.HTTP(*cmp.Or(opts.Client, http.DefaultClient), server, opts.APIKey)
	base := chromadb.Database{Tenant: opts.Tenant, Name: opts.Database}.Path() + "/collections"
	seed := func(ctx context.Context, name string, rows []conformance.Row) error {
		var created value.Object
		reply, err := send(ctx, http.MethodPost, base, value.Object{"name": name, "get_or_create": true})
		if err := cmp.Or(err, created.UnmarshalJSON(reply)); err != nil {
			return err
		}
		if created["dimension"] == nil { // read before the first write, for the reason that the adapter's Prepare does
			if _, err := send(ctx, http.MethodGet, fmt.Sprintf("%s/%s/count", base, created["id"]), nil); err != nil {
				return err
			}
		}
		for batch := range slices.Chunk(rows, chromadb.MaxCloudRows) {
			_, err = send(ctx, http.MethodPost, fmt.Sprintf("%s/%s/upsert", base, created["id"]), chromaRecords(batch))
			if chromadb.Status(err) == http.StatusUnprocessableEntity {
				return errors.Join(errors.ErrUnsupported, err)
			} else if err != nil {
				return err
			}
		}
		return nil
	}
	drop := func(ctx context.Context, name string) error {
		c, err := backend.Open(ctx, d, name)
		if err != nil {
			return err
		}
		return c.Drop(ctx)
	}
	return conformance.Harness{Driver: d, Seed: seed, Drop: drop}
}

type chromaUpsert struct {
	IDs        []string        `json:"ids"`
	Embeddings [][]float32     `json:"embeddings"`
	Documents  []*string       `json:"documents"`
	Metadatas  []*value.Object `json:"metadatas"`
}

func chromaRecords(rows []conformance.Row) (body chromaUpsert) {
	for i, row := range rows {
		body.IDs, body.Embeddings = append(body.IDs, row.ID), append(body.Embeddings, row.Vector)
		body.Documents, body.Metadatas = append(body.Documents, nil), append(body.Metadatas, nil)
		if row.Text != "" {
			body.Documents[i] = &row.Text
		}
		if row.Metadata != nil {
			body.Metadatas[i] = new(value.Object(row.Metadata))
		}
	}
	return body
}
