// Command make writes the golden data. It is run inside a copy of a release,
// with that release's file: see ../../doc.go.
package main

import (
	"context"
	"log"
	"slices"
	"strconv"
	"strings"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/trust"
)

var ctx = context.Background()

func must(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func check[T any](v T, err error) T {
	must(err)
	return v
}

// fill writes the same history to any backend.
func fill(d driver.Driver, keys [][]byte) {
	s := check(memgate.Open(ctx, d, "memories", &memgate.Options{SealKeys: keys}))
	defer s.Close()
	var n float32
	vector := func() []float32 { n++; return []float32{1, n / 10, 0.5} }
	put := func(s *memgate.Store, author, id string, label trust.Level, sources ...string) {
		as := ctx
		if author != "" {
			as = memgate.WithAuthor(ctx, author)
		}
		r := memgate.Record{ID: id, Text: "text of " + id, Vector: vector(), Trust: label, Origin: "golden",
			Metadata: map[string]any{"topic": "café", "year": 2026, "tags": []any{"a", 1.5}}}
		if len(sources) > 0 {
			r.Sources = check(s.Get(ctx, memgate.Selection{}, sources...))
		}
		check(s.Put(as, r))
	}

	must(s.SetTier(ctx, "ann", trust.Owner))
	for _, peer := range []string{"bob", "cat", "eve"} {
		must(s.SetTier(ctx, peer, trust.PeerTrusted))
	}
	put(s, "", "default", "")
	put(s, "", "mandate", trust.System)
	put(s, "", "chat", trust.Untrusted)
	put(s, "", "42", trust.Self)
	put(s, "", "0b5c7e1a-3f64-4d29-8a70-5e9d1c2b4f86", trust.RepoTrusted)
	put(s, "ann", "ann's note", "")
	put(s, "ann", "ann's aside", trust.InternalAuthored)
	put(s, "bob", "bob's report", "")
	put(s, "cat", "cat's report", trust.PeerTrusted)
	put(s, "dan", "dan's greeting", "")
	put(s, "eve", "eve's claim", "")
	put(s, "eve", "eve's fix", "")
	put(s, "ann", "summary of bob", "", "bob's report")
	put(s, "ann", "summary of eve", "", "eve's claim")
	put(s, "bob", "summary of a summary", "", "summary of eve")
	put(s, "bob", "ticket", "")
	put(s, "ann", "reply", "", "ticket")
	put(s, "", "edited", trust.Owner)

	keyless := check(memgate.Open(ctx, d, "memories", nil))
	defer keyless.Close()
	put(keyless, "", "written without a key", trust.Owner)

	// What other programs did to the collection.
	raw := check(backend.Open(ctx, d, "memories"))
	defer raw.Close()
	text := raw.Info.Layout.Text
	const foreign = "00000000-0000-4000-8000-00000000000"
	for i, label := range []string{"", "owner", "TRUSTED", "", ""} {
		id := foreign + strconv.Itoa(i+1)
		row := driver.Row{ID: id, Vector: vector(), Fields: map[string]any{text: "text of " + id, "topic": "café"}}
		if label != "" {
			row.Fields["trust"] = label
		}
		must(raw.Put(ctx, []driver.Row{row}))
	}
	for _, row := range rows(raw) {
		if row.Fields["memgate_id"] == "edited" {
			must(raw.Patch(ctx, []driver.Row{{ID: row.ID, Fields: map[string]any{text: "another text"}}}))
		}
	}

	must(s.SetTier(ctx, "cat", trust.External))
	must(s.SetTier(ctx, "eve", trust.Untrusted))
	check(s.Quarantine(ctx, memgate.ByID("ticket", foreign+"4")))
	check(s.Endorse(ctx, memgate.ByID("eve's fix", foreign+"5"), trust.Self))
}

func rows(c *backend.Collection) (all []driver.Row) {
	for page, err := range c.Pages(ctx, driver.Query{Vectors: true}) {
		all = append(all, check(page, err)...)
	}
	slices.SortFunc(all, func(a, b driver.Row) int { return strings.Compare(a.ID, b.ID) })
	return all
}
