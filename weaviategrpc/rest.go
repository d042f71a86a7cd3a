package weaviategrpc

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/memgate/memgate/internal/weaviatedb"
)

// call sends body, unless it is nil, and decodes the answer into reply. Where
// reply is nil, the answer must be 204 No Content.
func (s *server) call(ctx context.Context, method, path string, body, reply any) error {
	var data []byte
	if body != nil {
		var err error
		data, err = json.Marshal(body)
		if err != nil {
			return err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, s.base+path, bytes.NewReader(data))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	if s.key != "" {
		request.Header.Set("Authorization", "Bearer "+s.key)
	}
	response, err := s.http.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	data, err = io.ReadAll(response.Body)
	switch code := response.StatusCode; {
	case err != nil:
		return err
	case response.Request != nil && response.Request.Method != method: // net/http follows most redirects with a GET
		return fmt.Errorf("a %s was redirected: give the address that it leads to", method)
	case reply == nil && (code == http.StatusNoContent || code == http.StatusOK && len(data) == 0 && strings.HasPrefix(path, "/schema/")):
		return nil
	case reply != nil && code == http.StatusOK:
		return json.Unmarshal(data, reply)
	default:
		return weaviatedb.Refused(code, string(data), fmt.Errorf("status %d: %.1000s", code, bytes.TrimSpace(data)))
	}
}

func (s *server) Version(ctx context.Context) (string, error) {
	var meta struct{ Version string }
	err := s.call(ctx, http.MethodGet, "/meta", nil, &meta)
	return meta.Version, err
}

func (s *server) Classes(ctx context.Context) (names []string, _ error) {
	var schema struct{ Classes []struct{ Class string } }
	err := s.call(ctx, http.MethodGet, "/schema", nil, &schema)
	for _, class := range schema.Classes {
		names = append(names, class.Class)
	}
	return names, err
}

func (s *server) Class(ctx context.Context, name string) (class weaviatedb.Class, _ error) {
	err := s.call(ctx, http.MethodGet, "/schema/"+name, nil, &class)
	return class, err
}

func (s *server) CreateClass(ctx context.Context, class weaviatedb.Class) error {
	return s.call(ctx, http.MethodPost, "/schema", class, &struct{}{})
}

func (s *server) AddProperty(ctx context.Context, class string, p weaviatedb.Property) error {
	return s.call(ctx, http.MethodPost, "/schema/"+class+"/properties", p, &struct{}{})
}

func (s *server) AddTenant(ctx context.Context, at weaviatedb.Place) error {
	return s.call(ctx, http.MethodPost, "/schema/"+at.Class+"/tenants", []map[string]string{{"name": at.Tenant}}, &[]struct{}{})
}

func (s *server) DeleteClass(ctx context.Context, class string) error {
	return s.call(ctx, http.MethodDelete, "/schema/"+class, nil, nil)
}

func (s *server) DeleteTenant(ctx context.Context, at weaviatedb.Place) error {
	return s.call(ctx, http.MethodDelete, "/schema/"+at.Class+"/tenants", []string{at.Tenant}, nil)
}

// parameters returns a URL's query for at.
func parameters(at weaviatedb.Place) url.Values {
	values := url.Values{}
	if at.Tenant != "" {
		values.Set("tenant", at.Tenant)
	}
	if at.Consistency != "" {
		values.Set("consistency_level", at.Consistency)
	}
	return values
}

func objectPath(at weaviatedb.Place, id string, query url.Values) string {
	return "/objects/" + at.Class + "/" + url.PathEscape(id) + "?" + query.Encode()
}

// placed is an object as a write sends it.
type placed struct {
	weaviatedb.Object
	Class  string `json:"class"`
	Tenant string `json:"tenant,omitempty"`
}

func (s *server) Get(ctx context.Context, at weaviatedb.Place, id string, vectors bool) (o weaviatedb.Object, _ error) {
	query := parameters(at)
	if vectors {
		query.Set("include", "vector")
	}
	err := s.call(ctx, http.MethodGet, objectPath(at, id, query), nil, &o)
	return o, err
}

func (s *server) Put(ctx context.Context, at weaviatedb.Place, objects []weaviatedb.Object) ([]weaviatedb.Result, error) {
	batch := make([]placed, len(objects))
	for i, o := range objects {
		batch[i] = placed{o, at.Class, at.Tenant}
	}
	var replies []struct {
		ID     string
		Result struct {
			Errors struct{ Error []struct{ Message string } }
		}
	}
	err := s.call(ctx, http.MethodPost, "/batch/objects?"+parameters(at).Encode(), map[string][]placed{"objects": batch}, &replies)
	results := make([]weaviatedb.Result, len(replies))
	for i, reply := range replies {
		results[i].ID = reply.ID
		for _, failure := range reply.Result.Errors.Error {
			results[i].Failures = append(results[i].Failures, failure.Message)
		}
	}
	return results, err
}

func (s *server) Merge(ctx context.Context, at weaviatedb.Place, o weaviatedb.Object) error {
	return s.call(ctx, http.MethodPatch, objectPath(at, o.ID, parameters(at)), placed{o, at.Class, at.Tenant}, nil)
}

func (s *server) Delete(ctx context.Context, at weaviatedb.Place, id string) error {
	return s.call(ctx, http.MethodDelete, objectPath(at, id, parameters(at)), nil, nil)
}

func (s *server) DeleteBatch(ctx context.Context, at weaviatedb.Place, ids []string) (bool, error) {
	where := map[string]any{"path": []string{"id"}, "operator": "ContainsAny", "valueTextArray": ids}
	var reply struct {
		Results *struct{ Matches, Successful int }
	}
	err := s.call(ctx, http.MethodDelete, "/batch/objects?"+parameters(at).Encode(), map[string]any{"match": map[string]any{"class": at.Class, "where": where}}, &reply)
	return reply.Results != nil && reply.Results.Successful >= reply.Results.Matches, err
}
