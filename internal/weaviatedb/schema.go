package weaviatedb

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
)

// room is the size of class up to which a key of the user's gets a property. Each
// costs the server files and memory for good, and the keys may come from strangers.
var room = map[driver.Claim]int{driver.Spare: 128, driver.Ordinary: ordinaryProperties, driver.Declared: maxProperties}

const ordinaryProperties, maxProperties = 256, 384

// maxDimension is the longest vector that Weaviate can store.
const maxDimension = 1<<16 - 1

// integersAsNumbers is the description of a number property whose whole values
// are integers. The type int will not do: GraphQL returns null for one past 32 bits.
const integersAsNumbers = "memgate: integers"

var dataTypes = map[driver.Kind]string{driver.String: "text", driver.Int: "number", driver.Float: "number", driver.Bool: "boolean"}

var (
	// Weaviate lowers a capital first letter, so Trust would overwrite trust.
	ownName = regexp.MustCompile(`^[a-z][_0-9A-Za-z]{0,199}$`)
	// These would share their files with another property's index.
	indexName = regexp.MustCompile(`(?i)_(searchable|rangeable|nullState|propertyLength|temp|_meta_count)$`)
)

func holdable(key string) bool {
	return ownName.MatchString(key) && !indexName.MatchString(key) && !strings.EqualFold(key, "id")
}

// Prepare adds properties before their first values. Auto-schema would split
// text into words, and take text that looks like a date or a UUID for one.
func (c *collection) Prepare(ctx context.Context, schema driver.Schema) error {
	if schema.Dimension > maxDimension {
		return backend.Invalid("the vector has dimension %d, and Weaviate takes at most %d", schema.Dimension, maxDimension)
	}
	s, err := c.shape(ctx)
	for attempt := 0; err == nil; attempt++ {
		var missing []Property
		missing, err = s.missing(schema)
		if err != nil {
			break
		}
		if len(missing) == 0 {
			return c.addTenant(ctx, s)
		}
		if s == nil {
			err = c.server.CreateClass(ctx, c.newClass(schema, missing))
		} else {
			for i := 0; i < len(missing) && err == nil; i++ {
				err = c.server.AddProperty(ctx, s.Class, missing[i])
			}
		}
		// A role that may not change the class can still write: its new keys are spilled.
		if errors.Is(err, driver.ErrDenied) && s != nil && optional(schema, missing[0].Name) {
			return c.addTenant(ctx, s)
		}
		// A refusal may only mean that another writer got there first.
		failed := typed(err)
		before := s
		s, err = c.reload(ctx)
		stuck := s == nil || before != nil && len(s.properties) == len(before.properties)
		if failed != nil && stuck {
			return failed
		}
		if attempt == maxProperties {
			return errors.New("the class does not take its new properties")
		}
	}
	return err
}

func optional(schema driver.Schema, name string) bool {
	required := slices.ContainsFunc(schema.Fields, func(f driver.Field) bool { return f.Name == name && !f.Optional })
	return !required && name != schema.Text && name != keyWidth
}

// missing returns the properties to add, the optional ones last. s may be nil.
func (s *shape) missing(schema driver.Schema) (missing []Property, _ error) {
	if s == nil {
		s = &shape{}
	}
	var fields []driver.Field
	if schema.Text != "" {
		fields = append(fields, driver.Field{Name: schema.Text})
	}
	// The width follows the stamp, so that a class that has it has them all. The
	// user's keys come last, the strongest claims first.
	users := slices.DeleteFunc(slices.Clone(schema.Fields), func(f driver.Field) bool { return !f.Optional })
	slices.SortStableFunc(users, func(a, b driver.Field) int { return room[b.Claim] - room[a.Claim] })
	for _, f := range schema.Fields {
		if !f.Optional {
			fields = append(fields, f)
		}
	}
	fields = append(append(fields, driver.Field{Name: keyWidth, Kind: driver.Int}), users...)
	for _, f := range fields {
		p, exists := s.properties[f.Name]
		switch {
		case exists && (f.Optional || !p.list && (p.kind == dataTypes[f.Kind] || p.kind == "int" && f.Kind == driver.Int)):
		case exists:
			return nil, backend.Invalid("the property %q has the type %s, and memgate needs %s: rename it in the Layout", f.Name, p.DataType[0], dataTypes[f.Kind])
		case f.Optional && len(s.properties)+len(missing) >= room[f.Claim]:
		case (holdable(f.Name) || !f.Optional && strings.HasPrefix(f.Name, "_node_")) && !s.taken(f.Name, missing): // LlamaIndex's two
			missing = append(missing, s.newProperty(f, f.Name == schema.Text))
		case !f.Optional:
			return nil, backend.Invalid("Weaviate cannot add a property named %q to this class", f.Name)
		}
	}
	return missing, nil
}

func (s *shape) taken(name string, adding []Property) bool {
	for other := range s.properties {
		if strings.EqualFold(other, name) {
			return true
		}
	}
	return slices.ContainsFunc(adding, func(p Property) bool { return strings.EqualFold(p.Name, name) })
}

func (s *shape) newProperty(f driver.Field, isText bool) Property {
	p := Property{Name: f.Name, DataType: []string{dataTypes[f.Kind]}, IndexFilterable: new(f.Index || f.Optional), IndexRangeFilters: f.Ordered}
	if isText {
		return p
	}
	if f.Kind == driver.Int {
		p.Description = integersAsNumbers
	}
	if f.Kind == driver.String {
		p.Tokenization = "field"
		p.IndexSearchable = new(false)
	}
	// A stamp must not move the vector that a module makes of the row.
	if len(s.vectorizers) > 0 {
		p.ModuleConfig = map[string]any{}
	}
	for _, module := range s.vectorizers {
		p.ModuleConfig[module] = map[string]bool{"skip": true}
	}
	return p
}

func (c *collection) newClass(schema driver.Schema, properties []Property) Class {
	class := Class{Class: c.name, Properties: properties}
	index := &vectorIndex{Distance: c.opts.Distance}
	for name, space := range spaces {
		if space.name == schema.Distance {
			index.Distance = name
		}
	}
	if name := c.opts.VectorName; name == "" {
		class.Vectorizer = "none"
		class.VectorIndexConfig = index
	} else {
		class.VectorConfig = map[string]vectorConfig{name: {
			Vectorizer: map[string]any{"none": struct{}{}}, VectorIndexType: "hnsw", VectorIndexConfig: index,
		}}
	}
	if schema.Identities {
		class.Description = sharedByTenants
		index.Skip = true
	} else if c.opts.Tenant != "" {
		class.MultiTenancyConfig.Enabled = true
	}
	if n := c.opts.Replicas; n > 0 {
		// By default, a replica that missed a deletion makes every read of that object fail.
		class.ReplicationConfig = replication{Factor: n, AsyncEnabled: n > 1, DeletionStrategy: "TimeBasedResolution"}
	}
	return class
}

func (c *collection) addTenant(ctx context.Context, s *shape) error {
	if s.Tenant == "" || c.hasTenant.Load() {
		return nil
	}
	// Adding a tenant that exists changes nothing, but still takes a grant that
	// a role for one tenant lacks. A read tells whether it was needed.
	err := c.server.AddTenant(ctx, s.Place)
	if errors.Is(err, driver.ErrDenied) {
		if _, found, failed := c.query(ctx, request{Query: driver.Query{Limit: 1}, onlyIDs: true}); found != nil {
			err = failed
		}
	}
	c.hasTenant.Store(err == nil)
	return typed(err)
}

// Drop deletes the class or, if there is a tenant, only that. An alias's class stays.
func (c *collection) Drop(ctx context.Context) error {
	s, err := c.reload(ctx)
	switch {
	case s == nil || s.Class != c.name:
		return err
	case s.Tenant != "":
		err = c.server.DeleteTenant(ctx, s.Place)
	default:
		err = c.server.DeleteClass(ctx, s.Class)
	}
	c.hasTenant.Store(false)
	c.dimension.Store(0)
	_, unread := c.reload(ctx)
	return cmp.Or(typed(err), unread)
}
