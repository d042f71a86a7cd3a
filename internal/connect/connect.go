package connect

import (
	"context"
	"time"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/sqlite"
)

// requestTimeout ends a request to an HTTP server that never answers.
const requestTimeout = 2 * time.Minute

// Conn is a backend that is ready to use.
type Conn struct {
	Driver  driver.Driver
	Layouts map[string]driver.Layout // the presets, by name
	Close   func() error
	Client  string // the path of the client's module, if there is one
	// Server asks for the server's version. It is nil if there is no server.
	Server func(context.Context) (string, error)
	// Vendor reaches the database beneath Driver. It is a [Chroma], a [Postgres],
	// a [Qdrant] or a [Weaviate], or nil for SQLite.
	Vendor any
}

// Dial makes the client for t. key may be empty.
func Dial(t Target, key string) (*Conn, error) {
	switch t.Backend {
	case "qdrant":
		return dialQdrant(t, key)
	case "chroma":
		return dialChroma(t, key)
	case "weaviate":
		return dialWeaviate(t, key)
	case "postgres":
		return dialPostgres(t)
	}
	return &Conn{Driver: sqlite.New(t.Path), Close: func() error { return nil }, Client: "modernc.org/sqlite"}, nil
}
