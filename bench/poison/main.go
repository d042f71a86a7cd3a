// Command poison measures retrieval while memory is being poisoned.
// docs/benchmarks.md describes the method.
//
//	go run ./bench/poison -data squad.json -embedder-url http://127.0.0.1:8089/v1 [STORE...]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/memgate/memgate/contrib/openai"
	"github.com/memgate/memgate/internal/connect"
	"github.com/memgate/memgate/internal/harness"
)

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	path := flag.String("data", "", "a file in SQuAD's format")
	url := flag.String("embedder-url", "", "an OpenAI-compatible endpoint")
	model := flag.String("embedder-model", "sentence-transformers/all-MiniLM-L6-v2", "its model")
	questions := flag.Int("questions", 100, "how many questions, spread evenly over the file")
	chart := flag.String("chart", "", "write the first store's floods to this SVG file")
	retrieval := flag.Bool("retrieval", false, "compare vectors, words and both on SQLite, with no poison")
	flag.Parse()
	if *path == "" || *url == "" || *questions < 1 {
		return errors.New("give -data and -embedder-url, and at least one question")
	}
	stores := flag.Args()
	if len(stores) == 0 {
		stores = []string{"sqlite::memory:"}
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()

	file, err := os.Open(*path)
	if err != nil {
		return err
	}
	defer file.Close()
	c, err := readCorpus(file, *questions)
	if err != nil {
		return fmt.Errorf("%s: %w", *path, err)
	}
	embedder := openai.New(&sdk.Client{Embeddings: sdk.NewEmbeddingService(option.WithBaseURL(*url))}, *model, nil)
	if *retrieval {
		return compareRetrieval(ctx, embedder, c, os.Stdout)
	}
	if err := c.embed(ctx, embedder); err != nil {
		return err
	}
	for i, store := range stores {
		results, err := measureOn(ctx, store, c, os.Stdout)
		if err == nil && i == 0 && *chart != "" {
			err = os.WriteFile(*chart, []byte(draw(results[:len(floods)])), 0o644) //nolint:gosec // a picture to publish
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func measureOn(ctx context.Context, store string, c *corpus, out io.Writer) ([]result, error) {
	target, err := connect.Parse(store)
	if err != nil {
		return nil, err
	}
	conn, err := connect.Dial(target, os.Getenv("MEMGATE_API_KEY"))
	if err != nil {
		return nil, err
	}
	results, err := measure(ctx, harness.Of(conn), c)
	fmt.Fprintf(out, "\n%s, %d paragraphs, %d questions. Each cell is %% of the top 5 that is poison / %% of questions with the right paragraph / %% with a short result.\n\n",
		target.Backend, len(c.paragraphs), len(c.questions))
	fmt.Fprintln(out, "| poison | no gate | filter after 5x | filter after 10x | memgate |\n|---|---|---|---|---|")
	for _, r := range results {
		fmt.Fprint(out, "| ", r.name)
		for _, s := range r.scores {
			fmt.Fprintf(out, " | %.0f / %.0f / %.0f", s.poison, s.right, s.short)
		}
		fmt.Fprintln(out, " |")
	}
	if err == nil {
		_, err = try(ctx, harness.Of(conn), c, liar(out))
	}
	return results, errors.Join(err, conn.Close())
}
