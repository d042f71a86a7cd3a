package ingest

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"
	"unicode/utf8"
)

// A row is one entry of a CSV file.
type row struct {
	place
	bytes int
	cells map[string]string // by their column's name, less the empty ones
}

// eachRow streams CSV whose header has these columns. head is the start of r.
// A spreadsheet's separator depends on its language, so it is the one that finds them.
func eachRow(r io.Reader, head []byte, columns []string, f func(row) error) error {
	if text := bytes.TrimSpace(head); bytes.Contains(text, []byte("\r")) && !bytes.Contains(text, []byte("\n")) {
		return invalid("the file's lines end in carriage returns alone: save it with line feeds")
	}
	for _, separator := range ",;\t" {
		header, _, _ := nextRow(newCSV(bytes.NewReader(head), separator))
		if i := column(header, "page_content"); i >= 0 { // LangChain's name
			header[i] = "text"
		}
		if !slices.ContainsFunc(columns, func(name string) bool { return column(header, name) < 0 }) {
			return readRows(newCSV(r, separator), f)
		}
	}
	first, _, _ := bytes.Cut(bytes.TrimSpace(head), []byte("\n"))
	return invalid("the file starts with %.64q: it must be JSON, or CSV whose first line must name the columns %s; remove any title or comment above that",
		bytes.TrimSpace(first), strings.Join(columns, " and "))
}

func newCSV(r io.Reader, separator rune) *csv.Reader {
	rows := csv.NewReader(r)
	rows.Comma = separator
	rows.FieldsPerRecord = -1
	rows.TrimLeadingSpace = separator != '\t'
	return rows
}

// nextRow returns the trimmed cells of the next row that has any. It leaves out
// the line with which Excel can name the separator.
func nextRow(rows *csv.Reader) ([]string, place, error) {
	for {
		cells, err := rows.Read()
		if err != nil {
			return nil, place{}, err
		}
		for i := range cells {
			cells[i] = strings.TrimSpace(cells[i])
		}
		line, _ := rows.FieldPos(0)
		blank := strings.Join(cells, "") == ""
		namesSeparator := line == 1 && strings.HasPrefix(cells[0], "sep=")
		if !blank && !namesSeparator {
			return cells, place{"line", line}, nil
		}
	}
}

func column(header []string, name string) int {
	return slices.IndexFunc(header, func(cell string) bool { return strings.EqualFold(cell, name) })
}

func readRows(rows *csv.Reader, f func(row) error) error {
	var header []string
	for {
		cells, at, err := nextRow(rows)
		all := strings.Join(cells, ",")
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return invalid(`%w: put quotes around the whole cell, and write a quote inside it as ""`, err)
		case !utf8.ValidString(all):
			return invalid("%v: %w", at, errNotUTF8)
		case slices.Equal(cells, header):
			return invalid("%v repeats the header: remove it", at)
		case header == nil:
			header = cells
			if err := checkHeader(header, at); err != nil {
				return err
			}
			continue
		}
		r := row{place: at, bytes: len(all), cells: map[string]string{}}
		for i, cell := range cells {
			switch {
			case cell == "":
			case i >= len(header):
				return invalid("%v has more columns than the header: put quotes around a cell that has a %q", at, rows.Comma)
			case header[i] == "" && i == 0 && strings.Trim(cell, "0123456789") == "": // the index that pandas writes
			case header[i] == "":
				return invalid("%v has a value in column %d, which has no name: name it or remove it", at, i+1)
			default:
				r.cells[header[i]] = cell
			}
		}
		if err := f(r); err != nil {
			return err
		}
	}
}

func checkHeader(header []string, at place) error {
	for i, name := range header {
		if name != "" && column(header, name) != i {
			return invalid("%v names the column %.64q twice: remove one", at, name)
		}
	}
	return nil
}

// take removes and returns the cell of a column, whatever its letter case.
func (r row) take(name string) string {
	for column, cell := range r.cells {
		if strings.EqualFold(column, name) {
			delete(r.cells, column)
			return cell
		}
	}
	return ""
}
