package ingest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/trust"
)

// A recorder is a store that accepts every batch, and ranks every record trusted.
type recorder struct {
	memgate.TrustAwareStore
	batches [][]memgate.Record
}

func (r *recorder) Put(_ context.Context, records ...memgate.Record) (ids []string, _ error) {
	r.batches = append(r.batches, records)
	for _, record := range records {
		ids = append(ids, record.ID)
	}
	return ids, nil
}

func (r *recorder) Get(_ context.Context, _ memgate.Selection, ids ...string) (hits []memgate.Hit, _ error) {
	for _, id := range ids {
		hits = append(hits, memgate.Hit{ID: id, Trust: trust.Trusted})
	}
	return hits, nil
}

// check returns the batches that a loader finds in a pipe that holds text.
func check(t *testing.T, text string, given memgate.Record) ([][]memgate.Record, error) {
	var store recorder
	err := WithSeekable(t.Context(), strings.NewReader(text), func(file *os.File) error {
		loader, err := NewLoader(file, given, NewResumePoint())
		must.Succeed(t, err)
		return loader.Check(t.Context(), &store)
	})
	return store.batches, err
}

func expectRecords(t *testing.T, text string, given memgate.Record, want string) {
	t.Helper()
	batches, err := check(t, text, given)
	must.Succeed(t, err)
	var got []string
	for _, r := range batches[0] {
		got = append(got, fmt.Sprintf("%s %q %v %v", r.ID, r.Text, r.Metadata, r.Vector))
	}
	if strings.Join(got, "; ") != want {
		t.Errorf("%q gave %s", text, got)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = `{"id":"a","text":"café","metadata":{"n":1}}` + "\n" + `{"id":7,"text":"b","vector":[1,2]}` + "\n"
	utf16LE := "\xff\xfe"
	for _, unit := range utf16.Encode([]rune(clean)) {
		utf16LE += string([]byte{byte(unit & 0xff), byte(unit >> 8)})
	}
	for _, file := range []string{clean, "\ufeff" + clean, strings.ReplaceAll(clean, "\n", " \r\n\r\n"), strings.TrimSpace(clean), utf16LE} {
		expectRecords(t, file, memgate.Record{}, `a "café" map[n:1] []; 7 "b" map[] [1 2]`)
	}
}

func TestEveryFormOfFileGivesTheSameRecords(t *testing.T) {
	given := memgate.Record{Metadata: map[string]any{"Year": "none"}}
	for _, file := range []string{
		`{"id":"a","text":"one, \"two\"\nthree","metadata":{"Year":"2026"}}` + "\n" + `{"id":7,"text":"café"}`,
		"[\n" + `{"id":"a","text":"one, \"two\"\nthree","metadata":{"Year":"2026"}},` + "\n" + `{"id":7,"text":"café"}]`,
		"id,text,Year\na,\"one, \"\"two\"\"\nthree\",2026\n7,café,\n",
		"\ufeffsep=;\r\n ID ;Text;Year;;\r\n;;;;\r\na;\"one, \"\"two\"\"\r\nthree\";2026;;\r\n7;café\r\n",
		"text\tmetadata\tid\n\"one, \"\"two\"\"\nthree\"\t\"{\"\"Year\"\":\"\"2026\"\"}\"\ta\ncafé\t\t7",
	} {
		expectRecords(t, file, given, `a "one, \"two\"\nthree" map[Year:2026] []; 7 "café" map[Year:none] []`)
	}
}

func TestAnAmbiguousFileNamesItsCause(t *testing.T) {
	for file, want := range map[string]string{
		"Notes for March\nid,text\na,b": "first line must name the columns text",
		"id,text\na,one, two":           "line 2 has more columns",
		"id,text\na,\"one\nb,two":       "line 2",
		",text\nx,one":                  "column 1, which has no name",
		"text,Text\na,b":                "twice",
		"id,text\na,b\nid,text\nc,d":    "line 3 repeats the header",
		"id,text\na,caf\xe9":            "line 2: it is not UTF-8",
		"id,text\ra,b\r":                "carriage returns",
		"id,text\na,b\na,c":             "(line 2 has it too)",
		"id,text\n":                     "no records",
		`[{"text":"a"},{"txt":"b"}]`:    "item 2",
		`[{"text":"a"}`:                 "cut short",
		`[{"text":"a"}][{"text":"b"}]`:  "more after the array",
		`["a"]`:                         "array of objects",
		`{"text":"a","label":"faq"}`:    "in metadata",
	} {
		if _, err := check(t, file, memgate.Record{}); !errors.Is(err, memgate.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", file, err, want)
		}
	}
}

func TestABatchEndsAtEitherLimit(t *testing.T) {
	large := `{"text":"` + strings.Repeat("x", batchBytes/2) + `"}` + "\n"
	for text, first := range map[string]int{
		strings.Repeat(`{"text":"a"}`+"\n", BatchRecords+1): BatchRecords,
		large + large + `{"text":"a"}`:                      2,
	} {
		batches, err := check(t, text, memgate.Record{})
		must.Succeed(t, err)
		if len(batches) != 2 || len(batches[0]) != first || len(batches[1]) != 1 {
			t.Errorf("%.20s: got %d batches, want one of %d and one of 1", text, len(batches), first)
		}
	}
}

// checked returns a loader that has checked a file which holds text, and that file.
func checked(t *testing.T, text string) (*Loader, *os.File) {
	file, err := os.Create(filepath.Join(t.TempDir(), "records.csv"))
	must.Succeed(t, err)
	t.Cleanup(func() { must.Succeed(t, file.Close()) })
	_, err = file.WriteAt([]byte(text), 0)
	must.Succeed(t, err)
	loader, err := NewLoader(file, memgate.Record{}, NewResumePoint())
	must.Succeed(t, err)
	must.Succeed(t, loader.Check(t.Context(), &recorder{}))
	must.Succeed(t, loader.CheckUnchanged())
	return loader, file
}

func TestWriteCountsTheRecordsBelowTheirClaims(t *testing.T) {
	loader, _ := checked(t, "id,text,trust\nhigh,a,owner\nlevel,b,trusted\nsilent,c,\n")
	var stored []string
	result, err := loader.Write(t.Context(), &recorder{}, func(ids []string) { stored = append(stored, ids...) })
	must.Succeed(t, err)
	if result != (Result{Stored: 3, Lowered: 1}) || strings.Join(stored, " ") != "high level silent" {
		t.Errorf("got %+v, with the ids %q", result, stored)
	}
}

func TestAFileThatGrowsAfterItsCheckIsRefused(t *testing.T) {
	loader, file := checked(t, "text\na\n")
	_, err := io.WriteString(file, "text\na\nb\n")
	must.Succeed(t, err)
	if err := loader.CheckUnchanged(); !errors.Is(err, memgate.ErrInvalid) {
		t.Errorf("got %v", err)
	}
}
