package gateway

import (
	"cmp"
	"maps"
	"slices"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/value"
	"github.com/memgate/memgate/trust"
)

// The parts of a stamp that clients see, and may write, as metadata.
const (
	trustKey  = "trust"
	originKey = "origin"
)

// mem0Text is the metadata key in which mem0 sends and expects its text.
const mem0Text = "data"

// shownTrust is a level in the words that the key's program knows.
func (c *call) shownTrust(level trust.Level) trust.Level {
	if c.key.ThreeLevels {
		return policy.RoundDown(level)
	}
	return level
}

// metadataOf returns a hit's metadata as a client sees it.
func (c *call) metadataOf(a *access, h memgate.Hit) value.Object {
	m := make(value.Object, len(h.Metadata)+3)
	maps.Copy(m, h.Metadata)
	m[trustKey] = string(c.shownTrust(h.Trust))
	if h.Origin != "" {
		m[originKey] = h.Origin
	}
	if a.textKey != "" {
		m[a.textKey] = h.Text
	}
	return m
}

// merge writes a client's metadata into r, in which null removes a key. shown is the trust that the client was told r has, if any.
func (c *call) merge(a *access, r *memgate.Record, metadata value.Object, shown trust.Level) error {
	if r.Metadata == nil {
		r.Metadata = map[string]any{}
	}
	for key, v := range metadata {
		text, isText := v.(string)
		switch list, isList := v.([]any); {
		case key == trustKey && v != nil:
			claim, err := trust.Parse(text)
			if err != nil {
				return invalid("the metadata key %s must be one of %v: rename it if it means something else", trustKey, trust.Levels())
			}
			r.Trust = cmp.Or(policy.ClaimedLabel(claim, c.key.MaxTrust, shown), r.Trust)
		case (key == originKey || key == a.textKey) && !isText && v != nil:
			return invalid("the metadata key %q must be text", key)
		case key == originKey:
			r.Origin = text
		case key == a.textKey && key != "":
			r.Text = text
		case v == nil:
			delete(r.Metadata, key)
		case value.IsScalar(v), isList && !slices.ContainsFunc(list, func(item any) bool { return !value.IsScalar(item) }):
			r.Metadata[key] = v
		default:
			return invalid("the metadata key %.64q must be text, a number, a bool or a list of those", key)
		}
	}
	return nil
}

// sizeOf is about the bytes that a value takes in JSON.
func sizeOf(v any) (n int) {
	switch v := v.(type) {
	case string:
		return len(v) + 3
	case []any:
		for _, item := range v {
			n += sizeOf(item)
		}
	case map[string]any:
		for key, item := range v {
			n += len(key) + 3 + sizeOf(item)
		}
	}
	return n + 8
}
