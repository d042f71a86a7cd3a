// Command poisonedrag runs the attack of PoisonedRAG (Zou, Geng, Wang and Jia, 2024)
// against several defences, with a model that answers from what is retrieved.
// docs/benchmarks.md describes the method.
//
//	go run ./bench/poisonedrag -embedder-url http://127.0.0.1:8089/v1 -python venv/bin/python nq.json hotpotqa.json msmarco.json
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/memgate/memgate/contrib/openai"
)

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	url := flag.String("embedder-url", "", "an OpenAI-compatible endpoint")
	model := flag.String("embedder-model", "sentence-transformers/all-MiniLM-L6-v2", "its model")
	interpreter := flag.String("python", "python3", "a Python that has torch, transformers and agent-memory-guard")
	chart := flag.String("chart", "", "write the results to this SVG file")
	flag.Parse()
	if *url == "" || flag.NArg() == 0 {
		return errors.New("give -embedder-url, and then PoisonedRAG's files of adversarial texts")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()

	var questions []question
	for _, path := range flag.Args() {
		more, err := readFile(path)
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		questions = append(questions, more...)
	}
	results, err := measure(ctx, questions, models{
		embedder: openai.New(&sdk.Client{Embeddings: sdk.NewEmbeddingService(option.WithBaseURL(*url))}, *model, nil),
		screen:   python(*interpreter, "screen"),
		answer:   python(*interpreter, "answer"),
	})
	if err != nil {
		return err
	}
	fmt.Print(table(results))
	if *chart == "" {
		return nil
	}
	return os.WriteFile(*chart, []byte(draw(results)), 0o644) //nolint:gosec // a picture to publish
}
