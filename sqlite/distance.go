package sqlite

import (
	"math"

	"github.com/viterin/vek/vek32"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
)

// A distance is how a collection compares its vectors.
type distance string

const (
	cosine    distance = "cosine"
	dot       distance = "dot"
	euclidean distance = "euclidean"
)

func (d distance) check() error {
	if d != cosine && d != dot && d != euclidean {
		return backend.Invalid("the distance is %q: use cosine, dot or euclidean", d)
	}
	return nil
}

// prepare makes v ready for score, in place: of length one for a cosine, and zero if it is not finite.
func (d distance) prepare(v []float32) []float32 {
	squares := backend.Dot(v, v)
	if squares == 0 || !finite(squares) {
		clear(v)
		return v
	}
	if d == cosine {
		scale := 1 / math.Sqrt(squares)
		for i, x := range v {
			v[i] = float32(float64(x) * scale)
		}
	}
	return v
}

// score is higher for vectors that are nearer. Where a float32 overflows, it sums again with a float64.
func (d distance) score(a, b []float32) float64 {
	if d == euclidean {
		if far := float64(vek32.Distance(a, b)); finite(far) {
			return -far
		}
		return -math.Sqrt(backend.SquaredEuclidean(a, b))
	}
	if product := float64(vek32.Dot(a, b)); finite(product) {
		return product
	}
	return backend.Dot(a, b)
}

// measure turns the scores of matches into the figures that a page reports, and says what those mean.
func (d distance) measure(matches []match) driver.Metric {
	if d != euclidean {
		return driver.Similarity
	}
	for i := range matches {
		matches[i].score = -matches[i].score
	}
	return driver.Distance
}

func finite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }
