package gateway

import (
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/memgate/memgate/internal/must"
)

func TestABurstIsSoManyInAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := burst{size: 10}
		for range 30 {
			if b.add("steady", 1) {
				t.Fatal("six a minute are a burst of ten")
			}
			time.Sleep(10 * time.Second)
		}
		time.Sleep(time.Until(b.began.Add(59 * time.Second)))
		b.add("straddling", 6)
		b.add("other", 9)
		time.Sleep(2 * time.Second)
		if !b.add("straddling", 5) || b.add("straddling", 5) {
			t.Error("eleven in two seconds are not one burst")
		}
		time.Sleep(2 * time.Minute)
		if b.add("other", 9) || len(b.this)+len(b.before) != 1 {
			t.Errorf("it still has %v and %v", b.this, b.before)
		}
	})
}

func TestTheLogHasOnlyAFewWarningsAndCountsTheRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		w, err := newWatch(Bursts{Refusals: 1}, nil, slog.New(slog.NewTextHandler(&log, nil)))
		must.Succeed(t, err)
		for range 1000 {
			w.refusedKey(t.Context(), "chat")
		}
		time.Sleep(10 * time.Second)
		w.refusedKey(t.Context(), "chat")
		if strings.Count(log.String(), "\n") != 6 || !strings.HasSuffix(log.String(), "earlier_not_logged=995\n") {
			t.Error(&log)
		}
	})
}
