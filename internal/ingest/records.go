package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/trust"
)

// A line is one record of a file.
type line struct {
	memgate.Record
	place
	bytes   int
	claimed trust.Level // the trust that the file gives it, if any
}

// fields are what an entry says of its record.
type fields struct {
	ID       json.RawMessage
	Text     string
	Vector   json.RawMessage
	Metadata map[string]any
	// What --json prints besides, so that its output can be added again.
	Trust                                      *string
	Origin, Author                             string
	Score, Reason, Time, Label, Sources, Holds json.RawMessage
}

func parseLine(e entry) (l line, err error) {
	var in fields
	if e.object != nil {
		err = in.fromJSON(e.object)
	} else {
		err = in.fromCells(e)
	}
	if err == nil {
		l, err = in.line()
	}
	if l.place, l.bytes = e.place, e.bytes; err != nil {
		return l, wrong("%v: %w", e.place, err)
	}
	return l, nil
}

func (in *fields) fromJSON(data []byte) error {
	const known = "the fields are id, text, vector and metadata"
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	dec.DisallowUnknownFields()
	if err := dec.Decode(in); err != nil {
		return fmt.Errorf("%w; %s", err, known)
	}
	if in.Reason == nil && len(in.Time)+len(in.Label)+len(in.Sources)+len(in.Holds) > 0 { // so they are not from --json
		return errors.New("put its time, label, sources or holds in metadata; " + known)
	}
	return nil
}

// fromCells makes metadata of the other columns. It stays text, since only the
// spreadsheet knows what 1.234 or 01/02 means.
func (in *fields) fromCells(e entry) (err error) {
	in.ID, _ = json.Marshal(e.take("id")) // a string always marshals
	in.Text, in.Origin, in.Author, in.Metadata = e.take("text"), e.take("origin"), e.take("author"), map[string]any{}
	if cell := e.take("vector"); cell != "" {
		in.Vector = json.RawMessage(cell)
	}
	if cell := e.take("trust"); cell != "" {
		in.Trust = &cell
	}
	if cell := e.take("metadata"); cell != "" {
		if in.Metadata, err = parseObject(cell); err != nil {
			return fmt.Errorf("the metadata: %w", err)
		}
	}
	for column, cell := range e.cells {
		if _, taken := in.Metadata[column]; taken {
			return fmt.Errorf("%.64q is both a column and a key of the metadata: remove one", column)
		}
		in.Metadata[column] = cell
	}
	return nil
}

func (in *fields) line() (l line, err error) {
	l.Record = memgate.Record{Text: in.Text, Metadata: in.Metadata, Origin: in.Origin}
	if l.Text == "" {
		return l, errors.New("it has no text")
	}
	if in.ID != nil && json.Unmarshal(in.ID, &l.ID) != nil {
		if l.ID = string(in.ID); len(bytes.Trim(in.ID, "0123456789")) > 0 {
			return l, errors.New("its id is neither text nor a whole number")
		}
	}
	// As a source, what the file says of itself can only lower it.
	source := memgate.Hit{Trust: trust.System, Provenance: memgate.Provenance{Author: in.Author}}
	if in.Trust != nil {
		if l.claimed, err = trust.Parse(*in.Trust); err != nil {
			return l, err
		}
		source.Trust = l.claimed
	}
	l.Sources = []memgate.Hit{source}
	if in.Vector != nil && string(in.Vector) != "null" {
		l.Vector, err = parseVector(string(in.Vector))
	}
	return l, err
}
