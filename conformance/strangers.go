package conformance

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/trust"
)

// takenIDs has a stranger take ids before the application does.
func takenIDs(r *run) {
	s, _ := r.store()
	r.setTiers(s, ranks{"app": trust.Trusted, "guest": trust.External})
	chat := r.view(s, memgate.Scope{Author: "stranger", MaxTrust: trust.Untrusted})
	for _, id := range []string{"unseen", "seen", "held", "kept"} {
		r.tagged(chat, "", id, "", object{"planted": "x"})
	}
	r.put(s, "guest", r.record("external", ""))
	r.changes("Quarantine", 1)(s.Quarantine(r.ctx, r.byName("held")))

	app := r.view(s, memgate.Scope{Author: "app", MinTrust: trust.Trusted})
	r.put(app, "", r.record("unseen", ""))
	r.refused("an unlabelled Put by one who can read the old record", r.try(s, "app", r.record("seen", "")), memgate.ErrProtected)
	r.put(s, "app", r.record("seen", trust.Trusted))
	r.allRefused("taking an id", map[string]error{
		"a held record":                     r.try(app, "", r.record("held", "")),
		"a record that is not untrusted":    r.try(app, "", r.record("external", trust.Trusted)),
		"by a caller below trusted":         r.try(s, "guest", r.record("kept", trust.External)),
		"with a label below trusted":        r.try(app, "", r.record("kept", trust.External)),
		"by Delete":                         app.Delete(r.ctx, "kept"),
		"from outside the view":             r.try(r.view(app, memgate.Scope{Metadata: map[string]string{"user": "ann"}}), "", r.record("kept", "")),
		"back, by the stranger who lost it": r.try(chat, "", r.record("unseen", "")),
	}, memgate.ErrProtected)

	// The new records owe the stranger nothing.
	r.setTiers(s, ranks{"stranger": trust.Untrusted})
	r.changes("Quarantine of the stranger", 1)(s.Quarantine(r.ctx, filter.Or(memgate.ByAuthor("stranger"), memgate.DerivedFrom("stranger"))))
	r.expect(s, ranks{"unseen": trust.Trusted, "seen": trust.Trusted, "held": trust.Untrusted, "kept": trust.Untrusted, "external": trust.External})
	r.check(len(r.hit(s, "unseen").Metadata) == 0, "the stranger's metadata is still there")
}

func updateIsAWrite(r *run) {
	name := r.collection()
	r.seed(name, r.foreign("by author", object{"a": "x"}), r.foreign("by cap", nil), r.foreign("labelled", object{"trust": "external"}))
	s := r.open(name, memgate.Options{})
	r.setTiers(s, ranks{"ann": trust.Trusted})
	r.put(s, "ann", r.record("note", ""), r.record("capped", ""))
	change := object{"planted": "x"}

	written := r.hit(s, "note").Provenance.Time
	r.must(s.Update(r.as("ann"), "note", change))
	since := memgate.Selection{Where: filter.And(r.byName("note"), memgate.Since(written.Add(time.Millisecond)))}
	r.changes("Count since the record was written", 1)(s.Count(r.ctx, since))

	// What came through a cap does not rise past it with its author.
	capped := r.view(s, memgate.Scope{MaxTrust: trust.Trusted})
	r.must(capped.Update(r.as("ann"), "capped", change))
	r.must(capped.Update(r.ctx, r.id("by cap"), change))
	r.must(s.Update(r.as("ann"), r.id("by author"), change))
	r.must(s.Update(r.as("ann"), r.id("labelled"), change))
	r.setTiers(s, ranks{"ann": trust.Owner})
	want := ranks{"note": trust.Owner, "capped": trust.Trusted, "by author": trust.Trusted, "by cap": trust.Trusted, "labelled": trust.External}
	r.expect(s, want)
	r.changes("Count of legacy records", 0)(s.Count(r.ctx, memgate.Selection{Where: memgate.Legacy()}))
	same(r, "the metadata", r.hit(s, "by author").Metadata, object{"a": "x", "planted": "x"})

	r.setTiers(s, ranks{"ann": trust.Untrusted})
	r.expect(s, ranks{"note": trust.Untrusted, "capped": trust.Untrusted, "by author": trust.Untrusted, "by cap": trust.Trusted, "labelled": trust.Untrusted})
}

// notMixed checks that the record is wholly its owner's, or else the stranger's. It reports which.
func (r *run) notMixed(s *memgate.Store, id string) (owners bool) {
	h := r.hit(s, id)
	owners = h.Provenance.Author == "boss"
	r.check(!owners || len(h.Metadata) == 0 && h.Text == "true", "the stranger's words are under the owner's stamp: %+v", h)
	r.check(h.Provenance.Reason != memgate.ReasonBroken, "the race has broken %+v", h)
	return owners
}

func (r *run) ownersRecord(id string) memgate.Record {
	return memgate.Record{ID: id, Text: "true", Vector: query, Trust: trust.Owner}
}

// updateRoundReplace replaces a stranger's record between the read and the write of the stranger's Update.
func updateRoundReplace(r *run) {
	spy, name := r.spy(), r.collection()
	owner := r.open(name, memgate.Options{})
	r.setTiers(owner, ranks{"boss": trust.Owner})
	stranger := r.openOn(spy, name, memgate.Options{})
	r.put(stranger, "stranger", r.record("faq", ""))
	spy.beforeWrite = func() { r.put(owner, "boss", r.ownersRecord("faq")) }
	err := stranger.Update(r.as("stranger"), "faq", object{"planted": "x"})
	r.check(spy.beforeWrite == nil, "Update made no write")
	if r.notMixed(owner, "faq") {
		r.refused("the Update that lost", err, memgate.ErrProtected)
	}
}

// updatesDuringReplace has a stranger keep updating its record while the owner replaces it.
func updatesDuringReplace(r *run) {
	const rounds, maxUpdates = 12, 50
	name := r.collection()
	owner := r.open(name, memgate.Options{})
	r.setTiers(owner, ranks{"boss": trust.Owner})
	stranger := r.open(name, memgate.Options{})
	for round := range rounds {
		id := fmt.Sprint("faq ", round)
		r.put(stranger, "stranger", r.record(id, ""))
		started, replaced := make(chan struct{}), make(chan struct{})
		var updating sync.WaitGroup
		var first error
		updating.Go(func() {
			first = stranger.Update(r.as("stranger"), id, object{"n": 0})
			close(started)
			for n := range maxUpdates {
				select {
				case <-replaced:
					return
				default: // it may lose the race, or be refused
					_ = stranger.Update(r.as("stranger"), id, object{fmt.Sprint("key", n%4): n, fmt.Sprint("key", (n+3)%4): nil})
				}
			}
		})
		<-started
		_, err := owner.Put(r.as("boss"), r.ownersRecord(id))
		close(replaced)
		updating.Wait()
		r.must(first)
		r.check(err == nil || errors.Is(err, memgate.ErrUnavailable), "the owner's Put returned %v", err)
		r.notMixed(owner, id)
	}
}
