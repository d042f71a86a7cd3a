package chromadb

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/value"
)

// namesPerPage is within what Cloud gives at once.
const namesPerPage = 100

func (d *description) space() string {
	return cmp.Or(d.Configuration.HNSW.Space, d.Configuration.SPANN.Space)
}

// forClients is the part of that account which only Chroma's clients read.
type forClients struct {
	ID            string          `json:"id"`
	Metadata      json.RawMessage `json:"metadata"`
	Configuration json.RawMessage `json:"configuration_json"`
}

// Describe reads the collection's settings again.
func (c *collection) Describe(ctx context.Context) (driver.Description, error) {
	var account json.RawMessage
	if err := c.call(ctx, http.MethodGet, c.base+"/"+c.name, nil, &account); noCollection(err) {
		c.known.Store(nil)
		return driver.Description{}, c.checkDatabase(ctx)
	} else if err != nil {
		return driver.Description{}, err
	}
	var d description
	var kept forClients
	if err := cmp.Or(json.Unmarshal(account, &d), json.Unmarshal(account, &kept)); err != nil {
		return driver.Description{}, fmt.Errorf("unreadable reply: %w", err)
	}
	c.known.Store(&d)
	text, err := json.Marshal(kept)
	return driver.Description{Exists: true, Dimension: d.Dimension, Distance: spaces[d.space()].name, Chroma: string(text)}, err
}

// Drop deletes the rows that have lists first, since Chroma would hand those to the next new rows of any collection.
func (c *collection) Drop(ctx context.Context) error {
	q := driver.Query{Limit: MaxCloudRows}
	for done := false; !done; {
		page, err := c.Scan(ctx, q)
		if err != nil {
			return err
		}
		if ids := idsOf(slices.DeleteFunc(page.Rows, hasNoList)); len(ids) > 0 {
			if err := c.Delete(ctx, ids); err != nil {
				return err
			}
		}
		q.Cursor, done = page.Cursor, page.Done
	}
	defer c.known.Store(nil)
	if err := c.call(ctx, http.MethodDelete, c.base+"/"+c.name, nil, &json.RawMessage{}); !noCollection(err) {
		return err
	}
	return nil
}

func hasNoList(row driver.Row) bool {
	for _, v := range row.Fields {
		if !value.IsScalar(v) {
			return false
		}
	}
	return true
}

// Collections returns the names of the database's.
func (db Database) Collections(ctx context.Context) (names []string, _ error) {
	c := &collection{db: db}
	for {
		var page []struct{ Name string }
		path := fmt.Sprintf("%s/collections?limit=%d&offset=%d", db.Path(), namesPerPage, len(names))
		if err := c.call(ctx, http.MethodGet, path, nil, &page); err != nil {
			return nil, err
		}
		for _, listed := range page {
			names = append(names, listed.Name)
		}
		if len(page) != namesPerPage {
			return names, nil
		}
	}
}
