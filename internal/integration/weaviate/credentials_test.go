package weaviate_test

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	client "github.com/weaviate/weaviate-go-client/v4/weaviate"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/trust"
	"github.com/memgate/memgate/weaviate"
	"github.com/memgate/memgate/weaviategrpc"
)

// A guarded server wants keys, has roles, and speaks TLS: itself for gRPC, and
// through a proxy for REST. Each user's key is its name and "-key".
type guarded struct {
	server
	https string
	roots *x509.CertPool
}

func newGuarded(t *testing.T, users ...string) guarded {
	certFile, keyFile, roots := testserver.Certificate(t)
	w := own(t, "AUTHENTICATION_ANONYMOUS_ACCESS_ENABLED=false", "AUTHENTICATION_APIKEY_ENABLED=true",
		"AUTHENTICATION_APIKEY_USERS="+strings.Join(users, ","), "AUTHENTICATION_APIKEY_ALLOWED_KEYS="+strings.Join(users, "-key,")+"-key",
		"AUTHORIZATION_RBAC_ENABLED=true", "AUTHORIZATION_RBAC_ROOT_USERS=root", "GRPC_CERT_FILE="+certFile, "GRPC_KEY_FILE="+keyFile)
	inside, err := url.Parse(w.rest())
	must.Succeed(t, err)
	certificate, err := tls.LoadX509KeyPair(certFile, keyFile)
	must.Succeed(t, err)
	proxy := httptest.NewUnstartedServer(httputil.NewSingleHostReverseProxy(inside))
	proxy.TLS, proxy.Config.ErrorLog = &tls.Config{Certificates: []tls.Certificate{certificate}}, log.New(io.Discard, "", 0)
	proxy.StartTLS()
	t.Cleanup(proxy.Close)
	return guarded{w, proxy.URL, roots}
}

func (g guarded) web(t *testing.T) *http.Client {
	web := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: g.roots}}}
	t.Cleanup(web.CloseIdleConnections)
	return web
}

func (g guarded) graphQL(t *testing.T, user, tenant string) driver.Driver {
	c, err := client.NewClient(client.Config{
		Scheme: "https", Host: strings.TrimPrefix(g.https, "https://"), ConnectionClient: g.web(t), Headers: map[string]string{"Authorization": "Bearer " + user + "-key"},
	})
	must.Succeed(t, err)
	return weaviate.New(c, &weaviate.Options{Tenant: tenant})
}

func (g guarded) gRPC(t *testing.T, user, tenant string) driver.Driver {
	conn, err := grpc.NewClient(g.grpc, grpc.WithTransportCredentials(credentials.NewClientTLSFromCert(g.roots, "")))
	must.Succeed(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return weaviategrpc.New(conn, g.https, &weaviategrpc.Options{APIKey: user + "-key", HTTPClient: g.web(t), Tenant: tenant})
}

// grant gives a user a role of its own. Each of grants is "ACTION CLASS" or "ACTION CLASS TENANT".
func (g guarded) grant(t *testing.T, user string, grants ...string) {
	var permissions []object
	for _, grant := range grants {
		words := append(strings.Fields(grant), "*")
		_, domain, _ := strings.Cut(words[0], "_")
		permissions = append(permissions, object{"action": words[0], domain: object{"collection": words[1], "tenant": words[2]}})
	}
	g.call(t, "root-key", http.MethodPost, "/authz/roles", object{"name": "role_" + user, "permissions": permissions})
	g.assign(t, user, "role_"+user)
}

func (g guarded) assign(t *testing.T, user, role string) {
	g.call(t, "root-key", http.MethodPost, "/authz/users/"+user+"/assign", object{"roles": []string{role}, "userType": "db"})
}

func open(t *testing.T, d driver.Driver, class string) *memgate.Store {
	t.Helper()
	s, err := memgate.Open(t.Context(), d, class, &memgate.Options{IdentityCollection: class + "_ids"})
	must.Succeed(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func denied(t *testing.T, what string, err error) {
	t.Helper()
	if !errors.Is(err, memgate.ErrDenied) || !errors.Is(err, memgate.ErrUnavailable) || strings.Contains(err.Error(), "-key") {
		t.Errorf("%s gave %v", what, err)
	}
}

func second[T any](_ T, err error) error { return err }

// agentGrants and operatorGrants are the least that docs/backends/weaviate.md gives.
func agentGrants(class, tenant string) []string {
	data := class + " " + tenant
	return []string{
		"read_collections " + class, "read_data " + data, "create_data " + data, "update_data " + data, "delete_data " + data,
		"read_collections " + class + "_ids", "read_data " + class + "_ids",
		"read_collections " + class + "_ids_links", "read_data " + class + "_ids_links", "create_data " + class + "_ids_links", "update_data " + class + "_ids_links",
	}
}

func operatorGrants(class string) []string {
	ids := class + "_ids"
	return append(agentGrants(class, ""), "create_collections "+class, "update_collections "+class, "create_tenants "+class,
		"create_collections "+ids, "create_data "+ids, "update_data "+ids, "delete_data "+ids, "update_collections "+ids, "create_collections "+ids+"_links")
}

func TestCredentials(t *testing.T) {
	t.Parallel()
	g := newGuarded(t, "root", "reader", "operator", "agent", "tenants", "acme", "absent", "blind")
	g.assign(t, "reader", "viewer")
	note := memgate.Record{ID: "note", Text: "note", Vector: near, Trust: trust.Owner}

	for class, as := range map[string]func(*testing.T, string, string) driver.Driver{"GraphQL": g.graphQL, "GRPC": g.gRPC} {
		t.Run("keys/"+class, func(t *testing.T) {
			root := open(t, as(t, "root", ""), class)
			put(t, root, note)
			must.Succeed(t, root.SetTier(t.Context(), "ann", trust.Owner))
			denied(t, "a wrong key", second(memgate.Open(t.Context(), as(t, "wrong", ""), class, nil)))

			reader := open(t, as(t, "reader", ""), class)
			denied(t, "a reader's Put", second(reader.Put(t.Context(), note)))
			denied(t, "a reader's Put of a new key", second(reader.Put(t.Context(), memgate.Record{Vector: near, Metadata: object{"k": 1}})))
			denied(t, "a reader's first Put", second(open(t, as(t, "reader", ""), "Missing").Put(t.Context(), note)))
			denied(t, "a reader's Delete", reader.Delete(t.Context(), "note"))
			denied(t, "a reader's Quarantine", second(reader.Quarantine(t.Context(), memgate.ByID("note"))))
			denied(t, "a reader's SetTier", reader.SetTier(t.Context(), "ann", trust.Untrusted))
			if got := texts(search(t, reader, trust.Owner, filter.Expr{})); got != "[note]" {
				t.Errorf("the reader finds %s", got)
			}
		})
	}

	t.Run("a certificate that is not trusted", func(t *testing.T) {
		h := testserver.Dial(t, strings.Replace(g.https, "https", "weaviate+https", 1)+"?grpc="+g.grpc)
		if _, err := memgate.Open(t.Context(), h.Driver, "GRPC", nil); !errors.Is(err, memgate.ErrUnavailable) || !strings.Contains(err.Error(), "certificate") {
			t.Errorf("got %v", err)
		}
	})

	t.Run("a role for one class", func(t *testing.T) {
		g.grant(t, "operator", operatorGrants("Docs")...)
		g.grant(t, "agent", agentGrants("Docs", "")...)
		operator := open(t, g.gRPC(t, "operator", ""), "Docs")
		put(t, operator, note)
		agent := open(t, g.gRPC(t, "agent", ""), "Docs") // while the identities are missing
		useAsAgent(t, agent)
		must.Succeed(t, operator.SetTier(t.Context(), "ann", trust.Owner))
		must.Succeed(t, operator.SetTier(t.Context(), "ann", trust.Untrusted))
		denied(t, "an agent's SetTier", agent.SetTier(t.Context(), "ann", trust.Owner))

		// The key that the agent could not add now gets a property, and both records match.
		put(t, operator, memgate.Record{Text: "later", Vector: []float32{1, 5}, Trust: trust.Owner, Metadata: object{"topic": "x"}})
		if changed, err := operator.Quarantine(t.Context(), filter.Eq("topic", "x")); changed != 2 || err != nil {
			t.Errorf("quarantined %d of 2 (%v)", changed, err)
		}
		must.Succeed(t, second(operator.Release(t.Context(), memgate.Quarantined())))
		must.Succeed(t, operator.Prepare(t.Context()))
		put(t, agent, memgate.Record{Text: "summary", Vector: near, Sources: search(t, agent, trust.Owner, filter.Expr{})})
		denied(t, "another class", second(memgate.Open(t.Context(), g.gRPC(t, "agent", ""), "GRPC", nil)))

		s, err := memgate.Open(t.Context(), g.graphQL(t, "agent", ""), "Docs", &memgate.Options{IdentityCollection: "Docs_ids"})
		if err == nil {
			_, err = s.Search(t.Context(), memgate.Query{Vector: near})
			must.Succeed(t, s.Close())
		}
		denied(t, "GraphQL", err)
		if err != nil && !strings.Contains(err.Error(), "weaviategrpc.New") {
			t.Errorf("the error does not say what to do: %v", err)
		}
	})

	t.Run("a role that cannot read the tiers", func(t *testing.T) {
		g.grant(t, "blind", "read_collections GRPC", "read_data GRPC", "read_collections GRPC_ids")
		s, err := memgate.Open(t.Context(), g.gRPC(t, "blind", ""), "GRPC", &memgate.Options{IdentityCollection: "GRPC_ids"})
		if err == nil {
			_, err = s.Search(t.Context(), memgate.Query{Vector: near, MinTrust: trust.Owner})
			must.Succeed(t, s.Close())
		}
		denied(t, "a search", err)
	})

	t.Run("a role for one tenant", func(t *testing.T) {
		g.grant(t, "tenants", operatorGrants("Shared")...)
		g.grant(t, "acme", agentGrants("Shared", "acme")...)
		g.grant(t, "absent", agentGrants("Shared", "absent")...)
		for _, tenant := range []string{"acme", "other"} {
			operator := open(t, g.gRPC(t, "tenants", tenant), "Shared")
			put(t, operator, note)
			must.Succeed(t, operator.SetTier(t.Context(), "ann", trust.Owner))
		}
		useAsAgent(t, open(t, g.gRPC(t, "acme", "acme"), "Shared"))
		denied(t, "another tenant", second(memgate.Open(t.Context(), g.gRPC(t, "acme", "other"), "Shared", &memgate.Options{IdentityCollection: "Shared_ids"})))
		denied(t, "a write to a tenant that is missing", second(open(t, g.gRPC(t, "absent", "absent"), "Shared").Put(t.Context(), note)))
	})
}

// useAsAgent leaves one record, whose key has no property.
func useAsAgent(t *testing.T, s *memgate.Store) {
	t.Helper()
	for _, id := range []string{"kept", "kept", "deleted"} {
		put(t, s, memgate.Record{ID: id, Text: id, Vector: []float32{1, 1}, Trust: trust.Owner, Metadata: object{"topic": "x"}})
	}
	must.Succeed(t, s.Delete(t.Context(), "deleted"))
	if all, some := texts(search(t, s, trust.Owner, filter.Expr{})), texts(search(t, s, trust.Owner, filter.Eq("topic", "x"))); all != "[note kept]" || some != "[kept]" {
		t.Errorf("the agent finds %s, and by its key %s", all, some)
	}
}
