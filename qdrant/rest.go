package qdrant

import (
	"encoding/json"

	pb "github.com/qdrant/go-client/qdrant"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
)

// An otherVector is one of a point's that memgate does not search. Rest.OfText has them by name.
type otherVector struct {
	Dense   []float32   `json:"dense,omitempty"`
	Multi   [][]float32 `json:"multi,omitempty"`
	Indices []uint32    `json:"indices,omitempty"`
	Values  []float32   `json:"values,omitempty"`
}

func (c *collection) hasRest() bool {
	s := c.known.Load()
	return s != nil && s.otherVectors
}

func (s *shape) restOf(p point) driver.Rest {
	others := map[string]otherVector{}
	for name, v := range p.GetVectors().GetVectors().GetVectors() {
		sparse := v.GetSparseVector()
		other := otherVector{Indices: sparse.GetIndices(), Values: sparse.GetValues()}
		for _, row := range v.GetMultiVector().GetVectors() {
			other.Multi = append(other.Multi, row.GetData())
		}
		if sparse == nil && other.Multi == nil {
			other.Dense = v.GetDenseVector().GetData()
		}
		if name != s.vectorName {
			others[name] = other
		}
	}
	rest := driver.Rest{OfID: []byte("{}")}
	if len(others) > 0 {
		rest.OfText, _ = json.Marshal(others) // Qdrant holds only finite numbers
	}
	return rest
}

// allVectors returns the row's own vector, and those in its Rest.
func (s *shape) allVectors(row driver.Row) (*pb.Vectors, error) {
	if len(row.Rest.OfText) == 0 {
		return s.vectorOf(row), nil
	}
	var others map[string]otherVector
	if err := json.Unmarshal(row.Rest.OfText, &others); err != nil {
		return nil, backend.Invalid("the other vectors of %s: %w", row.ID, err)
	}
	all := map[string]*pb.Vector{}
	for name, v := range others {
		switch {
		case v.Dense != nil:
			all[name] = pb.NewVectorDense(v.Dense)
		case v.Multi != nil:
			all[name] = pb.NewVectorMulti(v.Multi)
		default:
			all[name] = pb.NewVectorSparse(v.Indices, v.Values)
		}
	}
	if len(row.Vector) > 0 {
		all[s.vectorName] = pb.NewVectorDense(row.Vector)
	}
	return pb.NewVectorsMap(all), nil
}
