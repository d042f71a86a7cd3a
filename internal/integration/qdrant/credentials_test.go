package qdrant_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	pb "github.com/qdrant/go-client/qdrant"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/conformance"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/connect"
	"github.com/memgate/memgate/internal/harness"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/qdrant"
	"github.com/memgate/memgate/trust"
)

const adminKey, readKey = "a-key-that-is-long-enough-to-sign-tokens", "key-that-reads"

// token returns a JWT that may write one collection and, given its identities, has an agent's grants on those and on the links.
func token(writes string, identities ...string) string {
	access := fmt.Sprintf(`{"collection":%q,"access":"rw"}`, writes)
	for _, name := range identities {
		access += fmt.Sprintf(`,{"collection":%q,"access":"r"},{"collection":"%[1]s_links","access":"rw"}`, name)
	}
	encode := base64.RawURLEncoding.EncodeToString
	signed := encode([]byte(`{"alg":"HS256","typ":"JWT"}`)) + "." + encode([]byte(`{"access":[`+access+`]}`))
	mac := hmac.New(sha256.New, []byte(adminKey))
	mac.Write([]byte(signed))
	return signed + "." + encode(mac.Sum(nil))
}

func TestCredentialsOverTLS(t *testing.T) {
	certFile, keyFile, roots := testserver.Certificate(t)
	node := testserver.Own(t, "qdrant", 1)[0]
	node.Kill()
	// The harness awaits a server without TLS, so the test awaits this one.
	must.Succeed(t, node.Launch("QDRANT__SERVICE__API_KEY="+adminKey, "QDRANT__SERVICE__READ_ONLY_API_KEY="+readKey, "QDRANT__SERVICE__JWT_RBAC=true",
		"QDRANT__SERVICE__ENABLE_TLS=true", "QDRANT__TLS__CERT="+certFile, "QDRANT__TLS__KEY="+keyFile))
	target, err := connect.Parse(node.URL)
	must.Succeed(t, err)
	client := func(key string) *pb.Client {
		c, err := pb.NewClient(&pb.Config{Host: target.Host, Port: target.Port, APIKey: key, UseTLS: true, TLSConfig: &tls.Config{RootCAs: roots}, PoolSize: 1, SkipCompatibilityCheck: true})
		must.Succeed(t, err)
		t.Cleanup(func() { _ = c.Close() })
		return c
	}
	must.Succeed(t, backend.Retry(t.Context(), backend.Polling(time.Minute), func() (bool, error) {
		_, err := client(adminKey).ListCollections(t.Context())
		return err != nil, err
	}))
	with := func(key string) conformance.Harness { return harness.Qdrant(client(key), qdrant.Options{}, nil) }
	admin := with(adminKey)
	testserver.CheckKeys(t, admin, with(readKey).Driver, with("wrong").Driver, with("").Driver)

	t.Run("an agent's least grants", func(t *testing.T) {
		name, opts := testserver.Scratch(t, admin), memgate.Options{IdentityCollection: testserver.Scratch(t, admin)}
		operator, note := testserver.Open(t, admin, name, opts), memgate.Record{ID: "note", Vector: near}
		_, err := operator.Put(t.Context(), note)
		must.Succeed(t, errors.Join(err, operator.Prepare(t.Context())))
		note.Sources = []memgate.Hit{{ID: "page", Trust: trust.Trusted}}
		agent := testserver.Open(t, with(token(name, opts.IdentityCollection)), name, opts)
		_, err = agent.Put(t.Context(), note)
		must.Succeed(t, errors.Join(err, operator.SetTier(t.Context(), "ann", trust.External)))
		if hits, err := agent.Search(t.Context(), memgate.Query{Vector: near, MinTrust: trust.Trusted}); err != nil || len(hits) != 1 {
			t.Errorf("the agent found %v, %v", hits, err)
		}
		if err := agent.SetTier(t.Context(), "ann", trust.Owner); !errors.Is(err, memgate.ErrDenied) {
			t.Errorf("the agent's SetTier gave %v", err)
		}
		if _, err := memgate.Open(t.Context(), with(token(name)).Driver, name, &opts); !errors.Is(err, memgate.ErrDenied) {
			t.Errorf("with no grant on the identities, Open gave %v", err)
		}
	})

	untrusting := testserver.Dial(t, "qdrant+https://"+target.Address())
	if _, err := memgate.Open(t.Context(), untrusting.Driver, "memories", nil); !errors.Is(err, memgate.ErrUnavailable) || !strings.Contains(err.Error(), "certificate") {
		t.Errorf("with a certificate that is not trusted: %v", err)
	}
}
