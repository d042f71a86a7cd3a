// Package weaviatedb is all of the Weaviate backend but its requests: the schema,
// the encoding, the filters and the order of the calls. The packages weaviate
// and weaviategrpc each give it a [Server]. It imports nothing of Weaviate's.
package weaviatedb

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/layouts"
	"github.com/memgate/memgate/internal/version"
)

// Options is as the two packages document it.
type Options struct {
	Tenant     string
	VectorName string
	Distance   string
	Replicas   int
}

// New returns the backend on server. If invalid is not nil, Open returns it.
func New(server Server, opts Options, invalid error) driver.Driver {
	opts.Distance = cmp.Or(opts.Distance, "cosine")
	return &database{patient{server}, opts, invalid}
}

type database struct {
	server  Server
	opts    Options
	invalid error
}

type collection struct {
	*database
	name      string                // a class's, or an alias
	known     atomic.Pointer[shape] // nil while the class is missing
	hasTenant atomic.Bool
	dimension atomic.Int64 // 0 until a write has needed it
	storing   sync.Mutex   // orders changes to known
}

// graphQLName is what may be written into a query unquoted.
var graphQLName = regexp.MustCompile(`^[_A-Za-z][_0-9A-Za-z]{0,230}$`)

// className returns a name as Weaviate spells it.
func className(name string) string {
	first := min(len(name), 1)
	return strings.ToUpper(name[:first]) + name[first:]
}

// Open checks the server's version and reads the class's schema, if it exists.
func (d *database) Open(ctx context.Context, name string) (driver.Collection, driver.Info, error) {
	c := &collection{database: d}
	info := driver.Info{Name: "weaviate", Layout: layouts.Of("weaviate")["langchain"], ValidID: validID, Fit: c.fit, MayFitLater: c.mayFitLater, ScansMayLag: func() bool {
		s := c.known.Load()
		return s != nil && s.replicated
	}}
	info.HasRest = func() bool { return c.known.Load().hasRest() }
	switch _, knownDistance := spaces[d.opts.Distance]; {
	case d.invalid != nil:
		return nil, info, d.invalid
	case !knownDistance:
		return nil, info, backend.Invalid("the distance %q is unknown", d.opts.Distance)
	case !graphQLName.MatchString(name) || name[0] == '_':
		return nil, info, backend.Invalid("a Weaviate class's name is a letter and then letters, digits and underscores")
	}
	c.name = className(name)
	info.FullName = func(name string) string { return className(name) + "/" + d.opts.Tenant }
	release, err := d.server.Version(ctx)
	if err != nil {
		return nil, info, err
	}
	// The gate needs the Not operator.
	if err := version.Require("Weaviate", release, "1.33.0"); err != nil {
		return nil, info, err
	}
	s, err := c.reload(ctx)
	info.Vector = d.opts.VectorName
	if s != nil {
		info.Vector = s.vectorName
	}
	return c, info, err
}

// shapeLife is how long a property that another program adds can go unread,
// and how long an alias that has moved can still lead to its old class.
const shapeLife = time.Second

// shape returns nil if the class is missing.
func (c *collection) shape(ctx context.Context) (*shape, error) {
	if s := c.known.Load(); s != nil && time.Since(s.read) < shapeLife {
		return s, nil
	}
	return c.reload(ctx)
}

func (c *collection) reload(ctx context.Context) (s *shape, err error) {
	began := time.Now()
	class, err := c.server.Class(ctx, c.name)
	switch {
	case notFound(err):
	case err != nil:
		return nil, err
	case !graphQLName.MatchString(class.Class):
		return nil, errors.New("the reply describes no class")
	default:
		s, err = c.newShape(class, began)
		if err != nil {
			return nil, err
		}
	}
	c.storing.Lock()
	defer c.storing.Unlock()
	if other := c.known.Load(); other == nil || !other.read.After(began) {
		c.known.Store(s)
		if s == nil || other != nil && other.Class != s.Class { // the class has gone, or the alias has moved
			c.hasTenant.Store(false)
			c.dimension.Store(0)
		}
	}
	return s, nil
}
