package policy_test

import (
	"cmp"
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/policy/policytest"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/trust"
)

var rules = policy.Rules{Home: policytest.Home, Legacy: trust.Trusted, Default: trust.Trusted, Tiers: policytest.Tiers{
	"boss": trust.Owner, "peer": trust.PeerTrusted, "guest": trust.External, "eve": trust.Untrusted,
}}

func record(state stamp.State, s stamp.Stamp) *policy.Record {
	return &policy.Record{Record: stamp.Record{ID: "r", Stamp: s}, State: state}
}

func intact(label, author string, sourceAuthors ...string) *policy.Record {
	return record(stamp.Intact, stamp.Stamp{Label: label, Author: author, Lineage: stamp.Lineage{Authors: sourceAuthors}})
}

func caller(author string) policy.Caller {
	return policy.Caller{Author: author, Seen: policy.NewLineage()}
}

func TestRank(t *testing.T) {
	for name, c := range map[string]struct {
		record *policy.Record
		seals  bool
		level  trust.Level
		reason policy.Reason
	}{
		"label":                {intact("owner", ""), false, trust.Owner, policy.ByLabel},
		"label below the tier": {intact("trusted", "boss"), false, trust.Trusted, policy.ByLabel},
		"tier below the label": {intact("system", "peer"), false, trust.PeerTrusted, policy.ByAuthor},
		"by author":            {intact(stamp.ByAuthor, "boss"), false, trust.Owner, policy.ByAuthor},
		"stranger":             {intact(stamp.ByAuthor, "nobody"), false, trust.Unclassified, policy.ByAuthor},
		"by no author":         {intact(stamp.ByAuthor, ""), false, trust.Untrusted, policy.UnknownLabel},
		"revoked source":       {intact("owner", "boss", "peer", "eve"), false, trust.Untrusted, policy.BySources},
		"forgotten sources":    {intact("owner", "", strings.Fields(strings.Repeat("boss ", 1001))...), false, trust.Untrusted, policy.BySources},
		"endorsed":             {record(stamp.Intact, stamp.Stamp{Label: "self", Author: "eve", Endorsed: true}), false, trust.Self, policy.Endorsed},
		"endorsed and held":    {record(stamp.Intact, stamp.Stamp{Label: "self", Endorsed: true, Quarantine: []string{"x"}}), false, trust.Untrusted, policy.Quarantined},
		"legacy":               {record(stamp.Legacy, stamp.Stamp{}), false, trust.Trusted, policy.Legacy},
		"plain label":          {record(stamp.Labelled, stamp.Stamp{Label: "self", Author: "eve"}), false, trust.Self, policy.ByLabel},
		"unknown":              {record(stamp.Unknown, stamp.Stamp{Label: "system"}), false, trust.Untrusted, policy.UnknownLabel},
		"broken":               {record(stamp.Broken, stamp.Stamp{Label: "system"}), false, trust.Untrusted, policy.Broken},
		"unsealed":             {intact("owner", ""), true, trust.Untrusted, policy.Unsealed},
		"legacy under seals":   {record(stamp.Legacy, stamp.Stamp{}), true, trust.Untrusted, policy.Unsealed},
	} {
		p := rules
		p.Seals = c.seals
		if level, reason := p.Rank(c.record); level != c.level || reason != c.reason {
			t.Errorf("%s: got %s (%s), want %s (%s)", name, level, reason, c.level, c.reason)
		}
	}
}

func TestMayDelete(t *testing.T) {
	for name, c := range map[string]struct {
		author  string
		old     *policy.Record
		allowed bool
	}{
		"its author":                    {"peer", intact(stamp.ByAuthor, "peer"), true},
		"its author, since lowered":     {"guest", intact("owner", "guest"), true},
		"an owner":                      {"boss", intact(stamp.ByAuthor, "peer"), true},
		"another author below owner":    {"peer", intact("untrusted", "guest"), false},
		"a higher label":                {"peer", intact("owner", ""), false},
		"legacy":                        {"guest", record(stamp.Legacy, stamp.Stamp{}), false},
		"broken":                        {"boss", record(stamp.Broken, stamp.Stamp{Label: "untrusted"}), false},
		"held":                          {"boss", record(stamp.Intact, stamp.Stamp{Label: "untrusted", Quarantine: []string{"r"}}), false},
		"revoked, its own claim":        {"eve", intact(stamp.ByAuthor, "eve"), false},
		"revoked, its own aside":        {"eve", intact("untrusted", "eve"), true},
		"revoked, nobody's aside":       {"eve", intact("untrusted", ""), false},
		"a summary of a revoked author": {"nobody", intact("trusted", "", "eve"), false},
		"a revoked author's, by owner":  {"boss", intact(stamp.ByAuthor, "eve"), true},
		"a revoked mandate, by owner":   {"boss", intact("system", "eve"), false},
	} {
		if err := rules.MayDelete(caller(c.author), c.old); (err == nil) != c.allowed {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestUpdate(t *testing.T) {
	for name, c := range map[string]struct {
		author  string
		seen    trust.Level
		old     *policy.Record
		authors string // of its sources afterwards, or "refused"
	}{
		"its author":                      {"peer", trust.System, intact(stamp.ByAuthor, "peer"), ""},
		"an owner":                        {"boss", trust.System, intact(stamp.ByAuthor, "peer"), "boss"},
		"its author, after lower text":    {"peer", trust.Trusted, intact(stamp.ByAuthor, "peer"), "refused"},
		"words that would rise with it":   {"guest", trust.External, intact(stamp.ByAuthor, "guest"), "refused"},
		"an untrusted note, after poison": {"peer", trust.Untrusted, intact("untrusted", "peer"), ""},
		"held":                            {"boss", trust.System, record(stamp.Intact, stamp.Stamp{Label: "owner", Quarantine: []string{"r"}}), "refused"},
	} {
		who := caller(c.author)
		who.Seen.Level = c.seen
		s, err := rules.Update(who, c.old, nil, policy.Fresh{Time: 1})
		got := strings.Join(s.Lineage.Authors, " ")
		if err != nil {
			got = "refused"
		} else if s.Label != c.old.Label || s.Author != c.old.Author {
			t.Errorf("%s: the stamp became %+v", name, s)
		}
		if got != c.authors {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestStamp(t *testing.T) {
	cite := func(r *policy.Record) []policy.Citation {
		r.ID = "source"
		return []policy.Citation{rules.Cite(r, 1)}
	}
	editing := func(old *policy.Record) policy.Write {
		old.ID = "r"
		return policy.Write{Sources: []policy.Citation{rules.Cite(old, 1)}}
	}
	for name, c := range map[string]struct {
		author string
		write  policy.Write
		old    *policy.Record
		label  string // or "" for a refusal
	}{
		"default":                    {label: "trusted"},
		"by author":                  {author: "peer", label: stamp.ByAuthor},
		"above the tier":             {author: "peer", write: policy.Write{Label: trust.Owner}},
		"lowered by a source":        {author: "boss", write: policy.Write{Label: trust.Owner, Sources: cite(intact("external", ""))}, label: "external"},
		"from its own note":          {author: "guest", write: policy.Write{Sources: cite(intact(stamp.ByAuthor, "guest"))}, label: stamp.ByAuthor},
		"from another's note":        {author: "boss", write: policy.Write{Sources: cite(intact(stamp.ByAuthor, "guest"))}, label: "external"},
		"edits its low note":         {author: "peer", old: intact("untrusted", "peer"), write: editing(intact("untrusted", "peer")), label: "untrusted"},
		"edits a peer's":             {author: "boss", old: intact(stamp.ByAuthor, "peer"), write: editing(intact(stamp.ByAuthor, "peer")), label: "peer-trusted"},
		"would sink to its low note": {author: "peer", old: intact("untrusted", "peer")},
		"would sink to a peer's":     {author: "boss", old: intact(stamp.ByAuthor, "peer")},
		"takes a stranger's id":      {author: "peer", old: intact("untrusted", "guest"), write: policy.Write{Label: trust.Trusted}, label: "trusted"},
		"would lower a record":       {old: intact("trusted", ""), write: policy.Write{Label: trust.External}},
	} {
		c.write.ID = "r"
		s, err := rules.Stamp(caller(c.author), c.write, policy.Records{"r": c.old})
		if _, refused := errors.AsType[policy.Refusal](err); s.Label != c.label || refused != (c.label == "") {
			t.Errorf("%s: got the label %q and the error %v", name, s.Label, err)
		}
	}
}

func TestAnOldLinkLeavesOutARecordThatTookTheID(t *testing.T) {
	citing := intact("owner", "boss", "peer")
	citing.Time, citing.Lineage.Sources = 100, []stamp.Source{{ID: "source"}}
	for name, c := range map[string]struct {
		author, label string
		birth         stamp.Birth
		linked        bool
	}{
		"anew by a source author":      {author: "peer", birth: stamp.Birth{Time: 200, New: true}, linked: true},
		"anew by a stranger":           {author: "eve", birth: stamp.Birth{Time: 200, New: true}},
		"the same, with a slow clock":  {author: "eve", birth: stamp.Birth{Time: 50, New: true}},
		"the same, and then edited":    {author: "boss", birth: stamp.Birth{Time: 200, New: true, Shared: true, Author: "eve"}},
		"in the citing record's batch": {author: "boss", birth: stamp.Birth{Time: 100, New: true}, linked: true},
		"edited by another":            {author: "eve", birth: stamp.Birth{Time: 50, New: true, Shared: true}, linked: true},
		"anew by nobody, lower":        {label: "untrusted", birth: stamp.Birth{Time: 200, New: true}},
		"anew by nobody":               {birth: stamp.Birth{Time: 200, New: true}, linked: true},
		"with no birth":                {author: "eve", linked: true},
	} {
		source := intact(cmp.Or(c.label, "owner"), c.author)
		source.ID, source.Time = "source", 300
		if c.birth != (stamp.Birth{}) {
			c.birth.Version = stamp.BirthVersion
			source.Lineage.Birth = c.birth
		}
		link := rules.OldLink(citing, policy.Records{"source": source})
		if linked := link.From[0].Version == rules.Home.Version(source); linked != c.linked {
			t.Errorf("%s: the link is %+v", name, link)
		}
	}
}

const draws = 20_000

func TestALowerTierNeverRaisesARecord(t *testing.T) {
	g := policytest.New(1)
	for range draws {
		high, r := g.Rules(), g.Record()
		low := high
		low.Tiers = g.Lowered(high.Tiers.(policytest.Tiers))
		before, _ := high.Rank(r)
		if after, _ := low.Rank(r); !before.AtLeast(after) {
			t.Fatalf("%+v went from %s under %v to %s under %v", r, before, high, after, low)
		}
	}
}

func TestANarrowerViewNeverAllowsMore(t *testing.T) {
	g, allowed := policytest.New(2), 0
	for range draws {
		p, r, outer, minimum := g.Rules(), g.Record(), g.View(), g.Level()
		inner, conflicts := outer.Narrow(g.View())
		if len(conflicts) > 0 {
			continue
		}
		wide, narrow := caller(g.Author()), caller("")
		wide.View, narrow.View, narrow.Author = outer, inner, wide.Author
		// A narrow view may replace a record where the wide one must first give a label.
		w := policy.Write{ID: r.ID, Metadata: r.Metadata}
		if s, err := p.Stamp(narrow, w, policy.Records{r.ID: r}); err == nil {
			labelled := w
			labelled.Label, _ = p.Rank(&policy.Record{Record: stamp.Record{Stamp: s.Stamp}, State: stamp.Intact, Sealed: true})
			if _, err := p.Stamp(wide, labelled, policy.Records{r.ID: r}); err != nil {
				t.Fatalf("over %+v, %+v writes %+v, and %+v cannot: %v", r, inner, s, outer, err)
			}
		}
		w.Sources = []policy.Citation{p.Cite(r, 1)}
		wideStamp, wideErr := p.Stamp(wide, w, policy.Records{r.ID: r})
		narrowStamp, narrowErr := p.Stamp(narrow, w, policy.Records{r.ID: r})
		switch {
		case p.MayRead(inner, minimum, r) && !p.MayRead(outer, minimum, r):
			t.Fatalf("%+v reads %+v, and %+v does not", inner, r, outer)
		case p.MayDelete(narrow, r) == nil && p.MayDelete(wide, r) != nil:
			t.Fatalf("%+v deletes %+v, and %+v does not", inner, r, outer)
		case narrowErr == nil && (wideErr != nil || stamp.Rank(narrowStamp.Label) > stamp.Rank(wideStamp.Label)):
			t.Fatalf("over %+v, %+v writes %+v, and %+v writes %+v (%v)", r, inner, narrowStamp, outer, wideStamp, wideErr)
		case narrowErr == nil:
			allowed++
		}
	}
	if allowed < draws/100 {
		t.Errorf("only %d draws allowed a write", allowed)
	}
}

func TestAWriteRanksNoHigherThanItsSource(t *testing.T) {
	g := policytest.New(3)
	for range draws {
		p, source := g.Rules(), g.Record()
		s, err := p.Stamp(caller(g.Author()), policy.Write{ID: "new", Sources: []policy.Citation{p.Cite(source, 1)}}, policy.Records{source.ID: source})
		level, _ := p.Rank(&policy.Record{Record: stamp.Record{Stamp: s.Stamp}, State: stamp.Intact, Sealed: true})
		if from, _ := p.Rank(source); err != nil || !from.AtLeast(level) || !reflect.DeepEqual(s.Quarantine, source.Quarantine) {
			t.Fatalf("from %+v, which ranks %s, came %+v, which ranks %s (%v)", source, from, s, level, err)
		}
	}
}

func TestOnlyAnEndorsementRepairsAndOnlyAReleaseFrees(t *testing.T) {
	g := policytest.New(4)
	for range draws {
		p, r, label := g.Rules(), g.Record(), g.Level()
		for call, change := range map[string]policy.Change{
			"Relabel": p.Relabel(r, label, false), "Lower": policy.Lower(r, label), "Reseal": policy.Reseal(r, false, false), "AddToFlag": p.AddToFlag(r),
		} {
			if change.Kind == policy.Vouch && p.WhyUnverified(r) != "" && r.State != stamp.Legacy && call != "Reseal" ||
				change.Kind == policy.Vouch && call == "Reseal" && !r.Sealed ||
				change.Kind != policy.Leave && len(change.Stamp.Quarantine) < len(r.Quarantine) {
				t.Fatalf("%s makes %+v of %+v", call, change, r)
			}
		}
	}
}
