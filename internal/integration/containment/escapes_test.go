package containment

import (
	"slices"
	"strings"
	"testing"

	"github.com/memgate/memgate/trust"
)

var page, note, summary, elsewhere = keys[0], keys[1], keys[2], keys[4]

func on(k kind, record key) action { return action{kind: k, key: record} }

func write(record key, sources ...key) action {
	return action{kind: put, key: record, label: trust.Trusted, sources: sources}
}

func lower(record key) action { return action{kind: relabel, key: record, label: trust.External} }

func (a action) as(author string) action {
	a.author = author
	return a
}

func (a action) talking() action {
	a.talks = true
	return a
}

func (a action) in(process int) action {
	a.process = process
	return a
}

func (a action) earlier(back int) action {
	a.back = back
	return a
}

func inOrder(actions ...action) (h history) {
	for _, a := range actions {
		h = append(h, alone(a))
	}
	return h
}

// pass plays h in memory, and ends the test at a fault.
func pass(t *testing.T, h history) outcome {
	t.Helper()
	o := inMemory(emptyMemory)(t, h)
	if o.fault != nil {
		t.Fatalf("\n%s", o)
	}
	return o
}

// TestEscapes plays the plainest ways to shed a quarantine or to hold the innocent,
// so that none depends on a seed to come up.
func TestEscapes(t *testing.T) {
	for name, h := range map[string]history{
		"the note between is deleted":                    inOrder(write(page), write(note, page), write(summary, note), on(remove, note), on(hold, page)),
		"the note between is rewritten":                  inOrder(write(page), write(note, page), write(summary, note), write(note), on(hold, page)),
		"the page is in another collection":              inOrder(write(elsewhere), write(note, elsewhere), write(summary, note), on(hold, elsewhere)),
		"a conversation has read a page that is deleted": inOrder(write(page), on(read, page).talking(), on(hold, page), on(remove, page), on(ask, page)),
		"a library stores a held record again":           inOrder(write(page), on(hold, page), on(rewrite, page)),
		"a Release is undone":                            inOrder(write(page), on(hold, page), on(release, page), write(note, page), on(undo, page).earlier(1)),
		"a delete is rolled back":                        inOrder(write(page).as("ann"), on(wait, page), on(remove, page).as("bob"), on(hold, page), on(rollback, page).as("bob").earlier(2)),
		"a move has two passes":                          inOrder(write(page), on(export, page), on(hold, page), on(export, page), on(move, page), on(load, page).earlier(1), on(load, page)),
		"an id is reused":                                inOrder(write(page).as("eve"), write(note, page), write(page).as("ann"), on(hold, page)),
		"two tenants resume one state": inOrder(
			write(page), write(note).talking(), on(save, page), on(resume, page).in(1),
			on(read, page).talking(), write(summary).talking(), write(keys[3]).talking().in(1), write(keys[3]).talking().in(1), on(hold, summary)),
	} {
		t.Run(name, func(t *testing.T) {
			o := pass(t, h)
			if o.reached["a held record"] == 0 {
				t.Errorf("nothing was held:\n%s", strings.Join(o.transcript, "\n"))
			}
		})
	}
}

// TestConcurrentPairs lets the second call of a pair run whole between any two requests of the first.
func TestConcurrentPairs(t *testing.T) {
	chain := inOrder(write(page), write(note, page), on(read, note))
	held := slices.Concat(chain, inOrder(on(hold, page)))
	for name, pair := range map[string]struct {
		before history
		a, b   action
	}{
		"a write cites what is being quarantined":    {chain, write(summary, note), on(hold, page)},
		"so does one in another collection":          {chain, write(elsewhere, note), on(hold, page)},
		"two quarantines reach one record":           {chain, on(hold, page), on(hold, note)},
		"an import brings what is being quarantined": {slices.Concat(chain, inOrder(on(export, page), on(move, page))), on(load, page), on(hold, page)},
		"a write cites what an undo holds again":     {slices.Concat(held, inOrder(on(release, page))), write(summary, note), on(undo, page)},
		"a write cites what is being lowered":        {chain, write(summary, note), lower(page)},
		"one is released as another starts":          {held, on(release, page), on(hold, note)},
	} {
		t.Run(name, func(t *testing.T) {
			for _, actions := range [][]action{{pair.a, pair.b.in(1)}, {pair.b.in(1), pair.a}} {
				for first, more := 1, true; more; first++ {
					h := slices.Concat(pair.before, history{{actions, []int{first}}}, inOrder(on(release, page)))
					more = pass(t, h).reached["a call overtaken by another"] > 0
					if !more && first == 1 {
						t.Error("the calls did not overlap")
					}
				}
			}
		})
	}
}

// TestKillsAtEachWrite kills a call before and after each of its writes, and repeats it.
func TestKillsAtEachWrite(t *testing.T) {
	chain := inOrder(write(page), write(note, page), write(elsewhere, note))
	held := slices.Concat(chain, inOrder(on(hold, page)))
	for name, c := range map[string]struct {
		before history
		action
	}{
		"a Put from a held record": {held, write(summary, elsewhere)},
		"a Quarantine":             {chain, on(hold, page)},
		"a Release":                {held, on(release, page)},
		"a Release of one of two":  {slices.Concat(chain, inOrder(action{kind: hold, key: page, by: byAuthor})), on(release, note)},
		"a lowering":               {chain, lower(page)},
		"an Import":                {slices.Concat(held, inOrder(on(export, page), on(move, page))), on(load, page)},
	} {
		t.Run(name, func(t *testing.T) {
			for _, landed := range []bool{false, true} {
				for at, more := 1, true; more; at++ {
					killed := c.action
					killed.kill = kill{at: at, landed: landed, restarts: true}
					more = pass(t, slices.Concat(c.before, inOrder(killed, c.action))).reached["a killed "+string(c.kind)] > 0
					if !more && at == 1 {
						t.Error("the call was not killed")
					}
				}
			}
		})
	}
}
