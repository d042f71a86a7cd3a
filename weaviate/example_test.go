package weaviate_test

import (
	"context"
	"log"

	weaviatego "github.com/weaviate/weaviate-go-client/v4/weaviate"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/weaviate"
)

func Example() {
	client, err := weaviatego.NewClient(weaviatego.Config{Scheme: "http", Host: "localhost:8080"})
	if err != nil {
		log.Fatal(err)
	}
	store, err := memgate.Open(context.Background(), weaviate.New(client, nil), "docs", &memgate.Options{Layout: weaviate.LangChain()})
	if err != nil {
		log.Fatal(err)
	}
	defer store.Close()
}
