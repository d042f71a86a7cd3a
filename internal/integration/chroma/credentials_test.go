package chroma_test

import (
	"crypto/tls"
	"errors"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"

	chromago "github.com/amikos-tech/chroma-go/pkg/api/v2"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/chroma"
	"github.com/memgate/memgate/chroma/chromahttp"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/harness"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/testserver"
)

const writeKey, readKey, wrongKey = "key-that-writes", "key-that-reads", "key-that-is-wrong"

// keys is an authenticating proxy, since Chroma 1.x has no keys of its own.
func keys(server http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		op := path.Base(r.URL.Path)
		switch key := r.Header.Get("X-Chroma-Token"); {
		case key == writeKey, key == readKey && (r.Method == http.MethodGet || op == "get" || op == "query"):
			server.ServeHTTP(w, r)
		case key == readKey:
			refuse(w, http.StatusForbidden, "ChromaError", "Permission denied.")
		default:
			http.Error(w, "unknown key "+key, http.StatusUnauthorized)
		}
	})
}

func TestCredentialsOverTLS(t *testing.T) {
	certFile, keyFile, pool := testserver.Certificate(t)
	certificate, err := tls.LoadX509KeyPair(certFile, keyFile)
	must.Succeed(t, err)
	server := httptest.NewUnstartedServer(keys(toServer(t)))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	server.StartTLS()
	t.Cleanup(server.Close)
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: pool}}}

	for name, driverWith := range map[string]func(key string) driver.Driver{
		"chromahttp": func(key string) driver.Driver {
			return chromahttp.New(server.URL, &chromahttp.Options{APIKey: key, Client: client})
		},
		"chroma": func(key string) driver.Driver {
			return chroma.New(vendorClient(t, server.URL, chromago.WithHTTPClient(client), chromago.WithDefaultHeaders(map[string]string{"X-Chroma-Token": key})), nil)
		},
	} {
		t.Run(name, func(t *testing.T) {
			admin := harness.Chroma(server.URL, chromahttp.Options{APIKey: writeKey, Client: client})
			admin.Driver = driverWith(writeKey)
			testserver.CheckKeys(t, admin, driverWith(readKey), driverWith(wrongKey), driverWith(""))
		})
	}

	_, err = memgate.Open(t.Context(), chromahttp.New(server.URL, &chromahttp.Options{APIKey: wrongKey, Client: client}), "memories", nil)
	if err == nil || strings.Contains(err.Error(), wrongKey) {
		t.Errorf("when the server repeats the key: %v", err)
	}
	_, err = memgate.Open(t.Context(), chromahttp.New(server.URL, &chromahttp.Options{APIKey: writeKey}), "memories", nil)
	if _, distrusted := errors.AsType[*tls.CertificateVerificationError](err); !distrusted || errors.Is(err, memgate.ErrDenied) {
		t.Errorf("with a certificate that is not trusted: %v", err)
	}
}

func TestTheKeyFollowsNoRedirect(t *testing.T) {
	other := serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	server := serve(t, http.RedirectHandler("http://"+other, http.StatusTemporaryRedirect))
	_, err := memgate.Open(t.Context(), chromahttp.New("http://"+server, &chromahttp.Options{APIKey: writeKey}), "memories", nil)
	if !errors.Is(err, memgate.ErrUnavailable) || !strings.Contains(err.Error(), "307") {
		t.Errorf("got %v", err)
	}
}
