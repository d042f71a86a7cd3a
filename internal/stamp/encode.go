package stamp

import (
	"encoding/json"
	"maps"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/value"
	"github.com/memgate/memgate/trust"
)

// Encode returns the whole row for r, whose metadata is normal. It has no vector
// yet. If the backend cannot hold every key, the declared ones come first.
func (c *Codec) Encode(r Record, declared ...string) driver.Row {
	return c.encode(r, c.Keys.Current(), declared)
}

func (c *Codec) encode(r Record, by Signer, declared []string) driver.Row {
	m := c.placeAll(r.Metadata, declared)
	m.fields[KeySpill] = m.spill
	m.fields[KeyExtra] = m.spilled()
	if c.holdsModel(r.Model) {
		m.fields[KeyModel] = r.Model
	}
	row := c.row(r, m.fields)
	c.stamp(m.fields, r, by)
	return row
}

// row returns the row that has fields where the layout keeps the metadata. It shares them.
func (c *Codec) row(r Record, fields map[string]any) driver.Row {
	if c.Layout.Metadata != "" {
		fields = map[string]any{c.Layout.Metadata: fields}
	}
	fields[c.Layout.Text] = r.Text
	maps.Copy(fields, c.libraryFields(r, nil))
	return driver.Row{ID: c.RowID(r.ID), Fields: fields}
}

// Restore returns the row that reads as r does: signed with by if r is intact,
// and never intact or legacy if it is not. Only a stamp can carry metadata that
// the backend cannot hold, so without one that is an error.
func (c *Codec) Restore(r *Stored, by Signer, declared ...string) (driver.Row, error) {
	if r.State == Intact || r.State == Broken {
		row := c.encode(r.Record, by, declared)
		if fields := row.Fields; r.State == Broken {
			if c.Layout.Metadata != "" {
				fields, _ = fields[c.Layout.Metadata].(map[string]any)
			}
			fields[KeyDigest] = "broken"
		}
		return row, nil
	}
	m := c.placeAll(r.Metadata, declared)
	label := r.Label
	if r.State == Unknown && (label == "" || trust.Level(label).Valid()) {
		label = "unknown" // it had another type or place
	}
	for key, text := range map[string]string{c.Layout.Trust: label, c.Layout.Origin: r.Origin, c.Layout.Author: r.Author} {
		if text != "" {
			m.fields[key] = text
		}
	}
	if len(r.Quarantine) > 0 {
		c.hold(m.fields, r.Stamp)
	}
	return c.row(r.Record, m.fields), m.needsNoStamp()
}

func (c *Codec) holdsModel(name string) bool {
	if name == "" {
		return false
	}
	_, exact := c.Fit(KeyModel, name)
	return exact
}

// stamp sets every stamp key in fields, which already holds the spilled metadata
// and the library's fields.
func (c *Codec) stamp(fields map[string]any, r Record, by Signer) {
	derived := len(r.Lineage.Sources)+len(r.Lineage.Authors) > 0
	fields[c.Layout.Trust] = r.Label
	fields[c.Layout.Origin] = r.Origin
	fields[c.Layout.Author] = r.Author
	fields[KeyVersion] = r.format()
	fields[KeyID] = r.ID
	fields[KeyTime] = r.Time
	fields[KeyRank] = Rank(r.Label)
	fields[KeyAuthor] = AuthorHash(r.Author)
	fields[KeyEndorsed] = flag(r.Endorsed)
	fields[KeyDerived] = flag(derived)
	fields[KeyLineage] = ""
	fields[KeyQuarantine] = ""
	if r.Endorsed {
		fields[KeyAuthor] = NoAuthor
	}
	if derived || r.Lineage.Version != "" || r.Lineage.OldLineage != (OldLineage{}) {
		fields[KeyLineage] = marshal(r.Lineage)
	}
	if r.format() != OldFormat {
		fields[KeyOrder] = r.order()
	}
	if r.format() == ExpiringFormat {
		fields[KeyExpires] = r.Lineage.Expires
	}
	if hint := sourcesHint(r.Stamp); hint != nil {
		fields[KeySources] = hint
	}
	if len(r.Quarantine) > 0 {
		c.hold(fields, r.Stamp)
	}
	values, _ := c.signed(by, r.Text, fields, r.Metadata)
	fields[KeyDigest] = by.Sign(values)
}

// hold puts the label and rank aside, and leaves the lowest in their place.
func (c *Codec) hold(fields map[string]any, s Stamp) {
	ids := make([]any, len(s.Quarantine))
	for i, id := range s.Quarantine {
		ids[i] = id
	}
	flag := value.Object{"by": ids, "label": fields[c.Layout.Trust], "rank": fields[KeyRank]}
	if !s.OldFlag {
		flag["v"] = Format
	}
	fields[KeyQuarantine] = marshal(flag)
	fields[c.Layout.Trust] = string(trust.Untrusted)
	if fields[KeyRank] != nil {
		fields[KeyRank] = int64(0)
	}
}

func flag(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

func marshal[T Lineage | value.Object | rawObject](v T) string {
	data, _ := json.Marshal(v) // strings and normal values always marshal
	return string(data)
}
