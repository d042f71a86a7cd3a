package chroma

import (
	"context"

	"github.com/memgate/memgate/gateway/internal/reply"
	"github.com/memgate/memgate/internal/backend"
)

// A space is a distance as Chroma has it.
type space struct {
	name    string
	ofScore func(score float64) float64
	between func(a, b []float32) float64
}

func oneMinus(score float64) float64 { return 1 - score }

// spaces goes by memgate's names.
var spaces = map[string]space{
	"cosine":    {"cosine", oneMinus, backend.Cosine},
	"dot":       {"ip", oneMinus, func(a, b []float32) float64 { return 1 - backend.Dot(a, b) }},
	"euclidean": {"l2", func(score float64) float64 { return (1/score - 1) * (1/score - 1) }, backend.SquaredEuclidean},
}

// distanceOf returns memgate's name for a space.
func distanceOf(name string) (string, error) {
	for distance, s := range spaces {
		if s.name == name {
			return distance, nil
		}
	}
	return "", reply.Invalid("the space must be l2, cosine or ip, not %.64q", name)
}

func spaceOf(d Description) (space, error) {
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
