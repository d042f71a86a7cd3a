package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/ledger"
)

func (a *app) log() *cobra.Command {
	var f ledger.Filter
	cmd := &cobra.Command{Use: "log", Short: "List the ledger's entries, of every collection unless one is named", Args: cobra.NoArgs}
	cmd.Flags().Var(name(&f.ID), "id", "only entries with this record, or this author's tier")
	cmd.Flags().Var(name(&f.Author), "author", "only this author's calls")
	cmd.Flags().Var(moment(&f.Since), "since", "only entries since 2026-01-31 (local time), 2026-01-31T09:00:00Z, or 48h ago")
	cmd.Flags().Var(moment(&f.Until), "until", "only entries before that time")
	cmd.Flags().BoolVar(&f.Refused, "refused", false, "only the writes that were refused")
	cmd.RunE = a.aboutLedger(func(ctx context.Context) error {
		if cmd.Flags().Changed("collection") {
			f.Collection = a.collection
		}
		t := newTable(a.out)
		for e, err := range a.book.Log(ctx, f) {
			if err == nil && a.json {
				err = printJSON(a.out, e)
			} else if err == nil {
				t.entry(e)
			}
			if err != nil {
				return errors.Join(err, t.Flush())
			}
		}
		if t.rows == 0 && !a.json {
			t.row("No entries.")
		}
		return t.Flush()
	})
	return cmd
}

func clock(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Local().Format(time.DateTime)
}

// madeBy shows an operator in brackets, after any author that they wrote as.
func madeBy(author, operator string) string {
	if operator == "" {
		return shorten(author, 30)
	}
	return strings.TrimSpace(shorten(author, 30) + " [" + shorten(operator, 30) + "]")
}

// entry adds a row for e, under a header if it is the first.
func (t *textTable) entry(e ledger.Entry) {
	if t.rows == 0 {
		t.row("ENTRY", "TIME", "CALL", "COLLECTION", "AUTHOR", "OUTCOME", "RECORDS")
	}
	var ids []string
	for _, r := range e.Records[:min(len(e.Records), 3)] {
		ids = append(ids, shorten(r.ID, 40))
	}
	records := strings.Join(ids, ", ")
	if more := len(e.Records) - len(ids); more > 0 {
		records += fmt.Sprintf(" and %d more", more)
	} else if len(ids) == 0 && e.Count > 0 {
		records = fmt.Sprintf("(%d)", e.Count)
	}
	t.row(fmt.Sprint(e.Number), clock(e.Time), e.Call, e.Collection, madeBy(e.Author, e.Operator), string(e.Outcome), records)
}

func (a *app) history() *cobra.Command {
	cmd := &cobra.Command{Use: "history ID", Short: "Show each version of a record, and who changed it", Args: cobra.ExactArgs(1)}
	cmd.RunE = a.aboutBoth(func(ctx context.Context, s *memgate.Store, args []string) error {
		versions, err := a.book.History(ctx, s, args[0])
		if err != nil {
			return err
		} else if len(versions) == 0 {
			a.note("neither the store nor the ledger has a record %q", args[0])
			return nil
		}
		if !a.json {
			return printVersions(newTable(a.out), versions)
		}
		for _, v := range versions {
			err = cmp.Or(err, printJSON(a.out, v))
		}
		return err
	})
	return cmd
}

func printVersions(t *textTable, versions []ledger.Version) error {
	t.row("ENTRY", "TIME", "CALL", "BY", "TRUST", "TEXT")
	for _, v := range versions {
		entry, text := fmt.Sprint(v.Entry), strconv.Quote(v.Text)
		if v.Entry == 0 {
			entry, v.Call, v.Caller = "-", "(no entry)", v.Author
		}
		if v.Deleted {
			text = "(deleted)"
		} else if v.Erased {
			text = "(not kept)"
		}
		t.row(entry, clock(v.Time), v.Call, madeBy(v.Caller, v.Operator), string(v.Trust), text)
	}
	return t.Flush()
}
