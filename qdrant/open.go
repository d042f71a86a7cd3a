// Package qdrant is memgate's backend for Qdrant 1.18 and later.
//
// It takes a client from github.com/qdrant/go-client. It works under strict
// mode, with numeric and UUID ids, with named vectors and with every distance.
// On a replicated collection, writes are ordered and reads ask a majority.
package qdrant

import (
	"context"
	"maps"
	"slices"
	"sync/atomic"

	pb "github.com/qdrant/go-client/qdrant"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/version"
)

// Options configures the backend. Every field is optional.
type Options struct {
	// VectorName chooses among a collection's named vectors, and names that of
	// a new one. A collection with only one vector needs none.
	VectorName string
	// Exact measures every eligible point in each search, and never uses the graph.
	Exact bool
	// Distance is that of the collections that memgate creates. The default is cosine.
	Distance pb.Distance
	// Replicas is their replication factor, of which a majority must take each
	// write. The default is the server's.
	Replicas uint32
}

// New returns the backend on client, which stays the caller's to close. opts may be nil.
func New(client *pb.Client, opts *Options) driver.Driver {
	d := &database{}
	if opts != nil {
		d.opts = *opts
	}
	if client != nil {
		// The client's own methods panic once it is closed. These return errors.
		d.server = client.GetQdrantClient()
		d.collections = client.GetCollectionsClient()
		d.points = client.GetPointsClient()
	}
	return d
}

type database struct {
	opts        Options
	server      pb.QdrantClient
	collections pb.CollectionsClient
	points      pb.PointsClient
}

type collection struct {
	*database
	name  string
	known atomic.Pointer[shape] // nil while the collection is missing
	uses  atomic.Int64          // searches and written points, since its size was read
}

// shape is what the server last said of a collection.
type shape struct {
	vectorName   string
	vector       *pb.VectorParams
	otherVectors bool // its points can have more than that one
	indexes      map[string]*pb.PayloadSchemaInfo
	strict       *pb.StrictModeConfig // nil unless it is on
	graph        graph
	points       uint64
	replicated   bool
	degraded     bool // a replica has just failed to answer
}

// Open checks the server's version and reads the collection's settings, if it exists.
func (d *database) Open(ctx context.Context, name string) (driver.Collection, driver.Info, error) {
	c := &collection{database: d, name: name}
	info := driver.Info{Name: "qdrant", Layout: LangChainGo(), Nested: true, ValidID: validID, Indexed: c.indexed, ScansMayLag: c.replicated, HasRest: c.hasRest}
	if d.server == nil {
		return nil, info, backend.Invalid("the client is nil")
	}
	health, err := d.server.HealthCheck(ctx, &pb.HealthCheckRequest{})
	if err != nil {
		return nil, info, typed(err)
	}
	// Before 1.18, is_empty misses points after an index is rebuilt, which hides legacy records.
	if err := version.Require("Qdrant", health.GetVersion(), "1.18.0"); err != nil {
		return nil, info, err
	}
	s, err := c.reload(ctx)
	info.Vector = d.opts.VectorName
	if s != nil {
		info.Vector = s.vectorName
		info.Dimension = int(s.vector.GetSize()) //nolint:gosec // it is small
		info.MaxBatch = int(min(s.strict.GetUpsertMaxBatchsize(), 1000))
	}
	return c, info, err
}

func (c *collection) indexed(under, key string) bool {
	s := c.known.Load()
	return s == nil || s.indexes[path(under, key)] != nil
}

// shape returns nil if the collection is missing.
func (c *collection) shape(ctx context.Context) (*shape, error) {
	if s := c.known.Load(); s != nil {
		return s, nil
	}
	return c.reload(ctx)
}

func (c *collection) reload(ctx context.Context) (*shape, error) {
	var reply *pb.GetCollectionInfoResponse
	err := untilActive(ctx, func() (err error) {
		reply, err = c.collections.Get(ctx, &pb.GetCollectionInfoRequest{CollectionName: c.name})
		return err
	})
	if status.Code(err) == codes.NotFound {
		c.known.Store(nil)
		return nil, nil
	} else if err != nil {
		return nil, typed(err)
	}
	info := reply.GetResult()
	params := info.GetConfig().GetParams()
	s := &shape{indexes: info.GetPayloadSchema(), points: info.GetPointsCount(), replicated: params.GetReplicationFactor() > 1}
	if strict := info.GetConfig().GetStrictModeConfig(); strict.GetEnabled() {
		s.strict = strict
	}
	s.otherVectors = len(params.GetVectorsConfig().GetParamsMap().GetMap()) > 1 || len(params.GetSparseVectorsConfig().GetMap()) > 0
	s.vector = params.GetVectorsConfig().GetParams()
	if s.vector == nil {
		named := params.GetVectorsConfig().GetParamsMap().GetMap()
		names := slices.Sorted(maps.Keys(named))
		s.vectorName = c.opts.VectorName
		if len(names) == 1 {
			s.vectorName = names[0]
		}
		s.vector = named[s.vectorName]
		if s.vector == nil {
			return nil, backend.Invalid("set Options.VectorName to one of the collection's dense vectors %q", names)
		}
	}
	s.graph = graphOf(info.GetConfig().GetHnswConfig(), s.vector)
	c.known.Store(s)
	return s, nil
}

// with runs f on the collection, unless it is missing. If the server refuses,
// f is run once more on a fresh shape: strict mode may have been turned on.
func (c *collection) with(ctx context.Context, f func(*shape) error) error {
	s, err := c.shape(ctx)
	if s == nil {
		return err
	}
	try := func() error { return f(s) }
	err = untilActive(ctx, try)
	if s.replicated && status.Code(err) == codes.Internal {
		degraded := *s
		degraded.degraded = true
		err = f(&degraded)
	}
	if code := status.Code(err); code == codes.NotFound || code == codes.InvalidArgument {
		s, err = c.reload(ctx)
		if s != nil {
			err = untilActive(ctx, try)
		}
	}
	return typed(err)
}
