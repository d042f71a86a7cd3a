package core_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"testing"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/examples/newbackend"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/trust"
)

// TestWritesGoOnDuringAnOperation writes just before each request of the call in
// turn. Were those writes held up, the test would not end.
func TestWritesGoOnDuringAnOperation(t *testing.T) {
	for name, call := range map[string]func(context.Context, *memgate.Store) (int, error){
		"Quarantine": func(ctx context.Context, s *memgate.Store) (int, error) {
			return s.Quarantine(ctx, memgate.ByOrigin("leak"))
		},
		"Relabel": func(ctx context.Context, s *memgate.Store) (int, error) {
			return s.Relabel(ctx, memgate.ByOrigin("leak"), trust.Untrusted)
		},
	} {
		for at, wrote := 0, true; wrote; at++ {
			d := &altered{Driver: &newbackend.Database{}}
			s := open(t, d, &memgate.Options{IdentityRefresh: time.Hour})
			talk := s.Conversation()
			for id, by := range map[string]memgate.TrustAwareStore{"alone": s, "parent": s, "said": talk} {
				_, err := by.Put(t.Context(), memgate.Record{ID: id, Origin: "leak", Vector: []float32{1, 0}})
				must.Succeed(t, err)
			}
			write(t, s, "", "child", "", get(t, s, "parent"))
			alone, child, requests := get(t, s, "alone"), get(t, s, "child"), 0
			wrote = false
			d.before = func(collection, _ string, _ *driver.Query) error {
				if collection == "memgate_identities" { // a write with sources waits for one request about the tiers
					return nil
				}
				requests++
				if requests == at+1 {
					wrote = true
					write(t, s, "", "unrelated", "")
					write(t, s, "", "of alone", "", alone)
					write(t, s, "", "of child", "", child)
					write(t, s, "", "of that", "", get(t, s, "of child"))
					write(t, talk, "", "said next", "")
				}
				return nil
			}
			_, err := call(t.Context(), s)
			must.Succeed(t, err)
			d.before = nil
			got := levels(t, s)
			maps.DeleteFunc(got, func(id string, level trust.Level) bool {
				return (level == trust.Untrusted) != (id == "unrelated")
			})
			if len(got) > 0 || !wrote && at < 5 {
				t.Errorf("%s, with writes before request %d: %v", name, at, got)
			}
		}
	}
}

func TestAPutSaysWhatItStoredBeforeARefusal(t *testing.T) {
	d := &altered{Driver: &newbackend.Database{}, info: func(info *driver.Info) { info.MaxBatch = 2 }}
	s := open(t, d, nil)
	write(t, s, "", "first", "")
	for stored, want := range map[int]error{0: memgate.ErrInvalid, 2: memgate.ErrUnavailable} {
		left := stored / 2
		d.before = func(_, call string, _ *driver.Query) error {
			if call == "Put" {
				left--
				if left < 0 {
					return fmt.Errorf("%w: quota exceeded", driver.ErrInvalid)
				}
			}
			return nil
		}
		records := make([]memgate.Record, 5)
		for i := range records {
			records[i].Vector = []float32{1, 0}
		}
		ids, err := s.Put(t.Context(), records...)
		at, named := errors.AsType[*memgate.RecordError](err)
		hits, _ := s.Get(t.Context(), memgate.Selection{}, ids...)
		if !errors.Is(err, want) || errors.Is(err, memgate.ErrInvalid) != (stored == 0) || len(hits) != stored || named != (stored > 0) || named && at.Index != stored {
			t.Errorf("with %d of %d stored, the error is %v", len(hits), len(ids), err)
		}
	}
}
