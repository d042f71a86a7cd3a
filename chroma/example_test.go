package chroma_test

import (
	"context"
	"log"

	chromago "github.com/amikos-tech/chroma-go/pkg/api/v2"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/chroma"
)

func Example() {
	client, err := chromago.NewHTTPClient(chromago.WithBaseURL("http://localhost:8000"))
	if err != nil {
		log.Fatal(err)
	}
	store, err := memgate.Open(context.Background(), chroma.New(client, nil), "docs", &memgate.Options{Layout: chroma.LangChain()})
	if err != nil {
		log.Fatal(err)
	}
	defer store.Close()
}
