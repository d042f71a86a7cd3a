package gateway

import (
	"context"
	"slices"
	"strings"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/gateway/internal/chroma"
	"github.com/memgate/memgate/internal/lineage"
	"github.com/memgate/memgate/internal/settings"
	"github.com/memgate/memgate/internal/uuid"
)

// names finds collections by their ids. A backend has none until the first write,
// which may reach another gateway, so those that clients create are declared beside the settings.
type names struct {
	driver     driver.Driver
	created    *settings.Registry
	identities string
}

// reserved reports whether no key may reach name. A collection must have a name that
// every protocol allows. Some backends ignore a letter's case.
func (n *names) reserved(name string) bool {
	return !chroma.ValidName(name) || strings.HasPrefix(strings.ToLower(name), driver.Prefix) || lineage.IsReserved(name, n.identities)
}

func (n *names) inBackend(ctx context.Context) ([]string, error) {
	if lister, can := n.driver.(driver.Lister); can {
		return lister.Collections(ctx)
	}
	return nil, nil
}

// all returns every collection's name, sorted. Those that the backend does not list may have been dropped there.
func (n *names) all(ctx context.Context) (all []string, unlisted map[string]bool, _ error) {
	all, err := n.created.Names(ctx)
	if err != nil {
		return nil, nil, err
	}
	others, err := n.inBackend(ctx)
	if err != nil {
		return nil, nil, err
	}
	listed := map[string]bool{} // in lower case, since Weaviate lists notes as Notes
	for _, name := range others {
		listed[strings.ToLower(name)] = true
	}
	created, unlisted := map[string]bool{}, map[string]bool{}
	for _, name := range all {
		created[strings.ToLower(name)] = true
		unlisted[name] = !listed[strings.ToLower(name)]
	}
	all = append(all, slices.DeleteFunc(others, func(name string) bool { return created[strings.ToLower(name)] })...)
	slices.Sort(all)
	return slices.Compact(all), unlisted, nil
}

// byID returns a collection's name, or "".
func (n *names) byID(ctx context.Context, id string) (string, error) {
	if !uuid.Canonical(id) {
		return "", nil
	}
	if name, err := n.created.NameOf(ctx, id); err != nil || name != "" {
		return name, err
	}
	others, err := n.inBackend(ctx)
	if i := slices.IndexFunc(others, func(name string) bool { return settings.IDOf(name) == id }); i >= 0 {
		return others[i], nil
	}
	return "", err
}
