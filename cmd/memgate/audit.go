package main

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/admin"
	"github.com/memgate/memgate/trust"
)

func (a *app) audit() *cobra.Command {
	cmd := &cobra.Command{Use: "audit", Short: "Count the records by trust, and say what to do next; it only reads", Args: cobra.NoArgs}
	cmd.RunE = a.withStore(shouldExist, func(ctx context.Context, s *memgate.Store, _ []string) error {
		a.startProgress("reading", -1)
		report, err := admin.Of(s).Audit(ctx)
		a.endProgress()
		if err != nil {
			return err
		}
		if a.json {
			return printJSON(a.out, report)
		}
		return printAudit(newTable(a.out), report)
	})
	return cmd
}

func printAudit(t *textTable, r admin.Audit) error {
	const width = 40
	t.row("Records", strconv.Itoa(r.Records))
	t.row("")
	most := max(slices.Max(slices.Collect(maps.Values(r.Levels))), 1)
	for _, l := range trust.Levels() {
		t.row(string(l), strconv.Itoa(r.Levels[l]), strings.Repeat("█", (r.Levels[l]*width+most-1)/most))
	}
	section := func(title string, counts []admin.Count) {
		if len(counts) > 0 {
			t.row("")
			t.row(title)
		}
		for _, c := range counts {
			t.row("  "+shorten(c.Name, 60), strconv.Itoa(c.Records))
		}
	}
	section("Of these", []admin.Count{
		{Name: "legacy", Records: r.Legacy},
		{Name: "unknown label", Records: r.Unknown},
		{Name: "broken", Records: r.Broken},
		{Name: "unsealed", Records: r.Unsealed},
		{Name: "quarantined", Records: r.Quarantined},
		{Name: "no vector", Records: r.Vectorless},
	})
	note := ""
	if r.Approximate {
		note = " (at least)"
	}
	section("Top origins"+note, r.Origins)
	section("Top authors"+note, r.Authors)
	printQuarantines(t, r.Quarantines)
	t.row("")
	t.row("Seals: " + string(r.Seals.Stage))
	for _, advice := range r.Seals.Advice {
		t.row("  " + advice)
	}
	t.row("")
	t.row("Next")
	for _, advice := range r.Next {
		t.row("  " + advice)
	}
	if len(r.Next) == 0 {
		t.row("  Nothing needs attention.")
	}
	return t.Flush()
}

func printQuarantines(t *textTable, open []admin.OpenQuarantine) {
	const most = 20
	if len(open) == 0 {
		return
	}
	t.row("")
	t.row("Open quarantines", strconv.Itoa(len(open)))
	for _, q := range open[:min(len(open), most)] {
		var notes []string
		if q.Elsewhere != "" {
			notes = append(notes, "began in the collection "+q.Elsewhere)
		}
		if q.Version != "" {
			notes = append(notes, "only version "+string(q.Version))
		}
		if q.Gone {
			notes = append(notes, "its record has been deleted or replaced")
		}
		t.row("  "+shorten(cmp.Or(q.ID, "(id not known)"), 60), "", strings.Join(notes, "; "))
	}
	if len(open) > most {
		t.row("  --json lists them all")
	}
}
