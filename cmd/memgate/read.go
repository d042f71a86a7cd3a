package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/value"
)

const (
	minTrustHelp    = "the lowest trust to return (default all)"
	vectorsOnlyHelp = "with an embedder, search by vectors alone, and not by words too"
	perAuthorHelp   = "the most hits that one author may have in a search (default no limit)"
)

func (a *app) search() *cobra.Command {
	var q memgate.Query
	var explain, vectorsOnly bool
	var only selectors
	cmd := &cobra.Command{Use: "search [TEXT]", Short: "Find the nearest records", Args: cobra.MaximumNArgs(1)}
	f := cmd.Flags()
	f.Var(vector(&q.Vector), "vector", "search for this JSON array")
	f.Var(level(&q.MinTrust), "min-trust", minTrustHelp)
	f.IntVar(&q.Limit, "limit", 10, "how many")
	f.IntVar(&q.PerAuthor, "per-author", 0, perAuthorHelp)
	f.BoolVar(&q.Weighted, "weighted", false, "rank by score times the weight of the trust")
	f.BoolVar(&vectorsOnly, "vectors-only", false, vectorsOnlyHelp)
	f.BoolVar(&q.Hybrid, "hybrid", false, "beside --vector, search by the words of TEXT too")
	f.Float64Var(&q.MinScore, "min-score", 0, "the lowest score to return (default no limit)")
	f.Float64Var(&q.Diversity, "diversity", 0, "from 0 to 1: how much to prefer hits that are unlike each other")
	only.addFlags(f)
	f.BoolVar(&explain, "explain", false, "also show the native filter, and the nearer records that were fenced out")
	cmd.RunE = a.withStore(shouldExist, func(ctx context.Context, s *memgate.Store, args []string) (err error) {
		q.Text = strings.Join(args, "")
		if q.Hybrid && vectorsOnly {
			return wrong("give either --hybrid or --vectors-only")
		}
		q.Hybrid = q.Hybrid || !vectorsOnly && q.Vector == nil && q.Text != ""
		if q.Limit < 1 {
			return wrong("--limit must be from 1 to 1000")
		}
		q.Where, err = a.selected(ctx, s, &only)
		if err != nil {
			return err
		}
		hits, err := s.Search(ctx, q)
		if err != nil && !errors.Is(err, memgate.ErrIncomplete) {
			return err
		}
		err = errors.Join(err, a.printHits(a.out, each(hits), true))
		if explain {
			err = errors.Join(err, a.explain(ctx, s, q, hits))
		}
		return err
	})
	return cmd
}

const maxFenced = 100

func (a *app) explain(ctx context.Context, s *memgate.Store, q memgate.Query, hits []memgate.Hit) error {
	native, err := s.Explain(ctx, memgate.Selection{MinTrust: q.MinTrust, Where: q.Where})
	if err != nil {
		return err
	}
	nearest, err := s.Search(ctx, memgate.Query{Text: q.Text, Vector: q.Vector, Where: q.Where, MinScore: q.MinScore, Limit: min(q.Limit+maxFenced, 1000)})
	if err != nil {
		return err
	}
	looked := len(nearest)
	fenced := slices.DeleteFunc(nearest, func(h memgate.Hit) bool {
		nearer := len(hits) < q.Limit || slices.ContainsFunc(hits, func(kept memgate.Hit) bool { return h.Score >= kept.Score })
		return q.MinTrust == "" || h.Trust.AtLeast(q.MinTrust) || !nearer
	})
	// A program that reads the hits must not get the fenced records among them.
	w := a.out
	if a.json {
		w = a.err
	}
	fmt.Fprintf(w, "\nNative filter: %s\n\nFenced out, among the nearest %d:\n", safe(native), looked)
	return a.printHits(w, each(fenced), true)
}

// selecting makes a command that reads the records that its flags select.
func (a *app) selecting(use, short string, f func(context.Context, *memgate.Store, memgate.Selection) error) *cobra.Command {
	var sel memgate.Selection
	var only selectors
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs}
	cmd.Flags().Var(level(&sel.MinTrust), "min-trust", minTrustHelp)
	only.addFlags(cmd.Flags())
	cmd.RunE = a.withStore(shouldExist, func(ctx context.Context, s *memgate.Store, _ []string) (err error) {
		sel.Where, err = a.selected(ctx, s, &only)
		if err != nil {
			return err
		}
		return f(ctx, s, sel)
	})
	return cmd
}

func (a *app) count() *cobra.Command {
	return a.selecting("count", "Count records", func(ctx context.Context, s *memgate.Store, sel memgate.Selection) error {
		a.startProgress("reading", -1)
		n, err := s.Count(ctx, sel)
		a.endProgress()
		if err != nil {
			return err
		} else if a.json {
			return printJSON(a.out, map[string]int{"count": n})
		}
		_, err = fmt.Fprintln(a.out, n)
		return err
	})
}

func (a *app) get() *cobra.Command {
	var sel memgate.Selection
	cmd := &cobra.Command{Use: "get ID...", Short: "Show records whole, with their provenance", Args: cobra.MinimumNArgs(1)}
	cmd.Flags().Var(level(&sel.MinTrust), "min-trust", minTrustHelp)
	cmd.RunE = a.withStore(shouldExist, func(ctx context.Context, s *memgate.Store, ids []string) error {
		hits, err := s.Get(ctx, sel, ids...)
		if err != nil {
			return err
		}
		if a.json {
			err = a.printHits(a.out, each(hits), false)
		} else {
			err = a.printWhole(hits)
		}
		if len(hits) < len(slices.Compact(slices.Sorted(slices.Values(ids)))) {
			missing := slices.DeleteFunc(ids, func(id string) bool { return slices.ContainsFunc(hits, func(h memgate.Hit) bool { return h.ID == id }) })
			err = errors.Join(err, fmt.Errorf("missing, or below --min-trust: %q", missing))
		}
		return err
	})
	return cmd
}

func (a *app) printWhole(hits []memgate.Hit) error {
	t := newTable(a.out)
	for i, h := range hits {
		if i > 0 {
			t.row("")
		}
		p := h.Provenance
		t.row("id", h.ID)
		t.row("trust", fmt.Sprintf("%s (%s)", h.Trust, p.Reason))
		t.row("label", cmp.Or(p.Label, "-"))
		t.row("origin", cmp.Or(h.Origin, "-"))
		if p.Author != "" {
			t.row("author", fmt.Sprintf("%s (%s)", p.Author, p.AuthorTier))
		}
		if !p.Time.IsZero() {
			t.row("time", p.Time.Format(time.RFC3339))
		}
		if !h.Expires.IsZero() {
			t.row("expires", h.Expires.Format(time.RFC3339))
		}
		for _, source := range p.Sources {
			t.row("source", source.ID+" in "+source.Collection)
		}
		for _, author := range p.SourceAuthors {
			t.row("source author", author)
		}
		for _, id := range p.QuarantinedBy {
			t.row("quarantined by", id)
		}
		metadata, _ := value.Object(h.Metadata).MarshalJSON() // it came from the store
		t.row("metadata", string(metadata))
		t.row("text", h.Text)
	}
	return t.Flush()
}
