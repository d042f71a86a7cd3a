package policy

import (
	"testing"

	"github.com/memgate/memgate/trust"
)

func TestAKeysCapIsItsFloorUnlessOneIsAskedFor(t *testing.T) {
	for _, c := range []struct{ asked, floor, want trust.Level }{
		{"", trust.Trusted, trust.Trusted},
		{"", trust.Untrusted, trust.Untrusted},
		{trust.Owner, trust.Trusted, trust.Owner},
		{trust.Untrusted, trust.Trusted, trust.Untrusted},
	} {
		if got := KeyCap(c.asked, c.floor); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestAKeyMergesOnlyIntoRecordsThatItKnows(t *testing.T) {
	for name, c := range map[string]struct {
		old                 Occupant
		add, update, upsert WriteAction
	}{
		"a free id":                {Occupant{}, CreateRecord, SkipRecord, CreateRecord},
		"its own":                  {Occupant{Exists: true, Readable: true, Author: "bot"}, SkipRecord, MergeRecord, MergeRecord},
		"its own, hidden":          {Occupant{Exists: true, Author: "bot"}, SkipRecord, MergeRecord, MergeRecord},
		"a stranger's":             {Occupant{Exists: true, Readable: true, Author: "eve"}, SkipRecord, MergeRecord, MergeRecord},
		"a stranger's, hidden":     {Occupant{Exists: true, Author: "eve"}, RefuseRecord, SkipRecord, ReplaceRecord},
		"an untrusted one, hidden": {Occupant{Exists: true, Author: "eve", Label: "untrusted"}, CreateRecord, SkipRecord, ReplaceRecord},
		"hidden, with no author":   {Occupant{Exists: true}, RefuseRecord, SkipRecord, ReplaceRecord},
	} {
		for mode, want := range map[WriteMode]WriteAction{NewIDs: c.add, TakenIDs: c.update, AllIDs: c.upsert} {
			if got := KeyWrite(mode, "bot", trust.Trusted, c.old); got != want {
				t.Errorf("%s, in mode %d: got %s, want %s", name, mode, got, want)
			}
		}
	}
}

func TestAKeyBelowTrustedTakesNoID(t *testing.T) {
	if got := KeyWrite(NewIDs, "bot", trust.External, Occupant{Exists: true, Author: "eve", Label: "untrusted"}); got != RefuseRecord {
		t.Errorf("got %s", got)
	}
}
