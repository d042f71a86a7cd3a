package console

import (
	"net/http"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/ledger"
	"github.com/memgate/memgate/trust"
)

type recordPage struct {
	ID string
	// Version is the one whose readers were asked for, if any. Held says that a quarantine starts on the id.
	Version string
	Held    bool
	// Hit is nil if no record has the id now.
	Hit     *memgate.Hit
	Pick    string
	Tiers   list[authorRow] // of its sources' authors
	Picture picture
	Levels  []trust.Level

	Versions list[change]
	// Traced has the entries of the versions whose readers are shown.
	Traced map[int64]bool
	spread
}

func (c *Console) record(v *visit) error {
	p := recordPage{ID: v.query.Get("id"), Version: v.query.Get("version"), Held: v.query.Has("held"), Levels: endorsements(), Traced: map[int64]bool{}}
	hits, err := c.store.Get(v.ctx, memgate.Selection{}, p.ID)
	if err != nil {
		return err
	}
	if len(hits) > 0 {
		p.Hit, p.Pick = &hits[0], pickOf(hits[0]).String()
		snap, err := c.admin.Snapshot(v.ctx)
		if err != nil {
			return err
		}
		var tiers []authorRow
		for _, author := range p.Hit.Provenance.SourceAuthors {
			tiers = append(tiers, authorRow{Name: author, Tier: snap.Rules.Tiers.Of(author)})
		}
		p.Tiers = paged(v, "authors", tiers)
	}
	p.Picture, err = c.family(v, p.ID)
	if err == nil && c.opts.Ledger != nil {
		err = c.addPast(v, &p)
	}
	if err != nil {
		return err
	}
	if p.Hit == nil && len(p.Versions.Items) == 0 && len(p.Picture.Boxes) == 1 && !p.Held && v.frame.Notice == "" {
		return problem{http.StatusNotFound, "No record has this id, and none is known to have had it. Find one with Search."}
	}
	return show(v, "record", "", p.ID, p)
}

func (c *Console) addPast(v *visit, p *recordPage) error {
	history, err := c.opts.Ledger.History(v.ctx, c.store, p.ID)
	if err != nil {
		return err
	}
	trace, err := c.opts.Ledger.TraceOf(v.ctx, c.store, ledger.Subject{ID: p.ID, Version: p.Version})
	for _, version := range trace.Versions {
		p.Traced[version.Entry] = true
	}
	p.Versions, p.spread = paged(v, "versions", changesOf(history)), spreadOf(v, trace)
	return err
}

// family draws a record's sources and descendants, as they rank now.
func (c *Console) family(v *visit, id string) (picture, error) {
	family, err := c.admin.Family(v.ctx, id)
	if err != nil {
		return picture{}, err
	}
	var records []ledger.Ref
	from := map[ledger.Ref][]ledger.Ref{}
	for _, r := range family.Records {
		records = append(records, ledger.Ref(r))
		for _, source := range family.From[r] {
			from[ledger.Ref(r)] = append(from[ledger.Ref(r)], ledger.Ref(source))
		}
	}
	p := draw(records, records[:1], from)
	var ids []string
	for i, b := range p.Boxes {
		if b.Collection == c.admin.Name {
			ids, p.Boxes[i].Link = append(ids, b.ID), link("record", "id", b.ID)
		}
	}
	hits, err := c.store.Get(v.ctx, memgate.Selection{}, ids...)
	levels := map[string]trust.Level{}
	for _, h := range hits {
		levels[h.ID] = h.Trust
	}
	for i, b := range p.Boxes {
		p.Boxes[i].describe(levels[b.ID], c.admin.Name, "deleted")
	}
	return p, err
}
