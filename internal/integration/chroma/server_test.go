package chroma_test

import (
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	chromago "github.com/amikos-tech/chroma-go/pkg/api/v2"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/chroma"
	"github.com/memgate/memgate/chroma/chromahttp"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/testserver"
)

// diverted sends every request to a local address, whatever host it names. It
// also puts Chroma's default tenant and database in place of "acme" and "prod".
type diverted struct {
	address string
	local   *http.Transport
}

func divertedTo(t *testing.T, address string) *http.Client {
	local := &http.Transport{}
	t.Cleanup(local.CloseIdleConnections)
	return &http.Client{Transport: diverted{address, local}}
}

func (d diverted) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.URL.Scheme, r.URL.Host, r.Host = "http", d.address, d.address
	r.URL.Path = strings.Replace(r.URL.Path, "/acme/databases/prod", "/default_tenant/databases/default_database", 1)
	return d.local.RoundTrip(r)
}

func cloudClient(t *testing.T, address string) *chromago.CloudAPIClient {
	defer func(before http.RoundTripper) { http.DefaultClient.Transport = before }(http.DefaultClient.Transport)
	client, err := chromago.NewCloudClient(chromago.WithHTTPClient(divertedTo(t, address)), chromago.WithCloudAPIKey(writeKey), chromago.WithDatabaseAndTenant("prod", "acme"))
	must.Succeed(t, err)
	return client
}

func TestQuotasAreKeptByDefaultOnCloudsHostsAlone(t *testing.T) {
	q := newQuotas(t, toServer(t))
	at := func(server string) driver.Driver {
		return chromahttp.New(server, &chromahttp.Options{Client: divertedTo(t, q.address)})
	}
	for i, test := range []struct {
		driver driver.Driver
		cloud  bool
	}{
		{chroma.New(cloudClient(t, q.address), nil), true},
		{at("https://api.trychroma.com"), true},
		{at("https://Europe-West1.gcp.TryChroma.com:8000/api/v2/"), true},
		{at("https://api.trychroma.com.example"), false},
		{at("http://localhost:8000"), false},
	} {
		h := testserver.Dial(t, testserver.URL(t, "chroma")).Harness
		h.Driver = test.driver
		s := testserver.Open(t, h, testserver.Scratch(t, h), memgate.Options{})
		_, err := s.Put(t.Context(), slices.Repeat([]memgate.Record{{Vector: spiral(0)}}, 301)...)
		if breached := q.breaches.Swap(0) > 0; breached == test.cloud || (err == nil) != test.cloud {
			t.Errorf("driver %d: breached is %v, and the error %v", i, breached, err)
		}
	}
}

// chroma-go writes credentials to a map on every request. The race detector sees
// any sharing of that map, and without it the runtime often ends the process.
func TestConcurrentCallsOnAClientWithCredentials(t *testing.T) {
	address := serve(t, keys(toServer(t)))
	cloud := cloudClient(t, address)
	token := vendorClient(t, "http://"+address, chromago.WithAuth(chromago.NewTokenAuthCredentialsProvider(writeKey, chromago.XChromaTokenHeader)))
	for _, client := range []chromago.Client{cloud, token} {
		h := onClient(t, client, nil)
		s := testserver.Open(t, h, testserver.Scratch(t, h), memgate.Options{})
		if _, written := client.(interface{ DefaultHeaders() map[string]string }).DefaultHeaders()["X-Chroma-Token"]; written {
			t.Error("memgate has made the client write to its shared headers")
		}
		var owner sync.WaitGroup
		owner.Go(func() {
			for range 20 {
				if err := cloud.Heartbeat(t.Context()); err != nil {
					t.Error(err)
				}
			}
		})
		useAtOnce(t, s, 16)
		owner.Wait()
	}
}

func TestAMissingTenantOrDatabaseIsAnError(t *testing.T) {
	for _, place := range [][2]string{{"no_such_tenant", "default_database"}, {"default_tenant", "no_such_database"}} {
		for _, d := range []driver.Driver{
			testserver.Dial(t, "chroma://"+testserver.Target(t, "chroma").Address()+"?tenant="+place[0]+"&database="+place[1]).Driver,
			chroma.New(vendorClient(t, serverURL(t), chromago.WithDatabaseAndTenant(place[1], place[0])), nil),
		} {
			_, err := memgate.Open(t.Context(), d, "memories", nil)
			if !errors.Is(err, memgate.ErrInvalid) || !strings.Contains(err.Error(), place[0]+"/databases/"+place[1]) {
				t.Errorf("%v: got %v", place, err)
			}
		}
	}
}

// The proxy answers as Chroma 1.0.0 to 1.0.12 do.
func TestAServerThatCannotReadBase64(t *testing.T) {
	h := testserver.Intercept(t, "chroma", func(w http.ResponseWriter, r *http.Request) bool {
		var plain struct{ Embeddings [][]float32 }
		switch op := path.Base(r.URL.Path); {
		case op == "pre-flight-checks":
			fmt.Fprint(w, `{"max_batch_size":5461}`)
		case (op == "add" || op == "upsert") && peek(r, &plain) != nil:
			refuse(w, http.StatusUnprocessableEntity, "ChromaError", "expected a sequence")
		default:
			return false
		}
		return true
	})
	testserver.RunCases(t, h, testserver.Named(t, "driver/put-replaces", "driver/nearest-first"))
}

func TestAWrongURLIsNotRepeated(t *testing.T) {
	for _, server := range []string{"", "localhost:8000", "ftp://localhost", "http://", "http://user:hunter2@localhost", "http://localhost?key=hunter2", "http://hunter2 /"} {
		d := chromahttp.New(server, &chromahttp.Options{Client: divertedTo(t, serve(t, http.NotFoundHandler()))})
		_, err := memgate.Open(t.Context(), d, "memories", nil)
		if !errors.Is(err, memgate.ErrInvalid) || !strings.Contains(err.Error(), "http://HOST:8000") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v", server, err)
		}
	}
}
