package main

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"
	"unicode/utf8"
)

// eachRow streams CSV whose header has these columns. head is the start of r.
// A spreadsheet's separator depends on its language, so it is the one that finds them.
func eachRow(r io.Reader, head []byte, columns []string, f func(entry) error) error {
	if text := bytes.TrimSpace(head); bytes.Contains(text, []byte("\r")) && !bytes.Contains(text, []byte("\n")) {
		return wrong("the file's lines end in carriage returns alone: save it with line feeds")
	}
	for _, separator := range ",;\t" {
		header, _, _ := nextRow(newCSV(bytes.NewReader(head), separator))
		if !slices.ContainsFunc(columns, func(name string) bool { return column(header, name) < 0 }) {
			return readRows(newCSV(r, separator), f)
		}
	}
	first, _, _ := bytes.Cut(bytes.TrimSpace(head), []byte("\n"))
	return wrong("the file starts with %.64q: it must be JSON, or CSV whose first line must name the columns %s; remove any title or comment above that",
		bytes.TrimSpace(first), strings.Join(columns, " and "))
}

func newCSV(r io.Reader, separator rune) *csv.Reader {
	rows := csv.NewReader(r)
	rows.Comma, rows.FieldsPerRecord, rows.TrimLeadingSpace = separator, -1, separator != '\t'
	return rows
}

// nextRow returns the trimmed cells of the next row that has any. It leaves out
// the line with which Excel can name the separator.
func nextRow(rows *csv.Reader) ([]string, place, error) {
	for {
		row, err := rows.Read()
		if err != nil {
			return nil, place{}, err
		}
		for i := range row {
			row[i] = strings.TrimSpace(row[i])
		}
		if line, _ := rows.FieldPos(0); strings.Join(row, "") != "" && (line > 1 || !strings.HasPrefix(row[0], "sep=")) {
			return row, place{"line", line}, nil
		}
	}
}

func column(header []string, name string) int {
	return slices.IndexFunc(header, func(cell string) bool { return strings.EqualFold(cell, name) })
}

func readRows(rows *csv.Reader, f func(entry) error) error {
	var header []string
	for {
		row, at, err := nextRow(rows)
		all := strings.Join(row, ",")
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return wrong(`%w: put quotes around the whole cell, and write a quote inside it as ""`, err)
		case !utf8.ValidString(all):
			return wrong("%v: %w", at, errNotUTF8)
		case slices.Equal(row, header):
			return wrong("%v repeats the header: remove it", at)
		case header == nil:
			header = row
			for i, name := range header {
				if name != "" && column(header, name) != i {
					return wrong("%v names the column %.64q twice: remove one", at, name)
				}
			}
			continue
		}
		e := entry{place: at, bytes: len(all), cells: map[string]string{}}
		for i, cell := range row {
			switch {
			case cell == "":
			case i >= len(header):
				return wrong("%v has more columns than the header: put quotes around a cell that has a %q", at, rows.Comma)
			case header[i] == "":
				return wrong("%v has a value in column %d, which has no name: name it or remove it", at, i+1)
			default:
				e.cells[header[i]] = cell
			}
		}
		if err := f(e); err != nil {
			return err
		}
	}
}

// take removes and returns the cell of a column, whatever its letter case.
func (e entry) take(name string) string {
	for column, cell := range e.cells {
		if strings.EqualFold(column, name) {
			delete(e.cells, column)
			return cell
		}
	}
	return ""
}
