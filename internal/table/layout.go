package table

import (
	"fmt"
	"maps"
	"slices"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/layouts"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
)

// RefuseStamps returns an error if the layout is so wrong that even deleting a
// row, or changing its stamp, could do harm.
func (t *Table) RefuseStamps() error {
	if t.fit.AllowsStamps() {
		return nil
	}
	return t.misfit
}

// RefuseContent is RefuseStamps for a change that writes text or metadata. drafts
// are its whole records, if it has any.
func (t *Table) RefuseContent(drafts []Draft) error {
	// LlamaIndex's own records bring their node, as they do through the gateway.
	lacksNode := func(d Draft) bool { return d.Metadata[layouts.NodeContent] == nil }
	if t.fit.AllowsContent(len(drafts) > 0 && !slices.ContainsFunc(drafts, lacksNode)) {
		return nil
	}
	return t.misfit
}

// checkLayout compares the layout with the collection's first rows. It refuses
// one that cannot read them, and makes harmless one that would misread them.
func (t *Table) checkLayout(sample []driver.Row) error {
	preset := layouts.Fitting(t.Info.Name, sample)
	advice := "set Options.Layout to fit them"
	if preset != "" {
		advice = fmt.Sprintf("the rows look like %[1]s's: set Options.Layout to that preset, or use --layout %[1]s", preset)
	}
	if problem := t.unreadable(sample); problem != "" && preset == "" && t.Codec.Layout.Text == layouts.ChromaDocument {
		t.Warn("the first rows have no document, as those of images do: if their text is in the metadata, name its key in Layout.Text, as with --layout text=KEY")
	} else if problem != "" {
		return Invalid("wrong layout: %s; %s", problem, advice)
	}

	other := layouts.Of(t.Info.Name)[preset]
	if preset == "" || !layouts.Most(sample, func(row driver.Row) bool { return t.belongsTo(other, row) }) {
		return nil
	}
	t.fit, t.misfit = policy.OtherLibrary, Invalid("wrong layout: %s", advice)
	effect := "new records are refused unless they bring its node"
	if other.Metadata != t.Codec.Layout.Metadata {
		t.fit = policy.LabelsElsewhere
		effect = "legacy records rank untrusted, and every change is refused"
	}
	t.Rules = t.Rules.Under(t.fit)
	t.Logger.Warn("memgate: wrong layout, so "+effect+"; "+advice, "collection", t.Name)
	return nil
}

// belongsTo reports whether row was written under other, in a way that the
// store's own layout gets wrong.
func (t *Table) belongsTo(other driver.Layout, row driver.Row) bool {
	own, given := t.Codec.Layout, t.GivenLayout
	switch {
	case !layouts.Marked(other, row.Fields):
		return false
	case other.Library == layouts.LlamaIndex:
		return own.Library != other.Library
	case other.Library == "" && (given.Text != "" || given.Metadata != ""):
		return false // the object may be one key of flat metadata, as the caller says
	}
	// A row that was written under this layout can have any keys, even a stranger's choice.
	return own.Metadata != other.Metadata && t.Codec.Decode(row).State != stamp.Intact
}

// unreadable says what is wrong if the layout finds no text, or no metadata, in
// rows that hold something else.
func (t *Table) unreadable(rows []driver.Row) string {
	l := t.Codec.Layout
	text, metadata := false, l.Metadata == ""
	seen := map[string]bool{}
	for _, row := range rows {
		if t.Codec.Decode(row).State == stamp.Intact {
			return ""
		}
		_, isText := row.Fields[l.Text].(string)
		_, isObject := row.Fields[l.Metadata].(map[string]any)
		text, metadata = text || isText, metadata || isObject
		for key := range row.Fields {
			seen[key] = true
		}
	}
	keys := slices.Sorted(maps.Keys(seen))
	unexplained := slices.ContainsFunc(keys, func(key string) bool {
		return key != l.Text && key != l.Metadata && (l.Metadata != "" || !t.Codec.Reserved(key))
	})
	switch {
	case unexplained && !text:
		return fmt.Sprintf("no row has text in %q, and the keys seen are %.64q", l.Text, keys)
	case unexplained && !metadata:
		return fmt.Sprintf("no row has an object in %q, and the keys seen are %.64q", l.Metadata, keys)
	}
	return ""
}
