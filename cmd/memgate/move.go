package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/admin"
	"github.com/memgate/memgate/internal/archive"
	"github.com/memgate/memgate/internal/lineage"
	"github.com/memgate/memgate/internal/plain"
	shared "github.com/memgate/memgate/internal/settings"
)

func (a *app) export() *cobra.Command {
	var only selectors
	cmd := &cobra.Command{Use: "export", Short: "Write the records and tiers to standard output, for import", Args: cobra.NoArgs}
	only.addFlags(cmd.Flags())
	cmd.RunE = a.withStore(mustExist, func(ctx context.Context, s *memgate.Store, _ []string) error {
		if isTerminal(a.out) { // which could obey the stored text
			return wrong("send the export to a file: memgate export > FILE")
		}
		where, err := a.selected(ctx, s, &only)
		if err != nil {
			return err
		}
		a.startProgress("exporting", -1)
		n, err := s.Export(ctx, a.out, where)
		a.endProgress()
		if err != nil {
			return err
		}
		names, _ := collections(ctx, a.driver) // a key may not be allowed to list them
		identities := admin.Of(s).IdentityCollection
		others := slices.DeleteFunc(names, func(name string) bool {
			return strings.EqualFold(name, a.collection) || lineage.IsReserved(name, identities)
		})
		if len(others) > 0 {
			a.note("this is the collection %q alone: the store also has %q", a.collection, others[:min(len(others), 50)])
		}
		_, err = fmt.Fprintf(a.err, "Exported: %d\n", n)
		return err
	})
	return cmd
}

func (a *app) importFile() *cobra.Command {
	var opts memgate.ImportOptions
	cmd := &cobra.Command{Use: "import FILE", Short: "Add an export's records, with their stamps; - is standard input", Args: cobra.ExactArgs(1)}
	cmd.Flags().BoolVar(&opts.Tiers, "tiers", false, "also set its tiers, for authors who have none here or a higher one")
	cmd.Flags().BoolVar(&opts.Reembed, "reembed", false, "take the vectors from the embedder, and not from the file")
	cmd.RunE = a.withStore(mayBeMissing, func(ctx context.Context, s *memgate.Store, args []string) error {
		f, err := a.openFile(args[0])
		if err != nil {
			return err
		}
		defer f.Close()
		a.startProgress("importing", -1)
		a.countWrites()
		in := bufio.NewReader(plain.Text(f))
		head, _ := in.Peek(in.Size()) // Import meets any error again
		header, unread := archive.NewReader(bytes.NewReader(head), admin.Of(s).Keys)
		r, err := s.Import(ctx, in, &opts)
		a.endProgress()
		if err != nil && !errors.Is(err, memgate.ErrIncomplete) {
			return a.finish("", outcome{Changed: r.Imported}, err)
		}
		if unread == nil && header.Collection() != a.collection {
			a.note("the export is of the collection %.64q, and went into %q", header.Collection(), a.collection)
		}
		if !opts.Tiers && r.Imported > 0 {
			a.note("records rank by their authors' tiers here: --tiers adds those of the export")
		}
		if a.json {
			return errors.Join(err, printJSON(a.out, map[string]int{"imported": r.Imported, "skipped": r.Skipped, "refused": r.Refused, "tiers": r.Tiers}))
		}
		_, printErr := fmt.Fprintf(a.out, "Imported: %d\nAlready here: %d\nRefused: %d\nTiers set: %d\n", r.Imported, r.Skipped, r.Refused, r.Tiers)
		return errors.Join(err, printErr)
	})
	return cmd
}

func (a *app) reembed() *cobra.Command {
	var only selectors
	cmd := &cobra.Command{Use: "reembed", Short: "Give records vectors from the embedder, unless they are from its model already", Args: cobra.NoArgs}
	only.addFlags(cmd.Flags())
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if _, _, named := a.namedEmbedder(); !named {
			return wrong("name the embedder, with --embedder-url and --embedder-model")
		}
		return nil
	}
	cmd.RunE = a.withStore(mustExist, func(ctx context.Context, s *memgate.Store, _ []string) error {
		where, err := a.selected(shared.Allowing(ctx, shared.Allowance{Model: true}), s, &only)
		if err != nil {
			return err
		}
		a.startProgress("embedding", -1)
		a.countWrites()
		n, err := s.Reembed(ctx, where)
		return a.finish("Embedded", outcome{Changed: n}, err)
	})
	return cmd
}
