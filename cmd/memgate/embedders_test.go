package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
)

// pickyEndpoint takes ten texts at once, and none that is long. It returns the flags that name it, less the model.
func pickyEndpoint(t *testing.T) []string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct{ Input []string }
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
			t.Error(err)
		}
		w.Header().Set("Content-Type", "application/json")
		switch {
		case len(request.Input) > 10:
			http.Error(w, `{"error": "at most 10 texts"}`, http.StatusRequestEntityTooLarge)
		case slices.ContainsFunc(request.Input, func(text string) bool { return len(text) > 100 }):
			http.Error(w, fmt.Sprintf(`{"error": {"message": "too long for %s"}}`, r.Header.Get("Authorization")), http.StatusBadRequest)
		default:
			var items []string
			for i, text := range request.Input {
				items = append(items, fmt.Sprintf(`{"index": %d, "embedding": [1, %d]}`, i, len(text)))
			}
			fmt.Fprintf(w, `{"data": [%s]}`, strings.Join(items, ","))
		}
	}))
	t.Cleanup(server.Close)
	return []string{"--embedder-url", server.URL, "--embedder-model"}
}

func TestAPickyEndpoint(t *testing.T) {
	t.Setenv("MEMGATE_EMBEDDER_KEY", "sk-hunter2")
	c := newCLI(t)
	c.flags = slices.Concat(c.flags, pickyEndpoint(t), []string{"m"})
	notes := strings.Repeat(`{"text": "a note"}`+"\n", 150)
	c.stdin = notes + "\n" + `{"id": "long", "text": "` + strings.Repeat("x", 101) + `"}` + "\n" + notes
	c.says(1, `line 152 (id "long"): unavailable: embedder: the endpoint answered 400 Bad Request: too long for Bearer [secret]`, "add", "--file", "-")
	c.stdin = notes
	c.exits(0, "add", "--file", "-")
	c.says(0, `{"count":150}`, "count", "--json")
}

func TestReembedMendsMissingVectorsAndAChangeOfModel(t *testing.T) {
	c := newCLI(t)
	endpoint := pickyEndpoint(t)
	with := func(model string, args ...string) []string { return slices.Concat(args, endpoint, []string{model}) }
	c.exits(0, "add", "bare", "--id", "bare")
	c.says(2, "run memgate reembed", with("first", "add", "embedded", "--id", "embedded")...)
	c.says(2, "run memgate reembed", with("first", "search", "bare")...)
	c.says(0, `"vectorless":1`, "audit", "--json")
	c.says(0, "Embedded: 1", with("first", "reembed")...)
	c.says(0, `"vectorless":0`, "audit", "--json")

	c.exits(0, with("first", "add", "embedded", "--id", "embedded")...)
	c.says(2, "--embedder-url and --embedder-model", "add", "lost")

	c.says(2, `"first" in the database, and "second" here`, with("second", "search", "bare")...)
	c.says(0, "Embedded: 1", with("second", "reembed", "--id", "bare")...)
	c.says(2, "until reembed has finished", with("second", "search", "bare")...)
	c.exits(2, with("first", "search", "bare")...)
	c.says(0, "Embedded: 1", with("second", "reembed")...)
	if stdout, stderr := c.prints(0, with("second", "search", "bare", "--limit", "1")...); !strings.Contains(stdout, "bare") || stderr != "" {
		t.Errorf("got %q and %q", stdout, stderr)
	}
}
