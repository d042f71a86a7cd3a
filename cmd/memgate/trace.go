package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/ledger"
)

// addSubjectFlags adds those that choose what a trace or a report is about, besides its id.
func addSubjectFlags(f *pflag.FlagSet, s *ledger.Subject) {
	f.Var(once(&s.Author), "author", "all that this author wrote")
	f.Var(moment(&s.Since), "since", "only the versions written since 2026-01-31 (local time), 2026-01-31T09:00:00Z, or 48h ago")
	f.Var(parsed[string]{&s.Version, "version", parseVersion}, "record-version", "this version of the record, as history --json shows it (default the last that was written)")
	f.BoolVar(&s.AllVersions, "all-versions", false, "every version of the record")
}

func (a *app) trace() *cobra.Command {
	var subject ledger.Subject
	var dot bool
	cmd := &cobra.Command{Use: "trace [ID]", Short: "Show who was served a version or anything made from it, and what they wrote afterwards", Args: cobra.MaximumNArgs(1)}
	addSubjectFlags(cmd.Flags(), &subject)
	cmd.Flags().BoolVar(&dot, "dot", false, "print a graph for Graphviz")
	cmd.PreRunE = func(_ *cobra.Command, args []string) error {
		if (subject.Author == "") == (len(args) == 0) || dot && a.json {
			return wrong("give an id or --author, and at most one of --dot and --json")
		}
		subject.ID = strings.Join(args, "")
		return nil
	}
	cmd.RunE = a.aboutBoth(func(ctx context.Context, s *memgate.Store, _ []string) error {
		trace, err := a.book.TraceOf(ctx, s, subject)
		if err == nil && len(trace.Records) == 0 {
			a.note("no version matches: check the name, --collection and --since. A gateway key's author is key:NAME")
		}
		switch {
		case err != nil:
			return err
		case a.json:
			return printJSON(a.out, trace)
		case dot:
			return printGraph(a.out, trace)
		}
		return printTrace(a.out, trace, a.collection)
	})
	return cmd
}

func printTrace(w io.Writer, trace ledger.Trace, collection string) error {
	if len(trace.Versions) > 0 {
		fmt.Fprintln(w, "The versions in question. For others, give --record-version, --since or --all-versions.")
		if err := printVersions(newTable(w), trace.Versions); err != nil {
			return err
		}
		fmt.Fprintln(w)
	}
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
	mayBeLive := slices.ContainsFunc(trace.Copies, func(c ledger.Copy) bool { return c.Collection != collection || policy.CanBeServed(c.Now) })
	fmt.Fprintf(w, "\n%s\n", aboutCopies(ledger.CountRecords(trace.Copies), mayBeLive))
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
