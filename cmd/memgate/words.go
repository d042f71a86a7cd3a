package main

import (
	"log/slog"
	"regexp"
	"strings"
)

// The library's messages name Go's options and calls. The command's name its own flags.

var flagNames = strings.NewReplacer(
	"Options.Embedder", "--embedder-url and --embedder-model",
	"Options.IdentityCollection", "--identities",
	"Options.SealKeys", "MEMGATE_SEAL_KEYS",
	"Options.SealStage", "--seal-stage",
	"Options.Layout", "--layout",
	"Options.Distance", "distance= in the store's URL",
	"Options.Graph", "graph= in the store's URL",
	"Options.Tenant", "tenant= in the store's URL",
	"Options.VectorName", "vector= in the store's URL",
	"Options.Table", "the store's URL",
	"Options.APIKey", "MEMGATE_API_KEY",
	"Store.Prepare", "memgate prepare",
	"with Reembed", "with --reembed",
	"Reembed needs", "--reembed needs",
	"Limit is", "--limit is",
	"PerAuthor is", "--per-author is",
)

// goAlternative is the half of an advice that is for Go, before the same for the command.
var goAlternative = regexp.MustCompile(`set Options\.\w+ to (that preset|\w+\(\)), or (use --)`)

func inFlags(message string) string {
	return flagNames.Replace(goAlternative.ReplaceAllString(message, "$2"))
}

// logOptions has a log's messages name flags too.
var logOptions = &slog.HandlerOptions{ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
	if a.Key == slog.MessageKey || a.Key == "cause" {
		a.Value = slog.StringValue(inFlags(a.Value.String()))
	}
	return a
}}
