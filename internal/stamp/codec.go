package stamp

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/layouts"
	"github.com/memgate/memgate/internal/value"
)

const defaultLabelKey = "trust"

// Codec converts between the records and the rows of one collection.
type Codec struct {
	Layout  driver.Layout // with its defaults filled in
	Keys    Keyring
	info    driver.Info
	fields  []driver.Field // the whole stamp, in the digest's order
	stateOf func(Findings) State
}

// NewCodec checks layout and fills in its defaults. stateOf is the policy's StateOf.
func NewCodec(layout driver.Layout, info driver.Info, keys Keyring, stateOf func(Findings) State) (*Codec, error) {
	l := driver.Layout{
		Text:     cmp.Or(layout.Text, info.Layout.Text),
		Metadata: layout.Metadata,
		Trust:    cmp.Or(layout.Trust, defaultLabelKey),
		Origin:   cmp.Or(layout.Origin, "origin"),
		Author:   cmp.Or(layout.Author, "authored_by"),
		Defaults: maps.Clone(layout.Defaults),
		Library:  layout.Library,
	}
	if layout.Text == "" {
		l.Metadata = cmp.Or(l.Metadata, info.Layout.Metadata)
		l.Library = cmp.Or(l.Library, info.Layout.Library)
	}
	if l.Text == "" {
		return nil, errors.New("the layout names no text field")
	}
	if l.Metadata != "" && !info.Nested {
		return nil, fmt.Errorf("this backend cannot filter on metadata nested under %q: use a flat layout", l.Metadata)
	}
	if err := checkLibrary(l); err != nil {
		return nil, err
	}
	seen := map[string]bool{}
	for _, name := range slices.AppendSeq([]string{l.Text, l.Metadata, l.Trust, l.Origin, l.Author}, maps.Keys(l.Defaults)) {
		name = strings.ToLower(name)
		if seen[name] || strings.HasPrefix(name, driver.Prefix) {
			return nil, fmt.Errorf("the layout's key %q is reserved or used twice", name)
		}
		seen[name] = true
	}
	named := []driver.Field{{Name: l.Trust, Index: true, Listed: true}, {Name: l.Origin, Index: true}, {Name: l.Author, Index: true}}
	return &Codec{Layout: l, Keys: keys, info: info, fields: append(named, ownFields...), stateOf: stateOf}, nil
}

// Reserved reports whether key is one of the stamp's or of a LlamaIndex node's, in any letter case.
func (c *Codec) Reserved(key string) bool {
	return strings.EqualFold(key, c.Layout.Trust) || strings.EqualFold(key, c.Layout.Origin) ||
		strings.EqualFold(key, c.Layout.Author) || strings.HasPrefix(strings.ToLower(key), driver.Prefix) || c.isNodeKey(key)
}

// Shadowed reports whether a metadata key would land on the text, or on a LlamaIndex node.
func (c *Codec) Shadowed(key string) bool {
	return c.Layout.Metadata == "" && strings.EqualFold(key, c.Layout.Text) || c.isNodeKey(key)
}

// Fit is the backend's Info.Fit, less the keys that the layout takes, and the
// values in which a reader with another layout would find a label or a node.
func (c *Codec) Fit(key string, v any) (native any, exact bool) {
	if c.Shadowed(key) || c.Layout.Metadata == "" && (key == layouts.NodeContent || c.marks(key, v)) {
		return nil, false
	}
	v, rounded := value.Rounded(v)
	native, exact = v, true
	if c.info.Fit != nil {
		native, exact = c.info.Fit(key, v)
	}
	return native, exact && !rounded
}

// ordinaryKeys is how many of one record's keys have an ordinary claim to a field.
const ordinaryKeys = 32

// Writing is what a write needs of the schema.
type Writing struct {
	Records []Record
	// Declared names keys that the application filters on, besides its indexes.
	Declared []string
	// Outside says, for each record, that it comes from outside the application.
	Outside []bool
}

// Schema returns the fields that the stamp, the given indexes and the scalar
// metadata of a write need. A key takes the type of its first value. w may be nil.
func (c *Codec) Schema(indexes []string, w *Writing) driver.Schema {
	var own []driver.Field
	at := map[string]int{}
	add := func(key string, kind driver.Kind, claim driver.Claim) {
		if i, seen := at[key]; seen && claim == driver.Ordinary && own[i].Claim == driver.Spare {
			own[i].Claim = claim
		} else if !seen && !c.Shadowed(key) {
			index := slices.Contains(indexes, key)
			at[key] = len(own)
			if index || slices.Contains(w.Declared, key) {
				claim = driver.Declared
			}
			own = append(own, driver.Field{Name: key, Kind: kind, Index: index, Optional: true, Claim: claim})
		}
	}
	w = cmp.Or(w, &Writing{})
	for _, key := range indexes {
		add(key, driver.String, driver.Declared)
	}
	if c.Layout.Library == layouts.Mem0 && len(w.Records) > 0 {
		for _, key := range mem0Keys {
			add(key, driver.String, driver.Declared)
		}
	}
	for i, r := range w.Records {
		if r.Model != "" {
			add(KeyModel, driver.String, driver.Declared)
		}
		for n, key := range inOrder(r.Metadata, nil) {
			claim := driver.Ordinary
			if w.Outside[i] || n >= ordinaryKeys {
				claim = driver.Spare
			}
			switch r.Metadata[key].(type) {
			case string:
				add(key, driver.String, claim)
			case int64:
				add(key, driver.Int, claim)
			case float64:
				add(key, driver.Float, claim)
			case bool:
				add(key, driver.Bool, claim)
			}
		}
	}
	slices.SortFunc(own, func(a, b driver.Field) int { return strings.Compare(a.Name, b.Name) })
	needed := []driver.Field{
		{Name: KeySources, Index: true},
		{Name: KeyOrder, Kind: driver.Int, Index: true, Ordered: true},
		{Name: KeyExpires, Kind: driver.Int, Index: true},
	}
	for _, key := range c.nodeKeys() {
		if key != c.Layout.Text {
			needed = append(needed, driver.Field{Name: key})
		}
	}
	return driver.Schema{Text: c.Layout.Text, Under: c.Layout.Metadata, Fields: slices.Concat(c.fields, needed, own)}
}

// signed returns what a digest covers, given the fields that hold the stamp.
// It reports false if one of memgate's own has the wrong type.
func (c *Codec) signed(by Signer, text string, fields, metadata map[string]any) ([]any, bool) {
	text, metadata = c.withNode(text, fields, metadata)
	values := append(make([]any, 0, len(c.fields)+2), "memgate record", text)
	for _, f := range c.fields[:len(c.fields)-1] {
		v := fields[f.Name]
		if f.Kind == driver.Int {
			n, ok := Integer(v)
			if !ok {
				return nil, false
			}
			v = n
		} else if _, ok := v.(string); !ok {
			if v != nil && strings.HasPrefix(f.Name, driver.Prefix) {
				return nil, false
			}
			v = ""
		}
		values = append(values, v)
	}
	if by.Keyed() {
		values = append(values, metadata)
	}
	return values, true
}

// DigestOf returns the digest that a row has, or "".
func (c *Codec) DigestOf(row driver.Row) string {
	fields := row.Fields
	if under := c.Layout.Metadata; under != "" {
		fields, _ = fields[under].(map[string]any)
	}
	digest, _ := fields[KeyDigest].(string)
	return digest
}

// Integer reads a stored integer, which a backend may have typed as a float.
func Integer(v any) (int64, bool) {
	if f, ok := v.(float64); ok && f == float64(int64(f)) {
		return int64(f), true
	}
	n, ok := v.(int64)
	return n, ok
}
