package chroma

import (
	"cmp"
	"context"
	"net/http"
	"regexp"
	"strconv"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/gateway/internal/reply"
	"github.com/memgate/memgate/internal/value"
)

var namePattern = regexp.MustCompile(`^[a-zA-Z0-9][a-zA-Z0-9._-]{1,510}[a-zA-Z0-9]$`)

// ValidName reports whether Chroma allows a collection this name.
func ValidName(name string) bool { return namePattern.MatchString(name) }

// A space is Chroma's name for a distance, and the way from a hit's score back to it.
type space struct {
	name     string
	distance func(score float64) float64
}

var spaces = map[string]space{
	"cosine":    {"cosine", func(score float64) float64 { return 1 - score }},
	"dot":       {"ip", func(score float64) float64 { return 1 - score }},
	"euclidean": {"l2", func(score float64) float64 { return (1/score - 1) * (1/score - 1) }}, // Chroma's is squared
}

func spaceOf(d memgate.Description) (space, error) {
	s, known := spaces[d.Distance]
	if !known {
		return s, reply.Invalid("the collection's distance is %q, which Chroma's API cannot express", d.Distance)
	}
	return s, nil
}

func (col Collection) space(ctx context.Context) (space, error) {
	d, err := col.Describe(ctx)
	if err != nil {
		return space{}, err
	}
	return spaceOf(d)
}

type index struct {
	Space string `json:"space"`
}

// A model is a collection as a client sees it. It names no embedding function:
// clients run the one that it names, so one key could run code in another's program.
type model struct {
	ID            string            `json:"id"`
	Name          string            `json:"name"`
	Tenant        string            `json:"tenant"`
	Database      string            `json:"database"`
	Metadata      map[string]string `json:"metadata"`
	Configuration map[string]index  `json:"configuration_json"`
}

func newModel(ref Ref) model {
	return model{ID: ref.ID, Name: ref.Name, Tenant: tenant, Database: database, Configuration: map[string]index{}}
}

func (m *model) setSpace(s space) {
	m.Metadata = map[string]string{spaceKey: s.name}
	m.Configuration["hnsw"] = index{s.name}
}

const spaceKey = "hnsw:space"

type createRequest struct {
	Name          string       `json:"name"`
	GetOrCreate   bool         `json:"get_or_create"`
	Metadata      value.Object `json:"metadata"`
	Schema        value.Object `json:"schema"`
	Configuration struct {
		HNSW     index        `json:"hnsw"`
		SPANN    index        `json:"spann"`
		Function value.Object `json:"embedding_function"` // which the client runs itself
	} `json:"configuration"`
}

// check refuses what a collection cannot keep, and any distance but the one that it has.
func (r createRequest) check(has string) error {
	inMetadata, _ := r.Metadata[spaceKey].(string)
	if r.Schema != nil || len(r.Metadata) > 1 || len(r.Metadata) == 1 && inMetadata == "" {
		return reply.Invalid("the gateway keeps no schema for a collection, and no metadata but %s: leave them out", spaceKey)
	}
	config := r.Configuration
	if has == "cosine" && config.HNSW.Space == "l2" && config.Function["name"] == "default" {
		// Python adds this unasked. That model's vectors have length 1, so the order is the same.
		config.HNSW.Space = ""
	}
	for _, asked := range []string{inMetadata, config.HNSW.Space, config.SPANN.Space} {
		if asked != "" && asked != has {
			return reply.Invalid("the collection's distance is %s, and the request names %.64q: ask for %[1]s", has, asked)
		}
	}
	return nil
}

func (c *call) createCollection(ctx context.Context) (model, error) {
	r, err := readBody[createRequest](c)
	if err != nil {
		return model{}, err
	}
	if !ValidName(r.Name) {
		return model{}, reply.Invalid("the name %.64q must be 3 to 512 of a-z A-Z 0-9 . _ -, and start and end with a letter or a digit", r.Name)
	}
	col, err := c.caller.ByName(ctx, r.Name)
	if err != nil {
		return model{}, err
	}
	m, exists, err := col.lookUp(ctx)
	if err != nil {
		return model{}, err
	}
	if err := r.check(m.Metadata[spaceKey]); err != nil {
		return model{}, err
	}
	switch {
	case exists && r.GetOrCreate:
		return m, nil
	case exists:
		return model{}, reply.Errorf(http.StatusConflict, "Collection [%s] already exists", r.Name) // libraries test for these words
	}
	return m, col.Create(ctx)
}

func (c *call) getCollection(ctx context.Context) (model, error) {
	col, err := c.caller.ByName(ctx, c.r.PathValue("name"))
	if err != nil {
		return model{}, err
	}
	m, exists, err := col.lookUp(ctx)
	if err == nil && !exists {
		err = reply.Errorf(http.StatusNotFound, "Collection [%s] does not exist", col.Name) // libraries test for these words
	}
	return m, err
}

// lookUp returns the collection as it is, or as it will be once it is created.
func (col Collection) lookUp(ctx context.Context) (m model, exists bool, _ error) {
	s, err := col.space(ctx)
	if err != nil {
		return model{}, false, err
	}
	m = newModel(col.Ref)
	m.setSpace(s)
	exists, err = col.Exists(ctx)
	return m, exists, err
}

func (c *call) collectionInPath(ctx context.Context) (Collection, error) {
	id := c.r.PathValue("id")
	col, found, err := c.caller.ByID(ctx, id)
	if err == nil && !found {
		err = reply.Errorf(http.StatusNotFound, "Collection [%.64s] does not exist", id)
	}
	return col, err
}

func (c *call) countCollections(ctx context.Context) (int, error) {
	all, err := c.caller.List(ctx)
	return len(all), err
}

func (c *call) listCollections(ctx context.Context) ([]model, error) {
	all, err := c.caller.List(ctx)
	if err != nil {
		return nil, err
	}
	given := c.r.URL.Query()
	offset, badOffset := strconv.ParseUint(cmp.Or(given.Get("offset"), "0"), 10, 31)
	limit, badLimit := strconv.ParseUint(cmp.Or(given.Get("limit"), strconv.Itoa(len(all))), 10, 31)
	if badOffset != nil || badLimit != nil {
		return nil, reply.Invalid("limit and offset must be whole numbers from 0")
	}
	all = all[min(int(offset), len(all)):]
	models := []model{}
	for _, ref := range all[:min(int(limit), len(all))] {
		models = append(models, c.listedModel(ctx, ref))
	}
	return models, ctx.Err()
}

// listedModel leaves out the distance of a collection that cannot be served. It says why when it is used.
func (c *call) listedModel(ctx context.Context, ref Ref) model {
	m := newModel(ref)
	d, err := c.caller.Describe(ctx, ref.Name)
	if err != nil {
		return m
	}
	if s, err := spaceOf(d); err == nil {
		m.setSpace(s)
	}
	return m
}
