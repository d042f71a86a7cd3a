package console

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/console"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/connect"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/ledger"
	"github.com/memgate/memgate/sqlite"
	"github.com/memgate/memgate/trust"
)

func TestMain(m *testing.M) { testserver.Main(m) }

// A desk is a store and a console on it.
type desk struct {
	tb    testing.TB
	store *memgate.Store
	book  *ledger.Ledger // or nil
	url   string
}

func newLedger(tb testing.TB) *ledger.Ledger {
	db, err := connect.SQL(tb.Context(), connect.Target{Backend: "sqlite", Path: filepath.Join(tb.TempDir(), "ledger.db")}, true)
	must.Succeed(tb, err)
	book, err := ledger.Open(tb.Context(), db, nil)
	must.Succeed(tb, err)
	tb.Cleanup(func() { _, _ = book.Close(), db.Close() })
	return book
}

func newFile(tb testing.TB) driver.Driver {
	return sqlite.New(filepath.Join(tb.TempDir(), "memory.db"))
}

// deskOn has a ledger.
func deskOn(tb testing.TB, d driver.Driver) desk {
	book := newLedger(tb)
	store, err := memgate.Open(tb.Context(), d, "memories", &memgate.Options{Hooks: []memgate.Hook{book.Hook()}})
	must.Succeed(tb, err)
	tb.Cleanup(func() { must.Succeed(tb, store.Close()) })
	return desk{tb: tb, store: store, book: book}.serving(false)
}

// serving returns d with a new console.
func (d desk) serving(readOnly bool) desk {
	c := console.New(d.store, &console.Options{Ledger: d.book, ReadOnly: readOnly})
	server := httptest.NewServer(c)
	d.tb.Cleanup(func() { server.Close(); c.Close() })
	d.url = server.URL + c.Path()
	return d
}

func (d desk) put(author string, records ...memgate.Record) {
	d.tb.Helper()
	_, err := d.store.Put(memgate.WithAuthor(d.tb.Context(), author), records...)
	must.Succeed(d.tb, err)
}

func (d desk) hit(id string) (h memgate.Hit) {
	d.tb.Helper()
	hits, err := d.store.Get(d.tb.Context(), memgate.Selection{}, id)
	must.Succeed(d.tb, err)
	if len(hits) > 0 {
		h = hits[0]
	}
	return h
}

func (d desk) ranks(want map[string]trust.Level) {
	d.tb.Helper()
	for id, level := range want {
		if got := d.hit(id).Trust; got != level {
			d.tb.Errorf("%s is %q, and should be %q", id, got, level)
		}
	}
}

// send makes a POST if there is a form. Each of headers is a name and then its value.
func (d desk) send(page string, form url.Values, headers ...string) (status int, header http.Header, body string) {
	d.tb.Helper()
	method := http.MethodGet
	if form != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(d.tb.Context(), method, d.url+page, strings.NewReader(form.Encode()))
	must.Succeed(d.tb, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultClient.Do(request)
	must.Succeed(d.tb, err)
	defer func() { _ = response.Body.Close() }()
	data, err := io.ReadAll(response.Body)
	must.Succeed(d.tb, err)
	return response.StatusCode, response.Header, string(data)
}

func (d desk) wants(status int, text, page string, form url.Values, headers ...string) string {
	d.tb.Helper()
	got, header, body := d.send(page, form, headers...)
	for header.Get("Refresh") != "" { // as a browser would
		time.Sleep(20 * time.Millisecond)
		got, header, body = d.send(page, nil)
	}
	if got != status || !strings.Contains(body, text) {
		d.tb.Fatalf("%s %v gave %d, and should give %d with %q:\n%.5000s", page, form, got, status, text, body)
	}
	return body
}

func (d desk) shows(text, page string) string {
	d.tb.Helper()
	return d.wants(http.StatusOK, text, page, nil)
}

func picks(do string, hits ...memgate.Hit) url.Values {
	form := url.Values{"do": {do}, "level": {"trusted"}}
	for _, h := range hits {
		form.Add("pick", h.Provenance.Version+" "+url.QueryEscape(h.ID))
	}
	return form
}
