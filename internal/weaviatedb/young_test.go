package weaviatedb

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
)

// young fails its first requests as Weaviate 1.35 does for a class that has no index yet.
type young struct {
	Server
	failures int
}

func (y *young) Query(context.Context, Query) ([]Object, error) {
	if y.failures--; y.failures >= 0 {
		return nil, errors.New("explorer: list class: search: tried to browse non-existing index for Notes")
	}
	return []Object{{ID: "a"}}, nil
}

func (y *young) Put(context.Context, Place, []Object) ([]Result, error) {
	if y.failures--; y.failures >= 0 {
		return []Result{{ID: "a", Failures: []string{"could not find index for class Notes. It might have been deleted in the meantime"}}}, nil
	}
	return []Result{{ID: "a"}}, nil
}

func TestARequestWaitsForANewClassesIndexButNotForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for failures, succeeds := range map[int]bool{3: true, 1000: false} {
			objects, err := patient{&young{failures: failures}}.Query(t.Context(), Query{})
			if (err == nil && len(objects) == 1) != succeeds {
				t.Errorf("after %d failures, Query gave %v, %v", failures, objects, err)
			}
			results, err := patient{&young{failures: failures}}.Put(t.Context(), Place{}, []Object{{ID: "a"}})
			if (err == nil && len(results[0].Failures) == 0) != succeeds {
				t.Errorf("after %d failures, Put gave %v, %v", failures, results, err)
			}
		}
	})
}
