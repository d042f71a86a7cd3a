package memgate

import (
	"cmp"
	"context"
	"fmt"

	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/value"
)

// A draft is a record that has been checked and copied, and not yet stamped.
type draft struct {
	Record
	rowID string
	fresh bool // its id was generated
}

func recordError(i int, id string, err error) error {
	return fmt.Errorf("record %d (id %.64q): %w", i, id, err)
}

// drafts validates a batch whole, with no I/O.
func (h handle) drafts(records []Record, ids []string) ([]draft, error) {
	drafts := make([]draft, len(records))
	first := make(map[string]int, len(records))
	for i, r := range records {
		d := draft{Record: r, fresh: r.ID == ""}
		d.ID, d.Origin = ids[i], cmp.Or(h.scope.Origin, r.Origin)
		if err := h.checkDraft(&d); err != nil {
			return nil, recordError(i, d.ID, err)
		}
		d.rowID = h.codec.RowID(d.ID)
		if earlier, twice := first[d.rowID]; twice {
			return nil, recordError(i, d.ID, invalid("its id is a duplicate of record %d's", earlier))
		}
		first[d.rowID], drafts[i] = i, d
	}
	_, err := h.checkVectors(drafts)
	return drafts, err
}

func (h handle) checkDraft(d *draft) error {
	err := cmp.Or(
		checkName("the id", d.ID),
		checkText("the text", d.Text, maxTextBytes),
		checkText("the origin", d.Origin, maxNameBytes),
		checkOptionalLevel("Trust", d.Trust),
		checkSources(d.Sources),
	)
	if err != nil {
		return err
	}
	if d.Metadata, err = value.Metadata(d.Metadata); err != nil {
		return invalid("metadata: %w", err)
	}
	for key := range d.Metadata {
		if h.codec.Reserved(key) {
			return invalid("metadata key %.64q is reserved", key)
		}
	}
	for _, defaults := range []map[string]string{h.scope.Metadata, h.codec.Layout.Defaults} {
		for key, v := range defaults {
			if _, set := d.Metadata[key]; !set {
				d.Metadata[key] = v
			}
		}
	}
	if len(d.Vector) == 0 && h.opts.Embedder == nil && !h.keywords() {
		return errNoVector
	}
	return nil
}

// checkVectors checks the vectors that drafts have, and returns their dimension.
func (c *core) checkVectors(drafts []draft) (int, error) {
	known, dimension := int(c.dimension.Load()), 0
	for i, d := range drafts {
		if len(d.Vector) == 0 {
			continue
		}
		if err := checkVector(d.Vector, cmp.Or(known, dimension)); err != nil {
			return 0, recordError(i, d.ID, err)
		}
		dimension = len(d.Vector)
	}
	return dimension, nil
}

// embed gives every draft a vector, if there is an embedder.
func (c *core) embed(ctx context.Context, drafts []draft) error {
	var bare []int
	var texts []string
	for i, d := range drafts {
		if len(d.Vector) == 0 && c.opts.Embedder != nil {
			bare, texts = append(bare, i), append(texts, d.Text)
		}
	}
	if len(bare) == 0 {
		return nil
	}
	vectors, err := c.opts.Embedder.EmbedDocuments(ctx, texts)
	if err == nil && len(vectors) != len(texts) {
		err = fmt.Errorf("%d vectors came back for %d texts", len(vectors), len(texts))
	}
	if err != nil {
		return backend.Typed(ctx, fmt.Errorf("embedder: %w", err))
	}
	for n, i := range bare {
		if drafts[i].Vector = vectors[n]; len(vectors[n]) == 0 {
			return recordError(i, drafts[i].ID, fmt.Errorf("%w: embedder: the vector is empty", ErrUnavailable))
		}
	}
	return nil
}
