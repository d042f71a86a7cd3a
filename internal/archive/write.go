package archive

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"

	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/internal/uuid"
)

// Writer writes an export.
type Writer struct {
	out    *bufio.Writer
	lines  *json.Encoder
	header header
	totals totals
}

// NewWriter starts an export of the named collection.
func NewWriter(w io.Writer, collection, distance string) (*Writer, error) {
	out := bufio.NewWriter(w)
	e := &Writer{out: out, lines: json.NewEncoder(out), header: header{version, uuid.New(), collection, distance}}
	return e, e.lines.Encode(e.header)
}

func (w *Writer) write(l line, by stamp.Signer) error {
	l.Digest = by.Sign(w.header.signed(l))
	return w.lines.Encode(l)
}

// Tier writes a tier. They come before the records.
func (w *Writer) Tier(t Tier, by stamp.Signer) error {
	data, _ := json.Marshal(t) // strings always marshal
	w.totals.Tiers++
	return w.write(line{Tier: data}, by)
}

// Link writes a link. It comes before the records that need it.
func (w *Writer) Link(l stamp.Link, by stamp.Signer) error {
	data, _ := json.Marshal(l) // strings and integers always marshal
	w.totals.Lineage++
	return w.write(line{Link: data}, by)
}

// Root writes where a quarantine starts. It comes before the records that it reaches.
func (w *Writer) Root(r stamp.Root, by stamp.Signer) error {
	w.totals.Lineage++
	return w.write(line{Root: []byte(r.String())}, by)
}

// Record writes a record.
func (w *Writer) Record(r Record, by stamp.Signer) error {
	data, err := json.Marshal(record{
		ID: r.ID, At: r.At, Text: r.Text, Metadata: r.Metadata, Rank: r.Rank, State: states[r.State], Label: r.Label, Origin: r.Origin,
		Author: r.Author, Time: r.Time, Endorsed: r.Endorsed, Lineage: r.Lineage, Quarantine: r.Quarantine, Model: r.Model,
	})
	if err == nil {
		err = w.write(line{Record: data, Vector: r.Vector}, by)
	}
	if err != nil {
		return fmt.Errorf("record %.64q: %w", r.ID, err)
	}
	w.totals.Records++
	return nil
}

// End writes the line without which the export reads as cut short.
func (w *Writer) End(by stamp.Signer) error {
	data, _ := json.Marshal(w.totals) // integers always marshal
	if err := w.write(line{End: data}, by); err != nil {
		return err
	}
	return w.out.Flush()
}
