// Package chromadb is the backend for Chroma, whatever carries its requests.
// The packages chroma and chromahttp are its two constructors.
package chromadb

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"sync/atomic"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/version"
)

// Database is the driver for one database of a server.
type Database struct {
	Send         Sender
	Tenant, Name string // Chroma's defaults if empty
	Space        string // of new collections; cosine if empty
	Cloud        bool   // keep within Chroma Cloud's quotas
}

// Path is the database's own, under the server's /api/v2.
func (db Database) Path() string {
	return fmt.Sprintf("tenants/%s/databases/%s", url.PathEscape(cmp.Or(db.Tenant, "default_tenant")), url.PathEscape(cmp.Or(db.Name, "default_database")))
}

type collection struct {
	db            Database
	name, base    string
	packed        bool                        // the server takes vectors in base64
	reads, writes chan struct{}               // on Cloud, a place for each request under way
	lists         atomic.Pointer[bool]        // whether the server has lists; nil until a filter needs to know
	pace          pace                        // of the latest ordered pages
	roster        roster                      // of the rows that lack an order
	distance      atomic.Pointer[string]      // that Prepare was last given
	known         atomic.Pointer[description] // nil while the collection is missing
}

// description is the server's account of a collection.
type description struct {
	ID            string `json:"id"`
	Dimension     int    `json:"dimension"`
	Configuration struct {
		HNSW  struct{ Space string } `json:"hnsw"`
		SPANN struct{ Space string } `json:"spann"`
	} `json:"configuration_json"`
	Schema indexes `json:"schema"`
}

var validName = regexp.MustCompile(`^[a-zA-Z0-9][a-zA-Z0-9._-]{1,510}[a-zA-Z0-9]$`)

// Open checks the collection's name, the server's version and that the database
// exists. It creates nothing.
func (db Database) Open(ctx context.Context, name string) (driver.Collection, driver.Info, error) {
	info := driver.Info{Name: "chroma", Layout: driver.Layout{Text: document}, BlindToMissing: true, SlowFilters: true, MaxKeys: maxKeys, MaxItems: maxItems}
	db.Space = cmp.Or(db.Space, "cosine")
	switch _, knownSpace := spaces[db.Space]; {
	case !knownSpace:
		return nil, info, backend.Invalid("the space %q is not cosine, l2 or ip", db.Space)
	case !validName.MatchString(name):
		return nil, info, backend.Invalid("a Chroma collection's name is 3 to 512 of a-z A-Z 0-9 . _ - and starts and ends with a letter or digit")
	}
	c := &collection{db: db, name: name, base: db.Path() + "/collections"}
	info.Fit = c.fit
	if db.Cloud {
		c.keepQuotas(&info)
	}
	if err := c.checkServer(ctx); err != nil {
		return nil, info, err
	}
	known, err := c.describe(ctx)
	if known != nil {
		info.Dimension = known.Dimension
	}
	return c, info, err
}

func (c *collection) checkServer(ctx context.Context) error {
	var server string
	if err := c.call(ctx, http.MethodGet, "version", nil, &server); Status(err) == http.StatusNotFound {
		return backend.Invalid("the server has no v2 API: memgate needs Chroma 1.0.0 or later")
	} else if err != nil {
		return err
	}
	if err := version.Require("Chroma", server, "1.0.0"); err != nil {
		return err
	}
	// Base64 came in 1.0.13, but every 1.x says that it is 1.0.0.
	var checks struct {
		Base64 bool `json:"supports_base64_encoding"`
	}
	err := c.call(ctx, http.MethodGet, "pre-flight-checks", nil, &checks)
	c.packed = checks.Base64
	return err
}

// checkDatabase tells a missing collection from a missing tenant or database,
// for which Chroma gives the same answer.
func (c *collection) checkDatabase(ctx context.Context) error {
	err := c.call(ctx, http.MethodGet, c.db.Path(), nil, &json.RawMessage{})
	if notFound(err) {
		return backend.Invalid("the server has no %s: check the tenant and the database, or create them", c.db.Path())
	}
	return err
}

// describe returns nil if the collection is missing.
func (c *collection) describe(ctx context.Context) (*description, error) {
	if known := c.known.Load(); known != nil {
		return known, nil
	}
	var known description
	if err := c.call(ctx, http.MethodGet, c.base+"/"+c.name, nil, &known); noCollection(err) {
		return nil, c.checkDatabase(ctx)
	} else if err != nil {
		return nil, err
	}
	c.known.Store(&known)
	return &known, nil
}

// Prepare refuses the keys that Chroma reserves, and creates a missing collection.
func (c *collection) Prepare(ctx context.Context, s driver.Schema) error {
	for _, f := range s.Fields {
		if !f.Optional && !validKey(f.Name) {
			return backend.Invalid("Chroma reserves the key %q", f.Name)
		}
	}
	c.distance.Store(&s.Distance)
	known, err := c.describe(ctx)
	if known == nil && err == nil {
		known, err = c.create(ctx, s)
	}
	if err == nil && !s.Identities && !c.db.Cloud {
		_, err = c.hasLists(ctx, known) // for fit
	}
	return err
}

func (c *collection) create(ctx context.Context, s driver.Schema) (*description, error) {
	space := c.db.Space
	for name, other := range spaces {
		if other.name == s.Distance {
			space = name
		}
	}
	type hnsw struct {
		Space          string `json:"space"`
		EfConstruction int    `json:"ef_construction"`
		EfSearch       int    `json:"ef_search"`
		MaxNeighbors   int    `json:"max_neighbors"`
	}
	graph := hnsw{space, 100, 100, 16}
	if s.Identities {
		graph = hnsw{space, 2, 2, 2} // the cheapest, since it cannot be turned off
	}
	request := struct {
		Name          string          `json:"name"`
		GetOrCreate   bool            `json:"get_or_create"`
		Configuration map[string]hnsw `json:"configuration"`
	}{c.name, true, map[string]hnsw{"hnsw": graph}}
	var created description
	if err := c.call(ctx, http.MethodPost, c.base, request, &created); err != nil {
		return nil, err
	}
	// The first read of a collection replays its log into the graph. If that finds
	// rows already there, a later batch can leave some out of every search's reach.
	if _, err := c.get(ctx, &created, read{Limit: 1}, driver.Query{}); err != nil {
		return nil, err
	}
	c.known.Store(&created)
	return &created, nil
}

var errMissing = errors.New("the collection is missing")

// with runs f on the collection, and once more if it has been dropped and made
// again under a new id. It returns errMissing if there is none.
func (c *collection) with(ctx context.Context, f func(*description) error) error {
	for again := true; ; again = false {
		known, err := c.describe(ctx)
		if known == nil {
			return cmp.Or(err, errMissing)
		}
		err = f(known)
		if !again || !noCollection(err) {
			return err
		}
		c.known.CompareAndSwap(known, nil)
	}
}

// ifExists is with for calls that find a missing collection empty.
func (c *collection) ifExists(ctx context.Context, f func(*description) error) error {
	if err := c.with(ctx, f); !errors.Is(err, errMissing) {
		return err
	}
	return nil
}
