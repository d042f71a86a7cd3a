package policy

import (
	"testing"

	"github.com/memgate/memgate/trust"
)

func TestAClaimOnlyLowers(t *testing.T) {
	for _, c := range []struct{ claim, limit, want trust.Level }{
		{trust.System, trust.Trusted, trust.Trusted},
		{trust.Owner, trust.System, trust.Owner},
		{trust.External, trust.Unclassified, trust.Unclassified},
		{"TRUSTED", trust.System, trust.Untrusted},
		{"", trust.System, trust.Untrusted},
	} {
		if got := Claimed(c.claim, c.limit); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestAClaimIsALabelOnlyBelowTheCap(t *testing.T) {
	for _, c := range []struct{ claim, viewCap, rank, shown, want trust.Level }{
		{trust.System, trust.Untrusted, "", "", ""},
		{trust.Owner, trust.Owner, "", "", ""},
		{trust.External, trust.Unclassified, "", "", ""},
		{trust.Untrusted, trust.Owner, "", "", trust.Untrusted},
		{trust.Untrusted, trust.Owner, trust.Trusted, trust.Trusted, trust.Untrusted},
		{trust.Untrusted, trust.System, trust.Unclassified, trust.Untrusted, trust.Untrusted},
		{trust.Trusted, trust.Owner, trust.Trusted, trust.Trusted, trust.Trusted},
		{trust.Trusted, trust.System, trust.Owner, trust.Trusted, trust.Owner},
		{trust.Trusted, trust.Owner, trust.Owner, trust.Trusted, ""},
	} {
		if got := ClaimedLabel(c.claim, c.viewCap, c.rank, c.shown); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestRoundingNeverRaises(t *testing.T) {
	for level, want := range map[trust.Level]trust.Level{
		trust.System: trust.System, trust.RepoTrusted: trust.Trusted, trust.Trusted: trust.Trusted, trust.External: trust.Untrusted, "nonsense": trust.Untrusted,
	} {
		if got := RoundDown(level); got != want {
			t.Errorf("%s rounds to %s", level, got)
		}
	}
}
