package console

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/intent"
)

//go:embed pages
var files embed.FS

var templates = template.Must(template.New("").Funcs(template.FuncMap{
	"pieces": pieces, "visible": visible, "brief": brief, "link": link, "clock": clock, "number": number, "why": why, "tone": tone, "metadata": metadataOf,
}).ParseFS(files, "pages/*.html"))

// A visit is one request for a page.
type visit struct {
	ctx   context.Context
	w     http.ResponseWriter
	r     *http.Request
	query url.Values
	frame frame
}

// A frame is what every page has round it.
type frame struct {
	Title, Section      string
	Collection, Backend string
	ReadOnly, HasLedger bool
	// Here is the page's own link, and Notice what the last action has done.
	Here, Notice string
}

// maxForm is far more than the largest selection takes.
const maxForm = 8 << 20

func (c *Console) answer(w http.ResponseWriter, r *http.Request, page func(*visit) error) {
	r.Body = http.MaxBytesReader(w, r.Body, maxForm)
	v := &visit{ctx: looking(r.Context()), w: w, r: r, query: r.URL.Query()}
	if r.Method != http.MethodPost && r.URL.Path != "/report" {
		v.ctx = intent.ByLinksAlone(v.ctx)
	}
	v.frame = frame{Collection: c.admin.Name, Backend: c.admin.Info.Name, ReadOnly: c.opts.ReadOnly, HasLedger: c.opts.Ledger != nil}
	v.frame.Notice = c.notices.get(v.query.Get("done"))
	v.query.Del("done")
	v.frame.Here = v.with()
	if err := page(v); err != nil {
		v.frame.Title = "That did not work"
		_ = send(v, statusOf(err), "error", c.reword(err)) // it has only a text to show
	}
}

func (c *Console) reword(err error) string {
	if c.opts.Reword == nil {
		return err.Error()
	}
	return c.opts.Reword(err.Error())
}

// A problem is an error of the console's own.
type problem struct {
	status int
	text   string
}

func (p problem) Error() string { return p.text }

func invalid(text string) error { return problem{http.StatusBadRequest, text} }

var errNoLedger = invalid("This needs the ledger. Start the console with --ledger.")

func (c *Console) missing(*visit) error {
	return problem{http.StatusNotFound, "There is no such page."}
}

func statusOf(err error) int {
	if p, own := errors.AsType[problem](err); own {
		return p.status
	}
	switch {
	case errors.Is(err, memgate.ErrInvalid):
		return http.StatusBadRequest
	case errors.Is(err, memgate.ErrProtected):
		return http.StatusForbidden
	}
	return http.StatusServiceUnavailable
}

// show sends the page with this template, under a section of the navigation.
func show[T any](v *visit, name, section, title string, page T) error {
	v.frame.Section, v.frame.Title = section, title
	return send(v, http.StatusOK, name, page)
}

func send[T any](v *visit, status int, name string, page T) error {
	var whole bytes.Buffer
	err := templates.ExecuteTemplate(&whole, name, struct {
		frame
		Page T
	}{v.frame, page})
	if err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(status)
	_, _ = whole.WriteTo(v.w)
	return nil
}

// link returns a page's link, with pairs of a parameter and its value. It leaves out the empty ones.
func link(page string, pairs ...string) string { return linkWith(page, url.Values{}, pairs) }

// with returns the visit's own link, with some parameters changed.
func (v *visit) with(pairs ...string) string {
	query, _ := url.ParseQuery(v.query.Encode()) // a copy
	return linkWith(strings.TrimPrefix(v.r.URL.Path, "/"), query, pairs)
}

func linkWith(page string, query url.Values, pairs []string) string {
	for i := 0; i+1 < len(pairs); i += 2 {
		query.Del(pairs[i])
		if pairs[i+1] != "" {
			query.Set(pairs[i], pairs[i+1])
		}
	}
	return strings.TrimSuffix("./"+page+"?"+query.Encode(), "?")
}

// pageSize is the most items of a list that one page has.
const pageSize = 25

// A list is one page of some items.
type list[T any] struct {
	Items []T
	// Place says which they are, and Previous and Next are links. Each may be empty.
	Place, Previous, Next string
}

// paged returns the page of all that starts where a parameter says.
func paged[T any](v *visit, parameter string, all []T) list[T] {
	start, _ := strconv.Atoi(v.query.Get(parameter))
	start = max(min(start, (len(all)-1)/pageSize*pageSize), 0)
	end := min(start+pageSize, len(all))
	l := list[T]{Items: all[start:end]}
	if len(all) > pageSize {
		l.Place = fmt.Sprintf("%s to %s of %s", number(start+1), number(end), number(len(all)))
	}
	if start > 0 {
		l.Previous = v.with(parameter, strconv.Itoa(max(start-pageSize, 0)))
	}
	if end < len(all) {
		l.Next = v.with(parameter, strconv.Itoa(end))
	}
	return l
}

// mostRead is about the most rows that are read for one page, where the database cannot tell which match.
const mostRead = 2000

// records returns a page of the store's, newest first.
func (c *Console) records(v *visit, parameter string, sel memgate.Selection) (list[memgate.Hit], error) {
	cursor := v.query.Get(parameter)
	hits, next, err := c.store.Page(intent.Sparing(v.ctx, mostRead), sel, memgate.PageOptions{Limit: pageSize, Cursor: cursor, NewestFirst: true})
	l := list[memgate.Hit]{Items: hits}
	if cursor != "" {
		l.Place, l.Previous = "Older records", v.with(parameter, "")
	}
	if next != "" {
		l.Next = v.with(parameter, next)
		if len(hits) < pageSize {
			l.Place = "Older records are still to be looked through"
		}
	}
	return l, err
}

// backLink returns the link to the page that a form names, with a notice's number, if there is one.
func backLink(v *visit, notice string) string {
	page, query, _ := strings.Cut(strings.TrimPrefix(v.query.Get("back"), "./"), "?")
	if !slices.Contains([]string{"record", "review", "group", "author", "authors"}, page) {
		page, query = "", ""
	}
	parameters, _ := url.ParseQuery(query) // what cannot be read is left out
	return linkWith(page, parameters, []string{"all", "", "done", notice})
}

func (v *visit) goBack(notice string) error {
	v.w.Header().Set("Location", backLink(v, notice))
	v.w.WriteHeader(http.StatusSeeOther)
	return nil
}
