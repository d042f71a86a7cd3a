package weaviatedb

import "context"

// Server is one way to call Weaviate. Each method is one request, and returns a
// refusal as [Refused] makes it.
type Server interface {
	Limits() Limits
	Version(ctx context.Context) (string, error)

	Classes(ctx context.Context) ([]string, error)
	// Class takes a class's name or an alias.
	Class(ctx context.Context, name string) (Class, error)
	CreateClass(ctx context.Context, class Class) error
	AddProperty(ctx context.Context, class string, p Property) error
	AddTenant(ctx context.Context, at Place) error
	DeleteClass(ctx context.Context, class string) error
	DeleteTenant(ctx context.Context, at Place) error

	Query(ctx context.Context, q Query) ([]Object, error)
	Get(ctx context.Context, at Place, id string, vectors bool) (Object, error)
	// Put returns a result for each object.
	Put(ctx context.Context, at Place, objects []Object) ([]Result, error)
	Merge(ctx context.Context, at Place, o Object) error
	Delete(ctx context.Context, at Place, id string) error
	// DeleteBatch reports whether every object that it found was deleted.
	DeleteBatch(ctx context.Context, at Place, ids []string) (all bool, _ error)
}

// Limits is what a [Server] cannot do.
type Limits struct {
	// ShortInts says that Query gives null for an int past 32 bits.
	ShortInts bool
	// NoMultiVectors says that Get cannot read the vectors of an object that has a multi-vector.
	NoMultiVectors bool
}

// Place is where objects are. Tenant and Consistency may be empty.
type Place struct{ Class, Tenant, Consistency string }

// Object is a stored object. Its values are as encoding/json decodes them.
type Object struct {
	ID         string         `json:"id"`
	Properties map[string]any `json:"properties"`
	Vector     []float32      `json:"vector,omitempty"`
	// Vectors holds the named vectors, each a []float32 or a decoded list.
	Vectors  map[string]any `json:"vectors,omitempty"`
	Distance float64        `json:"-"`
}

// Result is the outcome of a Put for one object, which was stored if it has no Failures.
type Result struct {
	ID       string
	Failures []string
}

// Query is a read of a class, which one replica answers.
type Query struct {
	Class, Tenant string
	Limit         int
	Where         *Where
	// After pages by id, from the start if it is empty. It cannot be combined with Where.
	After *string
	// SortBy is a property to order by, or empty.
	SortBy     string
	Descending bool
	Near       []float32
	// VectorName is the vector that Near and WithVector mean, unless that has no name.
	VectorName string
	WithVector bool
	Columns    []Column
}

// Column is a property to read. A phone number is read as an object with only
// its input, and a key that an object lacks as null.
type Column struct {
	Name   string
	Nested []Column // of an object, or of a list of them
	parts  string   // what GraphQL must select of a place or a phone number
}

// Where is a filter: And, Or or Not with Operands, or a test of a property.
type Where struct {
	Operator string
	Operands []*Where
	Property string
	// Value is a string, an int64, a float64 or a bool. For ContainsAny it is an []any of one of those.
	Value any
	kind  string
}

// Class is the part of a class's schema that memgate reads or sets.
type Class struct {
	Class               string                  `json:"class"`
	Description         string                  `json:"description,omitempty"`
	Properties          []Property              `json:"properties"`
	Vectorizer          string                  `json:"vectorizer,omitempty"`
	VectorIndexConfig   *vectorIndex            `json:"vectorIndexConfig,omitempty"`
	VectorConfig        map[string]vectorConfig `json:"vectorConfig,omitempty"`
	InvertedIndexConfig struct {
		Stopwords struct {
			Additions []string `json:"additions"`
		} `json:"stopwords"`
	} `json:"invertedIndexConfig,omitzero"`
	MultiTenancyConfig struct {
		Enabled bool `json:"enabled"`
	} `json:"multiTenancyConfig,omitzero"`
	ReplicationConfig replication `json:"replicationConfig,omitzero"`
}

// Property is one of a class's properties, or of an object's.
type Property struct {
	Name              string         `json:"name"`
	DataType          []string       `json:"dataType"`
	Description       string         `json:"description,omitempty"`
	Tokenization      string         `json:"tokenization,omitempty"`
	IndexFilterable   *bool          `json:"indexFilterable,omitempty"`
	IndexSearchable   *bool          `json:"indexSearchable,omitempty"`
	IndexRangeFilters bool           `json:"indexRangeFilters,omitempty"`
	ModuleConfig      map[string]any `json:"moduleConfig,omitempty"`
	NestedProperties  []Property     `json:"nestedProperties,omitempty"`
}

type vectorConfig struct {
	Vectorizer        map[string]any `json:"vectorizer"`
	VectorIndexType   string         `json:"vectorIndexType"`
	VectorIndexConfig *vectorIndex   `json:"vectorIndexConfig"`
}

type vectorIndex struct {
	Distance    string `json:"distance"`
	Skip        bool   `json:"skip,omitempty"`
	MultiVector struct {
		Enabled bool `json:"enabled"`
	} `json:"multivector,omitzero"`
}

type replication struct {
	Factor           int    `json:"factor"`
	AsyncEnabled     bool   `json:"asyncEnabled"`
	DeletionStrategy string `json:"deletionStrategy,omitempty"`
}
