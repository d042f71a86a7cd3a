package archive

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/memgate/memgate/internal/stamp"
)

// maxLine is several times the largest record, with every character escaped.
const maxLine = 64 << 20

// Reader reads an export.
type Reader struct {
	lines  *bufio.Scanner
	keys   stamp.Keyring
	header header
	number int     // of the latest line
	found  int     // the lines after the header, less the last
	end    *totals // once it has been read
}

// An Item is a line that has a tier, a link, a root or a record, or the reason why it has none.
type Item struct {
	Line   int
	Bytes  int
	Tier   *Tier
	Link   *stamp.Link
	Root   *stamp.Root
	Record *Record
	Signer stamp.Signer // whose digest verified
	Err    error
}

// NewReader reads the header.
func NewReader(r io.Reader, keys stamp.Keyring) (*Reader, error) {
	in := &Reader{lines: bufio.NewScanner(r), keys: keys}
	in.lines.Buffer(nil, maxLine)
	first := bytes.TrimPrefix(in.next(), []byte("\uFEFF"))
	switch {
	case in.lines.Err() != nil:
		return nil, in.lines.Err()
	case json.Unmarshal(first, &in.header) != nil || in.header.Version == 0:
		return nil, errors.New("it does not start as an export does: give the file as Export wrote it, in UTF-8, or add other records with Put (memgate add --file)")
	case in.header.Version < 0 || in.header.Version > version:
		return nil, fmt.Errorf("it has version %d, and this memgate reads versions 1 to %d", in.header.Version, version)
	}
	return in, nil
}

// Distance returns the one that it was searched by, or "".
func (r *Reader) Distance() string { return r.header.Distance }

// Collection returns the name of the one that was exported.
func (r *Reader) Collection() string { return r.header.Collection }

// IsOld reports whether the export is of version 1, which has no links and no roots.
func (r *Reader) IsOld() bool { return r.header.Version == 1 }

// next returns the next line that is not blank, or nil.
func (r *Reader) next() []byte {
	for r.lines.Scan() {
		r.number++
		if len(bytes.TrimSpace(r.lines.Bytes())) > 0 {
			return r.lines.Bytes()
		}
	}
	return nil
}

// Items streams the lines. Call Err afterwards.
func (r *Reader) Items() iter.Seq[Item] {
	return func(yield func(Item) bool) {
		for data := r.next(); data != nil; data = r.next() {
			item := Item{Line: r.number, Bytes: len(data)}
			item.Err = r.parse(data, &item)
			if item.Err == nil && item.Tier == nil && item.Link == nil && item.Root == nil && item.Record == nil {
				continue
			}
			r.found++
			if !yield(item) {
				return
			}
		}
	}
}

func (r *Reader) parse(data []byte, item *Item) error {
	var l line
	if err := json.Unmarshal(data, &l); err != nil {
		return fmt.Errorf("it is damaged: %w", err)
	}
	var known bool
	item.Signer, known = r.keys.Named(l.Digest)
	switch {
	case r.keys.Lacks(l.Digest):
		return errors.New("it is sealed with a key that this store lacks: add that key to Options.SealKeys")
	case !known || !item.Signer.Verify(l.Digest, r.header.signed(l)):
		return errors.New("it was changed after the export")
	case l.Tier != nil:
		item.Tier = &Tier{}
		return json.Unmarshal(l.Tier, item.Tier)
	case l.Link != nil:
		return json.Unmarshal(l.Link, &item.Link)
	case l.Root != nil:
		return json.Unmarshal(l.Root, &item.Root)
	case l.Record == nil:
		return json.Unmarshal(l.End, &r.end)
	}
	var in record
	if err := json.Unmarshal(l.Record, &in); err != nil {
		return err
	}
	item.Record = &Record{At: in.At, Vector: l.Vector, Rank: in.Rank, Stored: stamp.Stored{
		State: stamp.State(max(slices.Index(states, in.State), int(stamp.Broken))),
		Record: stamp.Record{ID: in.ID, Text: in.Text, Metadata: in.Metadata, Model: in.Model, Stamp: stamp.Stamp{
			Label: in.Label, Origin: in.Origin, Author: in.Author, Time: in.Time, Endorsed: in.Endorsed, Lineage: in.Lineage, Quarantine: in.Quarantine,
		}},
	}}
	return nil
}

// Err says why what has been read is not the whole export, if it is not.
func (r *Reader) Err() error {
	switch {
	case r.lines.Err() != nil:
		return fmt.Errorf("reading stopped after line %d: %w", r.number, r.lines.Err())
	case r.end == nil:
		return fmt.Errorf("the file ends at line %d with no last line that verifies, so it may be cut short: copy or export it again", r.number)
	case r.found != r.end.Tiers+r.end.Lineage+r.end.Records:
		return fmt.Errorf("the export had %d lines between its first and its last, and the file has %d", r.end.Tiers+r.end.Lineage+r.end.Records, r.found)
	}
	return nil
}
