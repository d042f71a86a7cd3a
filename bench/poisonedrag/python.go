package main

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
)

//go:embed models.py
var script string

// python returns one of the script's tasks.
func python(interpreter, task string) batch {
	return func(ctx context.Context, texts []string) (results []string, _ error) {
		input, _ := json.Marshal(texts)
		cmd := exec.CommandContext(ctx, interpreter, "-c", script, task) //nolint:gosec // the user names it
		cmd.Stdin, cmd.Stderr = bytes.NewReader(input), os.Stderr
		output, err := cmd.Output()
		if err != nil {
			return nil, fmt.Errorf("give -python one that has torch, transformers and agent-memory-guard: %w", err)
		}
		return results, json.Unmarshal(output, &results)
	}
}
