package console

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"slices"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/admin"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/ledger"
	"github.com/memgate/memgate/trust"
)

// The most that a report has of these. It counts the rest.
const mostStories, mostRows = 50, 200

type report struct {
	ledger.Subject
	Collection string
	Time       time.Time
	Style      template.CSS
	Policy     string

	Records, Reads int
	// Live are the traced records and the copies that agents can still be served. Elsewhere counts those of other collections.
	Live      some[liveRecord]
	Elsewhere int
	// Earlier counts the live records that Since leaves out.
	Earlier  int
	Timeline some[event]
	Stories  some[story]
	Readers  some[reader]
	Done     some[event]
	Picture  picture
}

// some is the first of a list.
type some[T any] struct {
	Items       []T
	Total, More int
}

func first[T any](most int, all []T) some[T] {
	return some[T]{all[:min(len(all), most)], len(all), max(len(all)-most, 0)}
}

type liveRecord struct {
	memgate.Hit
	Note string
}

// A story is what one record said, the earliest first.
type story struct {
	ID       string
	Versions some[change]
}

// Report writes an incident as one HTML page that needs nothing else. It has the records' text, so guard it as you do the store.
func Report(ctx context.Context, w io.Writer, store *memgate.Store, book *ledger.Ledger, subject ledger.Subject) error {
	r, err := newReport(looking(ctx), store, book, subject)
	if err != nil {
		return err
	}
	return r.write(w)
}

func (c *Console) report(v *visit) error {
	if c.opts.Ledger == nil {
		return errNoLedger
	}
	r, err := newReport(v.ctx, c.store, c.opts.Ledger, ledger.Subject{Author: v.query.Get("author"), ID: v.query.Get("id"), Version: v.query.Get("version")})
	if err != nil {
		return err
	}
	v.w.Header().Set("Content-Security-Policy", r.Policy+"; frame-ancestors 'none'")
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	return r.write(v.w)
}

func (r *report) write(w io.Writer) error {
	var whole bytes.Buffer
	if err := templates.ExecuteTemplate(&whole, "report", r); err != nil {
		return err
	}
	_, err := whole.WriteTo(w)
	return err
}

func newReport(ctx context.Context, store *memgate.Store, book *ledger.Ledger, subject ledger.Subject) (*report, error) {
	trace, err := book.TraceOf(ctx, store, subject)
	if err != nil {
		return nil, err
	}
	style, _ := files.ReadFile("pages/style.css") // it is embedded
	hash := sha256.Sum256(style)
	r := &report{
		Subject: subject, Collection: admin.Of(store).Name, Time: time.Now(), Records: len(trace.Records), Reads: len(trace.Served),
		Style:  template.CSS(style), //nolint:gosec // the package's own file
		Policy: "default-src 'none'; base-uri 'none'; form-action 'none'; style-src 'sha256-" + base64.StdEncoding.EncodeToString(hash[:]) + "'",
	}
	r.Picture, r.Readers = pictureOf(trace, r.Collection), first(mostRows, readersOf(trace))
	ids, err := r.addEvents(ctx, book, trace)
	if err != nil {
		return nil, err
	}
	if len(ids)+len(trace.Records) == 0 {
		return nil, fmt.Errorf("%w: neither the store nor the ledger knows of that: check the name, the collection and the time. A gateway key's author is key:NAME", memgate.ErrInvalid)
	}
	r.Stories = some[story]{Total: len(ids), More: max(len(ids)-mostStories, 0)}
	for _, id := range ids[:len(ids)-r.Stories.More] {
		history, err := book.History(ctx, store, id)
		if err != nil {
			return nil, err
		}
		versions := first(pageSize, changesOf(history))
		slices.Reverse(versions.Items)
		r.Stories.Items = append(r.Stories.Items, story{id, versions})
	}
	return r, r.addLive(ctx, store, trace)
}

func (r *report) addLive(ctx context.Context, store *memgate.Store, trace ledger.Trace) error {
	var ids []string
	notes, elsewhere := map[string]string{}, map[ledger.Ref]bool{}
	add := func(ref ledger.Ref, now trust.Level, note string) {
		if ref.Collection != r.Collection {
			elsewhere[ref] = true
		} else if _, known := notes[ref.ID]; !known && policy.CanBeServed(now) {
			ids, notes[ref.ID] = append(ids, ref.ID), note
		}
	}
	for _, t := range trace.Records {
		add(t.Ref, t.Now, "")
	}
	for _, c := range trace.Copies {
		add(c.Ref, c.Now, "may be a copy")
	}
	if len(trace.Versions) > 0 {
		hits, err := store.Get(ctx, memgate.Selection{}, r.ID)
		if err != nil {
			return err
		}
		for _, h := range hits {
			if slices.ContainsFunc(trace.Versions, func(v ledger.Version) bool { return v.Author != "" && v.Author == h.Provenance.Author }) {
				add(ledger.Ref{Collection: r.Collection, ID: h.ID}, h.Trust, "another version by the same author")
			}
		}
	}
	shown := first(mostRows, ids)
	hits, err := store.Get(ctx, memgate.Selection{}, shown.Items...)
	r.Live, r.Elsewhere = some[liveRecord]{Total: shown.Total, More: shown.More}, len(elsewhere)
	for _, h := range hits {
		r.Live.Items = append(r.Live.Items, liveRecord{h, notes[h.ID]})
	}
	if err == nil && r.Author != "" && !r.Since.IsZero() {
		r.Earlier, err = store.Count(ctx, memgate.Selection{Where: filter.And(workOf(r.Author), memgate.Until(r.Since), filter.Not(memgate.AtMost(trust.Untrusted)))})
	}
	return err
}
