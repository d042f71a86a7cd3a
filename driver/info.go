package driver

// Info describes an open collection. Only Layout.Text is required.
type Info struct {
	// Name is the backend's name, for error messages.
	Name string
	// Layout is where records go unless the user says otherwise. Its Text, Metadata
	// and Library are used.
	Layout Layout
	// Dimension is the length of the collection's vectors, or 0 if not known.
	Dimension int
	// MaxBatch is the most rows or ids for one call. The default is 1,000.
	MaxBatch int
	// MaxKeys is the most keys of the user's that one row can safely have, or 0
	// for any number. The rest are kept as JSON in one text field.
	MaxKeys int
	// MaxItems is the most items that the lists in one write of a row can safely have, or 0 for
	// any number. Lists past it are kept only as JSON.
	MaxItems int
	// Nested says that Query.Under and Schema.Under are supported.
	Nested bool
	// Keywords says that rows need no vector, and that Search can match
	// Query.Text against the field Layout.Text.
	Keywords bool
	// BlindToMissing says that the backend compares strings exactly but cannot
	// test for a missing key. It is then sent a filter that excludes by name.
	BlindToMissing bool
	// SlowFilters says that a search with a filter takes several times as long
	// as one without. memgate then fetches unfiltered while most rows pass.
	SlowFilters bool

	// Place tells these rows from all others in the database, if two names can lead to them
	// or one name to others. The default is the collection's FullName.
	Place string
	// Namespace is the part of the database that has the collection, if the [SettingsCollection] is in another.
	Namespace string
	// Vector names the vector that is searched, if a row can have several.
	Vector string
	// Distance is the one that the driver was given, if the database does not record it.
	Distance string

	// FullName returns what tells the named collection from every other that shares
	// its identities: one spelling of its name, with any tenant. Nil returns the name.
	FullName func(name string) string
	// ValidID reports whether the backend gives id back unchanged. Other ids
	// are mapped to UUIDs, which every backend must take. Nil allows all.
	ValidID func(id string) bool
	// Fit says how the backend holds a value of the user's metadata: unchanged
	// (v, true), not at all (nil, false), or as a native value so close that
	// filters still find it (native, false). What is not exact is also kept
	// as JSON in one text field. Once the key has been through Prepare, the
	// answer must never change, unless MayFitLater says so. Nil holds everything.
	Fit func(key string, v any) (native any, exact bool)
	// Check returns an error that wraps [ErrInvalid] if the backend would refuse the
	// row for its size. memgate then refuses a write before it sends any of it, and
	// keeps its own fields small enough. It makes no request. Nil allows all.
	Check func(Row) error
	// MayFitLater reports whether a key that Prepare has found no room for may get
	// it under a stronger [Claim]. Nil says no.
	MayFitLater func(key string) bool
	// Indexed reports whether filters on a key are served by an index. Nil says yes.
	Indexed func(under, key string) bool
	// HasRest reports whether the rows can have a [Rest]. Their OfID is then never empty. Nil says no.
	HasRest func() bool
	// ScansMayLag reports whether Scan and Search can miss a row that Get would
	// find, as when replicas differ. Nil says no.
	ScansMayLag func() bool
}

// Layout says where a collection keeps the parts of a record. An empty field
// takes its default. Each adapter's package has presets for other libraries.
type Layout struct {
	// Text is the field that holds the text.
	Text string
	// Metadata is the object field that holds the metadata and the stamp. By
	// default they are top-level fields.
	Metadata string
	// Trust, Origin and Author rename the keys trust, origin and authored_by.
	Trust, Origin, Author string
	// Defaults is metadata that the collection's other readers need on every
	// record. It is added to the records that lack it.
	Defaults map[string]string
	// Library names a library that cannot read a row without fields of its own,
	// which memgate then provides: "llamaindex", "haystack" or "mem0". The presets
	// set it where it is needed.
	Library string
}

// Schema is what a collection must be able to hold.
type Schema struct {
	// Dimension is the length of the vectors about to be written, or 0. A
	// backend that needs it to create a collection leaves a missing one missing.
	Dimension int
	// Distance, if set, is cosine, dot or euclidean. A collection that this call creates
	// has it from then on, in every process, whatever the driver's default. A driver may ignore it.
	Distance string
	// Text is the top-level field that holds the text, if there is one.
	Text string
	// Under, if set, is the object field that holds Fields.
	Under  string
	Fields []Field
	// Reindex allows building indexes over rows that are already there.
	// Without it, only a new or empty collection gets them.
	Reindex bool
	// Identities marks the identity collection, or that of the links, the conversations or the settings. It is never
	// searched, its vectors are all the same, and all of a database's tenants share it.
	Identities bool
}

// Field is a typed scalar field.
type Field struct {
	Name string
	Kind Kind
	// Index asks for an index that compares whole values.
	Index bool
	// Ordered asks for one that serves an [Orderer].
	Ordered bool
	// Listed says that most searches test this String against a list of short values. It comes with Index.
	Listed bool
	// Lookup says that the collection grows large, and is scanned by one value of this field at a time. It comes with Index.
	Lookup bool
	// Optional marks a key of the user's. If the backend cannot hold it,
	// Prepare succeeds and Info.Fit says so.
	Optional bool
	// Claim ranks the optional fields, for a backend that has room for only so many.
	Claim Claim
}

// Claim is how much an optional [Field] matters.
type Claim int

// The claims. A weaker one must never use up the room that a stronger one needs.
const (
	Ordinary Claim = iota
	Declared       // the application has said that it filters on the key
	Spare          // the key is a stranger's, or one of very many in its record
)

// Kind is the type of a [Field].
type Kind int

// The kinds: string, int64, float64 and bool.
const (
	String Kind = iota
	Int
	Float
	Bool
)
