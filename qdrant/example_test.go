package qdrant_test

import (
	"context"
	"log"

	qdrantgo "github.com/qdrant/go-client/qdrant"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/qdrant"
)

func Example() {
	client, err := qdrantgo.NewClient(&qdrantgo.Config{Host: "localhost", Port: 6334})
	if err != nil {
		log.Fatal(err)
	}
	store, err := memgate.Open(context.Background(), qdrant.New(client, nil), "docs", &memgate.Options{Layout: qdrant.LangChain()})
	if err != nil {
		log.Fatal(err)
	}
	defer store.Close()
}
