package main

import (
	"context"
	"iter"

	"github.com/spf13/cobra"

	"github.com/memgate/memgate"
)

const maxPage = 1000

func (a *app) list() *cobra.Command {
	var page memgate.PageOptions
	var cmd *cobra.Command
	cmd = a.selecting("list", "List records", func(ctx context.Context, s *memgate.Store, sel memgate.Selection) error {
		switch {
		case cmd.Flags().Changed("limit"):
			return a.printPage(ctx, s, sel, page)
		case page.NewestFirst || page.Cursor != "":
			return a.printHits(a.out, inOrder(ctx, s, sel, page), false)
		}
		return a.printHits(a.out, s.List(ctx, sel), false)
	})
	cmd.Flags().IntVar(&page.Limit, "limit", 0, "print one page of so many, oldest first (default all, in no set order)")
	cmd.Flags().Var(name(&page.Cursor), "cursor", "go on after the page that printed this")
	cmd.Flags().BoolVar(&page.NewestFirst, "newest", false, "print the newest first")
	return cmd
}

// printPage prints the next cursor on standard error, so that a pipe gets only records.
func (a *app) printPage(ctx context.Context, s *memgate.Store, sel memgate.Selection, page memgate.PageOptions) error {
	if page.Limit < 1 || page.Limit > maxPage {
		return wrong("--limit must be from 1 to %d", maxPage)
	}
	hits, next, err := s.Page(ctx, sel, page)
	if err == nil {
		err = a.printHits(a.out, each(hits), false)
	}
	switch {
	case err != nil || next == "":
		return err
	case a.json:
		return printJSON(a.err, map[string]string{"cursor": next})
	}
	a.note("for the next page, repeat the command with --cursor %s", next)
	return nil
}

// inOrder streams all the pages from one on.
func inOrder(ctx context.Context, s *memgate.Store, sel memgate.Selection, page memgate.PageOptions) iter.Seq2[memgate.Hit, error] {
	page.Limit = maxPage
	return func(yield func(memgate.Hit, error) bool) {
		for more := true; more; more = page.Cursor != "" {
			hits, next, err := s.Page(ctx, sel, page)
			if err != nil {
				yield(memgate.Hit{}, err)
			}
			for _, h := range hits {
				if !yield(h, nil) {
					return
				}
			}
			page.Cursor = next
		}
	}
}
