// Package settings is what every process that uses a collection must share. It keeps
// those settings in the database, and refuses the calls of a process that disagrees.
//
// They are not sealed. A process goes by its own options, so whoever edits the
// stored ones can cause or prevent a refusal, and can raise no record.
package settings

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/layouts"
)

// Stored is all that the database says about one collection. Each field is one row.
type Stored struct {
	Database   Database
	Collection Collection
	Identities Identities
}

// MayLackSeals reports whether a process that requires seals would be refused until Reseal has run.
func (s Stored) MayLackSeals() bool {
	return slices.Contains(s.Collection.Seals.Signers, NoKey) || slices.Contains(s.Identities.Seals.Signers, NoKey)
}

// Database tells one database from the others that share a ledger.
type Database struct {
	ID string `json:"id"`
}

// Collection is a collection's own settings. An empty one has not been stored.
type Collection struct {
	Name       string            `json:"name"`
	Identities string            `json:"identities"`
	Layout     string            `json:"layout"`
	Seals      Seals             `json:"seals"`
	Vectors    map[string]Vector `json:"vectors,omitempty"` // by [driver.Info.Vector]
	// Used says that it has had a row. If it is missing now, it has been dropped.
	Used bool `json:"used,omitempty"`
	// Since is a time, in Unix milliseconds, at which it did not exist yet.
	Since int64 `json:"since,omitempty"`

	rowID string // set by [Registry.Collections]
}

// IsAt reports whether c is the collection with this place.
func (c Collection) IsAt(place string) bool { return c.rowID == rowID(kindCollection, place) }

var layoutText = regexp.MustCompile(`(?s)^text=(.*),metadata=(.*),trust=(.*),origin=(.*),author=(.*?)(?:,library=(\w+))?$`)

// ParsedLayout returns as much of the layout as it takes to read the rows.
func (c Collection) ParsedLayout() driver.Layout {
	parts := layoutText.FindStringSubmatch(c.Layout)
	if parts == nil {
		return driver.Layout{}
	}
	l := driver.Layout{Text: parts[1], Metadata: parts[2], Trust: parts[3], Origin: parts[4], Author: parts[5], Library: parts[6]}
	if l.Text == layouts.NodeContent {
		l.Library = layouts.LlamaIndex
	}
	return l
}

// Identities is the settings of an identity collection.
type Identities struct {
	Seals Seals `json:"seals"`
	Exist bool  `json:"exist,omitempty"`
}

// Seals says what has signed some rows.
type Seals struct {
	// Signers has the ids of the keys, sorted, and NoKey if any row may have none.
	Signers []string `json:"signers,omitempty"`
	// Required says that some process ranks a row with no seal untrusted.
	Required bool `json:"required,omitempty"`
}

// NoKey is the signer of a row that has no seal.
const NoKey = "none"

// Vector says how one of a collection's vectors is made and compared.
type Vector struct {
	Distance string `json:"distance,omitempty"`
	Kind     Kind   `json:"kind,omitempty"`
	Model    string `json:"model,omitempty"` // if that is known
	// Moving says that some records are not yet from that model.
	Moving bool `json:"moving,omitempty"`
}

// Kind says how records are found.
type Kind string

// The kinds.
const (
	ByKeyword Kind = "keywords"
	ByVector  Kind = "vectors"
)

// Own is the settings of one process.
type Own struct {
	Name, Place                 string
	Identities, IdentitiesPlace string
	Layout                      driver.Layout
	Vector, Distance            string
	HasEmbedder                 bool
	Model                       string
	// Signer signs its writes. Keys has the ids of all that it can verify.
	Signer        string
	Keys          []string
	RequiresSeals bool
}

// layout leaves out what two processes can differ in and still read each other's rows.
func (o Own) layout() string {
	l := o.Layout
	text := fmt.Sprintf("text=%s,metadata=%s,trust=%s,origin=%s,author=%s", l.Text, l.Metadata, l.Trust, l.Origin, l.Author)
	if l.Library == layouts.Haystack { // which maps the ids
		text += ",library=" + l.Library
	}
	return text
}

func (o Own) vector() Vector {
	if !o.HasEmbedder {
		return Vector{Distance: o.Distance}
	}
	return Vector{Distance: o.Distance, Kind: ByVector, Model: o.Model}
}

// with returns s once these have signed too.
func (s Seals) with(required bool, signers ...string) Seals {
	all := slices.Concat(s.Signers, signers)
	slices.Sort(all)
	return Seals{Signers: slices.Compact(all), Required: s.Required || required}
}

// movedTo returns s once Reseal has moved its rows to one key.
func (s Seals) movedTo(signer string, unkeyed bool) Seals {
	moved := Seals{Signers: []string{signer}, Required: s.Required}
	if !unkeyed && slices.Contains(s.Signers, NoKey) {
		return moved.with(false, NoKey)
	}
	return moved
}

func (s Seals) String() string {
	var parts []string
	for _, id := range s.Signers {
		if id != NoKey {
			parts = append(parts, "key "+id)
		}
	}
	switch hasUnsealed := slices.Contains(s.Signers, NoKey); {
	case hasUnsealed && len(parts) == 0:
		return "off"
	case hasUnsealed:
		parts = append(parts, "some with no seal")
	}
	if s.Required {
		parts = append(parts, "required")
	}
	return strings.Join(parts, ", ")
}

func (v Vector) model() string {
	text := v.Model
	switch v.Kind {
	case ByKeyword:
		text = "no vectors"
	case ByVector:
		text = cmp.Or(v.Model, "vectors of an unnamed model")
	}
	if v.Moving {
		text += ", until reembed has finished"
	}
	return text
}

// setVector changes a copy of the map, which an earlier Stored may share.
func (c *Collection) setVector(name string, v Vector) {
	if v == c.Vectors[name] {
		return
	}
	all := map[string]Vector{}
	maps.Copy(all, c.Vectors)
	all[name] = v
	c.Vectors = all
}
