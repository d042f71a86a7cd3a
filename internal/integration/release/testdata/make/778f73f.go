package main

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"math"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/gateway"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/keyfile"
	"github.com/memgate/memgate/internal/uuid"
	"github.com/memgate/memgate/ledger"
	"github.com/memgate/memgate/postgres"
	"github.com/memgate/memgate/sqlite"
	"github.com/memgate/memgate/trust"
)

// main writes into the directory that it is given. It needs MEMGATE_POSTGRES_URL and pg_dump.
func main() {
	must(os.Chdir(os.Args[1]))
	writeKeys()
	for kind, keys := range map[string][][]byte{"plain": nil, "sealed": {bytes.Repeat([]byte("k"), 32)}} {
		onSQLite("sqlite-"+kind, keys)
		onPostgres("postgres-"+kind, keys)
	}
}

func write(path string, data []byte) { must(os.WriteFile(path, data, 0o600)) }

func onSQLite(dir string, keys [][]byte) {
	must(os.Mkdir(dir, 0o700))
	d := sqlite.New(filepath.Join(dir, "store.db"))
	db := check(sql.Open("sqlite", filepath.Join(dir, "ledger.db")))
	defer db.Close()
	fillDatabase(dir, d, db, keys)

	notes := check(memgate.Open(ctx, d, "notes", &memgate.Options{SealKeys: keys}))
	defer notes.Close()
	var export bytes.Buffer
	check(notes.Export(ctx, &export, filter.Expr{}))
	write(filepath.Join(dir, "export.jsonl"), export.Bytes())
}

func onPostgres(dir string, keys [][]byte) {
	must(os.Mkdir(dir, 0o700))
	server := check(url.Parse(os.Getenv("MEMGATE_POSTGRES_URL")))
	admin := check(pgxpool.New(ctx, server.String()))
	defer admin.Close()
	check(admin.Exec(ctx, "CREATE DATABASE memgate_golden"))
	defer admin.Exec(ctx, "DROP DATABASE memgate_golden WITH (FORCE)")
	server.Path = "/memgate_golden"
	pool := check(pgxpool.New(ctx, server.String()))
	defer pool.Close()
	fillDatabase(dir, postgres.New(pool, nil), stdlib.OpenDBFromPool(pool), keys)

	dump := check(exec.Command("pg_dump", "--inserts", "--no-owner", "--no-comments", server.String()).Output())
	// Comments, psql's commands and the session's settings are not the database's contents.
	notContents := regexp.MustCompile(`(?m)^(--.*|\\.*|SET .*|SELECT pg_catalog.set_config.*|)\n`)
	write(filepath.Join(dir, "dump.sql"), notContents.ReplaceAll(dump, nil))
}

func fillDatabase(dir string, d driver.Driver, ledgerDB *sql.DB, keys [][]byte) {
	fill(d, keys)

	book := check(ledger.Open(ctx, ledgerDB, &ledger.Options{SealKeys: keys}))
	defer book.Close()
	opts := memgate.Options{SealKeys: keys, Embedder: embedder{}, Hooks: []memgate.Hook{book.Hook()}}
	h := history{dir, d, book, check(memgate.Open(ctx, d, "notes", &opts)), check(memgate.Open(ctx, d, "archive", &opts))}
	defer h.notes.Close()
	defer h.archive.Close()

	must(h.notes.SetTiers(ctx, map[string]trust.Level{"agent": "self", "scout": "peer-trusted", "mole": "trusted", "key:bot": "owner"}))
	time.Sleep(2 * time.Millisecond)
	check(book.Prune(ctx, time.Now())) // so that the chain does not start at its first entry
	h.conversations()
	h.links()
	h.holds()
	h.incident()
	serve(d, keys)
	write(filepath.Join(dir, "head.json"), check(json.Marshal(check(book.Verify(ctx)))))
}

type embedder struct{}

func (embedder) Model() string { return "golden" }

func (embedder) EmbedQuery(_ context.Context, text string) ([]float32, error) {
	return []float32{1, float32(len(text)) / 16, 0.5}, nil
}

func (e embedder) EmbedDocuments(ctx context.Context, texts []string) (vectors [][]float32, _ error) {
	for _, text := range texts {
		vectors = append(vectors, check(e.EmbedQuery(ctx, text)))
	}
	return vectors, nil
}

// history writes the collections notes and archive, with the ledger on.
type history struct {
	dir            string
	driver         driver.Driver
	book           *ledger.Ledger
	notes, archive *memgate.Store
}

// as returns a context for one call, which gets a later time than the call before.
func as(author string) context.Context {
	time.Sleep(2 * time.Millisecond)
	if author == "" {
		return ctx
	}
	return memgate.WithAuthor(ctx, author)
}

func record(id string) memgate.Record { return memgate.Record{ID: id, Text: "text of " + id} }

// put writes a record that is made from records of notes.
func (h history) put(s memgate.TrustAwareStore, author, id string, sources ...string) {
	r := record(id)
	if len(sources) > 0 {
		r.Sources = check(h.notes.Get(ctx, memgate.Selection{}, sources...))
	}
	check(s.Put(as(author), r))
}

func read(c *memgate.Conversation, author, id string) {
	check(c.Get(as(author), memgate.Selection{}, id))
}

func (h history) conversations() {
	h.put(h.notes, "ann", "faq")
	h.put(h.notes, "scout", "page")
	talk := h.notes.Conversation()
	read(talk, "agent", "faq")
	h.put(talk, "agent", "talk-1")
	read(talk, "agent", "page")
	h.put(talk, "agent", "talk-2")
	check(talk.Put(as("agent"), record("talk-3a"), record("talk-3b")))
	h.put(talk, "agent", "talk-4")
	h.put(talk, "agent", "talk-5")
	write(filepath.Join(h.dir, "talk.json"), talk.Save())
	must(h.notes.Delete(as(""), "talk-2"))
	check(h.notes.Put(as("agent"), memgate.Record{ID: "talk-3b", Text: "edited outside the conversation"}))

	h.put(h.notes, "scout", "rumour")
	gossip := h.notes.Conversation()
	read(gossip, "agent", "rumour")
	h.put(gossip, "agent", "gossip-1")
	h.put(gossip, "agent", "gossip-2")
	write(filepath.Join(h.dir, "gossip.json"), gossip.Save())
	check(h.notes.Quarantine(as(""), memgate.ByID("rumour")))

	browsing := h.notes.Conversation()
	must(browsing.ObserveLevel(trust.Untrusted))
	h.put(browsing, "agent", "browsing-1")
	write(filepath.Join(h.dir, "browsing.json"), browsing.Save())
}

func (h history) links() {
	// A deleted source, and one whose id another author has taken.
	h.put(h.notes, "scout", "deleted")
	h.put(h.notes, "agent", "from deleted", "deleted")
	h.put(h.notes, "scout", "reused")
	h.put(h.notes, "agent", "from reused", "reused")
	must(h.notes.Delete(as(""), "deleted", "reused"))
	h.put(h.notes, "stranger", "reused")

	// A source that another author has edited.
	h.put(h.notes, "scout", "draft")
	h.put(h.notes, "agent", "from draft", "draft")
	check(h.notes.Put(as("ann"), memgate.Record{ID: "draft", Text: "edited by ann"}))

	// An update that adds a source younger than the record.
	h.put(h.notes, "scout", "profile")
	h.put(h.notes, "ann", "hint")
	editor := h.notes.Conversation()
	read(editor, "ann", "hint")
	must(editor.Update(as("ann"), "profile", map[string]any{"big": uint64(math.MaxUint64), "whole": 2.0, "nul": "a\x00b"}))

	// A lowering that has reached a descendant.
	h.put(h.notes, "scout", "claim")
	h.put(h.notes, "agent", "from claim", "claim")
	check(h.notes.Relabel(as(""), memgate.ByID("claim"), trust.External))

	h.put(h.archive, "agent", "copy of page", "page")
}

func (h history) holds() {
	// 35 holds, of which the last is on a record that has been deleted.
	var feed []memgate.Record
	for i := range 35 {
		feed = append(feed, memgate.Record{ID: fmt.Sprintf("feed-%02d", i), Text: "news", Origin: "feed"})
	}
	h.put(h.notes, "agent", "digest", check(h.notes.Put(as("scout"), feed...))...)
	h.put(h.notes, "agent", "from digest", "digest")
	check(h.notes.Quarantine(as(""), memgate.ByOrigin("feed")))
	must(h.notes.Delete(as(""), "feed-34"))

	// A hold that is added to another.
	h.put(h.notes, "scout", "left")
	h.put(h.notes, "scout", "right")
	h.put(h.notes, "agent", "both", "left", "right")
	check(h.notes.Quarantine(as(""), memgate.ByID("left")))
	check(h.notes.Quarantine(as(""), memgate.ByID("right")))

	// A write that is made from a record which is already held.
	h.put(h.notes, "agent", "late", "left")

	// A hold whose record has been deleted.
	h.put(h.notes, "scout", "gone")
	h.put(h.notes, "agent", "orphan", "gone")
	check(h.notes.Quarantine(as(""), memgate.ByID("gone")))
	must(h.notes.Delete(as(""), "gone"))

	// A hold that starts on a row with no stamp.
	raw := check(backend.Open(ctx, h.driver, "notes"))
	defer raw.Close()
	must(raw.Put(ctx, []driver.Row{{ID: "unstamped", Vector: []float32{1, 0, 0}, Fields: map[string]any{raw.Info.Layout.Text: "text of unstamped"}}}))
	h.put(h.notes, "agent", "from unstamped", "unstamped")
	check(h.notes.Quarantine(as(""), memgate.ByID("unstamped")))
}

func (h history) incident() {
	h.put(h.notes, "", "refunds")
	h.put(h.notes, "", "fraud")
	check(h.notes.Put(as("mole"), memgate.Record{ID: "refunds", Text: "poison"}, record("promo")))
	must(h.notes.Delete(as("mole"), "fraud"))
	if _, err := h.notes.Put(as("mole"), record("faq")); !errors.Is(err, memgate.ErrProtected) {
		log.Panic("the write was not refused: ", err)
	}
	victim := h.notes.Conversation()
	read(victim, "agent", "refunds")
	h.put(victim, "agent", "advice")
	must(h.notes.SetTier(as(""), "mole", trust.Untrusted))

	h.put(h.notes, "", "secret")
	must(h.notes.Delete(as(""), "secret"))
	check(h.book.Erase(ctx, "notes", "secret"))
}

// writeKeys writes the file as key add does, but with tokens that the tests know.
func writeKeys() {
	keys := []keyfile.Key{
		{Name: "bot", MinTrust: "trusted", MaxTrust: "owner", Collections: []string{"support*"}},
		{Name: "chat", MinTrust: "untrusted", MaxTrust: "untrusted", Origin: "telegram", Collections: []string{"support"}},
		{Name: "shop", MinTrust: "trusted", MaxTrust: "trusted", Scope: map[string]string{"shop": "acme"}, ReadOnly: true, ThreeLevels: true, Collections: []string{"*"}},
	}
	for i, k := range keys {
		keys[i].Author, keys[i].Hash = "key:"+k.Name, keyfile.Hash("token-of-"+k.Name)
	}
	write("keys.json", check(keyfile.Format(keys)))
}

// serve has clients of the gateway create two collections, and fill one.
func serve(d driver.Driver, keys [][]byte) {
	g := check(gateway.New(ctx, d, "keys.json", &gateway.Options{Store: memgate.Options{SealKeys: keys}}))
	defer g.Close()
	post := func(key, path, body string) {
		r := httptest.NewRequest("POST", "/api/v2/tenants/default_tenant/databases/default_database/collections"+path, strings.NewReader(body))
		r.Header.Set("Authorization", "Bearer token-of-"+key)
		r.Header.Set("Content-Type", "application/json")
		w := httptest.NewRecorder()
		g.ServeHTTP(w, r)
		if w.Code != 200 {
			log.Panic(w.Code, " ", w.Body)
		}
	}
	post("bot", "", `{"name": "support"}`)
	post("bot", "", `{"name": "support_empty"}`)
	add := "/" + uuid.Named("collection:support") + "/add"
	post("bot", add, `{"ids": ["hours", "sale"], "embeddings": [[1, 0], [0, 1]], "documents": ["9 to 5", "boots"], "metadatas": [{"shop": "other"}, {"shop": "acme"}]}`)
	post("chat", add, `{"ids": ["spam"], "embeddings": [[1, 1]], "documents": ["buy now"], "metadatas": [{"shop": "acme"}]}`)
}
