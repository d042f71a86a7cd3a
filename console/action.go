package console

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/ledger"
	"github.com/memgate/memgate/trust"
)

// An action is one of the operator's calls, as a form has asked for it. Names
// are in the form's link, where they stay exact, and choices are in its body.
type action struct {
	do         string
	author, id string
	picks      []pick
	level      trust.Level
	since      time.Time
	// afterReading is 0 to leave the copies.
	afterReading time.Duration
}

func (c *Console) actionOf(v *visit) (a action, err error) {
	if c.opts.ReadOnly {
		return a, problem{http.StatusForbidden, "This console is read-only."}
	}
	if err := v.r.ParseForm(); err != nil {
		return a, invalid("The form cannot be read. Go back, and send it again.")
	}
	form := v.r.Form
	a = action{do: form.Get("do"), author: v.query.Get("author"), id: v.query.Get("id"), level: trust.Level(form.Get("level"))}
	if a.do != "rollback" && a.do != "release" { // which go by the id
		a.picks, err = parsePicks(form["pick"])
	}
	if err != nil {
		return a, err
	}
	if form.Get("whole") == "group" {
		_, g, err := c.chosenGroup(v)
		if err != nil {
			return a, err
		}
		a.picks = g.Members[:min(len(g.Members), mostPicks)]
	}
	within, badWithin := time.ParseDuration(cmp.Or(form.Get("within"), "0"))
	since, badSince := strconv.ParseInt(cmp.Or(form.Get("since"), "0"), 10, 64)
	a.afterReading, err = time.ParseDuration(cmp.Or(form.Get("after"), "0"))
	switch {
	case cmp.Or(badWithin, badSince, err) != nil:
		return a, invalid("A time cannot be read. Go back, and choose it again.")
	case within > 0:
		a.since = time.Now().Add(-within).Truncate(time.Millisecond)
	case since > 0:
		a.since = time.UnixMilli(since)
	}
	return a, nil
}

// fields returns the hidden ones by which a preview's form asks for just what it has shown.
func (a action) fields() []field {
	fields := []field{{"do", a.do}, {"level", string(a.level)}, {"after", a.afterReading.String()}}
	if !a.since.IsZero() {
		fields = append(fields, field{"since", strconv.FormatInt(a.since.UnixMilli(), 10)})
	}
	for _, p := range a.picks {
		fields = append(fields, field{"pick", p.String()})
	}
	return fields
}

// An outcome is what an action has done, or would do.
type outcome struct {
	// Question and Button are for its preview, and Done is for afterwards.
	Question, Button, Done string
	Counts                 []string
	Undone                 *ledger.Result
}

// settled returns those of picks that no longer wait for review. If that cannot be read, all still do.
func (c *Console) settled(ctx context.Context, picks []pick) []pick {
	hits, err := c.store.Get(ctx, memgate.Selection{}, idsOf(picks)...)
	waits := map[string]bool{}
	for _, h := range hits {
		waits[h.ID] = waitsForReview(h)
	}
	return slices.DeleteFunc(picks, func(p pick) bool { return err != nil || waits[p.id] })
}

func (c *Console) act(v *visit) error {
	a, err := c.actionOf(v)
	if err != nil {
		return err
	}
	o, err := c.perform(context.WithoutCancel(v.ctx), a) // a tab that is closed does not cut it short
	if err != nil {
		c.census.changed(nil)
		return fmt.Errorf("%w. Part of it may have been done, and it can be repeated", err)
	}
	c.census.changed(c.settled(v.ctx, slices.Clone(a.picks)))
	notice := o.Done
	for _, count := range o.Counts {
		notice += " " + count
	}
	return v.goBack(c.notices.add(notice))
}
