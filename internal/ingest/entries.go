package ingest

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/memgate/memgate/internal/plain"
)

var errNotUTF8 = errors.New("it is not UTF-8: save the file as UTF-8")

// A place is where an entry is in its file: a line, or an item of an array.
type place struct {
	unit   string
	number int
}

func (p place) String() string { return fmt.Sprintf("%s %d", p.unit, p.number) }

// eachEntry streams a file up to the first error. It calls onObject for each entry
// of JSON Lines, indented objects or a JSON array, and onRow for each of CSV whose header has these columns.
func eachEntry(r io.Reader, columns []string, onObject func(object) error, onRow func(row) error) error {
	const lookAhead = 64 << 10
	in := bufio.NewReaderSize(plain.Text(r), lookAhead)
	head, _ := in.Peek(lookAhead) // the next read repeats any error

	entries := 0
	takeObject := func(o object) error {
		entries++
		if !utf8.Valid(o.data) {
			return invalid("%v: %w", o.place, errNotUTF8)
		}
		return onObject(o)
	}
	takeRow := func(r row) error {
		entries++
		return onRow(r)
	}

	var err error
	start := bytes.TrimSpace(head)
	firstLine, _, _ := bytes.Cut(start, []byte("\n"))
	switch {
	case bytes.IndexByte(head, 0) >= 0:
		return invalid("the file has a NUL byte, so it is not UTF-8 text: save it as CSV or JSON, in UTF-8")
	case string(bytes.TrimSpace(firstLine)) == "{":
		err = eachIndented(in, takeObject)
	case len(start) == 0 || start[0] == '{':
		err = eachLine(in, takeObject)
	case start[0] == '[':
		err = eachItem(in, takeObject)
	default:
		err = eachRow(in, head, columns, takeRow)
	}
	if err == nil && entries == 0 {
		return invalid("the file has no records")
	}
	return err
}
