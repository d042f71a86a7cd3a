package chroma

import (
	"cmp"
	"context"
	"net/http"
	"regexp"
	"strconv"

	"github.com/memgate/memgate/gateway/internal/reply"
	"github.com/memgate/memgate/internal/value"
)

var namePattern = regexp.MustCompile(`^[a-zA-Z0-9][a-zA-Z0-9._-]{1,510}[a-zA-Z0-9]$`)

// NameRule says what ValidName allows.
const NameRule = "3 to 512 of a-z A-Z 0-9 . _ -, and start and end with a letter or a digit"

// ValidName reports whether Chroma allows a collection this name.
func ValidName(name string) bool { return namePattern.MatchString(name) }

// NotFound is the error for a collection's name or id. Libraries test for its words.
func NotFound(collection string) error {
	return reply.Errorf(http.StatusNotFound, "Collection [%.512s] does not exist", collection)
}

// A model is a collection as a client sees it.
type model struct {
	ID            string        `json:"id"`
	Name          string        `json:"name"`
	Tenant        string        `json:"tenant"`
	Database      string        `json:"database"`
	Metadata      *value.Object `json:"metadata"`
	Configuration configuration `json:"configuration_json"`
	Schema        *schema       `json:"schema"`
	Dimension     *int          `json:"dimension"`
	Position      int           `json:"log_position"`
	Version       int           `json:"version"`
}

// modelOf returns the collection with only its names, beside an error.
func modelOf(ref Ref, d Description) (model, error) {
	m := model{ID: ref.ID, Name: ref.Name, Tenant: tenant, Database: database}
	s, err := settingsOf(d)
	if err != nil {
		return m, err
	}
	m.Metadata, m.Configuration, m.Schema = orNull(s.Metadata), s.Configuration, schemaOf(s.Configuration, spaces[d.Distance])
	if d.Dimension > 0 {
		m.Dimension = &d.Dimension
	}
	return m, nil
}

type createRequest struct {
	Name          string        `json:"name"`
	GetOrCreate   bool          `json:"get_or_create"`
	Metadata      value.Object  `json:"metadata"`
	Schema        value.Object  `json:"schema"`
	Configuration configuration `json:"configuration"`
}

// wanted returns the collection that r describes.
func (r createRequest) wanted() (d Description, _ error) {
	switch {
	case !ValidName(r.Name):
		return d, reply.Invalid("the name %.64q must be %s", r.Name, NameRule)
	case len(r.Schema) > 0:
		return d, reply.Invalid("the gateway keeps no schema for a collection: give its embedding function and space in the configuration")
	}
	s, err := newSettings(r.Metadata, r.Configuration)
	if err != nil {
		return d, err
	}
	d.Distance, err = distanceOf(s.Configuration.HNSW.Space)
	if err != nil {
		return d, err
	}
	d.Settings, err = s.text()
	return d, err
}

// createCollection leaves one that exists as it is, whatever the request says, as Chroma does.
func (c *call) createCollection(ctx context.Context) (model, error) {
	r, err := readBody[createRequest](c)
	if err != nil {
		return model{}, err
	}
	wanted, err := r.wanted()
	if err != nil {
		return model{}, err
	}
	col, err := c.caller.ByName(ctx, r.Name)
	if err != nil {
		return model{}, err
	}
	for { // while other requests create it and drop it again, until this one's time is up
		switch found, err := col.Find(ctx); {
		case err != nil:
			return model{}, err
		case found.Exists && r.GetOrCreate:
			return modelOf(col.Ref, found)
		case found.Exists:
			return model{}, reply.Errorf(http.StatusConflict, "Collection [%s] already exists", r.Name) // libraries test for these words
		}
		if created, err := col.Create(ctx, wanted.Distance, wanted.Settings); err != nil {
			return model{}, err
		} else if created {
			return modelOf(col.Ref, wanted)
		}
	}
}

// existing returns a collection as it is now. named is how the request has it.
func (col Collection) existing(ctx context.Context, named string) (model, error) {
	found, err := col.Find(ctx)
	if err != nil {
		return model{}, err
	}
	if !found.Exists {
		return model{}, NotFound(named)
	}
	return modelOf(col.Ref, found)
}

func (c *call) getCollection(ctx context.Context) (model, error) {
	col, err := c.caller.ByName(ctx, c.r.PathValue("name"))
	if err != nil {
		return model{}, err
	}
	return col.existing(ctx, col.Name)
}

func (c *call) getCollectionByID(ctx context.Context) (model, error) {
	if c.r.PathValue("kind") != "by-id" {
		return model{}, refuseUnknown(c.w, c.r, c.caller)
	}
	col, err := c.collectionInPath(ctx)
	if err != nil {
		return model{}, err
	}
	return col.existing(ctx, col.ID)
}

func (c *call) collectionInPath(ctx context.Context) (Collection, error) {
	id := c.r.PathValue("id")
	col, known, err := c.caller.ByID(ctx, id)
	if err != nil || !known {
		return col, cmp.Or(err, NotFound(id))
	}
	found, err := col.Describe(ctx)
	if err == nil && !found.Exists {
		err = NotFound(id)
	}
	return col, err
}

type modifyRequest struct {
	Name          string        `json:"new_name"`
	Metadata      value.Object  `json:"new_metadata"`
	Configuration configuration `json:"new_configuration"`
}

func (c *call) modify(ctx context.Context, col Collection, r modifyRequest) (emptyReply, error) {
	if r.Name != "" && r.Name != col.Name {
		return emptyReply{}, reply.Invalid("the gateway cannot rename a collection, since keys, lineage and the ledger go by its name: move the records with memgate export and import")
	}
	return emptyReply{}, col.Configure(ctx, func(d Description) (string, error) {
		s, err := settingsOf(d)
		if err == nil {
			err = s.change(r.Metadata, r.Configuration, spaces[d.Distance])
		}
		if err != nil {
			return "", err
		}
		return s.text()
	})
}

func (c *call) dropCollection(ctx context.Context) (emptyReply, error) {
	col, err := c.caller.ByName(ctx, c.r.PathValue("name"))
	if err != nil {
		return emptyReply{}, err
	}
	if found, err := col.Find(ctx); err != nil || !found.Exists {
		return emptyReply{}, cmp.Or(err, NotFound(col.Name))
	}
	defer col.Bookmarks.deleted()
	return emptyReply{}, col.Drop(ctx)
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

// listedModel leaves out the settings of a collection that cannot be served. It says why when it is used.
func (c *call) listedModel(ctx context.Context, ref Ref) model {
	d, err := c.caller.Describe(ctx, ref.Name)
	if err != nil {
		d = Description{}
	}
	m, _ := modelOf(ref, d)
	return m
}
