package stamp

import (
	"maps"
	"reflect"
	"slices"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/value"
)

// An Update is a change to a row's metadata.
type Update struct {
	// Patch names only the keys that differ.
	Patch driver.Patch
	// Restated is the row's text and its whole stamp, as top-level fields. A backend
	// that cannot tell whether the row has been replaced is sent these too, so that
	// the new metadata never lands under another writer's stamp.
	Restated map[string]any
}

// Update returns the change that gives e the metadata of r, and its stamp if that has
// a time. The key that signed the row signs it again. A first stamp takes the current key.
func (c *Codec) Update(e *Entry, r Record) (Update, error) {
	m := &placed{fields: map[string]any{}, extra: value.Object{}}
	if e.extra != "" {
		_ = m.extra.UnmarshalJSON([]byte(e.extra)) // Decode has read it
		m.spill, _ = Integer(e.fields[KeySpill])
	}
	isNative := func(key string) bool { _, has := e.fields[key]; return has && !c.Shadowed(key) }
	natives := 0
	var changed []string
	for _, key := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Keys(e.Metadata)), slices.Collect(maps.Keys(r.Metadata)))))) {
		old, had := e.Metadata[key]
		if v, has := r.Metadata[key]; had != has || !reflect.DeepEqual(old, v) {
			changed = append(changed, key)
		} else if isNative(key) {
			natives++
		}
	}
	for _, key := range changed {
		delete(m.extra, key)
		if isNative(key) {
			m.fields[key] = nil
		}
		if v, has := r.Metadata[key]; has {
			c.place(m, key, v, c.info.MaxKeys > 0 && natives >= c.info.MaxKeys)
		}
		if m.fields[key] != nil {
			natives++
		}
	}

	own := map[string]any{}
	maps.Copy(own, c.libraryFields(r, e))
	var restated map[string]any
	if r.Time != 0 {
		own[KeySpill] = m.spill
		own[KeyExtra] = m.spilled()
		if len(m.extra) == 0 {
			own[KeySpill] = SpillNothing
		}
		signer := e.Signer
		if e.State != Intact {
			signer = c.Keys.Current()
		}
		c.restamp(own, e, r, signer)
		restated = c.restated(e, own)
	} else if err := m.needsNoStamp(); err != nil {
		return Update{}, err
	}
	p := c.patch(e, own)
	maps.Copy(p.Fields, m.fields)
	return Update{p, restated}, nil
}

// restated returns Update.Restated, given the fields of e's new stamp.
func (c *Codec) restated(e *Entry, stamp map[string]any) map[string]any {
	fields := map[string]any{}
	if text, has := e.Row.Fields[c.Layout.Text]; has {
		fields[c.Layout.Text] = text
	}
	if c.Layout.Metadata != "" {
		return fields // such a backend is sent the whole object in any case
	}
	for _, key := range []string{c.Layout.Origin, c.Layout.Author} {
		if e.fields[key] == "" {
			fields[key] = ""
		}
	}
	maps.Copy(fields, stamp)
	maps.DeleteFunc(fields, func(_ string, v any) bool { return v == nil })
	delete(fields, KeyQuarantine) // another process may just have set it
	return fields
}

// Remodel returns the patch that notes which model has made e's vector. It is
// empty for a row that is not intact, where the key would read as a broken stamp.
func (c *Codec) Remodel(e *Entry, model string) driver.Patch {
	fields := map[string]any{}
	if e.State == Intact {
		fields[KeyModel] = nil
		if c.holdsModel(model) {
			fields[KeyModel] = model
		}
	}
	return c.patch(e, fields)
}
