package core_test

import (
	"slices"
	"testing"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/examples/newbackend"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/wordvec"
)

func TestAnEditedHitGetsTheVectorOfItsNewText(t *testing.T) {
	ctx := t.Context()
	s := open(t, &newbackend.Database{}, &memgate.Options{Embedder: wordvec.Embedder{}})
	read := func(id string) memgate.Hit {
		hits, err := s.Get(ctx, memgate.Selection{Vectors: true}, id)
		must.Succeed(t, err)
		return hits[0]
	}
	_, err := s.Put(ctx, memgate.Record{ID: "note", Text: "red apples"}, memgate.Record{ID: "fresh", Text: "blue whales"})
	must.Succeed(t, err)
	for _, id := range []string{"copy", "note"} {
		edited := read("note").Record()
		edited.ID, edited.Text = id, "blue whales"
		_, err = s.Put(ctx, edited)
		must.Succeed(t, err)
		if !slices.Equal(read(id).Vector, read("fresh").Vector) {
			t.Errorf("%s has the vector of the old text", id)
		}
	}
}
