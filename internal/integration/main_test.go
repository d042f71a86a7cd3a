package integration

import (
	"testing"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/testserver"
)

func TestMain(m *testing.M) { testserver.Main(m) }

var backends = append([]string{"sqlite"}, testserver.Servers...)

func onEach(t *testing.T, names []string, f func(t *testing.T, backend string)) {
	for _, backend := range names {
		t.Run(backend, func(t *testing.T) { f(t, backend) })
	}
}

func errOf[T any](_ T, err error) error { return err }

func list(t *testing.T, s memgate.TrustAwareStore, sel memgate.Selection) map[string]memgate.Hit {
	t.Helper()
	all := map[string]memgate.Hit{}
	for h, err := range s.List(t.Context(), sel) {
		must.Succeed(t, err)
		all[h.ID] = h
	}
	return all
}
