package stamp

import (
	"strings"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/value"
	"github.com/memgate/memgate/trust"
)

// Two programs can open one collection with different layouts. A label may then
// sit at the row's top level, or in any object there. This file looks in the
// places that the codec's own layout does not.

// usualObject is where most libraries that nest their metadata put it.
const usualObject = "metadata"

// markedElsewhere reports whether row has a label, a stamp or a quarantine
// outside the layout's place.
func (c *Codec) markedElsewhere(row driver.Row) bool {
	if c.Layout.Metadata != "" && c.marked(row.Fields, true) {
		return true
	}
	for key, v := range row.Fields {
		if (c.Layout.Metadata == "" || key != c.Layout.Metadata) && c.marks(key, v) {
			return true
		}
	}
	return false
}

// marks reports whether the top-level field key is an object with such a mark.
func (c *Codec) marks(key string, v any) bool {
	object, isObject := v.(map[string]any)
	return isObject && c.marked(object, key == usualObject)
}

// marked takes any value for a label in a usual place, and only a level in
// another, where the key may well mean something else.
func (c *Codec) marked(fields map[string]any, usualPlace bool) bool {
	for key, v := range fields {
		label, _ := v.(string)
		switch {
		case strings.HasPrefix(key, driver.Prefix) && v != nil,
			key == c.Layout.Trust && usualPlace && !value.IsEmpty(v),
			(key == c.Layout.Trust || key == defaultLabelKey) && trust.Level(label).Valid():
			return true
		}
	}
	return false
}

// heldElsewhere reports whether an object other than the layout's has a quarantine.
func (c *Codec) heldElsewhere(row driver.Row) bool {
	for key, v := range row.Fields {
		object, isObject := v.(map[string]any)
		isOwn := c.Layout.Metadata != "" && key == c.Layout.Metadata
		if isObject && !isOwn && isSet(object[KeyQuarantine]) {
			return true
		}
	}
	return false
}

// stampAbove reports whether a row whose stamp is nested has one at the top level too.
func (c *Codec) stampAbove(row driver.Row) bool {
	if c.Layout.Metadata == "" {
		return false
	}
	for key, v := range row.Fields {
		if strings.HasPrefix(key, driver.Prefix) && isSet(v) {
			return true
		}
	}
	return false
}

func isSet(v any) bool { return v != nil && v != "" }
