package policy_test

import (
	"slices"
	"testing"

	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
)

func TestOnlyNamingAnIDEndsTheHoldOfAnEarlierRecord(t *testing.T) {
	note := record(stamp.Intact, stamp.Stamp{Time: 10, Lineage: stamp.Lineage{Authors: []string{"peer"}}})
	cited := record(stamp.Intact, stamp.Stamp{Author: "peer", Time: 5})
	newcomer := record(stamp.Intact, stamp.Stamp{Author: "eve", Time: 20, Lineage: stamp.Lineage{Birth: stamp.BirthAfter(nil, "eve", 20, false)}})
	for name, c := range map[string]struct {
		holder         policy.Holder
		descends, want bool
	}{
		"the cited record matches":          {policy.Holder{Record: cited, Matched: true}, false, true},
		"it is named, and does not match":   {policy.Holder{Record: cited, Named: true}, false, false},
		"a newcomer with its id matches":    {policy.Holder{Record: newcomer, Matched: true}, false, false},
		"the newcomer is an ancestor now":   {policy.Holder{Record: newcomer, Matched: true}, true, true},
		"the newcomer's id is named":        {policy.Holder{Record: newcomer, Named: true}, false, true},
		"it is deleted, and named":          {policy.Holder{Named: true}, false, true},
		"it is deleted, and it isn't named": {policy.Holder{}, true, false},
	} {
		if got := c.holder.Releases(note, func() bool { return c.descends }); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestTheMarkerStaysWhileAnyAncestorMayBeHeld(t *testing.T) {
	marked := record(stamp.Intact, stamp.Stamp{Quarantine: []string{stamp.MoreHolds}})
	marked.ID = "note"
	for named, want := range map[string]bool{"other": true, "page": false, "note": false} {
		if got := policy.HeldByDeletedSource(marked, []string{"page"}, func(id string) bool { return id == named }); got != want {
			t.Errorf("with %s named: got %v, want %v", named, got, want)
		}
	}

	heldAgain := *marked
	heldAgain.Lineage.HoldCount = 1
	stays := []policy.Change{policy.Unmark(marked, marked, true), policy.Unmark(marked, nil, false), policy.Unmark(&heldAgain, marked, false)}
	if i := slices.IndexFunc(stays, func(c policy.Change) bool { return c.Kind != policy.Leave }); i >= 0 {
		t.Errorf("case %d took the marker off", i)
	}
	if c := policy.Unmark(marked, marked, false); c.Kind != policy.SetHolds || len(c.Stamp.Quarantine) > 0 {
		t.Errorf("with no held ancestor: got %+v", c)
	}
}
