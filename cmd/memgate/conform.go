package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/memgate/memgate/conformance"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/harness"
)

func (a *app) conform() *cobra.Command {
	var only, format string
	cmd := &cobra.Command{Use: "conform", Short: "Run the conformance suite on your server, in scratch collections", Args: cobra.NoArgs}
	cmd.Flags().StringVar(&only, "only", "", "run the rules whose names start with this, such as 02")
	cmd.Flags().StringVar(&format, "summary", "", "print the versions and every case, to publish: markdown or json")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if !slices.Contains([]string{"", "markdown", "json"}, format) || format == "markdown" && a.json {
			return wrong("--summary is markdown or json, and --json goes only with the second")
		}
		cases := slices.DeleteFunc(conformance.Cases(), func(c conformance.Case) bool { return !strings.HasPrefix(c.Name, only) })
		if len(cases) == 0 {
			return wrong("no rule starts with %q", only)
		}
		t, err := a.target()
		if err != nil {
			return err
		}
		t = t.OwnTables()
		if t.Backend == "sqlite" { // a scratch file, since a file never shrinks
			dir, err := os.MkdirTemp("", "memgate")
			if err != nil {
				return err
			}
			defer func() { _ = os.RemoveAll(dir) }()
			t.Path = filepath.Join(dir, "scratch.db")
		}
		conn, err := a.dial(t)
		if err != nil {
			return err
		}
		defer func() { _ = conn.Close() }()
		results, err := a.runCases(cmd.Context(), harness.Of(conn), cases)
		if err != nil {
			return err
		}
		switch format {
		case "markdown":
			err = summarise(cmd.Context(), t.Backend, conn, results).printMarkdown(a.out)
		case "json":
			err = printJSON(a.out, summarise(cmd.Context(), t.Backend, conn, results))
		default:
			err = a.printRules(results)
		}
		for _, r := range results {
			err = errors.Join(err, r.Err)
		}
		return err
	}
	return cmd
}

func (a *app) runCases(ctx context.Context, h conformance.Harness, cases []conformance.Case) (results []conformance.Result, _ error) {
	// A server that is down is no failure of a case.
	probe, err := backend.Open(ctx, h.Driver, "memgate_scratch")
	if err != nil {
		return nil, err
	}
	a.startProgress("checking", len(cases))
	defer a.endProgress()
	for r := range conformance.Results(ctx, h, cases) {
		results = append(results, r)
		a.advance(1, true)
	}
	return results, errors.Join(ctx.Err(), probe.Close())
}

type ruleResult struct {
	Rule    string   `json:"rule"`
	Passed  int      `json:"passed"`
	Failed  int      `json:"failed"`
	Skipped []string `json:"skipped_fixtures"`
}

func byRule(results []conformance.Result) (rules []*ruleResult) {
	for _, r := range results {
		name, _, _ := strings.Cut(r.Name, "/")
		if len(rules) == 0 || rules[len(rules)-1].Rule != name {
			rules = append(rules, &ruleResult{Rule: name, Skipped: []string{}})
		}
		rule := rules[len(rules)-1]
		rule.Skipped = append(rule.Skipped, r.Omitted...)
		if r.Err != nil {
			rule.Failed++
		} else if r.Skipped == "" {
			rule.Passed++
		}
	}
	return rules
}

func (a *app) printRules(results []conformance.Result) (err error) {
	t := newTable(a.out)
	if !a.json {
		t.row("RULE", "RESULT", "CASES", "FIXTURES AND ABILITIES SKIPPED")
	}
	for _, r := range byRule(results) {
		verdict := "pass"
		if r.Failed > 0 {
			verdict = "FAIL"
		} else if r.Passed == 0 {
			verdict = "skip"
		}
		if a.json {
			err = errors.Join(err, printJSON(a.out, r))
		} else {
			t.row(r.Rule, verdict, fmt.Sprint(r.Passed, "/", r.Passed+r.Failed), strconv.Itoa(len(r.Skipped)))
		}
	}
	return errors.Join(err, t.Flush())
}
