package stamp

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/value"
	"github.com/memgate/memgate/trust"
)

// State is what kind of row an Entry came from, quarantine aside.
type State int

// The states.
const (
	Broken   State = iota // a stamp that is unreadable or does not verify
	Unknown               // no stamp, and a label that is misplaced or not a level
	Legacy                // no stamp and no label
	Labelled              // no stamp, and a level for a label
	Intact                // a stamp that Entry.Signer's digest verifies
)

// Findings is what Decode has found in a row. The policy makes a [State] of it.
type Findings struct {
	Stamped   bool // it has fields of memgate's own in the layout's place
	Verifies  bool // those are readable, and their digest verifies
	TextKnown bool // every library that shares the row reads the same text in it

	Label   string // in the layout's place, beneath any quarantine, if it is text
	NoLabel bool   // that place is there, and empty

	// Of a row with no stamp: it has a label, a stamp or a quarantine in another place.
	MarkedElsewhere bool
	// Of a stamped row: it is in quarantine under another layout, or has a second
	// stamp at the top level, above the object that holds this one.
	HeldElsewhere, StampAbove bool
}

// Stored is a record as it was read. Unless it is Intact, its stamp is only a claim.
type Stored struct {
	Record
	State  State
	Sealed bool // it is Intact under one of the store's keys
	Reach  Reach
}

// Reach is what the cases say of a version. No row stores it.
type Reach struct {
	// Here and Elsewhere have the ids whose quarantine has reached it, in the store's collection and in others.
	Here, Elsewhere []string
	Lowerings       []Lowering
}

// A Lowering is one call's limit on how a version ranks.
type Lowering struct {
	Call  Key
	Level trust.Level
}

// Entry is a decoded row, with what it takes to patch it.
type Entry struct {
	Stored
	Row    driver.Row
	Signer Signer
	// Unstampable marks a row whose nested metadata is not an object, which a
	// patch would destroy, or whose text LlamaIndex may read differently.
	Unstampable bool

	fields      map[string]any // those beside the metadata
	label, rank any            // as stored, beneath any quarantine
	extra       string         // the spilled metadata, if it is readable
}

// Field returns a field that lies beside the metadata, as it is stored.
func (e *Entry) Field(key string) any { return e.fields[key] }

// Decode reads any row.
func (c *Codec) Decode(row driver.Row) *Entry {
	e := &Entry{Row: row, fields: row.Fields}
	if under := c.Layout.Metadata; under != "" {
		e.fields, _ = row.Fields[under].(map[string]any)
		e.Unstampable = e.fields == nil && !value.IsEmpty(row.Fields[under])
	}
	e.ID = c.recordID(row)
	e.Text, _ = row.Fields[c.Layout.Text].(string)
	textKnown := c.readNode(e)
	e.Unstampable = e.Unstampable || !textKnown
	e.Origin, _ = e.fields[c.Layout.Origin].(string)
	e.Author, _ = e.fields[c.Layout.Author].(string)
	e.label, e.rank = e.fields[c.Layout.Trust], e.fields[KeyRank]

	stamped := false
	e.Metadata = map[string]any{}
	for key, v := range e.fields {
		switch {
		case strings.HasPrefix(key, driver.Prefix):
			stamped = stamped || v != nil && key != KeyQuarantine
		case key == c.Layout.Trust, key == c.Layout.Origin, key == c.Layout.Author:
		case key == c.Layout.Text && c.Layout.Metadata == "", slices.Contains(c.nodeKeys(), key):
		default:
			e.Metadata[key] = v
		}
	}
	readable := c.readStamp(e)
	readable = e.readQuarantine() && readable && textKnown
	e.Label, _ = e.label.(string)

	found := Findings{Stamped: stamped, TextKnown: textKnown, Label: e.Label, NoLabel: value.IsEmpty(e.label) && !e.Unstampable}
	var signer Signer
	if stamped {
		found.HeldElsewhere = c.heldElsewhere(row)
		found.StampAbove = c.stampAbove(row)
	} else {
		found.MarkedElsewhere = c.markedElsewhere(row)
	}
	if stamped && readable {
		signer, found.Verifies = c.verify(e)
	}
	e.State = c.stateOf(found)
	if e.State == Intact {
		e.Signer = signer
		e.Sealed = signer.Keyed()
	}
	return e
}

// readStamp fills in what it can, and reports whether all was readable.
func (c *Codec) readStamp(e *Entry) bool {
	format, _ := Integer(e.fields[KeyVersion])
	endorsed, _ := Integer(e.fields[KeyEndorsed])
	e.Time, _ = Integer(e.fields[KeyTime])
	e.Endorsed = endorsed == 1
	e.Model, _ = e.fields[KeyModel].(string)
	ok := true

	// A stamp copied from another row must not lend this one its id.
	if id, _ := e.fields[KeyID].(string); id != "" && c.RowID(id) == e.Row.ID {
		e.ID = id
	} else {
		ok = false
	}
	if text, _ := e.fields[KeyLineage].(string); text != "" && json.Unmarshal([]byte(text), &e.Lineage) != nil {
		e.Lineage, ok = Lineage{}, false
	}
	if !e.Lineage.Version.Valid() {
		e.Lineage.Version = ""
	}
	ok = ok && format == e.format() && e.agreesWithCopies()
	if e.Lineage.Birth.Version != BirthVersion {
		e.Lineage.Birth = Birth{}
	}
	if text, _ := e.fields[KeyExtra].(string); text != "" {
		var extra value.Object
		if extra.UnmarshalJSON([]byte(text)) != nil || slices.ContainsFunc(slices.Collect(maps.Keys(extra)), c.Reserved) {
			return false
		}
		e.extra = text
		maps.Copy(e.Metadata, extra)
	}
	return ok
}

func (e *Entry) agreesWithCopies() bool {
	format := e.format()
	return (format == OldFormat || e.fields[KeyOrder] == nil || e.has(KeyOrder, e.order())) &&
		(format != ExpiringFormat || e.has(KeyExpires, e.Lineage.Expires))
}

// readQuarantine reports whether the quarantine field was readable. One that
// is not counts as the record's own quarantine.
func (e *Entry) readQuarantine() bool {
	stored := e.fields[KeyQuarantine]
	if stored == nil || stored == "" {
		return true
	}
	var held value.Object
	if text, ok := stored.(string); ok && held.UnmarshalJSON([]byte(text)) == nil {
		ids, _ := held["by"].([]any)
		for _, id := range ids {
			if id, _ := id.(string); id != "" {
				e.Quarantine = append(e.Quarantine, id)
			}
		}
	}
	e.OldFlag = len(e.Quarantine) == 0 || held["v"] != Format
	if len(e.Quarantine) == 0 {
		e.Quarantine = []string{e.ID}
		return false
	}
	e.label, e.rank = held["label"], held["rank"]
	return true
}

func (c *Codec) verify(e *Entry) (_ Signer, verifies bool) {
	digest, _ := e.fields[KeyDigest].(string)
	signer, known := c.Keys.Named(digest)
	values, ok := c.signed(signer, e.Text, e.fields, e.Metadata)
	return signer, known && ok && signer.Verify(digest, values)
}
