package backend

import (
	"strings"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
)

// Lookup returns the key and the value of a read whose whole filter is one plain text
// in one of memgate's own top-level fields, as for a [driver.Field] with Lookup.
func Lookup(q driver.Query) (key, text string, is bool) {
	several := func(...filter.Leaf) filter.Leaf { return filter.Leaf{} }
	l, extent := filter.Translate(q.Filter, filter.Translator[filter.Leaf]{And: several, Or: several, Leaf: func(l filter.Leaf) (filter.Leaf, filter.Extent) {
		return l, filter.Some
	}})
	if extent != filter.Some || l.Op != filter.OpIn || l.Not || len(l.Values) != 1 || q.Under != "" || !strings.HasPrefix(l.Key, driver.Prefix) {
		return "", "", false
	}
	text, is = l.Values[0].(string)
	return l.Key, text, is && !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
}
