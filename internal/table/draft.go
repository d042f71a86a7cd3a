package table

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/trust"
)

// A Draft is a record on its way in, before it is stamped. Its first fields are memgate.Record's.
type Draft struct {
	ID, Text string
	Vector   []float32
	Metadata map[string]any
	Trust    trust.Level
	Origin   string
	Sources  []policy.Citation
	Expires  time.Time

	Generated bool   // memgate made its id
	Edited    bool   // it came with the vector of the text that it replaces
	RowID     string // set by CheckDraft
	Model     string // that made its vector, if that is known
}

// CheckDraft checks all of d but its vector, with no I/O. It gives d a copy of
// its metadata, with what the view and the layout add.
func (h Handle) CheckDraft(d *Draft) (err error) {
	err = cmp.Or(
		CheckName("the id", d.ID),
		CheckText("the text", d.Text, MaxTextBytes),
		CheckText("the origin", d.Origin, MaxNameBytes),
		CheckOptionalLevel("Trust", d.Trust),
		checkSources(d.Sources),
		checkExpiry(d.Expires),
	)
	if err != nil {
		return err
	}
	d.RowID = h.Codec.RowID(d.ID)
	d.Metadata, err = h.CheckMetadata(d.Metadata)
	if err != nil {
		return err
	}
	for _, defaults := range []map[string]string{h.View.Metadata, h.Codec.Layout.Defaults} {
		for key, v := range defaults {
			if _, set := d.Metadata[key]; !set {
				d.Metadata[key] = v
			}
		}
	}
	if d.Edited && h.Embedder == nil {
		return Invalid("its text has changed and its vector has not: give it the new text's vector, or set Options.Embedder")
	}
	if len(d.Vector) == 0 && h.Embedder == nil && !h.Keywords() {
		return ErrNoVector
	}
	return nil
}

// CheckVectors checks the vectors that drafts have, and returns their dimension.
func (t *Table) CheckVectors(ctx context.Context, drafts []Draft) (dimension int, _ error) {
	for i, d := range drafts {
		if len(d.Vector) == 0 {
			continue
		}
		if dimension == 0 {
			dimension = t.DimensionFor(ctx, d.Vector)
		}
		if err := CheckVector(d.Vector, dimension); err != nil {
			return 0, t.RecordError(i, d.ID, err)
		}
		dimension = len(d.Vector)
	}
	return dimension, nil
}

// Embedder is memgate.Embedder, but names a text that is at fault with a [TextError].
type Embedder interface {
	EmbedDocuments(ctx context.Context, texts []string) ([][]float32, error)
	EmbedQuery(ctx context.Context, text string) ([]float32, error)
}

// TextError is an embedder's failure on the text at Index, which is one of those that it was given.
type TextError struct {
	Index int
	Err   error
}

func (e *TextError) Error() string { return e.Err.Error() }

// EmbedderError returns an embedder's err as the error of the call.
func EmbedderError(ctx context.Context, err error) error {
	return backend.Typed(ctx, fmt.Errorf("embedder: %w", err))
}

// Embed gives every draft a vector, if there is an embedder.
func (t *Table) Embed(ctx context.Context, drafts []Draft) error {
	if t.Embedder == nil {
		return nil
	}
	var missing []int
	var texts []string
	for i, d := range drafts {
		if len(d.Vector) == 0 {
			missing = append(missing, i)
			texts = append(texts, d.Text)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	if err := t.Agree(ctx); err != nil {
		return err
	}
	vectors, err := t.Embedder.EmbedDocuments(ctx, texts)
	if at, named := errors.AsType[*TextError](err); named {
		i := missing[at.Index]
		return t.RecordError(i, drafts[i].ID, EmbedderError(ctx, at.Err))
	}
	if err != nil {
		return EmbedderError(ctx, err)
	}
	if len(vectors) != len(texts) {
		return EmbedderError(ctx, fmt.Errorf("%d vectors came back for %d texts", len(vectors), len(texts)))
	}
	for n, i := range missing {
		if len(vectors[n]) == 0 {
			return fmt.Errorf("%w: embedder: the vector for %.64q is empty", driver.ErrUnavailable, drafts[i].ID)
		}
		drafts[i].Vector, drafts[i].Model = vectors[n], t.Model
	}
	return nil
}
