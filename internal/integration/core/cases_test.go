package core_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/examples/newbackend"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/admin"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/harness"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/internal/table"
	"github.com/memgate/memgate/trust"
)

const identities, links = "memgate_identities", "memgate_identities_links"

func rowsOf(t *testing.T, d driver.Driver, collection string) (*backend.Collection, []driver.Row) {
	t.Helper()
	raw, err := backend.Open(t.Context(), d, collection)
	must.Succeed(t, err)
	rows, err := raw.Sample(t.Context(), driver.Query{})
	must.Succeed(t, err)
	return raw, rows
}

func TestSourcesCostAPutTwoRequests(t *testing.T) {
	d := &altered{Driver: &newbackend.Database{}}
	s := open(t, d, &memgate.Options{IdentityRefresh: time.Hour})
	write(t, s, "", "page", "")
	page := get(t, s, "page")
	var requests []string
	d.before = func(collection, call string, _ *driver.Query) error {
		requests = append(requests, call+" "+collection)
		return nil
	}
	write(t, s, "", "page", "")
	write(t, s, "", "note", "", page)
	want := []string{"Get memories", "Put memories", "Get memories", "Put " + links, "Get " + identities, "Put memories"}
	if !slices.Equal(requests, want) {
		t.Errorf("got %q, want %q", requests, want)
	}
}

func TestAWriteThatMayNotLinkNamesTheGrantAndStoresNothing(t *testing.T) {
	d := &altered{Driver: &newbackend.Database{}}
	s := open(t, d, nil)
	d.before = func(collection, _ string, _ *driver.Query) error {
		if collection == links {
			return backend.Denied(errors.New("403"))
		}
		return nil
	}
	write(t, s, "", "page", "")
	_, err := s.Put(t.Context(), memgate.Record{ID: "note", Vector: []float32{1, 0}, Sources: []memgate.Hit{get(t, s, "page")}})
	if !errors.Is(err, memgate.ErrDenied) || !strings.Contains(err.Error(), links) || len(levels(t, s)) != 1 {
		t.Errorf("got %v, and the records %v", err, levels(t, s))
	}
}

func TestADryRunOrARefusedCallLeavesNoLinkAndNoCase(t *testing.T) {
	d := &newbackend.Database{}
	refuse := memgate.Hook{Change: func(context.Context, memgate.Call, []memgate.Change) (func(error), error) {
		return nil, errors.New("no")
	}}
	s, refusing := open(t, d, nil), open(t, d, &memgate.Options{Hooks: []memgate.Hook{refuse}})
	write(t, s, "", "page", "")
	must.Succeed(t, s.Prepare(t.Context()))
	_, before := rowsOf(t, d, identities)
	dry, _ := table.WithDryRun(t.Context())
	for store, c := range map[*memgate.Store]struct {
		ctx  context.Context
		want error
	}{s: {dry, nil}, refusing: {t.Context(), memgate.ErrProtected}} {
		_, put := store.Put(c.ctx, memgate.Record{ID: "note", Vector: []float32{1, 0}, Sources: []memgate.Hit{get(t, s, "page")}})
		_, quarantine := store.Quarantine(c.ctx, memgate.ByID("page"))
		_, relabel := store.Relabel(c.ctx, memgate.ByID("page"), trust.External)
		for _, err := range []error{put, quarantine, relabel} {
			if !errors.Is(err, c.want) {
				t.Errorf("got %v, want %v", err, c.want)
			}
		}
	}
	_, after := rowsOf(t, d, identities)
	if _, linked := rowsOf(t, d, links); len(linked) > 0 || len(after) != len(before) {
		t.Errorf("there are %d links, and %d more rows beside the tiers", len(linked), len(after)-len(before))
	}
}

func TestADamagedCaseFailsEveryRead(t *testing.T) {
	d := &newbackend.Database{}
	s := open(t, d, nil)
	write(t, s, "", "page", "")
	_, err := s.Quarantine(t.Context(), memgate.ByID("page"))
	must.Succeed(t, err)
	raw, rows := rowsOf(t, d, identities)
	damaged := rows[slices.IndexFunc(rows, func(row driver.Row) bool { return row.Fields[stamp.KeyKind] == "case" })].ID
	must.Succeed(t, raw.Patch(t.Context(), []driver.Row{{ID: damaged, Fields: map[string]any{stamp.KeyBody: "["}}}))
	_, err = open(t, d, nil).Get(t.Context(), memgate.Selection{}, "page")
	if !errors.Is(err, memgate.ErrUnavailable) || !strings.Contains(err.Error(), damaged) {
		t.Errorf("got %v", err)
	}
}

func TestAuditListsOpenQuarantinesAndLinksThatLackASeal(t *testing.T) {
	d := &newbackend.Database{}
	plain := open(t, d, nil)
	write(t, plain, "", "page", "")
	write(t, plain, "", "note", "", get(t, plain, "page"))
	version := get(t, plain, "note").Provenance.Version
	_, err := plain.Quarantine(t.Context(), filter.Or(memgate.ByID("page"), memgate.ByVersion(version)))
	must.Succeed(t, errors.Join(err, plain.Delete(t.Context(), "page")))

	sealed := open(t, harness.WithoutSettings(d), &memgate.Options{SealKeys: [][]byte{goldenKey}})
	report, err := admin.Of(sealed).Audit(t.Context())
	must.Succeed(t, err)
	want := []admin.OpenQuarantine{{ID: "note", Version: stamp.Version(version)}, {ID: "page", Gone: true}}
	if !slices.Equal(report.Quarantines, want) || report.UnsealedLinks == 0 {
		t.Errorf("the quarantines are %+v, and %d rows lack a seal", report.Quarantines, report.UnsealedLinks)
	}
	_, err = sealed.Reseal(t.Context(), &memgate.ResealOptions{Unkeyed: true})
	must.Succeed(t, err)
	report, err = admin.Of(sealed).Audit(t.Context())
	if err != nil || report.UnsealedLinks != 0 {
		t.Errorf("after Reseal, %d rows lack a seal: %v", report.UnsealedLinks, err)
	}
}

// The last of so many has no root of its own, and is cited by a store that read it before it was lowered.
// beside opens another collection that shares the identities.
func beside(t *testing.T, d driver.Driver, opts *memgate.Options) *memgate.Store {
	s, err := memgate.Open(t.Context(), d, "notes", opts)
	must.Succeed(t, err)
	return s
}

func TestAuditSaysWhereAQuarantineBegan(t *testing.T) {
	d := &newbackend.Database{}
	pages := beside(t, d, nil)
	write(t, pages, "", "page", "")
	_, err := pages.Quarantine(t.Context(), memgate.ByID("page"))
	must.Succeed(t, err)
	report, err := admin.Of(open(t, d, nil)).Audit(t.Context())
	if want := []admin.OpenQuarantine{{Elsewhere: "notes", ID: "page"}}; err != nil || !slices.Equal(report.Quarantines, want) {
		t.Errorf("got %+v, %v", report.Quarantines, err)
	}
}

func TestARaiseOutOfALoweringIsCountedAndToldAsItEnds(t *testing.T) {
	var told []trust.Level
	hook := memgate.Hook{Change: func(_ context.Context, _ memgate.Call, changes []memgate.Change) (func(error), error) {
		for _, c := range changes {
			if c.Containment == "" && c.After != nil {
				told = append(told, c.After.Trust)
			}
		}
		return nil, nil
	}}
	d := &newbackend.Database{}
	pages, notes := open(t, d, &memgate.Options{Hooks: []memgate.Hook{hook}}), beside(t, d, nil)
	write(t, pages, "", "page", "")
	write(t, notes, "", "note", "", get(t, pages, "page"))
	_, err := pages.Relabel(t.Context(), memgate.ByID("page"), trust.Untrusted)
	must.Succeed(t, err)

	told = nil
	for id, s := range map[string]*memgate.Store{"page": pages, "note": notes} {
		for _, want := range []int{1, 0} {
			if n, err := s.Relabel(t.Context(), memgate.ByID(id), trust.Trusted); n != want || err != nil || get(t, s, id).Trust != trust.Trusted {
				t.Errorf("raising the %s changed %d, want %d: %v", id, n, want, err)
			}
		}
	}
	if !slices.Equal(told, []trust.Level{trust.Trusted}) {
		t.Errorf("the hook was told that the page became %v", told)
	}
}

func TestAConversationThatWroteWhileItWasHeldNamesThatNote(t *testing.T) {
	s := open(t, &newbackend.Database{}, nil)
	write(t, s, "", "page", "")
	chat := s.Conversation()
	get(t, chat, "page")
	_, err := s.Quarantine(t.Context(), memgate.ByID("page"))
	must.Succeed(t, err)
	write(t, chat, "", "note", "")
	_, err = s.Release(t.Context(), memgate.ByID("page"))
	must.Succeed(t, err)
	level, because, err := chat.Trust(t.Context())
	if err != nil || level != trust.Untrusted || len(because) != 1 || because[0].ID != "note" {
		t.Errorf("it is %s because of %v: %v", level, because, err)
	}
}

func TestALoweringOfManyRecordsReachesAWriteThatOverlapsIt(t *testing.T) {
	db := &newbackend.Database{}
	d := &altered{Driver: db}
	s, other := open(t, d, nil), open(t, db, nil)
	records := make([]memgate.Record, 1001)
	for i := range records {
		records[i] = memgate.Record{ID: fmt.Sprintf("page %04d", i), Origin: "feed", Vector: []float32{1, 0}}
	}
	_, err := s.Put(t.Context(), records...)
	must.Succeed(t, err)
	d.before = func(collection, call string, _ *driver.Query) error {
		if collection == "memories" && call == "Patch" {
			d.before = nil
			write(t, other, "", "note", "", get(t, other, "page 1000"))
		}
		return nil
	}
	changed, err := s.Relabel(t.Context(), memgate.ByOrigin("feed"), trust.External)
	if level := get(t, s, "note").Trust; err != nil || changed != 1002 || level != trust.External {
		t.Errorf("it changed %d records, and the note ranks %s: %v", changed, level, err)
	}
}

func TestAQuarantineThatAnotherProcessOutrunsSaysSo(t *testing.T) {
	db := &newbackend.Database{}
	d := &altered{Driver: db}
	s, other := open(t, d, nil), open(t, db, nil)
	write(t, other, "", "0", "")
	written := 0
	d.before = func(collection, call string, _ *driver.Query) error {
		if collection == links || collection == identities && call == "Put" { // so its latest record is in no case yet
			write(t, other, "", fmt.Sprint(written+1), "", get(t, other, fmt.Sprint(written)))
			written++
		}
		return nil
	}
	_, err := s.Quarantine(t.Context(), memgate.ByID("0"))
	if !errors.Is(err, memgate.ErrUnavailable) || !strings.Contains(err.Error(), "stop it, and repeat") {
		t.Errorf("got %v", err)
	}
	d.before = nil
	_, err = s.Quarantine(t.Context(), memgate.ByID("0"))
	if level := get(t, s, fmt.Sprint(written)).Trust; err != nil || level != trust.Untrusted {
		t.Errorf("after a second call the last of %d records ranks %s: %v", written, level, err)
	}
}
