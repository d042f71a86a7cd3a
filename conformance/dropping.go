package conformance

import (
	"math"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/driver"
)

func dropLeavesNothing(r *run) {
	name := r.collection()
	r.needs("driver.Dropper", r.optional(name).Drop(r.ctx))
	c := r.raw(name)
	schema := schemaOf(c)
	schema.Dimension, schema.Distance = 2, "euclidean"
	r.must(c.Prepare(r.ctx, schema))
	s := r.open(name, memgate.Options{})
	_, err := s.Put(r.ctx, memgate.Record{ID: "old", Vector: []float32{3, 4}})
	r.must(err)
	found, err := s.Describe(r.ctx)
	r.must(err)
	hits, err := s.Search(r.ctx, memgate.Query{Vector: []float32{3, 0}})
	r.must(err)
	if want, known := map[string]float64{"euclidean": 0.2, "cosine": 0.6, "dot": 9}[found.Distance]; known {
		r.check(len(hits) == 1 && math.Abs(hits[0].Score-want) < 0.01, "Describe says %s, and Search returned %+v, want a score of %v", found.Distance, hits, want)
	}

	r.must(r.optional(name).Drop(r.ctx))
	hits, err = s.Search(r.ctx, memgate.Query{Vector: []float32{3, 0}})
	r.must(err)
	same(r, "the hits in a collection that has been dropped", len(hits), 0)
	_, err = s.Put(r.ctx, memgate.Record{ID: "new", Vector: []float32{1, 2, 3}})
	r.must(err)
	page, err := r.raw(name).Search(r.ctx, driver.Query{Vector: []float32{1, 2, 3}, Limit: 5})
	r.must(err)
	same(r, "the rows of a collection that has been made again", len(page.Rows), 1)
}
