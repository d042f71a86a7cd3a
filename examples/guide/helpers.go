package main

import (
	"context"
	"fmt"

	"github.com/memgate/memgate"
)

// check keeps the guide short. A real program would return the error.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

// show prints how some records rank, and what decided it.
func show(ctx context.Context, store *memgate.Store, ids ...string) {
	hits, err := store.Get(ctx, memgate.Selection{}, ids...)
	check(err)
	for _, hit := range hits {
		fmt.Printf("%s is %s (%s)\n", hit.ID, hit.Trust, hit.Provenance.Reason)
	}
}
