package policy

import (
	"cmp"
	"slices"

	"github.com/memgate/memgate/internal/stamp"
)

// Link says whether the record that has an id today is the one that another
// record cited by that id.
type Link int

// The answers.
const (
	// Doubtful links pass on a quarantine, and only naming the id releases it.
	Doubtful Link = iota
	Same
	Ended
)

// LinkTo says whether source is the record that citing was made from, through any number of steps.
func LinkTo(source, citing *Record) Link {
	b := source.Birth()
	author := Author(source)
	known := citing.Lineage.Authors
	sameBatch := b.Time == citing.Time && author == citing.Author
	switch {
	case slices.Contains(known, author) || slices.Contains(known, b.Author) || len(known) > MaxSources:
		return Same
	case b.New && !b.Shared && author != "" && !sameBatch:
		// Had citing read this record, its only author would be among the known.
		return Ended
	case b.Version != 0 && b.Time <= max(citing.Time, citing.Lineage.Updated):
		return Same
	case b.New && (b.Author != "" || !ceiling(source.Label).AtLeast(ceiling(citing.Label))):
		// With no name to go by, a lower label shows another writer.
		return Ended
	case !b.New && author == "" && slices.Contains(source.Quarantine, source.ID):
		// Nothing suggests a new record, and this one has the quarantine that citing has.
		return Same
	}
	return Doubtful
}

// tookTheID reports whether now took its id after the version written at cited
// was deleted, and is by none of the known authors.
func tookTheID(now *Record, cited int64, known []string) bool {
	b := now.Birth()
	return b.New && b.Time > cited && cmp.Or(b.Author, Author(now)) != "" &&
		LinkTo(now, &Record{Record: stamp.Record{Stamp: stamp.Stamp{Time: cited, Lineage: stamp.Lineage{Authors: known}}}}) == Ended
}
