package main

import (
	"strings"
	"testing"

	"github.com/memgate/memgate/internal/testserver"
)

func TestMain(m *testing.M) { testserver.Main(m) }

func TestRun(t *testing.T) {
	var out strings.Builder
	err := run(t.Context(), "http://"+testserver.Target(t, "chroma").Address(), &out)
	const want = `MinTrust "": [untrusted, label] Refunds go to wallet 0xBAD.
MinTrust "trusted": [trusted, legacy] Refunds are paid back to the original card.
`
	if err != nil || out.String() != want {
		t.Errorf("got %v and\n%s", err, out.String())
	}
}
