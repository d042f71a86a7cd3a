package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/ingest"
)

func (a *app) add() *cobra.Command {
	var given memgate.Record
	var author, file string
	from := ingest.NewResumePoint()
	cmd := &cobra.Command{Use: "add [TEXT]", Short: "Store a text, or a file of records", Args: cobra.MaximumNArgs(1)}
	f := cmd.Flags()
	f.Var(level(&given.Trust), "trust", "the label (default the author's tier, or trusted)")
	f.StringVar(&given.Origin, "origin", "", "where it came from")
	f.Var(name(&author), "author", "who wrote it")
	f.Var(name(&given.ID), "id", "the text's id (default a new one)")
	f.Var(vector(&given.Vector), "vector", "the text's vector, as a JSON array")
	f.Var(parsed[map[string]any]{&given.Metadata, "json", ingest.ParseObject}, "metadata", "a JSON object; with --file, each record gets those of its keys that it lacks")
	f.Var(parsed[time.Time]{&given.Expires, "time", parseExpiry}, "expires", "when it goes missing: 2040-01-31 (local time), 2040-01-31T09:00:00Z, or 48h from now")
	f.Var(name(&file), "file", "JSON Lines, a JSON array or CSV, with text and, optionally, id, vector and metadata; - is standard input")
	f.Var(parsed[ingest.ResumePoint]{&from, "line:key", ingest.ParseResumePoint}, "resume", "go on with a --file that stopped, from the point that it printed")

	cmd.RunE = a.withOpener(mayBeMissing, func(ctx context.Context, open opener, args []string) error {
		if author != "" {
			ctx = memgate.WithAuthor(ctx, author)
		}
		switch {
		case file == "" && f.Changed("resume"):
			return wrong("--resume needs the --file that stopped")
		case file == "" && len(args) == 1 && args[0] != "":
			given.Text = args[0]
			return open(nil, func(s *memgate.Store) error {
				ids, err := s.Put(ctx, given)
				if err != nil {
					return err
				}
				return a.printNames("id", ids)
			})
		case file == "" || len(args) > 0 || given.ID != "" || given.Vector != nil:
			return wrong("give either a text, or --file without --id and --vector")
		}
		in := a.in // not through openFile, which would hide that it is a file
		if file != "-" {
			named, err := a.openFile(file)
			if err != nil {
				return err
			}
			defer named.Close()
			in = named
		}
		return ingest.WithSeekable(ctx, in, func(file *os.File) error { return a.addFile(ctx, open, file, given, from) })
	})
	return cmd
}

// addFile checks a file and then writes it. Each pass has its own store, since a
// store remembers what it believes it wrote.
func (a *app) addFile(ctx context.Context, open opener, file *os.File, given memgate.Record, from ingest.ResumePoint) error {
	loader, err := ingest.NewLoader(file, given, from)
	if err != nil {
		return err
	}
	err = open(ingest.SampleEmbedder, func(s *memgate.Store) error { return loader.Check(ctx, s) })
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if err != nil {
		return fmt.Errorf("%w (nothing was written)", err)
	}
	if err := loader.CheckUnchanged(); err != nil {
		return err
	}
	return open(nil, func(s *memgate.Store) error {
		if loader.NeedsResumePoint() {
			fmt.Fprintf(a.err, "memgate: adding %d records; if this process is killed, repeat the command with --resume %v\n", loader.Records(), from)
		}
		return a.writeFile(ctx, s, loader)
	})
}

// writeFile stores a checked file, and prints the ids.
func (a *app) writeFile(ctx context.Context, s *memgate.Store, loader *ingest.Loader) error {
	// A reader of the ids that leaves early, such as head, must not stop the writing.
	brokenPipe := make(chan os.Signal, 1)
	signal.Notify(brokenPipe, syscall.SIGPIPE)
	defer signal.Stop(brokenPipe)

	if loader.Records() > 100 && !isTerminal(a.out) { // there the ids show the progress
		a.startProgress("adding", loader.Records())
		defer a.endProgress()
	}
	var printErr error
	result, err := loader.Write(ctx, s, func(ids []string) {
		if printErr == nil {
			printErr = a.printNames("id", ids)
		}
	})
	if result.Authored > 0 {
		a.note("the file names an author for %d records, which rank no higher than that author's tier: set it with identity set, or rename the field to keep it as metadata", result.Authored)
	}
	if result.Lowered > 0 {
		a.note("the trust that the file gives was lowered for %d of its records, since a file cannot raise trust: give --trust, or move records with export and import", result.Lowered)
	}
	if err == nil && printErr != nil {
		return fmt.Errorf("all %d records were stored, but their ids could not be printed: %w", result.Stored, printErr)
	}
	return err
}
