package main

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/examples/newbackend"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/uuid"
	"github.com/memgate/memgate/internal/value"
	"github.com/memgate/memgate/sqlite"
)

// main writes the stores into the directory that it is given.
func main() {
	for name, keys := range map[string][][]byte{"plain": nil, "sealed": {bytes.Repeat([]byte("k"), 32)}} {
		fill(sqlite.New(filepath.Join(os.Args[1], "sqlite-"+name+".db")), keys)
		for server, info := range servers {
			d := &standIn{info: info, schemas: map[string]driver.Schema{}}
			fill(d, keys)
			must(os.WriteFile(filepath.Join(os.Args[1], server+"-"+name+".json"), d.dump(), 0o600))
		}
	}
}

func scalars(_ string, v any) (any, bool) {
	if value.IsScalar(v) {
		return v, true
	}
	return nil, false
}

// servers has what each released adapter says of its text field, and of the
// ids and values that fill writes.
var servers = map[string]driver.Info{
	"chroma":   {Layout: driver.Layout{Text: "#document"}, Fit: scalars},
	"qdrant":   {Layout: driver.Layout{Text: "content"}, ValidID: func(id string) bool { return id == "42" || uuid.Canonical(id) }},
	"weaviate": {Layout: driver.Layout{Text: "text"}, ValidID: uuid.Canonical, Fit: scalars},
}

// standIn keeps in memory the rows and schemas that a server's adapter would be given.
type standIn struct {
	newbackend.Database
	info    driver.Info
	schemas map[string]driver.Schema
}

func (d *standIn) Open(ctx context.Context, name string) (driver.Collection, driver.Info, error) {
	c, _, err := d.Database.Open(ctx, name)
	return prepared{c, d, name}, d.info, err
}

type prepared struct {
	driver.Collection
	db   *standIn
	name string
}

// Prepare keeps the first schema, which is the one that creates the collection.
func (c prepared) Prepare(ctx context.Context, s driver.Schema) error {
	if _, seen := c.db.schemas[c.name]; !seen {
		c.db.schemas[c.name] = s
	}
	return c.Collection.Prepare(ctx, s)
}

// dump returns JSON with one row on each line.
func (d *standIn) dump() []byte {
	var collections []string
	for _, name := range []string{"memories", "memgate_identities"} {
		var lines []string
		for _, row := range rows(check(backend.Open(ctx, d, name))) {
			lines = append(lines, string(check(json.Marshal(map[string]any{"ID": row.ID, "Vector": row.Vector, "Fields": value.Object(row.Fields)}))))
		}
		schema := string(check(json.Marshal(d.schemas[name])))
		collections = append(collections, strconv.Quote(name)+`: {"Schema": `+schema+`, "Rows": [`+"\n"+strings.Join(lines, ",\n")+"\n]}")
	}
	return []byte("{\n" + strings.Join(collections, ",\n") + "\n}\n")
}
