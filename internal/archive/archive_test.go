package archive_test

import (
	"bytes"
	"errors"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/memgate/memgate/internal/archive"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/trust"
)

var (
	keys = stamp.NewKeyring([][]byte{bytes.Repeat([]byte("k"), 32)})
	tier = archive.Tier{Author: "ann", Level: trust.Owner}

	record = archive.Record{Vector: []float32{1, 0.5}, Rank: trust.Untrusted, Stored: stamp.Stored{
		State: stamp.Intact,
		Record: stamp.Record{
			ID: "note", Text: "two\nlines", Model: "small",
			Metadata: map[string]any{"integer": int64(1), "float": 1.0, "list": []any{"a", nil}},
			Stamp: stamp.Stamp{
				Label: "owner", Origin: "chat", Author: "ann", Time: 7, Endorsed: true, Quarantine: []string{"page"},
				Lineage: stamp.Lineage{Sources: []stamp.Source{{ID: "page"}}, Authors: []string{"eve"}},
			},
		},
	}}
)

// export returns the four lines of a sealed export: the header, a tier, a record and the end.
func export(t *testing.T) []string {
	t.Helper()
	var file bytes.Buffer
	w, err := archive.NewWriter(&file, "memories", "")
	must.Succeed(t, err)
	must.Succeed(t, w.Tier(tier, keys.Current()))
	must.Succeed(t, w.Record(record, keys.Current()))
	must.Succeed(t, w.End(keys.Current()))
	return slices.Collect(strings.Lines(file.String()))
}

// read returns a file's items, and all that the reader finds wrong with it.
func read(file io.Reader, keys stamp.Keyring) ([]archive.Item, error) {
	r, err := archive.NewReader(file, keys)
	if err != nil {
		return nil, err
	}
	items := slices.Collect(r.Items())
	for _, item := range items {
		err = errors.Join(err, item.Err)
	}
	return items, errors.Join(err, r.Err())
}

func TestWhatIsWrittenIsReadBack(t *testing.T) {
	// An editor may add a byte order mark and blank lines.
	file := "\uFEFF" + strings.Join(export(t), "\r\n")
	items, err := read(strings.NewReader(file), keys)
	must.Succeed(t, err)
	if len(items) != 2 {
		t.Fatalf("got %d items, want 2", len(items))
	}
	if !reflect.DeepEqual(items[0].Tier, &tier) || !reflect.DeepEqual(items[1].Record, &record) {
		t.Errorf("got %+v and %+v", items[0].Tier, items[1].Record)
	}
	if items[1].Line != 5 || !items[1].Signer.Same(keys.Current()) {
		t.Errorf("the record is on line %d, and its signer is %v", items[1].Line, items[1].Signer)
	}
}

func TestEveryFaultIsReported(t *testing.T) {
	lines, older := export(t), export(t)
	header, tier, record, end := lines[0], lines[1], lines[2], lines[3]
	for name, c := range map[string]struct{ file, want string }{
		"no header":                 {tier + record + end, "does not start as an export does"},
		"a later version":           {strings.Replace(header, ":2,", ":3,", 1), "version 3"},
		"an edited tier":            {header + strings.Replace(tier, "owner", "system", 1) + record + end, "changed after the export"},
		"an edited record":          {header + tier + strings.Replace(record, `,"quarantine":["page"]`, "", 1) + end, "changed after the export"},
		"a line of an older export": {header + older[1] + record + end, "changed after the export"},
		"half a line":               {header + tier + record[:30], "it is damaged"},
		"no last line":              {header + tier + record, "may be cut short"},
		"a lost line":               {header + record + end, "had 2 lines between its first and its last, and the file has 1"},
		"a repeated line":           {header + tier + tier + record + end, "the file has 3"},
	} {
		_, err := read(strings.NewReader(c.file), keys)
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want an error with %q", name, err, c.want)
		}
	}
}

func TestNothingSealedIsReadWithoutItsKey(t *testing.T) {
	items, err := read(strings.NewReader(strings.Join(export(t), "")), nil)
	if err == nil || !strings.Contains(err.Error(), "a key that this store lacks") {
		t.Errorf("got %v", err)
	}
	for _, item := range items {
		if item.Tier != nil || item.Record != nil {
			t.Errorf("line %d was read", item.Line)
		}
	}
}

func TestAFailedReadIsNotTheEndOfTheFile(t *testing.T) {
	broken := errors.New("the disk failed")
	start := strings.NewReader(strings.Join(export(t)[:2], ""))
	items, err := read(io.MultiReader(start, iotest.ErrReader(broken)), keys)
	if len(items) != 1 || !errors.Is(err, broken) {
		t.Errorf("got %d items and %v", len(items), err)
	}
}
