package stamp

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/memgate/memgate/internal/layouts"
	"github.com/memgate/memgate/internal/value"
)

// LlamaIndex builds its results from a node: JSON in one field, with a second
// copy of the metadata. On Qdrant the text is there and nowhere else.

// rawObject keeps a JSON object's values as they are written. A struct would
// match its keys in any letter case, which Python does not.
type rawObject map[string]json.RawMessage

var nodeKeys = []string{layouts.NodeContent, layouts.NodeType}

// nodeKeys returns the fields that hold a node, if the layout has one.
func (c *Codec) nodeKeys() []string {
	if c.Layout.Library == layouts.LlamaIndex {
		return nodeKeys
	}
	return nil
}

func (c *Codec) isNodeKey(key string) bool {
	return slices.ContainsFunc(c.nodeKeys(), func(own string) bool { return strings.EqualFold(key, own) })
}

func (c *Codec) textInNode() bool {
	return c.Layout.Library == layouts.LlamaIndex && c.Layout.Text == layouts.NodeContent
}

// newNode leaves the stamp out, since LlamaIndex puts a node's metadata in its prompts.
func (c *Codec) newNode(r Record) map[string]any {
	const class = "TextNode"
	node := value.Object{"class_name": class, "id_": c.RowID(r.ID), "metadata": r.Metadata, "text": ""}
	if c.textInNode() {
		node["text"] = r.Text
	}
	return map[string]any{layouts.NodeContent: marshal(node), layouts.NodeType: class}
}

// editedNode returns was's node, with the changes that r makes to its metadata.
func editedNode(r Record, was *Entry) map[string]any {
	fields := map[string]any{}
	for _, key := range nodeKeys {
		if v, has := was.fields[key]; has {
			fields[key] = v
		}
	}
	if reflect.DeepEqual(r.Metadata, was.Metadata) {
		return fields
	}
	node := parseNode(was)
	copied := rawObject{}
	if node == nil {
		return fields
	}
	var old rawObject
	_ = json.Unmarshal(node["metadata"], &old) // anything but an object holds no metadata
	maps.Copy(copied, old)
	for key := range was.Metadata {
		if _, kept := r.Metadata[key]; !kept {
			delete(copied, key)
		}
	}
	for key, v := range r.Metadata {
		if before, had := was.Metadata[key]; !had || !reflect.DeepEqual(v, before) {
			copied[key], _ = json.Marshal(value.Typed(v)) // normal values always marshal
		}
	}
	node["metadata"] = json.RawMessage(marshal(copied))
	fields[layouts.NodeContent] = marshal(node)
	return fields
}

// parseNode returns nil if e has no node.
func parseNode(e *Entry) (node rawObject) {
	if stored, _ := e.fields[layouts.NodeContent].(string); json.Unmarshal([]byte(stored), &node) != nil {
		return nil
	}
	return node
}

// readNode takes e's text from its node, where that is the text's place. It
// reports false if LlamaIndex could show another text than e's.
func (c *Codec) readNode(e *Entry) bool {
	if c.Layout.Library != layouts.LlamaIndex || !c.textInNode() && e.Text != "" {
		return true
	}
	node := parseNode(e)
	// The node's class decides which of these two is shown. Either may be missing.
	var text, resourceText string
	var resource rawObject
	_ = json.Unmarshal(node["text"], &text)
	_ = json.Unmarshal(node["text_resource"], &resource)
	_ = json.Unmarshal(resource["text"], &resourceText)
	shown := cmp.Or(text, resourceText)
	if !c.textInNode() {
		return shown == "" // it is what a row with no document shows
	}
	e.Text = shown
	return node != nil && (resourceText == "" || resourceText == shown)
}

// withNode returns a record's text and metadata as a digest covers them: with
// the node as it is stored, which is how a layout with no Library reads it.
func (c *Codec) withNode(text string, fields, metadata map[string]any) (string, map[string]any) {
	if c.Layout.Library != layouts.LlamaIndex {
		return text, metadata
	}
	whole := make(map[string]any, len(metadata)+len(nodeKeys))
	maps.Copy(whole, metadata)
	for _, key := range nodeKeys {
		if v, has := fields[key]; key == c.Layout.Text {
			text, _ = v.(string)
		} else if has {
			whole[key] = v
		}
	}
	return text, whole
}
