package console

import (
	"context"
	"fmt"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/table"
	"github.com/memgate/memgate/ledger"
	"github.com/memgate/memgate/trust"
)

// perform makes an action's call. Under a dry run it changes nothing.
func (c *Console) perform(ctx context.Context, a action) (outcome, error) {
	switch {
	case a.do == "tier" && a.author != "":
		return c.setTier(ctx, a)
	case a.do == "quarantine" && a.author != "":
		return c.holdAuthor(ctx, a)
	case a.do == "rollback" && a.author+a.id != "":
		return c.rollBack(ctx, a)
	case a.do == "release" && a.id != "":
		n, err := c.store.Release(ctx, memgate.ByID(a.id))
		o := outcome{Question: "End the quarantine of " + named(a.id) + "?", Button: "Release", Done: "Released."}
		o.Counts = []string{changed(ctx, n), "A record stays held while any other quarantine reaches it."}
		return o, err
	case len(a.picks) == 0:
		return outcome{}, invalid("Nothing is selected. Go back, and tick at least one record.")
	}
	return c.changePicks(ctx, a)
}

func changed(ctx context.Context, records int) string {
	if table.IsDryRun(ctx) {
		return "Records that would change: " + number(records) + "."
	}
	return "Records changed: " + number(records) + "."
}

const heldElsewhere = "What was made from them in other collections is held too, and not counted."

func named(name string) string { return visible(brief(80, name)) }

func (c *Console) changePicks(ctx context.Context, a action) (o outcome, _ error) {
	same, err := c.store.Count(ctx, memgate.Selection{Where: asShown(a.picks)})
	if err != nil {
		return o, err
	}
	these, n := counted(len(a.picks), "record"), 0
	switch a.do {
	case "endorse":
		o = outcome{Question: fmt.Sprintf("Endorse %s as %s?", these, a.level), Button: "Endorse", Done: "Endorsed."}
		n, err = c.store.Endorse(ctx, asShown(a.picks), a.level)
	case "delete":
		o = outcome{Question: fmt.Sprintf("Delete %s?", these), Button: "Delete", Done: "Deleted."}
		n, err = c.store.DeleteWhere(ctx, asShown(a.picks))
	case "quarantine": // by id, so that no new version gets away
		o = outcome{Question: fmt.Sprintf("Quarantine %s, and all that was made from them?", these), Button: "Quarantine", Done: "Quarantined."}
		n, err = c.store.Quarantine(ctx, memgate.ByID(idsOf(a.picks)...))
		same = len(a.picks)
	default:
		return o, invalid("There is no such action.")
	}
	o.Counts = []string{changed(ctx, n)}
	if same < len(a.picks) {
		o.Counts = append(o.Counts, fmt.Sprintf("Left alone, since they were rewritten or deleted after you saw them: %s.", number(len(a.picks)-same)))
	}
	return o, err
}

func (c *Console) setTier(ctx context.Context, a action) (outcome, error) {
	o := outcome{Question: fmt.Sprintf("Give %s the tier %s?", named(a.author), a.level), Button: "Set the tier", Done: "The tier is set."}
	if a.level == trust.Untrusted {
		o = outcome{Question: "Revoke " + named(a.author) + "?", Button: "Revoke", Done: "Revoked."}
	}
	tiers := map[string]trust.Level{a.author: a.level}
	if !table.IsDryRun(ctx) { // a revocation waits for no count
		return o, c.store.SetTiers(ctx, tiers)
	}
	m, err := c.admin.PreviewTiers(ctx, tiers)
	o.Counts = []string{
		fmt.Sprintf("Records that would fall: %s. That would rise: %s.", number(m.Fall), number(m.Rise)),
		"The tier also holds in every other collection that shares the identities.",
	}
	return o, err
}

// workOf matches what an author wrote, and what was made from it.
func workOf(author string) filter.Expr {
	return filter.Or(memgate.ByAuthor(author), memgate.DerivedFrom(author))
}

func (a action) period() string {
	if a.since.IsZero() {
		return ""
	}
	return " since " + clock(a.since)
}

func (c *Console) holdAuthor(ctx context.Context, a action) (outcome, error) {
	o := outcome{Question: fmt.Sprintf("Quarantine what %s wrote%s, and all that was made from it?", named(a.author), a.period()), Button: "Quarantine", Done: "Quarantined."}
	where := workOf(a.author)
	if !a.since.IsZero() {
		where = filter.And(where, memgate.Since(a.since))
	}
	if a.afterReading > 0 {
		if c.opts.Ledger == nil {
			return o, errNoLedger
		}
		copies, err := c.opts.Ledger.CopiesOf(ctx, c.store, a.afterReading, ledger.Subject{Author: a.author, Since: a.since})
		if err != nil {
			return o, err
		}
		where = filter.Or(where, ledger.Selecting(copies, c.admin.Name))
		o.Counts = []string{fmt.Sprintf("Possible copies, in all collections: %s. Only this collection's are held.", number(ledger.CountRecords(copies)))}
	}
	n, err := c.store.Quarantine(ctx, where)
	o.Counts = append([]string{changed(ctx, n), heldElsewhere}, o.Counts...)
	return o, err
}

func (c *Console) rollBack(ctx context.Context, a action) (outcome, error) {
	if c.opts.Ledger == nil {
		return outcome{}, errNoLedger
	}
	o := outcome{Question: fmt.Sprintf("Roll back what %s changed%s?", named(a.author), a.period()), Button: "Roll back", Done: "Rolled back."}
	if a.author == "" {
		o.Question = "Roll back the last write or delete of " + named(a.id) + "?"
	}
	r, err := c.opts.Ledger.Rollback(ctx, c.store, a.author, a.since, &ledger.UndoOptions{DryRun: table.IsDryRun(ctx), ID: a.id})
	counts := "Restored: %s. Removed: %s. Already as they were: %s. Left: %s."
	if table.IsDryRun(ctx) {
		counts = "To restore: %s. To remove: %s. Already as they were: %s. To leave: %s."
	}
	o.Counts = []string{fmt.Sprintf(counts, number(len(r.Restored)), number(len(r.Removed)), number(r.Already), number(len(r.Left)))}
	if r.Back != nil && r.Back.SameAuthor {
		o.Counts = append(o.Counts, "The version that comes back is by the same author. To take back all of theirs, use the author's page.")
	}
	if r.Copies > 0 {
		o.Counts = append(o.Counts, fmt.Sprintf("Possible copies, which a rollback leaves: %s.", number(r.Copies)))
	}
	r.Restored, r.Removed, r.Left = firstPage(r.Restored), firstPage(r.Removed), firstPage(r.Left)
	o.Undone = &r
	return o, err
}

func firstPage[T any](all []T) []T { return all[:min(len(all), pageSize)] }
