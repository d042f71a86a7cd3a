package stamp

import (
	"encoding/json"

	"github.com/memgate/memgate/trust"
)

// A Link says what one version was made from. It never changes. A version with
// many sources has several.
type Link struct {
	// Of has no id if it only stands for sources that several versions share.
	Of   Ref   `json:"of"`
	From []Ref `json:"from,omitempty"`
	// Update says that Of keeps the text of the first in From.
	Update bool `json:"update,omitempty"`
	// Ceiling is the highest that Of could rank when it was written, if that is known.
	Ceiling trust.Level `json:"ceiling,omitempty"`

	// Old says that it was worked out from a stamp of format 1, which had these Places.
	Old    bool    `json:"old,omitempty"`
	Places []Place `json:"places,omitempty"`
}

// A Root is where a quarantine or a lowering starts: some versions under one id.
type Root struct {
	Source
	At Key `json:"at"`
	// Takes has versions and whole lives. The first is the one that the call matched.
	Takes []Version `json:"takes,omitempty"`
	// Since is when the earliest of those was written.
	Since int64 `json:"since,omitempty"`
	// Until, if set, adds the versions that had the id up to that time: those by Author, or by anyone if it is 0.
	Until  int64 `json:"until,omitempty"`
	Author Key   `json:"author,omitzero"`

	// Lowering names the call that lowered it to Level. It is 0 for a quarantine.
	Lowering Key         `json:"lowering,omitzero"`
	Level    trust.Level `json:"level,omitempty"`
	// Lifted says that, on the contrary, that lowering no longer has what it takes.
	Lifted bool `json:"lifted,omitempty"`

	// Old says that it was worked out from a flag of format 1.
	Old bool `json:"old,omitempty"`
}

// StoredLen returns how many bytes a name takes in a stamp, where it is JSON.
func StoredLen(name string) int {
	quoted, _ := json.Marshal(name) // a string always marshals
	return len(quoted)
}

// IsQuarantine reports whether r is no part of a lowering.
func (r Root) IsQuarantine() bool { return r.Lowering == 0 }

// String returns r as it is stored, which tells it from any other root.
func (r Root) String() string {
	data, _ := json.Marshal(r) // strings and integers always marshal
	return string(data)
}

// A Member is a version that the links reach from a root.
type Member struct {
	Version Key   `json:"v"`
	At      Key   `json:"at"`
	Time    int64 `json:"t,omitempty"`
}

// Member returns r as a member.
func (r Ref) Member() Member { return Member{r.Version.Key(), r.At, r.Time} }

// A Group is a root, and some of what it reaches.
type Group struct {
	Root    Root     `json:"root"`
	Members []Member `json:"members,omitempty"`
}
