package core_test

import (
	"slices"
	"testing"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/examples/newbackend"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/trust"
)

func TestCitingAnIDOutsideAViewTellsItNothing(t *testing.T) {
	s := open(t, &newbackend.Database{}, nil)
	must.Succeed(t, s.SetTier(t.Context(), "insider", trust.Owner))
	write(t, s, "insider", "outside", "")
	view, err := s.Restrict(memgate.Scope{Metadata: map[string]string{"user": "ann"}})
	must.Succeed(t, err)

	guess := memgate.Hit{ID: "outside", Trust: trust.Trusted}
	write(t, view, "", "cites", "", guess)
	observer := view.Conversation()
	must.Succeed(t, observer.Observe(guess))
	write(t, observer, "", "observes", "")
	for _, id := range []string{"cites", "observes"} {
		if h := get(t, view, id); h.Trust != trust.Untrusted || len(h.Provenance.SourceAuthors) > 0 {
			t.Errorf("%q is %s, and names the authors %q", id, h.Trust, h.Provenance.SourceAuthors)
		}
	}

	write(t, view, "", "was given", "", get(t, s, "outside"))
	if h := get(t, view, "was given"); h.Trust != trust.Trusted || !slices.Equal(h.Provenance.SourceAuthors, []string{"insider"}) {
		t.Errorf("from a hit that was read it is %s, and names the authors %q", h.Trust, h.Provenance.SourceAuthors)
	}
}
