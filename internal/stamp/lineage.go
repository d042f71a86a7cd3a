package stamp

import (
	"cmp"
	"slices"
)

// Lineage is what a record was made from.
type Lineage struct {
	Sources []Source `json:"sources,omitempty"`
	Authors []string `json:"authors,omitempty"`
	Birth   Birth    `json:"birth,omitzero"`
	// HoldCount counts the quarantines that have been added to one already there.
	HoldCount int `json:"reheld1,omitempty"`
	// Updated is only on older rows, whose Time an update left alone. It is when one last added sources.
	Updated int64 `json:"updated1,omitempty"`
}

// Birth is how far back a record's id is known to have named that record. It
// tells an edit from a new record under the id of a deleted one.
type Birth struct {
	Version int   `json:"v"` // BirthVersion
	Time    int64 `json:"time"`
	// New says that the id was free until Time.
	New bool `json:"new,omitempty"`
	// Shared says that the author has changed since Time, when it was Author.
	Shared bool   `json:"shared,omitempty"`
	Author string `json:"author,omitempty"`
}

// BirthVersion is the form of [Birth] that this package knows.
const BirthVersion = 1

// Source names a record. The collection is empty for the record's own.
type Source struct {
	Collection string `json:"collection,omitempty"`
	ID         string `json:"id"`
}

// Join adds the sources that an update at a place has seen, until there are limit.
func (l *Lineage) Join(seen []Source, place Place, limit int) {
	places := placesIn(l.Sources)
	if place.N > 1 && !slices.Contains(places, place.Source()) {
		places = place.among(places)
	}
	records := slices.DeleteFunc(slices.Clone(l.Sources), Source.IsPlace)
	for _, s := range seen {
		if len(records) < limit && !slices.Contains(records, s) {
			records = append(records, s)
		}
	}
	l.Sources = append(records, places...)
}

// Birth returns how far back r is known to go. Only a verified stamp can tell.
func (r *Stored) Birth() Birth {
	if r.State != Intact {
		return Birth{}
	}
	return cmp.Or(r.Lineage.Birth, Birth{Version: BirthVersion, Time: r.Time})
}

// BirthAfter returns the birth of a record that author writes now in place of
// old, which may be nil. generated says that no record can have had its id.
func BirthAfter(old *Stored, author string, now int64, generated bool) Birth {
	switch {
	case generated:
		return Birth{}
	case old == nil:
		return Birth{Version: BirthVersion, Time: now, New: true}
	}
	b := old.Birth()
	earlier := ""
	if old.State == Intact || old.State == Broken {
		earlier = old.Author
	}
	b.Version = BirthVersion // with no Time, it is older than any stamp
	if !b.Shared && earlier != author {
		b.Shared, b.Author = true, earlier
	}
	return b
}
