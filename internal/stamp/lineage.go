package stamp

// Lineage is which version a record is, what it was made from, and how long it lasts.
type Lineage struct {
	// Sources names some of its sources, for people to read. Its link has them all.
	Sources []Source `json:"sources,omitempty"`
	Authors []string `json:"authors,omitempty"`
	OldLineage

	Version Version `json:"version,omitempty"` // empty in format 1
	// Linked says that it has a link.
	Linked bool `json:"linked,omitempty"`
	// Born is when its life began, unless that was with this version.
	Born int64 `json:"born,omitempty"`
	// Writer is the author whose life it is, if that is not the record's author.
	Writer Key `json:"writer,omitzero"`
	// Place orders the versions that one Store wrote in one millisecond. It is
	// negative in one that keeps an earlier version's place in the pages.
	Place int64 `json:"place,omitempty"`
	// Expires is in Unix milliseconds, or 0 for never.
	Expires int64 `json:"expires,omitempty"`
}

// Source names a record. In a stamp, the collection is empty for the record's own.
type Source struct {
	Collection string `json:"collection,omitempty"`
	ID         string `json:"id"`
}
