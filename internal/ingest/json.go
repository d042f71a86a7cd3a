package ingest

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"

	"github.com/memgate/memgate/internal/value"
)

const maxLineBytes = 16 << 20

// An object is one entry of a JSON file.
type object struct {
	place
	data []byte
}

func eachLine(r io.Reader, f func(object) error) error {
	const form = "each line, ended by a line feed, must be one JSON object"
	scanner := bufio.NewScanner(r)
	scanner.Buffer(nil, maxLineBytes)
	at := place{"line", 1}
	for ; scanner.Scan(); at.number++ {
		data := bytes.TrimSpace(scanner.Bytes())
		if len(data) == 0 {
			continue
		}
		if data[0] != '{' {
			return invalid("%v: it starts with %.10q: %s", at, data, form)
		}
		if err := json.Unmarshal(data, new(json.RawMessage)); err != nil {
			return invalid("%v: %w: %s", at, err, form)
		}
		if err := f(object{at, data}); err != nil {
			return err
		}
	}
	if errors.Is(scanner.Err(), bufio.ErrTooLong) {
		return invalid("%v is past the limit of 16 MiB", at)
	}
	return scanner.Err()
}

// eachIndented reads objects that each span lines, as jq and editors print them.
func eachIndented(r io.Reader, f func(object) error) error {
	dec := json.NewDecoder(r)
	for at := (place{"object", 1}); ; at.number++ {
		var data json.RawMessage
		switch err := dec.Decode(&data); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return invalid("%v: %w: the file must be JSON objects, with no commas between them", at, err)
		case data[0] != '{':
			return invalid("%v is %.20q, which is not a JSON object", at, data)
		}
		if err := f(object{at, data}); err != nil {
			return err
		}
	}
}

func eachItem(r io.Reader, f func(object) error) error {
	const form = "the file must be one JSON array of objects"
	dec := json.NewDecoder(r)
	if _, err := dec.Token(); err != nil {
		return invalid("%w: %s", err, form)
	}
	at := place{"item", 1}
	for ; dec.More(); at.number++ {
		var data json.RawMessage
		if err := dec.Decode(&data); err != nil {
			return invalid("%v: %w: %s", at, err, form)
		}
		if data[0] != '{' {
			return invalid("%v is %.20q: %s", at, data, form)
		}
		if err := f(object{at, data}); err != nil {
			return err
		}
	}
	if _, err := dec.Token(); err != nil {
		return invalid("the array does not end after item %d, so the file may be cut short: %w", at.number-1, err)
	}
	if _, err := dec.Token(); !errors.Is(err, io.EOF) {
		return invalid("there is more after the array: %s", form)
	}
	return nil
}

// ParseObject reads a JSON object from a cell or a flag.
func ParseObject(text string) (map[string]any, error) {
	var parsed value.Object
	if err := json.Unmarshal([]byte(text), &parsed); err != nil || parsed == nil {
		return nil, errors.New(`write it as a JSON object, such as {"tenant": "acme"}`)
	}
	return parsed, nil
}

// ParseVector reads a JSON array of numbers.
func ParseVector(text string) ([]float32, error) {
	var numbers []*float32 // a null would otherwise read as zero
	wrongVector := errors.New("the vector is not a JSON array of numbers, such as [0.1, 0.2]")
	if json.Unmarshal([]byte(text), &numbers) != nil || len(numbers) == 0 {
		return nil, wrongVector
	}
	v := make([]float32, len(numbers))
	for i, n := range numbers {
		if n == nil {
			return nil, wrongVector
		}
		v[i] = *n
	}
	return v, nil
}
