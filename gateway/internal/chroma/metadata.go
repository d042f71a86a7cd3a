package chroma

import (
	"cmp"
	"maps"
	"slices"
	"strings"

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

// writtenKey is a metadata key that no client sees. It lists what a client has written that a
// record cannot otherwise tell from nothing: an empty document and, for plain metadata, the two keys above.
const writtenKey, emptyDocument = "gateway_written", "document"

func wasWritten(metadata map[string]any, part string) bool {
	parts, _ := metadata[writtenKey].(string)
	return slices.Contains(strings.Fields(parts), part)
}

func setWritten(metadata map[string]any, part string, written bool) {
	text, _ := metadata[writtenKey].(string)
	parts := slices.DeleteFunc(strings.Fields(text), func(other string) bool { return other == part })
	if written {
		parts = append(parts, part)
	}
	slices.Sort(parts)
	metadata[writtenKey] = strings.Join(parts, " ")
	if len(parts) == 0 {
		delete(metadata, writtenKey)
	}
}

// documentOf returns nil for a record that has none.
func documentOf(h memgate.Hit) *string {
	if h.Text == "" && !wasWritten(h.Metadata, emptyDocument) {
		return nil
	}
	return &h.Text
}

func isLevel(v any) bool {
	text, _ := v.(string)
	_, err := trust.Parse(text)
	return err == nil
}

// metadataOf returns a hit's metadata as a client sees it. A level under trust is always the record's rank.
func (c *call) metadataOf(layout memgate.Layout, h memgate.Hit) value.Object {
	m := make(value.Object, len(h.Metadata)+3)
	maps.Copy(m, h.Metadata)
	delete(m, writtenKey)

	own, hasOwn := m[trustKey] // under a layout that leaves the key to the user
	labelledByAnother := h.Provenance.Label != "" && h.Provenance.Time.IsZero() && layout.Trust == trustKey
	if isLevel(own) || c.key.ThreeLevels || !hasOwn && (!c.key.PlainMetadata || labelledByAnother || wasWritten(h.Metadata, trustKey)) {
		m[trustKey] = string(policy.ShownLevel(h.Trust, c.key.ThreeLevels))
	}
	if h.Origin != "" && (!c.key.PlainMetadata || h.Origin != c.key.Origin) || wasWritten(h.Metadata, originKey) {
		m[originKey] = h.Origin
	}
	if isTextKey(layout, mem0Text) {
		m[mem0Text] = h.Text
	}
	return m
}

// merge writes a client's document and metadata into r. A nil document leaves the old one, and a null removes a key.
func (c *call) merge(layout memgate.Layout, r *memgate.Record, document *string, metadata value.Object) error {
	if r.Metadata == nil {
		r.Metadata = map[string]any{}
	}
	if document != nil {
		r.Text = *document
		setWritten(r.Metadata, emptyDocument, r.Text == "")
	}
	for key, v := range metadata {
		text, isText := v.(string)
		switch {
		case key == writtenKey:
			return reply.Invalid("the metadata key %q is reserved: rename it", key)
		case key == trustKey && (v == nil || isLevel(text)):
			delete(r.Metadata, key)
			setWritten(r.Metadata, key, v != nil && (c.key.PlainMetadata || wasWritten(r.Metadata, key)))
			c.applyClaim(r, text)
		case key == trustKey && layout.Trust == trustKey:
			return reply.Invalid("the metadata key %s must be one of %v. If it means something else, rename it, or run the gateway with --layout trust=KEY", trustKey, trust.Levels())
		case (key == originKey || isTextKey(layout, key)) && !isText && v != nil:
			return reply.Invalid("the metadata key %q must be text", key)
		case key == originKey:
			r.Origin = text
			setWritten(r.Metadata, key, c.key.PlainMetadata && v != nil && (text == "" || c.key.Origin != ""))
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

// applyClaim lowers r's label to the trust that a client's metadata claims for it, if text is a level.
func (c *call) applyClaim(r *memgate.Record, text string) {
	claim, err := trust.Parse(text)
	if err != nil {
		return
	}
	var rank, shown trust.Level
	if len(r.Sources) > 0 { // the old record
		rank = r.Sources[0].Trust
		shown = policy.ShownLevel(rank, c.key.ThreeLevels)
	}
	r.Trust = cmp.Or(policy.ClaimedLabel(claim, c.key.MaxTrust, rank, shown), r.Trust)
}

func isListOfScalars(v any) bool {
	list, isList := v.([]any)
	return isList && !slices.ContainsFunc(list, func(item any) bool { return !value.IsScalar(item) })
}
