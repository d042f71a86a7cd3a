package ingest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/policy"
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
	ID   json.RawMessage
	Text string
	// PageContent is the text in a LangChain document, which also has a Type.
	PageContent string `json:"page_content"`
	Type        string
	Vector      json.RawMessage
	Metadata    map[string]any
	// What --json prints besides, so that its output can be added again.
	Trust                                      *string
	Origin, Author                             string
	Score, Reason, Time, Label, Sources, Holds json.RawMessage
	Version, Expires                           json.RawMessage
}

// eachRecord streams a file of records, up to the first error.
func eachRecord(r io.Reader, f func(line) error) error {
	take := func(in fields, at place, size int) error {
		l, err := in.line()
		if err != nil {
			return invalid("%v: %w", at, err)
		}
		l.place = at
		l.bytes = size
		return f(l)
	}
	onObject := func(o object) error {
		var in fields
		if err := in.fromJSON(o.data); err != nil {
			return invalid("%v: %w", o.place, err)
		}
		return take(in, o.place, len(o.data))
	}
	onRow := func(r row) error {
		var in fields
		if err := in.fromRow(r); err != nil {
			return invalid("%v: %w", r.place, err)
		}
		return take(in, r.place, r.bytes)
	}
	return eachEntry(r, []string{"text"}, onObject, onRow)
}

func (in *fields) fromJSON(data []byte) error {
	const known = "the fields are id, text, vector and metadata"
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	dec.DisallowUnknownFields()
	if err := dec.Decode(in); err != nil {
		return fmt.Errorf("%w; %s", err, known)
	}
	if in.Type != "" && in.Type != "Document" {
		return errors.New("put its type in metadata; " + known)
	}
	if in.Reason == nil && in.Expires != nil {
		return errors.New("give an expiry with --expires, or put the field in metadata, where it sets none; " + known)
	}
	if in.Reason == nil && len(in.Version)+len(in.Time)+len(in.Label)+len(in.Sources)+len(in.Holds) > 0 { // so they are not from --json
		return errors.New("put its version, time, label, sources or holds in metadata; " + known)
	}
	return nil
}

// fromRow makes metadata of the other columns. It stays text, since only the
// spreadsheet knows what 1.234 or 01/02 means.
func (in *fields) fromRow(r row) error {
	in.ID, _ = json.Marshal(r.take("id")) // a string always marshals
	in.Text = r.take("text")
	if in.Text == "" {
		in.Text = r.take("page_content")
	}
	in.Origin = r.take("origin")
	in.Author = r.take("author")
	vector := r.take("vector")
	claim := r.take("trust")
	metadata := r.take("metadata")

	if vector != "" {
		in.Vector = json.RawMessage(vector)
	}
	if claim != "" {
		in.Trust = &claim
	}
	var err error
	in.Metadata, err = ParseObject(cmp.Or(metadata, "{}"))
	if err != nil {
		return fmt.Errorf("the metadata: %w", err)
	}
	for column, cell := range r.cells {
		if _, taken := in.Metadata[column]; taken {
			return fmt.Errorf("%.64q is both a column and a key of the metadata: remove one", column)
		}
		in.Metadata[column] = cell
	}
	return nil
}

func (in *fields) line() (line, error) {
	if in.Text != "" && in.PageContent != "" {
		return line{}, errors.New("it has both text and page_content: remove one")
	}
	in.Text = cmp.Or(in.Text, in.PageContent)
	if in.Text == "" {
		return line{}, errors.New("it has no text")
	}
	id, err := parseID(in.ID)
	if err != nil {
		return line{}, err
	}
	l := line{Record: memgate.Record{ID: id, Text: in.Text, Metadata: in.Metadata, Origin: in.Origin}}

	if in.Expires != nil && json.Unmarshal(in.Expires, &l.Expires) != nil {
		return line{}, errors.New("its expires is not a time such as 2026-01-31T09:00:00Z")
	}

	// The trust and the author that the file gives become a source of the record.
	source := memgate.Hit{Trust: trust.System, Provenance: memgate.Provenance{Author: in.Author}}
	if in.Trust != nil {
		l.claimed, err = trust.Parse(*in.Trust)
		if err != nil {
			return line{}, err
		}
		source.Trust = policy.Claimed(l.claimed, source.Trust)
	}
	l.Sources = []memgate.Hit{source}

	if in.Vector != nil && string(in.Vector) != "null" {
		l.Vector, err = ParseVector(string(in.Vector))
	}
	return l, err
}

// parseID returns "" for an id that is left out or null.
func parseID(data json.RawMessage) (string, error) {
	var id string
	if data == nil || json.Unmarshal(data, &id) == nil {
		return id, nil
	}
	if len(bytes.Trim(data, "0123456789")) > 0 {
		return "", errors.New("its id is neither text nor a whole number")
	}
	return string(data), nil
}
