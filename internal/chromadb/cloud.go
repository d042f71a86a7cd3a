package chromadb

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/value"
)

// MaxCloudRows is the most rows that Chroma Cloud reads or writes in one request.
const MaxCloudRows = 300

// Its other quotas, from docs.trychroma.com/cloud/quotas-limits. Its
// pre-flight-checks do not report them.
const (
	cloudPredicates    = 8
	cloudKeys          = 32
	cloudKeyBytes      = 36
	cloudValueBytes    = 4096
	cloudIDBytes       = 128
	cloudDocumentBytes = 16_384
	cloudDimension     = 4096
	cloudConcurrency   = 10
)

// ownKeys is how many of a row's keys are not the user's: the stamp's 19, and
// the text where a layout keeps that in the metadata.
const ownKeys = 20

// IsCloud reports whether a server's URL is on one of Chroma Cloud's hosts.
func IsCloud(server string) bool {
	u, err := url.Parse(server)
	return err == nil && strings.HasSuffix(strings.TrimSuffix(strings.ToLower(u.Hostname()), "."), ".trychroma.com")
}

func (c *collection) keepQuotas(info *driver.Info) {
	c.reads = make(chan struct{}, cloudConcurrency)
	c.writes = make(chan struct{}, cloudConcurrency)
	info.MaxBatch = MaxCloudRows
	info.MaxKeys = cloudKeys - ownKeys
	info.Check = withinQuotas
	info.SlowFilters = false // an unfiltered fetch would soon pass the quota on results
	info.Fit = func(key string, v any) (any, bool) {
		if len(key) > cloudKeyBytes {
			return nil, false
		}
		return fitScalar(key, v)
	}
}

func withinQuotas(row driver.Row) error {
	past := func(what string, n int, unit string, quota int) error {
		return backend.Invalid("%s has %d %s, past Chroma Cloud's quota of %d", what, n, unit, quota)
	}
	keys := 0
	for _, key := range slices.Sorted(maps.Keys(row.Fields)) {
		switch text, _ := row.Fields[key].(string); {
		case key == document && len(text) > cloudDocumentBytes:
			return past("the text", len(text), "bytes", cloudDocumentBytes)
		case key == document:
			continue
		case len(key) > cloudKeyBytes:
			return past("the key "+key, len(key), "bytes", cloudKeyBytes)
		case len(text) > cloudValueBytes:
			return past("the value of "+key, len(text), "bytes", cloudValueBytes)
		}
		keys++
	}
	switch {
	case keys > cloudKeys:
		return past("the row", keys, "keys", cloudKeys)
	case len(row.ID) > cloudIDBytes:
		return past("the id", len(row.ID), "bytes", cloudIDBytes)
	case len(row.Vector) > cloudDimension:
		return past("the vector", len(row.Vector), "dimensions", cloudDimension)
	}
	return nil
}

// shed removes old keys ahead of an upsert that has no room to name them beside
// the new ones. Afterwards would leave the new text under the old metadata.
func (c *collection) shed(ctx context.Context, d *description, upsert records) error {
	var stale records
	for i, metadata := range upsert.Metadatas {
		if !c.db.Cloud || len(metadata) <= cloudKeys {
			continue
		}
		removed := value.Object{}
		for key, v := range metadata {
			if v == nil {
				removed[key] = nil
				delete(metadata, key)
			}
		}
		stale.add(driver.Row{ID: upsert.IDs[i], Fields: removed})
	}
	if len(stale.IDs) == 0 {
		return nil
	}
	return c.post(ctx, d, "update", stale, &json.RawMessage{})
}

// inTurn makes a call once one of places is free, and again while other clients
// have used up the collection's share.
func inTurn(ctx context.Context, places chan struct{}, call func() error) error {
	select {
	case places <- struct{}{}:
		defer func() { <-places }()
	case <-ctx.Done():
		return ctx.Err()
	}
	return backend.Retry(ctx, backingOff, func() (bool, error) {
		err := call()
		return Status(err) == http.StatusTooManyRequests, err
	})
}

// backingOff pauses at random, for up to 20 ms at first and 1.3 s at last, for half a minute.
func backingOff(tries int, elapsed time.Duration) (time.Duration, bool) {
	return rand.N(10 * time.Millisecond << min(tries, 7)), elapsed < 30*time.Second //nolint:gosec // it only spreads clients out
}

// idsInPages is ids for more than one request can return. Each page starts among
// the ids already listed, or else deletes may have moved rows past the listing.
func (c *collection) idsInPages(ctx context.Context, d *description, r read) (ids []string, err error) {
	err = backend.Retry(ctx, backend.Briefly, func() (again bool, _ error) {
		ids = nil
		listed := map[string]bool{}
		for page := (read{Where: r.Where, Offset: r.Offset, Limit: MaxCloudRows}); ; page.Offset += MaxCloudRows - overlap {
			next, err := c.ids(ctx, d, page)
			if err != nil {
				return false, err
			}
			if len(ids) > 0 && (len(next) == 0 || !listed[next[0]]) {
				return true, errors.New("rows keep moving while they are listed")
			}
			for _, id := range next {
				if !listed[id] {
					listed[id] = true
					ids = append(ids, id)
				}
			}
			if len(next) < MaxCloudRows || len(ids) >= r.Limit {
				return false, nil
			}
		}
	})
	return ids[:min(len(ids), r.Limit)], err
}

// leafForCloud declines the tests that are past the quotas on a key or a value.
func leafForCloud(leaf func(filter.Leaf) (where, filter.Extent)) func(filter.Leaf) (where, filter.Extent) {
	return func(l filter.Leaf) (where, filter.Extent) {
		long := func(v any) bool { text, _ := v.(string); return len(text) > cloudValueBytes }
		if len(l.Key) > cloudKeyBytes || slices.ContainsFunc(l.Values, long) {
			return nil, filter.All
		}
		return leaf(l)
	}
}

// within returns a filter of at most room predicates that selects all that w
// does, and how many it has. nil selects everything.
func (w where) within(room int) (_ where, used int) {
	for _, op := range []string{"$and", "$or"} {
		parts, joined := w[op].([]where)
		if !joined {
			continue
		}
		var kept []where
		for _, part := range parts {
			if part, n := part.within(room - used); part != nil {
				kept = append(kept, part)
				used += n
			} else if op == "$or" {
				return nil, 0
			}
		}
		if len(kept) == 0 {
			return nil, 0
		}
		return join(op, kept), used
	}
	if room == 0 {
		return nil, 0
	}
	return w, 1
}
