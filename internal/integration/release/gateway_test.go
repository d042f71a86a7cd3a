package release

import (
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/gateway"
	"github.com/memgate/memgate/internal/must"
)

// Clients keep these ids. The second collection has no records, so only memgate_collections knows it.
const (
	support      = "/3a51d182-d89c-54ad-a8c9-b1e86bd26f25"
	supportEmpty = "/ad86d540-9c47-5b99-b1a4-fec7bb4dd4bc"
)

func TestTheGatewaysKeysAndCollectionsStillWork(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, db database) {
		opts := &gateway.Options{Store: memgate.Options{SealKeys: db.keys, Logger: slog.New(slog.DiscardHandler)}}
		g, err := gateway.New(t.Context(), db.driver, "testdata/778f73f/keys.json", opts)
		must.Succeed(t, err)
		defer g.Close()
		call := func(key, method, path, body string, status int) []byte {
			t.Helper()
			url := "/api/v2/tenants/default_tenant/databases/default_database/collections" + path
			r := httptest.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
			r.Header.Set("Authorization", "Bearer token-of-"+key)
			r.Header.Set("Content-Type", "application/json")
			w := httptest.NewRecorder()
			g.ServeHTTP(w, r)
			if w.Code != status {
				t.Fatalf("%s %s as %s gives %d %s, want %d", method, path, key, w.Code, w.Body, status)
			}
			return w.Body.Bytes()
		}
		call("nobody", http.MethodGet, "", "", http.StatusUnauthorized)

		for key, want := range map[string][]string{"bot": {"support" + support, "support_empty" + supportEmpty}, "chat": {"support" + support}} {
			var collections []struct{ Name, ID string }
			must.Succeed(t, json.Unmarshal(call(key, http.MethodGet, "", "", http.StatusOK), &collections))
			var got []string
			for _, c := range collections {
				got = append(got, c.Name+"/"+c.ID)
			}
			wantStrings(t, "the collections of "+key, got, want...)
		}

		for key, want := range map[string][]string{
			"bot":  {"hours: owner", "sale: owner"},
			"chat": {"hours: owner", "sale: owner", "spam: untrusted"},
			"shop": {"sale: trusted"}, // it has a scope, and sees three levels
		} {
			var reply struct {
				IDs       []string
				Metadatas []struct{ Trust string }
			}
			must.Succeed(t, json.Unmarshal(call(key, http.MethodPost, support+"/get", "{}", http.StatusOK), &reply))
			var got []string
			for i, id := range reply.IDs {
				got = append(got, id+": "+reply.Metadatas[i].Trust)
			}
			slices.Sort(got)
			wantStrings(t, "the records of "+key, got, want...)
		}

		const record = `{"ids": ["new"], "embeddings": [[1, 0]]}`
		call("shop", http.MethodPost, support+"/add", record, http.StatusForbidden)
		call("bot", http.MethodPost, supportEmpty+"/add", record, http.StatusOK)
		call("chat", http.MethodPost, support+"/add", record, http.StatusOK)
		added := get(t, db.open(t, "support"), "new")
		if added.Trust != "untrusted" || added.Origin != "telegram" || added.Provenance.Author != "key:chat" {
			t.Errorf("the chat's key wrote %+v", added)
		}
	})
}
