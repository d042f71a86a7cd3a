package search

import (
	"cmp"
	"encoding/base64"
	"encoding/json"

	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/internal/table"
)

// A stretch is the rows that one key orders. Each is older than the next.
type stretch int

const (
	timeless stretch = iota + 1 // rows with no stamp, in the driver's order or else by id
	timed                       // stamps of format 1, by time
	ordered                     // later stamps, by time and place
)

var stretchKeys = map[stretch]string{timed: stamp.KeyTime, ordered: stamp.KeyOrder}

// A position is where a record comes in the pages. It goes by the stored fields, as the database does.
type position struct {
	Stretch stretch `json:"s"`
	At      int64   `json:"at,omitempty"`
	ID      string  `json:"id,omitempty"`
	// Mark is the driver's cursor, in place of the id, for a timeless row that came in the driver's order. Those compare as equal.
	Mark string `json:"mark,omitempty"`
}

func positionOf(e *stamp.Entry) position {
	for _, s := range []stretch{ordered, timed} {
		if at, has := stamp.Integer(e.Field(stretchKeys[s])); has {
			return position{Stretch: s, At: at, ID: e.ID}
		}
	}
	return position{Stretch: timeless, ID: e.ID}
}

func (p position) compare(q position) int {
	return cmp.Or(cmp.Compare(p.Stretch, q.Stretch), cmp.Compare(p.At, q.At), cmp.Compare(p.ID, q.ID))
}

// A cursor is the position of the last record that was served, and so says nothing of any other.
type cursor struct {
	position
	NewestFirst bool `json:"newest,omitempty"`
}

func (c cursor) String() string {
	data, _ := json.Marshal(c) // strings and integers always marshal
	return base64.RawURLEncoding.EncodeToString(data)
}

func errCursor() error {
	return table.Invalid("the cursor is not one that a page of this selection gave: pass it on whole and unchanged")
}

// parseCursor returns the zero position for the first page.
func parseCursor(o PageOptions) (position, error) {
	if o.Cursor == "" {
		return position{}, nil
	}
	var c cursor
	data, err := base64.RawURLEncoding.DecodeString(o.Cursor)
	switch {
	case err != nil || json.Unmarshal(data, &c) != nil || c.Stretch < timeless || c.Stretch > ordered || c.Mark != "" && c.Stretch != timeless:
		return position{}, errCursor()
	case c.NewestFirst != o.NewestFirst:
		return position{}, table.Invalid("the cursor is of pages in the other direction: ask for the newest first on every page, or on none")
	}
	return c.position, nil
}
