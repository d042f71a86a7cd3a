package postgres

import (
	"encoding/json"
	"reflect"
	"regexp"
	"strings"

	"github.com/memgate/memgate/driver"
)

// A row's Rest.OfID is its other columns, each as text. An update leaves those alone, so
// only an insert needs them. Its Rest.OfText is the members of its JSON that decoding may round.

var longNumber = regexp.MustCompile(`[0-9.]{17}`)

func (c *collection) hasRest() bool {
	t := c.found.Load()
	return t != nil && len(t.others) > 0
}

func (t *table) restOf(s stored) (rest driver.Rest) {
	if len(t.others) > 0 {
		columns := make(map[string]*string, len(t.others))
		for i, c := range t.others {
			columns[c.Name] = s.others[i]
		}
		rest.OfID, _ = json.Marshal(columns) // strings always marshal
	}
	if !longNumber.MatchString(s.json()) {
		return rest
	}
	var long map[string]json.RawMessage
	_ = json.Unmarshal([]byte(s.json()), &long) // what is not an object has no members
	for key, raw := range long {
		if raw[0] == '"' || !longNumber.Match(raw) {
			delete(long, key)
		}
	}
	if len(long) > 0 {
		rest.OfText, _ = json.Marshal(long) // they have been parsed
	}
	return rest
}

// restore gives s the columns in rest, and object the digits of those members that are otherwise the same.
func (t *table) restore(rest driver.Rest, s *stored, object map[string]any) error {
	var columns map[string]*string
	var long map[string]json.RawMessage
	if len(rest.OfID) > 0 && json.Unmarshal(rest.OfID, &columns) != nil || len(rest.OfText) > 0 && json.Unmarshal(rest.OfText, &long) != nil {
		return invalid("the other columns of row %q cannot be read", s.id)
	}
	for _, c := range t.others {
		if text, has := columns[c.Name]; has {
			s.restored = append(s.restored, c)
			s.others = append(s.others, text)
		}
	}
	for key, raw := range long {
		decoder := json.NewDecoder(strings.NewReader(string(raw)))
		decoder.UseNumber()
		var v any
		if decoder.Decode(&v) == nil && reflect.DeepEqual(toJSON(fromJSON(v)), object[key]) {
			object[key] = raw
		}
	}
	return nil
}
