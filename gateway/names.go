package gateway

import (
	"context"
	"slices"
	"strings"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/gateway/internal/chroma"
	"github.com/memgate/memgate/gateway/internal/reply"
	"github.com/memgate/memgate/internal/lineage"
	"github.com/memgate/memgate/internal/uuid"
)

const namesCollection = "memgate_collections"

// idOf is the same on every gateway, since clients keep it.
func idOf(name string) string { return uuid.Named("collection:" + name) }

// names finds collections by their ids. A backend has none until the first write,
// which may reach another gateway, so those that clients create are noted in one of memgate's own.
type names struct {
	driver     driver.Driver
	created    *memgate.Store
	identities string
}

func openNames(ctx context.Context, d driver.Driver, opts memgate.Options) (*names, error) {
	opts.Embedder = nil
	opts.Layout = memgate.Layout{}
	opts.Indexes = nil
	opts.Hooks = nil
	created, err := memgate.Open(ctx, d, namesCollection, &opts)
	return &names{d, created, opts.IdentityCollection}, err
}

func (n *names) close() error { return n.created.Close() }

// ping asks the backend for the least that shows that it answers.
func (n *names) ping(ctx context.Context) error {
	_, err := n.created.Describe(ctx)
	return err
}

// reserved reports whether no key may reach name. A collection must have a name that
// every protocol allows. Some backends ignore a letter's case.
func (n *names) reserved(name string) bool {
	return !chroma.ValidName(name) || strings.HasPrefix(strings.ToLower(name), driver.Prefix) || strings.EqualFold(name, n.identities) ||
		strings.EqualFold(name, lineage.LinksName(n.identities))
}

func (n *names) inBackend(ctx context.Context) ([]string, error) {
	if lister, can := n.driver.(driver.Lister); can {
		return lister.Collections(ctx)
	}
	return nil, nil
}

// all returns every collection's name, sorted.
func (n *names) all(ctx context.Context) (all []string, _ error) {
	created := map[string]bool{} // in lower case, since Weaviate lists notes as Notes
	for hit, err := range n.created.List(ctx, memgate.Selection{}) {
		if err != nil {
			return nil, err
		}
		all = append(all, hit.Text)
		created[strings.ToLower(hit.Text)] = true
	}
	others, err := n.inBackend(ctx)
	all = append(all, slices.DeleteFunc(others, func(name string) bool { return created[strings.ToLower(name)] })...)
	slices.Sort(all)
	return all, err
}

// byID returns a collection's name, or "".
func (n *names) byID(ctx context.Context, id string) (string, error) {
	if !uuid.Canonical(id) {
		return "", nil
	}
	hits, err := n.created.Get(ctx, memgate.Selection{}, id)
	if err != nil {
		return "", err
	}
	if len(hits) > 0 && idOf(hits[0].Text) == id {
		return hits[0].Text, nil
	}
	others, err := n.inBackend(ctx)
	if i := slices.IndexFunc(others, func(name string) bool { return idOf(name) == id }); i >= 0 {
		return others[i], nil
	}
	return "", err
}

func (n *names) add(ctx context.Context, name string) error {
	if _, err := n.created.Put(ctx, memgate.Record{ID: idOf(name), Text: name, Vector: []float32{1}}); err != nil {
		return reply.Unavailable("the collection could not be created: see the gateway's log").Because(err)
	}
	return nil
}
