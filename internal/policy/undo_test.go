package policy_test

import (
	"strings"
	"testing"

	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/trust"
)

func TestMayUndo(t *testing.T) {
	owner, external, held := intact("owner", ""), intact("external", ""), intact("owner", "")
	held.Quarantine = []string{"r"}
	for name, c := range map[string]struct {
		now, old *policy.Record
		then     trust.Level
		since    policy.Since
		refusal  string
	}{
		"a replacement":                       {external, owner, trust.Owner, policy.Since{}, ""},
		"a delete":                            {nil, owner, trust.Owner, policy.Since{}, ""},
		"a quarantine":                        {held, owner, trust.Owner, policy.Since{}, ""},
		"under a later change":                {owner, nil, "", policy.Since{Changed: true}, "changed since"},
		"under a later quarantine":            {held, owner, trust.Owner, policy.Since{HoldsChanged: true}, "quarantined since"},
		"under one that has been released":    {external, owner, trust.Owner, policy.Since{HoldsChanged: true}, ""},
		"an addition that is held":            {held, nil, "", policy.Since{HoldsChanged: true}, ""},
		"a record whose author has risen":     {nil, intact("by-author", "boss"), trust.External, policy.Since{}, "would rank owner"},
		"one that is as high now in any case": {owner, intact("by-author", "boss"), trust.External, policy.Since{}, ""},
		"one whose rank was not kept":         {nil, external, "", policy.Since{}, "would rank external"},
	} {
		if err := rules.MayUndo(c.now, c.old, c.then, c.since); (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%s: got %v, want %q", name, err, c.refusal)
		}
	}
}
