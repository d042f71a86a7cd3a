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
		changed  bool
		refusal  string
	}{
		"a replacement":                       {external, owner, trust.Owner, false, ""},
		"a delete":                            {nil, owner, trust.Owner, false, ""},
		"a record that is held":               {held, owner, trust.Owner, false, ""},
		"a delete of one that was held":       {nil, held, trust.Untrusted, false, ""},
		"under a later change":                {owner, nil, "", true, "changed since"},
		"an addition that is held":            {held, nil, "", false, ""},
		"a record whose author has risen":     {nil, intact("by-author", "boss"), trust.External, false, "would rank owner"},
		"one that is as high now in any case": {owner, intact("by-author", "boss"), trust.External, false, ""},
		"one whose rank was not kept":         {nil, external, "", false, "would rank external"},
	} {
		if err := rules.MayUndo(c.now, c.old, c.then, c.changed); (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%s: got %v, want %q", name, err, c.refusal)
		}
	}
}
