package main

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/memgate/memgate/gateway"
	"github.com/memgate/memgate/internal/must"
)

func TestOneKeyCannotTakeEveryConnection(t *testing.T) {
	for _, test := range []struct {
		query                string
		given, running, pool int
	}{
		{"", 0, 4, 16}, {"?sslmode=disable", 20, 20, 80}, {"?pool_max_conns=4", 0, 2, 4}, {"?pool_max_conns=100", 0, 4, 100}, {"?pool_max_conns=4", 6, 6, 4},
	} {
		a := &app{err: io.Discard, settings: settings{store: "postgres://ann@127.0.0.1/notes" + test.query}}
		limits := gateway.Limits{Running: test.given}
		must.Succeed(t, a.shareConnections(&limits))
		target, err := a.target()
		must.Succeed(t, err)
		if limits.Running != test.running || target.PoolSize() != test.pool {
			t.Errorf("%+v: %d may run, on %d connections", test, limits.Running, target.PoolSize())
		}
	}
}

func TestAGatewayKeepsAReserveThatAPruneUses(t *testing.T) {
	c, _ := withKeys(t)
	c.token("bot")
	path := filepath.Join(t.TempDir(), "ledger.db")
	t.Setenv("MEMGATE_LEDGER", "sqlite:"+path)
	must.Succeed(t, os.WriteFile(path, nil, 0o600))
	c.serves().wait()
	// The second name keeps the file from being mistaken for its successor.
	must.Succeed(t, os.Link(path+"-reserve", path+"-first"))
	c.exits(0, "ledger", "prune", "--before", "1h")
	first, err := os.Stat(path + "-first")
	must.Succeed(t, err)
	second, err := os.Stat(path + "-reserve")
	must.Succeed(t, err)
	if os.SameFile(first, second) || first.Size() == 0 || second.Size() != first.Size() {
		t.Errorf("the reserve was not given up and made again: it had %d bytes, and has %d", first.Size(), second.Size())
	}
}
