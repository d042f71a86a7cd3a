package core_test

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/examples/newbackend"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/harness"
	"github.com/memgate/memgate/internal/identity"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/sqlite"
	"github.com/memgate/memgate/trust"
)

func TestAProcessThatMayNotReadTheSettingsWarnsOnce(t *testing.T) {
	var log bytes.Buffer
	s := open(t, harness.WithoutSettings(&newbackend.Database{}), &memgate.Options{Logger: slog.New(slog.NewTextHandler(&log, nil))})
	write(t, s, "", "a", "")
	must.Succeed(t, errors.Join(s.SetTier(t.Context(), "ann", trust.Owner), s.Prepare(t.Context())))
	if _, err := s.Settings(t.Context()); !errors.Is(err, memgate.ErrDenied) || strings.Count(log.String(), "cannot read memgate_collections") != 1 {
		t.Errorf("Settings returned %v, and the log is %q", err, log.String())
	}
}

func TestAChangeThatWasNeverAnnouncedIsFoundInTheEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := &newbackend.Database{}
		s := open(t, d, nil)
		must.Succeed(t, s.SetTier(t.Context(), "eve", trust.Owner))
		write(t, s, "eve", "note", "")
		raw, _, err := d.Open(t.Context(), "memgate_identities")
		must.Succeed(t, err)
		must.Succeed(t, raw.Put(t.Context(), []driver.Row{identity.Row("eve", trust.Untrusted, stamp.Signer{})}))
		for _, want := range []trust.Level{trust.Owner, trust.Untrusted} {
			time.Sleep(3 * time.Minute)
			if got := get(t, s, "note").Trust; got != want {
				t.Errorf("it ranks %s, want %s", got, want)
			}
		}
	})
}

func TestLongFiltersFindRowsPastTheBoundOnDroppedOnes(t *testing.T) {
	s := open(t, sqlite.New(":memory:"), nil)
	records := make([]memgate.Record, 10_050)
	var ids []string
	var each []filter.Expr
	numbers := make([]int, 2001)
	for i := range records {
		records[i] = memgate.Record{ID: fmt.Sprint(i), Vector: []float32{1, float32(i) / 5000}, Metadata: map[string]any{"n": i}}
		if i >= 10_010 {
			ids, each, numbers[i-10_010] = append(ids, records[i].ID), append(each, filter.Eq("n", i)), i
		} else if i >= 40 && i < len(numbers) {
			numbers[i] = -i
		}
	}
	_, err := s.Put(t.Context(), records...)
	must.Succeed(t, err)
	for i, where := range []filter.Expr{memgate.ByID(ids...), filter.In("n", numbers...), filter.Or(each...), filter.Or(memgate.ByID(ids[0]), filter.Gt("n", 10_010))} {
		hits, err := s.Search(t.Context(), memgate.Query{Vector: []float32{1, 0}, Where: where})
		if err != nil || len(hits) != 10 || hits[0].ID != "10010" || hits[9].ID != "10019" {
			t.Errorf("filter %d found %d: %v", i, len(hits), err)
		}
	}
}

func TestAnEditWithNoEmbedderNeedsANewVector(t *testing.T) {
	s := open(t, &newbackend.Database{}, nil)
	write(t, s, "", "a", "")
	hits, err := s.Get(t.Context(), memgate.Selection{Vectors: true}, "a")
	must.Succeed(t, err)
	edit := hits[0].Record()
	edit.Text = "another text"
	if _, err := s.Put(t.Context(), edit); !errors.Is(err, memgate.ErrInvalid) {
		t.Errorf("got %v", err)
	}
	edit.Vector[0]++
	_, err = s.Put(t.Context(), edit)
	must.Succeed(t, err)
}
