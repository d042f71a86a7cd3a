package testserver

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"testing"

	"github.com/memgate/memgate/conformance"
)

// Intercept returns a harness on a backend that speaks HTTP. Each request goes
// to answer first, and on to the server unless answer reports that it replied.
func Intercept(tb testing.TB, backend string, answer func(http.ResponseWriter, *http.Request) bool) conformance.Harness {
	tb.Helper()
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: Target(tb, backend).Address()})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !answer(w, r) {
			proxy.ServeHTTP(w, r)
		}
	}))
	tb.Cleanup(server.Close)
	return Dial(tb, backend+"://"+server.Listener.Addr().String()).Harness
}
