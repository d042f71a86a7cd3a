package gateway

import (
	"errors"
	"net"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	chromago "github.com/amikos-tech/chroma-go/pkg/api/v2"
	"github.com/amikos-tech/chroma-go/pkg/embeddings"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/trust"
)

// onAll returns PORT:COLLECTION for a gateway on each backend that has a server.
func onAll(t *testing.T) (places []string) {
	for _, backend := range append([]string{"sqlite"}, testserver.Servers...) {
		if backend != "sqlite" && !testserver.Available(backend) {
			t.Log("there is no server for " + backend)
			continue
		}
		r := newRig(t, backend)
		rounded := bot
		rounded.ThreeLevels, rounded.MayDrop = true, true
		r.setKeys(rounded, chat)
		u, err := url.Parse(r.start().url)
		must.Succeed(t, err)
		places = append(places, u.Port()+":"+r.name)
	}
	return places
}

func script(tb testing.TB, path string) string {
	path, err := filepath.Abs(path)
	must.Succeed(tb, err)
	return path
}

func TestPythonsClientsWorkUnmodified(t *testing.T) {
	cmd := testserver.Python(t, script(t, "../libraries/python/through_gateway.py"))
	cmd.Args = append(cmd.Args, onAll(t)...)
	cmd.Dir = t.TempDir()
	cmd.Env = append(cmd.Env, "HOME="+cmd.Dir)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

func TestPythonsTwoClientsWorkInAnOldVersionAndANewOne(t *testing.T) {
	for version, path := range map[string]string{"1.5.9": "", "1.0.0": os.Getenv("MEMGATE_OLD_CHROMADB")} {
		t.Run(version, func(t *testing.T) {
			cmd := testserver.Python(t, script(t, "../libraries/python/both_clients.py"))
			if version == "1.0.0" && path == "" {
				t.Skip("this test runs chromadb 1.0, and MEMGATE_OLD_CHROMADB is not set: use scripts/test")
			}
			cmd.Args = append(cmd.Args, onAll(t)...)
			cmd.Dir = t.TempDir()
			cmd.Env = append(cmd.Env, "HOME="+cmd.Dir, "PYTHONPATH="+path)
			if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), version) {
				t.Fatalf("%v\n%s", err, out)
			}
		})
	}
}

// Two of chromadb's tests must fail, and three skip themselves on any server.
func TestChromadbsAndLangChainsOwnTestsPass(t *testing.T) {
	suites := script(t, "../libraries/python/suites")
	cmd := testserver.Python(t, "-m", "pytest", "-q", "--tb=short", "-W", "ignore", "-p", "on_gateway", "-p", "no:cacheprovider", "--asyncio-mode=auto",
		filepath.Join(suites, "test_langchain.py"), "--pyargs", "chromadb.test.test_api",
		"chromadb.test.api.test_collection", "chromadb.test.api.test_invalid_update", "chromadb.test.api.test_numpy_list_inputs")
	plain := key("bot", trust.Trusted, trust.Trusted)
	plain.PlainMetadata, plain.MayDrop, plain.Collections = true, true, []string{"*"}
	r := newRig(t, "sqlite")
	r.setKeys(plain)
	r.driver = r.h.Driver // so that the key sees no scratch collection
	r.opts.Store.IdentityCollection = ""
	operator, err := memgate.Open(t.Context(), r.driver, "unused", nil)
	must.Succeed(t, err)
	must.Succeed(t, errors.Join(operator.SetTier(t.Context(), plain.Author, trust.Trusted), operator.Close()))
	server := httptest.NewServer(r.gateway())
	defer server.Close()
	_, port, _ := net.SplitHostPort(server.Listener.Addr().String())
	cmd.Dir = t.TempDir()
	cmd.Env = append(cmd.Env, "HOME="+cmd.Dir, "PYTHONPATH="+suites, "PYTHONDONTWRITEBYTECODE=1",
		"CHROMA_INTEGRATION_TEST_ONLY=1", "CHROMA_SERVER_HOST=127.0.0.1", "CHROMA_SERVER_HTTP_PORT="+port,
		"CHROMA_CLIENT_AUTH_PROVIDER=chromadb.auth.token_authn.TokenAuthClientProvider", "CHROMA_CLIENT_AUTH_CREDENTIALS=bot")
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "120 passed, 3 skipped, 2 xfailed") {
		t.Fatalf("%v\n%s", err, out)
	}
}

func TestChromaGoWorksUnmodified(t *testing.T) {
	r := newRig(t, "sqlite")
	ctx, function := t.Context(), embeddings.NewConsistentHashEmbeddingFunction()
	client, err := chromago.NewHTTPClient(chromago.WithBaseURL(r.start().url), chromago.WithDefaultHeaders(map[string]string{"Authorization": "Bearer bot"}))
	must.Succeed(t, err)
	defer func() { must.Succeed(t, client.Close()) }()
	notes, err := client.CreateCollection(ctx, r.name+"_go", chromago.WithEmbeddingFunctionCreate(function), chromago.WithHNSWSpaceCreate(embeddings.COSINE))
	must.Succeed(t, err)
	must.Succeed(t, notes.Add(ctx, chromago.WithIDs("a", "b"), chromago.WithTexts("the card", "nine to five")))
	notes, err = client.GetCollection(ctx, r.name+"_go", chromago.WithEmbeddingFunctionGet(function))
	must.Succeed(t, err)
	found, err := notes.Query(ctx, chromago.WithQueryTexts("nine to five"), chromago.WithNResults(1))
	must.Succeed(t, err)
	must.Succeed(t, notes.Delete(ctx, chromago.WithIDs("a")))
	count, err := notes.Count(ctx)
	must.Succeed(t, err)
	if ids := found.GetIDGroups(); count != 1 || len(ids) != 1 || !slices.Equal(ids[0], []chromago.DocumentID{"b"}) {
		t.Errorf("it counts %d, and found %v", count, ids)
	}
}

func TestTheJavaScriptClientWorksUnmodified(t *testing.T) {
	cmd := testserver.JavaScript(t, "javascript/client.cjs")
	cmd.Args = append(cmd.Args, onAll(t)...)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}
