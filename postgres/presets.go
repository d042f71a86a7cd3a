package postgres

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/memgate/memgate/driver"
)

// Table names the columns of the table that holds a collection, and that has the
// collection's name. Start from a preset, or fill in your own.
//
// The table's other columns of text, enum, boolean, integer and double precision
// types hold the metadata keys of their names, unless the database generates them.
type Table struct {
	// ID is a text, uuid or integer column with a unique index.
	ID string
	// Text is the column of the text. If it is empty, the text is a key of the
	// metadata, which memgate's Layout.Text names.
	Text string
	// Metadata is a jsonb or json column.
	Metadata string
	// Vector is a vector or halfvec column.
	Vector string

	prefix           string // of a table's name, whose rest is then in lower case
	shared           bool   // LangChain's two tables hold every collection
	uuids            bool   // a new table has a uuid for its id
	serial           string // the primary key, if ID can repeat
	textKey, library string
}

// LangChain's tables: the rows of all collections, and the collections' names.
const sharedRows, sharedNames = "langchain_pg_embedding", "langchain_pg_collection"

var (
	own = Table{ID: "id", Text: "text", Metadata: "metadata", Vector: "embedding"}
	// The identities have one form under every Options.Table, so that all stores
	// share them. The name of its id column tells it from the others.
	identities = Table{ID: "memgate_identity", Metadata: "metadata", Vector: "embedding"}
)

// LangChain describes the tables of PGVector, in LangChain for Python.
func LangChain() Table {
	return Table{ID: "id", Text: "document", Metadata: "cmetadata", Vector: "embedding", shared: true}
}

// LangChainTable describes a table of PGVectorStore, in LangChain for Python, with its default columns.
func LangChainTable() Table {
	return Table{ID: "langchain_id", Text: "content", Metadata: "langchain_metadata", Vector: "embedding", uuids: true}
}

// LangChainGo describes the tables of langchaingo.
func LangChainGo() Table {
	return Table{ID: "uuid", Text: "document", Metadata: "cmetadata", Vector: "embedding", shared: true, uuids: true}
}

// Mem0 describes a table of mem0.
func Mem0() Table {
	return Table{ID: "id", Metadata: "payload", Vector: "vector", uuids: true, textKey: "data"}
}

// LlamaIndex describes a table of LlamaIndex. The collection is its table_name, without "data_".
func LlamaIndex() Table {
	return Table{ID: "node_id", Text: "text", Metadata: "metadata_", Vector: "embedding", prefix: "data_", serial: "id", library: "llamaindex"}
}

var presets = map[string]Table{"LangChain": LangChain(), "LangChainTable": LangChainTable(), "LangChainGo": LangChainGo(), "Mem0": Mem0(), "LlamaIndex": LlamaIndex()}

func choose(preset string) string {
	return "set Options.Table to " + preset + "(), or use --layout " + strings.ToLower(preset)
}

// advice says how to open a table with these columns.
func advice(columns []column) string {
	has := func(name string) bool {
		return slices.ContainsFunc(columns, func(c column) bool { return c.Name == name })
	}
	for name, t := range presets {
		if has(t.ID) && has(t.Metadata) && has(t.Vector) {
			return choose(name)
		}
	}
	return "name its columns in Options.Table"
}

// checkUnclaimed refuses a missing collection that a library keeps in a table of
// another name. It would read as empty, and a write would start a second one.
func (c *collection) checkUnclaimed(ctx context.Context) error {
	for name, form := range presets {
		if form.nameFor(c.name) == c.name {
			continue
		}
		// A table that this role cannot open is not the one that it means, nor are identities that have just been made.
		if t, _ := c.in(form).find(ctx, c.pool); t != nil && t.Table == form {
			return invalid("the collection is in the table %s: %s, or choose another name", t.relation, choose(name))
		}
	}
	return nil
}

// in returns the collection of c's name in another form of table.
func (c *collection) in(form Table) *collection {
	other := &collection{database: &database{pool: c.pool, opts: Options{Table: form, Schema: c.opts.Schema, Distance: c.opts.Distance}}, name: c.name}
	other.asked.Store(c.asked.Load())
	return other
}

// inAnyForm returns c in the form that it has, if it exists. A gateway may have made the collection of settings under any preset.
func (c *collection) inAnyForm(ctx context.Context) *collection {
	for _, form := range slices.AppendSeq([]Table{c.opts.Table, own}, maps.Values(presets)) {
		other := c.in(form)
		if t, _ := other.table(ctx); t != nil {
			return other
		}
	}
	return c
}

// nameFor returns the name of the table that holds a collection.
func (t Table) nameFor(collection string) string {
	switch {
	case t.shared:
		return sharedRows
	case t.prefix != "":
		return t.prefix + strings.ToLower(collection)
	}
	return collection
}

// textField stands for the text column among a row's fields.
const textField = "#text"

func (t Table) layout() driver.Layout {
	if t.Text == "" {
		return driver.Layout{Text: cmp.Or(t.textKey, "text")}
	}
	return driver.Layout{Text: textField, Library: t.library}
}

func (t Table) newIDType() string {
	if t.uuids {
		return "uuid"
	}
	return "text"
}
