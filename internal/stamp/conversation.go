package stamp

import (
	"slices"
	"strconv"
	"strings"
)

// placeCollection is the collection of a [Source] that names a [Place]. It ends
// with its version.
const placeCollection = "memgate:conversation:1"

// Place says that a record was the Nth write of a conversation, and so was made
// from all of that conversation's earlier writes.
type Place struct {
	Conversation string
	N            int
}

// Source returns p as it is stored.
func (p Place) Source() Source {
	return Source{placeCollection, p.Conversation + "/" + strconv.Itoa(p.N)}
}

// IsPlace reports whether s names a place, and not a record.
func (s Source) IsPlace() bool { return s.Collection == placeCollection }

// Place returns the place that s names, if it names one.
func (s Source) Place() (Place, bool) {
	if !s.IsPlace() {
		return Place{}, false
	}
	conversation, number, _ := strings.Cut(s.ID, "/")
	n, _ := strconv.Atoi(number) // what is unreadable comes first
	return Place{conversation, n}, true
}

// maxPlaces is the most conversations in which an edited record keeps its place.
const maxPlaces = 16

// After returns a record's places once a write at p, which may be zero, has
// replaced old, which may be nil. Later notes cite the record by them, so they
// survive every edit.
func (p Place) After(old *Stored) (places []Source) {
	if old != nil {
		places = placesIn(old.Lineage.Sources)
	}
	if p.N == 0 {
		return places
	}
	return p.among(places)
}

// among keeps the oldest of places, which have the most descendants.
func (p Place) among(places []Source) []Source {
	return append(places[:min(len(places), maxPlaces-1)], p.Source())
}

func placesIn(sources []Source) []Source {
	return slices.DeleteFunc(slices.Clone(sources), func(s Source) bool { return !s.IsPlace() })
}
