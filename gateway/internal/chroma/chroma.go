// Package chroma serves Chroma's HTTP API on the views that the gateway gives it.
// It reads requests and writes replies, and knows nothing of tokens or of the backend.
package chroma

import (
	"context"
	"net/http"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/gateway/internal/request"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/trust"
)

// A Caller is the key that has made a request.
type Caller interface {
	Key() Key
	// ByName returns a collection that the key may reach. It need not exist.
	ByName(ctx context.Context, name string) (Collection, error)
	// ByID reports false if the key may reach no collection with this id.
	ByID(ctx context.Context, id string) (col Collection, found bool, err error)
	// List returns the collections that exist and that the key may reach, in order of name.
	List(ctx context.Context) ([]Ref, error)
	// Describe describes one of those, without counting it among the ones that the key has in use.
	Describe(ctx context.Context, name string) (Description, error)
}

// Key is what the protocol needs to know of a key. Its view enforces the rest.
type Key struct {
	Origin        string
	MaxTrust      trust.Level
	ReadOnly      bool
	ThreeLevels   bool // show trust rounded down
	PlainMetadata bool // show only what a client has written
}

// A Description is what the database says of a collection.
type Description struct {
	Exists    bool
	Dimension int
	Distance  string // by memgate's name for it
	// Settings is those that the gateway has stored, and Native those of a Chroma beneath it. Each is JSON, or empty.
	Settings, Native string
}

// A Ref names a collection.
type Ref struct{ ID, Name string }

// A Collection is one collection as a key may use it.
type Collection struct {
	Ref
	View      *memgate.View
	Bookmarks *Bookmarks
	// Narrowing is the same for the key's requests that have the same View.
	Narrowing func() string
	Access
}

// Access is what a key can do in a collection besides the calls on its view.
type Access interface {
	// Find asks the database. Describe may give an answer that is a second old.
	Find(ctx context.Context) (Description, error)
	Describe(ctx context.Context) (Description, error)
	// Create reports false if another request has created the collection first.
	Create(ctx context.Context, distance, settings string) (created bool, err error)
	// Configure stores the settings that edit returns. edit may be called again.
	Configure(ctx context.Context, edit func(Description) (settings string, err error)) error
	Drop(ctx context.Context) error

	// Write stores the ids that mode applies to, or none. It calls fill for every id, with
	// the record to build on. That record's source, if it has one, is the old record.
	Write(ctx context.Context, mode policy.WriteMode, ids []string, fill func(i int, r *memgate.Record) error) error
	// DeleteHidden removes the matches that the key wrote below its own floor.
	DeleteHidden(ctx context.Context, where filter.Expr) error
}

// A Handler answers one request. With an error, it has sent nothing.
type Handler func(http.ResponseWriter, *http.Request, Caller) error

// A Server is the protocol's settings.
type Server struct{ Limits request.Limits }

// A call is one request.
type call struct {
	w      http.ResponseWriter
	r      *http.Request
	caller Caller
	key    Key
	limits request.Limits
}
