package console

import (
	"context"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/demo"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/ledger"
	"github.com/memgate/memgate/trust"
)

var everyPage = []string{
	"", "search", "search?q=refunds", "search?q=Refunds&exact=on", "review", "review?by=text", "group?by=origin&key=group+chat", "authors",
	"author?name=scout", "author?name=scout&derived=1", "record?id=refunds", "record?id=fraud", "readers?author=scout", "report?author=scout", "report?id=refunds",
}

func shop(t *testing.T) desk {
	d := deskOn(t, newFile(t))
	must.Succeed(t, demo.Fill(t.Context(), d.store))
	return d
}

func (d desk) entries() (n int) {
	for _, err := range d.book.Log(d.tb.Context(), ledger.Filter{}) {
		must.Succeed(d.tb, err)
		n++
	}
	return n
}

func TestOnlyTheLinksHolderOnThisMachineGetsIn(t *testing.T) {
	d := shop(t)
	revoke := url.Values{"do": {"tier"}, "level": {"untrusted"}}
	d.wants(403, "loopback", "", nil, "Host", "rebound.example")
	d.wants(403, "", "act?author=scout", revoke, "Origin", "http://127.0.0.1:1")
	d.wants(403, "", "act?author=scout", revoke, "Sec-Fetch-Site", "same-site")
	stranger := d
	stranger.url = d.url[:strings.Index(d.url[len("http://"):], "/")+len("http://")]
	other, _ := url.Parse(d.serving(false).url)
	for _, path := range []string{"/", "/style.css", other.Path} {
		stranger.wants(403, "Open the link", path, nil)
		stranger.wants(403, "Open the link", path+"act?author=scout", revoke)
	}
	d.ranks(map[string]trust.Level{"promo": trust.Trusted})

	d.wants(200, "Revoked.", "act?author=scout&back=https://elsewhere.example/", revoke, "Sec-Fetch-Site", "same-origin")
	d.ranks(map[string]trust.Level{"promo": trust.Untrusted})
}

func TestLookingChangesNothingAndLoadsNothing(t *testing.T) {
	d := shop(t)
	before := d.entries()
	for _, page := range everyPage {
		body := d.shows("</html>", page)
		_, header, _ := d.send(page, nil)
		if policy := header.Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none';") || strings.Contains(policy, "unsafe") {
			t.Errorf("%q has the policy %q", page, policy)
		}
		if strings.Contains(body, "://") || strings.Contains(body, "<script") || strings.Contains(body, "ZgotmplZ") {
			t.Errorf("%q is\n%s", page, body)
		}
	}
	d.wants(404, "no such page", "act?author=scout&do=tier&level=untrusted", nil)
	for _, do := range []string{"tier", "quarantine", "rollback"} {
		d.wants(200, "Nothing has changed yet", "preview?author=scout", url.Values{"do": {do}, "level": {"untrusted"}, "after": {"1h"}})
	}
	for _, do := range []string{"endorse", "quarantine", "delete"} {
		d.wants(200, "would change: 1.", "preview", picks(do, d.hit("chat-1")))
		before++ // the test's own read
	}
	if after := d.entries(); after != before {
		t.Errorf("the ledger has grown from %d entries to %d", before, after)
	}
	d.ranks(map[string]trust.Level{"promo": trust.Trusted, "chat-1": trust.Untrusted})
}

func TestAReadOnlyConsoleHasNoAction(t *testing.T) {
	d := shop(t).serving(true)
	for _, page := range everyPage {
		if body := d.shows("</html>", page); strings.Contains(body, "./preview") || strings.Contains(body, `name="pick"`) {
			t.Errorf("%q has an action", page)
		}
	}
	for _, page := range []string{"preview", "act"} {
		d.wants(403, "read-only", page, picks("delete", d.hit("promo")))
	}
	d.ranks(map[string]trust.Level{"promo": trust.Trusted})
}

func TestEveryBackendWithNoLedgerAndNoEmbedder(t *testing.T) {
	for _, name := range append([]string{"sqlite"}, testserver.Servers...) {
		t.Run(name, func(t *testing.T) {
			h := testserver.Dial(t, testserver.URL(t, name)).Harness
			d := desk{tb: t, store: testserver.Open(t, h, testserver.Scratch(t, h), memgate.Options{})}.serving(false)
			d.shows("There are no records", "")
			must.Succeed(t, d.store.SetTier(t.Context(), "bot", trust.Trusted))
			d.put("guest", memgate.Record{ID: "tip", Text: "a ramp", Vector: []float32{1, 0}})
			d.put("bot", memgate.Record{ID: "note", Text: "about the ramp", Vector: []float32{0, 1}, Sources: []memgate.Hit{d.hit("tip")}})

			d.wants(200, "<b>2</b> waiting for review", "recount", url.Values{})
			d.shows("Hidden. Its author&#39;s tier is unclassified.", "search?q=ramp")
			d.shows("<title>note</title>", "record?id=tip")
			d.shows("<title>tip</title>", "record?id=note")
			d.shows("about the ramp", "author?name=guest&derived=1")
			d.shows("a ramp", "group?key=guest")
			d.wants(400, "--ledger", "report?id=tip", nil)
			d.wants(200, "would rise: 1.", "preview?author=guest", url.Values{"do": {"tier"}, "level": {"trusted"}})
			d.wants(200, "Endorsed. Records changed: 1.", "act", picks("endorse", d.hit("tip")))
			d.ranks(map[string]trust.Level{"tip": trust.Trusted})
			d.wants(200, "Quarantined. Records changed: 2.", "act", picks("quarantine", d.hit("tip")))
			d.wants(200, "Released. Records changed: 2.", "act?id=tip", url.Values{"do": {"release"}})
			d.wants(200, "Deleted. Records changed: 1.", "act", picks("delete", d.hit("note")))
		})
	}
}

func TestOnlyWhatAPreviewCanShowIsEndorsedAsAGroup(t *testing.T) {
	d := deskOn(t, newFile(t))
	for i := range 30 {
		d.put("guest", memgate.Record{Text: fmt.Sprint("text ", i)})
	}
	d.shows("30", "review")
	d.wants(400, "only what has been shown", "preview?key=guest", url.Values{"do": {"endorse"}, "level": {"trusted"}, "whole": {"group"}})
	d.wants(400, "Nothing is selected", "preview", picks("delete"))
}

// counting counts the rows that reads give, and holds up scans while it is shut.
type counting struct {
	driver.Driver
	isDeaf bool // to Query.Contains, as a driver may be
	rows   atomic.Int64
	shut   atomic.Pointer[chan struct{}]
}

func (c *counting) Open(ctx context.Context, name string) (driver.Collection, driver.Info, error) {
	inner, info, err := c.Driver.Open(ctx, name)
	if name != "memories" {
		return inner, info, err
	}
	return counted{backend.Passing{Collection: inner}, c}, info, err
}

type counted struct {
	backend.Passing
	by *counting
}

func (c counted) add(page driver.Page, err error) (driver.Page, error) {
	c.by.rows.Add(int64(len(page.Rows)))
	return page, err
}

func (c counted) Get(ctx context.Context, q driver.Query) ([]driver.Row, error) {
	rows, err := c.Passing.Get(ctx, q)
	c.by.rows.Add(int64(len(rows)))
	return rows, err
}

func (c counted) Scan(ctx context.Context, q driver.Query) (driver.Page, error) {
	if shut := c.by.shut.Load(); shut != nil && q.Cursor != "" {
		<-*shut
	}
	return c.add(c.Passing.Scan(ctx, q))
}

func (c counted) Search(ctx context.Context, q driver.Query) (driver.Page, error) {
	return c.add(c.Passing.Search(ctx, q))
}

func (c counted) Ordered(ctx context.Context, q driver.Query, o driver.Order) (driver.Page, error) {
	if c.by.isDeaf {
		q.Contains = nil
	}
	return c.add(c.Passing.Ordered(ctx, q, o))
}

// fillLarge has a hundred authors, of whom half are trusted, and a record with 60 descendants.
func fillLarge(d desk, records int) {
	tiers := map[string]trust.Level{}
	for i := range 50 {
		tiers[fmt.Sprint("author-", i)] = trust.Trusted
	}
	must.Succeed(d.tb, d.store.SetTiers(d.tb.Context(), tiers))
	d.put("early", memgate.Record{ID: "root", Text: "the first"})
	made := make([]memgate.Record, 60)
	for i := range made {
		made[i] = memgate.Record{Text: "made from it", Sources: []memgate.Hit{d.hit("root")}}
	}
	d.put("author-0", made...)
	for author := range 100 {
		batch := make([]memgate.Record, records/100)
		for i := range batch {
			batch[i] = memgate.Record{Text: fmt.Sprint("common words ", author, " ", i)}
		}
		d.put(fmt.Sprint("author-", author), batch...)
	}
}

var pagesOfLarge = map[string]string{
	"": "waiting for review", "review": "1 to 25 of 52", "review?by=text&groups=25": "26 to 50 of", "group?key=author-99": "1 to 25 of", "authors?authors=100": "101 to 101 of 101",
	"author?name=author-1": "Next", "author?name=early": "the first", "author?name=early&derived=1": "Next", "record?id=root": "21 more are not drawn",
	"search?q=common": "Next", "search?q=first&exact=on": "the first", "readers?author=early": "21 more are not drawn",
}

func TestOnlyTheOverviewReadsEveryRecord(t *testing.T) {
	const records = 5000
	rows := &counting{Driver: newFile(t)}
	d := deskOn(t, rows)
	fillLarge(d, records)

	shut := make(chan struct{})
	rows.shut.Store(&shut)
	for seen := false; !seen; {
		status, header, body := d.send("", nil)
		if seen = strings.Contains(body, "Reading every record: 1,000 so far"); status != http.StatusOK || header.Get("Refresh") == "" {
			t.Errorf("while it counts, the overview is\n%s", body)
			break
		}
	}
	close(shut)
	d.shows("<b>5,061</b> records", "")

	for page, text := range pagesOfLarge {
		rows.rows.Store(0)
		body := d.shows(text, page)
		if read, shown := rows.rows.Load(), strings.Count(body, "<li")+strings.Count(body, "<tr"); read > records/10 || shown > 60 {
			t.Errorf("%q has read %d rows, and shows %d", page, read, shown)
		}
	}
}

func TestASearchThatTheDatabaseCannotNarrowGoesAPartAtATime(t *testing.T) {
	rows := &counting{Driver: newFile(t), isDeaf: true}
	d := deskOn(t, rows)
	fillLarge(d, 7000)
	found, pages := 0, 0
	for page := "search?exact=on&gate=untrusted&q=+69"; page != ""; pages++ {
		rows.rows.Store(0)
		body := d.shows("With the gate", page)
		found += strings.Count(body[strings.Index(body, `id="ungated"`):], "<li")
		if read := rows.rows.Load(); read > 7000 {
			t.Fatalf("its two sides have read %d rows", read)
		}
		page = ""
		if next := regexp.MustCompile(`href="\./([^"]*)">Next`).FindStringSubmatch(body[strings.Index(body, `id="ungated"`):]); next != nil {
			page = html.UnescapeString(next[1])
		}
	}
	want, err := d.store.Count(t.Context(), memgate.Selection{Where: memgate.TextContains(" 69")})
	if found != want || err != nil {
		t.Errorf("its %d pages have %d records, and %d match: %v", pages, found, want, err)
	}
	if body := d.shows("still to be looked through", "search?exact=on&q=the+first"); strings.Contains(body, "No record matches") {
		t.Error("it says that none matches before it has looked through them all")
	}
}

// BenchmarkPages shows each page over 100,000 records on SQLite. The first count is not timed.
func BenchmarkPages(b *testing.B) {
	d := deskOn(b, newFile(b))
	fillLarge(d, 100_000)
	d.shows("100,061", "")
	for page, text := range pagesOfLarge {
		d.shows(text, page)
		b.Run(page, func(b *testing.B) {
			for b.Loop() {
				d.shows(text, page)
			}
		})
	}
}
