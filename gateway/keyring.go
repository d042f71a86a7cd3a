package gateway

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"reflect"
	"strings"
	"sync"
	"time"

	"github.com/memgate/memgate/internal/keyfile"
	"github.com/memgate/memgate/trust"
)

const keysRefresh = 500 * time.Millisecond

// A keyring follows the keys' file. While that cannot be read, no token is known.
type keyring struct {
	path   string
	limits Limits
	log    *slog.Logger
	tiers  func(context.Context) (map[string]trust.Level, error) // the authors', by name
	tasks  sync.WaitGroup

	mu      sync.Mutex
	clients map[string]*client // by the token's hash
	data    []byte             // that they were made from
	read    time.Time
	err     error
}

func tokenOf(r *http.Request) string {
	if _, password, basic := r.BasicAuth(); basic {
		return password
	}
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return r.Header.Get("X-Chroma-Token")
}

func (k *keyring) find(token string) *client {
	clients, _ := k.current()
	return clients[keyfile.Hash(token)]
}

// current returns a map that never changes.
func (k *keyring) current() (map[string]*client, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if time.Since(k.read) >= keysRefresh {
		wasReadable := k.err == nil
		k.err = k.load()
		if k.err != nil && wasReadable {
			k.log.Error("no token is accepted until the keys can be read", "cause", k.err.Error())
		}
	}
	if k.err != nil {
		return nil, k.err
	}
	return k.clients, nil
}

// load keeps the client of each key that has not changed.
func (k *keyring) load() error {
	k.read = time.Now()
	data, err := os.ReadFile(k.path)
	if err != nil || k.clients != nil && bytes.Equal(data, k.data) {
		return err
	}
	keys, err := keyfile.Parse(data)
	if err != nil {
		return fmt.Errorf("%s: %w", k.path, err)
	}
	clients := map[string]*client{}
	var added []keyfile.Key
	for _, key := range keys {
		if old := k.clients[key.Hash]; old != nil && reflect.DeepEqual(old.key, key) {
			clients[key.Hash] = old
		} else {
			clients[key.Hash] = newClient(key, k.limits, k.log)
			added = append(added, key)
		}
	}
	k.replace(clients)
	k.data = data
	k.tasks.Go(func() { k.warnOfLowAuthors(added) })
	return nil
}

func (k *keyring) replace(clients map[string]*client) {
	for hash, old := range k.clients {
		if clients[hash] != old {
			k.tasks.Go(old.close)
		}
	}
	k.clients = clients
}

func (k *keyring) warnOfLowAuthors(keys []keyfile.Key) {
	ctx, cancel := context.WithTimeout(context.Background(), k.limits.Time)
	defer cancel()
	tiers, err := k.tiers(ctx)
	if err != nil {
		return // requests report a store that fails
	}
	for _, key := range keys {
		tier := cmp.Or(tiers[key.Author], trust.Unclassified)
		if !key.ReadOnly && !tier.AtLeast(key.MaxTrust) {
			k.log.Warn("a key's author ranks below its cap, and so will its writes: run memgate identity set AUTHOR TIER",
				"key", key.Name, "author", key.Author, "tier", tier, "cap", key.MaxTrust)
		}
	}
}

func (k *keyring) close() {
	k.mu.Lock()
	k.replace(map[string]*client{})
	k.mu.Unlock()
	k.tasks.Wait()
}
