package chroma

import (
	"cmp"
	"maps"
	"slices"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/gateway/internal/reply"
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

// isTextKey reports whether a metadata key stands for the record's text.
func isTextKey(layout memgate.Layout, key string) bool {
	return key == mem0Text && layout.Text == mem0Text
}

// shownTrust is a level in the words that the key's program knows.
func (c *call) shownTrust(level trust.Level) trust.Level {
	if c.key.ThreeLevels {
		return policy.RoundDown(level)
	}
	return level
}

// metadataOf returns a hit's metadata as a client sees it.
func (c *call) metadataOf(layout memgate.Layout, h memgate.Hit) value.Object {
	m := make(value.Object, len(h.Metadata)+3)
	maps.Copy(m, h.Metadata)
	m[trustKey] = string(c.shownTrust(h.Trust))
	if h.Origin != "" {
		m[originKey] = h.Origin
	}
	if isTextKey(layout, mem0Text) {
		m[mem0Text] = h.Text
	}
	return m
}

// merge writes a client's metadata into r, in which null removes a key.
func (c *call) merge(layout memgate.Layout, r *memgate.Record, metadata value.Object) error {
	if r.Metadata == nil {
		r.Metadata = map[string]any{}
	}
	for key, v := range metadata {
		text, isText := v.(string)
		switch {
		case key == trustKey && v != nil:
			if err := c.applyClaim(r, text); err != nil {
				return err
			}
		case (key == originKey || isTextKey(layout, key)) && !isText && v != nil:
			return reply.Invalid("the metadata key %q must be text", key)
		case key == originKey:
			r.Origin = text
		case isTextKey(layout, key):
			r.Text = text
		case v == nil:
			delete(r.Metadata, key)
		case value.IsScalar(v), isListOfScalars(v):
			r.Metadata[key] = v
		default:
			return reply.Invalid("the metadata key %.64q must be text, a number, a bool or a list of those", key)
		}
	}
	return nil
}

// applyClaim lowers r's label to the trust that a client's metadata claims for it.
func (c *call) applyClaim(r *memgate.Record, text string) error {
	claim, err := trust.Parse(text)
	if err != nil {
		return reply.Invalid("the metadata key %s must be one of %v: rename it if it means something else", trustKey, trust.Levels())
	}
	var shown trust.Level
	if len(r.Sources) > 0 { // the old record
		shown = c.shownTrust(r.Sources[0].Trust)
	}
	r.Trust = cmp.Or(policy.ClaimedLabel(claim, c.key.MaxTrust, shown), r.Trust)
	return nil
}

func isListOfScalars(v any) bool {
	list, isList := v.([]any)
	return isList && !slices.ContainsFunc(list, func(item any) bool { return !value.IsScalar(item) })
}
