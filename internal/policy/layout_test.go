package policy_test

import (
	"testing"

	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/trust"
)

func TestStateOf(t *testing.T) {
	for name, c := range map[string]struct {
		found stamp.Findings
		want  stamp.State
	}{
		"a good stamp":              {stamp.Findings{Stamped: true, Verifies: true}, stamp.Intact},
		"a bad digest":              {stamp.Findings{Stamped: true, TextKnown: true, Label: "owner"}, stamp.Broken},
		"held under another layout": {stamp.Findings{Stamped: true, Verifies: true, HeldElsewhere: true}, stamp.Broken},
		"beneath another stamp":     {stamp.Findings{Stamped: true, Verifies: true, StampAbove: true}, stamp.Broken},
		"no label":                  {stamp.Findings{TextKnown: true, NoLabel: true}, stamp.Legacy},
		"a label in another place":  {stamp.Findings{TextKnown: true, NoLabel: true, MarkedElsewhere: true}, stamp.Unknown},
		"a label in both places":    {stamp.Findings{TextKnown: true, Label: "owner", MarkedElsewhere: true}, stamp.Unknown},
		"a plain label":             {stamp.Findings{TextKnown: true, Label: "owner"}, stamp.Labelled},
		"a label that is no level":  {stamp.Findings{TextKnown: true, Label: "Owner"}, stamp.Unknown},
		"a text in doubt":           {stamp.Findings{Label: "owner"}, stamp.Unknown},
		"nothing":                   {stamp.Findings{}, stamp.Unknown},
	} {
		if got := policy.StateOf(c.found); got != c.want {
			t.Errorf("%s: got the state %d, want %d", name, got, c.want)
		}
	}
}

func TestFit(t *testing.T) {
	type allowed struct {
		stamps, content, readableContent bool
		legacy                           trust.Level
	}
	for fit, want := range map[policy.Fit]allowed{
		policy.Fits:            {true, true, true, trust.Trusted},
		policy.OtherLibrary:    {true, false, true, trust.Trusted},
		policy.LabelsElsewhere: {false, false, false, trust.Untrusted},
	} {
		rules := policy.Rules{Legacy: trust.Trusted}.Under(fit)
		if got := (allowed{fit.AllowsStamps(), fit.AllowsContent(false), fit.AllowsContent(true), rules.Legacy}); got != want {
			t.Errorf("fit %d: got %+v, want %+v", fit, got, want)
		}
	}
}
