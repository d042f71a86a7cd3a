package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
	"unicode/utf16"

	"golang.org/x/term"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/value"
	"github.com/memgate/memgate/trust"
)

// escaping rewrites each character that a terminal would obey or hide.
func escaping(text string, escape func(rune) string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(escape(r))
		}
	}
	return b.String()
}

// safe makes stored text fit to print.
func safe(text string) string {
	return escaping(text, func(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") })
}

func printJSON[T any](w io.Writer, v T) error {
	data, err := json.Marshal(v)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(w, escaping(string(data), func(r rune) (escaped string) {
		for _, unit := range utf16.AppendRune(nil, r) {
			escaped += fmt.Sprintf(`\u%04x`, unit)
		}
		return escaped
	}))
	return err
}

// A textTable aligns its rows a screenful at a time, so that it can stream.
type textTable struct {
	*tabwriter.Writer
	rows int
}

func newTable(w io.Writer, header ...string) *textTable {
	t := &textTable{Writer: tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)}
	if len(header) > 0 {
		t.row(header...)
	}
	return t
}

func (t *textTable) row(cells ...string) {
	for i, cell := range cells {
		cells[i] = safe(cell)
	}
	fmt.Fprintln(t, strings.Join(cells, "\t"))
	t.rows++
	if t.rows%500 == 0 {
		_ = t.Flush() // the last Flush reports a broken writer
	}
}

func shorten(text string, runes int) string {
	if short := fmt.Sprintf("%.*s", runes, text); short != text {
		return short + "…"
	}
	return text
}

type hitJSON struct {
	ID       string         `json:"id"`
	Text     string         `json:"text"`
	Trust    trust.Level    `json:"trust"`
	Origin   string         `json:"origin"`
	Author   string         `json:"author"`
	Score    float64        `json:"score"`
	Metadata value.Object   `json:"metadata"`
	Reason   memgate.Reason `json:"reason"`
	Time     time.Time      `json:"time,omitzero"`
	Expires  time.Time      `json:"expires,omitzero"`
	Version  string         `json:"version"`
	Label    string         `json:"label"`
	Sources  []sourceJSON   `json:"sources"`
	Holds    []string       `json:"holds"`
}

type sourceJSON struct {
	Collection string `json:"collection"`
	ID         string `json:"id"`
}

func asJSON(h memgate.Hit) hitJSON {
	p, sources := h.Provenance, []sourceJSON{}
	for _, s := range p.Sources {
		sources = append(sources, sourceJSON(s))
	}
	return hitJSON{h.ID, h.Text, h.Trust, h.Origin, p.Author, h.Score, h.Metadata, p.Reason, p.Time, h.Expires, p.Version, p.Label, sources, append([]string{}, p.QuarantinedBy...)}
}

func (a *app) printHits(w io.Writer, hits iter.Seq2[memgate.Hit, error], scored bool) error {
	t := newTable(w)
	first := 1 // the first column to print
	if scored {
		first = 0
	}
	for h, err := range hits {
		p := h.Provenance
		if err == nil && a.json {
			err = printJSON(w, asJSON(h))
		} else if err == nil {
			if t.rows == 0 {
				t.row([]string{"SCORE", "TRUST", "REASON", "AUTHOR", "ORIGIN", "ID", "TEXT"}[first:]...)
			}
			t.row([]string{fmt.Sprintf("%.3g", h.Score), string(h.Trust), string(p.Reason), shorten(p.Author, 30), shorten(h.Origin, 30), h.ID, shorten(h.Text, 100)}[first:]...)
		}
		if err != nil {
			_ = t.Flush()
			return err
		}
	}
	if t.rows == 0 && !a.json {
		t.row("No records.")
	}
	return t.Flush()
}

func each(hits []memgate.Hit) iter.Seq2[memgate.Hit, error] {
	return func(yield func(memgate.Hit, error) bool) {
		for _, h := range hits {
			if !yield(h, nil) {
				return
			}
		}
	}
}

// printNames prints one name a line, which with --json is an object with this key.
func (a *app) printNames(key string, names []string) error {
	out := bufio.NewWriter(a.out)
	for _, name := range names {
		if !a.json {
			fmt.Fprintln(out, safe(name))
		} else if err := printJSON(out, map[string]string{key: name}); err != nil {
			return err
		}
	}
	return out.Flush()
}

func isTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}
