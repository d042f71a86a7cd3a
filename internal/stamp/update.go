package stamp

import (
	"maps"
	"reflect"
	"slices"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/value"
)

// Update returns the patch that gives e the metadata of r. It names only the keys
// that differ. An intact row also gets r's stamp, from the key that signed it
// before, and any other stays without one.
func (c *Codec) Update(e *Entry, r Record) (driver.Patch, error) {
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
	if e.State == Intact {
		own[KeySpill] = m.spill
		own[KeyExtra] = m.spilled()
		if len(m.extra) == 0 {
			own[KeySpill] = SpillNothing
		}
		c.restamp(own, e, r, e.Signer)
	} else if err := m.needsNoStamp(); err != nil {
		return driver.Patch{}, err
	}
	p := c.patch(e, own)
	maps.Copy(p.Fields, m.fields)
	return p, nil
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
