package gateway

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/memgate/memgate/internal/must"
)

func TestAnAllowanceFillsEvenlyAndSavesNoMoreThanAnHours(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := &allowance{perHour: 1000}
		for range 2 {
			must.Succeed(t, a.spend(1500))
			if err := a.spend(1); err == nil || !strings.Contains(err.Error(), "in 30m1s") {
				t.Fatal(err)
			}
			time.Sleep(30*time.Minute + time.Second)
			must.Succeed(t, a.spend(1))
			time.Sleep(24 * time.Hour)
		}
	})
}
