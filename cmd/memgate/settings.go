package main

import (
	"cmp"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/spf13/pflag"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/contrib/openai"
	"github.com/memgate/memgate/internal/connect"
)

// settings is what every command needs to open the store.
type settings struct {
	ledger                     string
	store, collection, layout  string
	embedderURL, embedderModel string
	opts                       memgate.Options
	secrets                    []string // those read so far
}

func (s *settings) addFlags(f *pflag.FlagSet) {
	// The URLs in the environment are read later, so that help never prints them.
	f.Var(name(&s.store), "store", "sqlite:FILE, postgres://USER@HOST/DATABASE, qdrant://HOST:6334, chroma://HOST:8000 or weaviate://HOST:8080; for TLS, add +https to the last three (default $MEMGATE_STORE, or sqlite:memgate.db)")
	f.Var(name(&s.ledger), "ledger", "keep a history in sqlite:FILE or postgres://USER@HOST/DATABASE (default $MEMGATE_LEDGER, or none)")
	f.StringVar(&s.collection, "collection", cmp.Or(os.Getenv("MEMGATE_COLLECTION"), "memories"), "the collection, which $MEMGATE_COLLECTION can also set")
	f.Var(name(&s.opts.IdentityCollection), "identities", "the collection of authors' tiers (default memgate_identities)")
	f.StringVar(&s.layout, "layout", "", "langchain, langchaintable, langchaingo, mem0, llamaindex, haystack, eino, praisonai, or text=KEY[,metadata=KEY,trust=KEY,origin=KEY,author=KEY]")
	f.Var(level(&s.opts.LegacyTrust), "legacy-trust", "the rank of records with no label (default trusted)")
	f.Var(name((*string)(&s.opts.SealStage)), "seal-stage", "while moving to seals: accepted, written or required (default required, with seal keys)")
	f.StringVar(&s.embedderURL, "embedder-url", "", "an OpenAI-compatible endpoint, such as http://localhost:11434/v1 (default $MEMGATE_EMBEDDER_URL)")
	f.StringVar(&s.embedderModel, "embedder-model", "", "its model (default $MEMGATE_EMBEDDER_MODEL)")
}

func (s *settings) target() (connect.Target, error) {
	t, err := connect.Parse(cmp.Or(s.store, os.Getenv("MEMGATE_STORE"), "sqlite:memgate.db"))
	if err == nil {
		t.Path, err = expandHome(t.Path)
	}
	if err != nil {
		return t, wrongCall{err}
	}
	t.Preset = strings.ToLower(s.layout)
	return t, nil
}

func (s *settings) dial(t connect.Target) (*connect.Conn, error) {
	key, _, err := s.secret("MEMGATE_API_KEY")
	if err != nil {
		return nil, err
	}
	return connect.Dial(t, key)
}

// namedEmbedder returns what the flags or the environment give, and reads no secret.
func (s *settings) namedEmbedder() (endpoint, model string, named bool) {
	endpoint = cmp.Or(s.embedderURL, os.Getenv("MEMGATE_EMBEDDER_URL"))
	model = cmp.Or(s.embedderModel, os.Getenv("MEMGATE_EMBEDDER_MODEL"))
	return endpoint, model, endpoint != "" || model != ""
}

func (s *settings) embedder() (memgate.Embedder, error) {
	endpoint, model, named := s.namedEmbedder()
	if !named {
		return nil, nil
	}
	if u, err := url.Parse(endpoint); err != nil || model == "" || u.Scheme != "http" && u.Scheme != "https" || u.User != nil || u.RawQuery != "" {
		return nil, wrong("an embedder needs --embedder-model, and an http or https --embedder-url with no credentials or query")
	}
	key, _, err := s.secret("MEMGATE_EMBEDDER_KEY")
	opts := []option.RequestOption{option.WithBaseURL(endpoint), option.WithRequestTimeout(5 * time.Minute)}
	if key != "" {
		opts = append(opts, option.WithAPIKey(key))
	}
	// NewClient would send OPENAI_API_KEY to whatever endpoint this is.
	return openai.New(&sdk.Client{Embeddings: sdk.NewEmbeddingService(opts...)}, model, nil), err
}

func parseLayout(text string, presets map[string]memgate.Layout) (l memgate.Layout, _ error) {
	if preset, known := presets[strings.ToLower(text)]; known || text == "" {
		return preset, nil
	}
	fields := map[string]*string{"text": &l.Text, "metadata": &l.Metadata, "trust": &l.Trust, "origin": &l.Origin, "author": &l.Author}
	for pair := range strings.SplitSeq(text, ",") {
		part, key, _ := strings.Cut(strings.TrimSpace(pair), "=")
		if fields[part] == nil || key == "" {
			return l, wrong("--layout %q is neither one of this backend's presets %v nor like text=KEY,metadata=KEY", text, slices.Sorted(maps.Keys(presets)))
		}
		*fields[part] = key
	}
	return l, nil
}
