package weaviatedb

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
)

// keyWidth holds how many properties the class had when a row was written.
// A query returns only those that it names, so a reader who knows of
// fewer must read the schema again.
const keyWidth = driver.Prefix + "width"

// sharedByTenants is the description of a class that a Tenant does not apply to.
const sharedByTenants = "memgate: shared by all tenants"

// shape is what the server last said of a class.
type shape struct {
	Place        // its Class is never an alias, which a filter in GraphQL would not resolve
	read         time.Time
	properties   map[string]property
	columns      []Column // every property but the references
	ints         []string // the properties of type int, if a query cannot return all of their values
	references   []string
	vectorName   string
	otherVectors bool // its objects can have more than that one
	space        space
	replicated   bool
	stopWords    []string // besides the built-in ones
	vectorizers  []string // the modules that make vectors for the class
	// vectorsUnreadable says that one of them is a list of vectors, which the client cannot read.
	vectorsUnreadable bool
}

type property struct {
	*Property
	kind     string // its data type, or an element's
	list     bool
	position int
}

func (c *collection) newShape(class Class, read time.Time) (*shape, error) {
	s := &shape{
		Place: Place{Class: class.Class}, read: read, properties: map[string]property{}, columns: columns(class.Properties),
		replicated: class.ReplicationConfig.Factor > 1, stopWords: class.InvertedIndexConfig.Stopwords.Additions,
	}
	if s.replicated {
		s.Consistency = "QUORUM"
	}
	for i, p := range class.Properties {
		if len(p.DataType) == 0 || !graphQLName.MatchString(p.Name) {
			return nil, backend.Invalid("the class has the malformed property %q", p.Name)
		}
		kind, list := strings.CutSuffix(p.DataType[0], "[]")
		s.properties[p.Name] = property{&class.Properties[i], kind, list, i}
		if p.isReference() {
			s.references = append(s.references, p.Name)
		}
		if kind == "int" && c.server.Limits().ShortInts {
			s.ints = append(s.ints, p.Name)
		}
	}

	switch multi := class.MultiTenancyConfig.Enabled; {
	case multi && c.opts.Tenant == "":
		return nil, backend.Invalid("the class is multi-tenant: set Options.Tenant")
	case multi:
		s.Tenant = c.opts.Tenant
	case c.opts.Tenant != "" && class.Description != sharedByTenants:
		return nil, backend.Invalid("Options.Tenant is set, but the class is not multi-tenant")
	}

	index := class.VectorIndexConfig
	s.vectorizers = []string{class.Vectorizer}
	names := slices.Sorted(maps.Keys(class.VectorConfig))
	for _, name := range names {
		vector := class.VectorConfig[name]
		s.vectorizers = slices.AppendSeq(s.vectorizers, maps.Keys(vector.Vectorizer))
		if index := vector.VectorIndexConfig; index != nil && index.MultiVector.Enabled {
			s.vectorsUnreadable = c.server.Limits().NoMultiVectors
		}
	}
	s.vectorizers = slices.DeleteFunc(s.vectorizers, func(module string) bool { return module == "" || module == "none" })
	s.otherVectors = len(names) > 1 || len(names) == 1 && index != nil
	s.vectorName = c.opts.VectorName
	if index == nil && len(names) == 1 {
		s.vectorName = names[0]
	}
	if named, exists := class.VectorConfig[s.vectorName]; exists && graphQLName.MatchString(s.vectorName) {
		index = named.VectorIndexConfig
	} else if index == nil || len(names) > 0 && s.vectorName != "" {
		return nil, backend.Invalid("set Options.VectorName to one of the class's vectors %q", names)
	} else {
		s.vectorName = ""
	}
	distance := cmp.Or(index, &vectorIndex{}).Distance
	var known bool
	s.space, known = spaces[cmp.Or(distance, "cosine")]
	if !known {
		return nil, backend.Invalid("the class has the unknown distance %q", distance)
	}
	return s, nil
}

// isReference goes by the first letter of the type, which is a capital in a class's name.
func (p Property) isReference() bool {
	return len(p.DataType) > 0 && p.DataType[0] == className(p.DataType[0])
}

func columns(properties []Property) (all []Column) {
	for _, p := range properties {
		column := Column{Name: p.Name, Nested: columns(p.NestedProperties)}
		switch kind := strings.Join(p.DataType, ""); {
		case kind == "geoCoordinates":
			column.parts = "{latitude longitude}"
		case kind == "phoneNumber":
			column.parts = "{input}"
		case p.isReference():
			continue
		}
		all = append(all, column)
	}
	return all
}

// prepared reports whether memgate has given the class its properties. Until
// then, a label can appear under a name that no query asks for yet.
func (s *shape) prepared() bool {
	_, exists := s.properties[keyWidth]
	return exists
}
