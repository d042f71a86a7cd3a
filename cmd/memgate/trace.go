package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/ledger"
)

func (a *app) trace() *cobra.Command {
	var author string
	var dot bool
	cmd := &cobra.Command{Use: "trace [ID]", Short: "Show who was served a record or anything made from it, and what they wrote afterwards", Args: cobra.MaximumNArgs(1)}
	cmd.Flags().Var(name(&author), "author", "trace all that this author wrote")
	cmd.Flags().BoolVar(&dot, "dot", false, "print a graph for Graphviz")
	cmd.PreRunE = func(_ *cobra.Command, args []string) error {
		if (author == "") == (len(args) == 0) || dot && a.json {
			return wrong("give an id or --author, and at most one of --dot and --json")
		}
		return nil
	}
	cmd.RunE = a.aboutBoth(func(ctx context.Context, s *memgate.Store, args []string) (err error) {
		var trace ledger.Trace
		if author != "" {
			trace, err = a.book.TraceAuthor(ctx, s, author)
		} else {
			trace, err = a.book.Trace(ctx, s, args[0])
		}
		switch {
		case err != nil:
			return err
		case a.json:
			return printJSON(a.out, trace)
		case dot:
			return printGraph(a.out, trace)
		}
		return printTrace(a.out, trace)
	})
	return cmd
}

func printTrace(w io.Writer, trace ledger.Trace) error {
	fmt.Fprintf(w, "Records: %d\n", len(trace.Records))
	t := newTable(w)
	for _, r := range trace.Records {
		if t.rows == 0 {
			t.row("COLLECTION", "ID", "MADE FROM")
		}
		var from []string
		for _, source := range r.From {
			from = append(from, source.ID)
		}
		t.row(r.Collection, r.ID, strings.Join(from, ", "))
	}
	err := t.Flush()
	entries := func(title string, entries []ledger.Entry) {
		fmt.Fprintf(w, "\n%s: %d\n", title, len(entries))
		t := newTable(w)
		for _, e := range entries {
			t.entry(e)
		}
		err = cmp.Or(err, t.Flush())
	}
	entries("Reads that were served them", trace.Served)
	entries("Changes by those readers afterwards", trace.Afterwards)
	fmt.Fprintf(w, "\n%s\n", aboutCopies(ledger.CountRecords(trace.Copies)))
	return err
}

// printGraph names its nodes by number, so that users' text appears only in labels.
func printGraph(w io.Writer, trace ledger.Trace) error {
	var b strings.Builder
	quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;")
	nodes, edges := map[ledger.Ref]int{}, map[string]bool{}
	node := func(ref ledger.Ref, style string) int {
		if nodes[ref] == 0 {
			nodes[ref] = len(nodes) + 1
			fmt.Fprintf(&b, "  n%d [label=\"%s\", %s];\n", nodes[ref], quoted.Replace(safe(cmp.Or(ref.ID, "(no author)"))), style)
		}
		return nodes[ref]
	}
	record := func(ref ledger.Ref) int { return node(ref, "shape=box") }
	agent := func(e ledger.Entry) int { return node(ledger.Ref{ID: e.Author}, "shape=ellipse") }
	edge := func(from, to int, label string) {
		if line := fmt.Sprintf("  n%d -> n%d [label=\"%s\"];\n", from, to, quoted.Replace(safe(label))); !edges[line] {
			edges[line] = true
			b.WriteString(line)
		}
	}
	for _, r := range trace.Records {
		node(r.Ref, "shape=box, color=red")
	}
	for _, r := range trace.Records {
		for _, source := range r.From {
			edge(record(source), record(r.Ref), "source of")
		}
	}
	for _, e := range trace.Served {
		for _, r := range e.Records {
			edge(record(ledger.Ref{Collection: e.Collection, ID: r.ID}), agent(e), "served to")
		}
	}
	for _, e := range trace.Afterwards {
		for _, r := range e.Records {
			edge(agent(e), record(e.Ref(r)), e.Call)
		}
	}
	_, err := fmt.Fprintf(w, "digraph trace {\n%s}\n", &b)
	return err
}
