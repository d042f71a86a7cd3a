package policy_test

import (
	"runtime"
	"testing"

	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/policy/policytest"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/internal/uuid"
	"github.com/memgate/memgate/trust"
)

func written(author string, time int64) *policy.Record {
	r := intact("trusted", author)
	r.Time, r.Lineage.Version = time, stamp.NewVersion(stamp.NewKey())
	return r
}

func holding(roots ...stamp.Root) policy.Rules {
	var groups []stamp.Group
	for _, root := range roots {
		groups = append(groups, stamp.Group{Root: root})
	}
	p := rules
	p.Cases = policy.NewCases(p.Home, groups)
	return p
}

func TestWhatEachSelectorTakes(t *testing.T) {
	current := written("peer", 100)
	sameLife := written("peer", 200)
	sameLife.Lineage.Version = stamp.NewVersion(current.Lineage.Version.Life())
	for name, c := range map[string]struct {
		record                    *policy.Record
		byVersion, byFilter, byID bool
	}{
		"the record":                {current, true, true, true},
		"another program's row":     {record(stamp.Legacy, stamp.Stamp{}), true, true, true},
		"its next version":          {sameLife, false, true, true},
		"its author's earlier life": {written("peer", 50), false, false, true},
		"its author's later life":   {written("peer", 151), false, false, false},
		"another's earlier life":    {written("boss", 50), false, false, false},
	} {
		for by, want := range map[policy.Selector]bool{policy.ByVersion: c.byVersion, policy.ByFilter: c.byFilter, policy.ByID: c.byID} {
			holding(rules.RootOn(current, by, policy.Past{}, 150)).Judge(c.record)
			if policy.Held(c.record) != want {
				t.Errorf("selector %d takes %s: %v", by, name, !want)
			}
		}
	}
}

func TestAWriterWithASlowClockIsNotTakenForAnEarlierLife(t *testing.T) {
	p := holding(rules.RootOnID("r", policy.Past{}, 1000))
	w, err := p.Stamp(caller("peer"), policy.Write{ID: "r", Fresh: policy.Fresh{Time: 500, Version: stamp.NewVersion(stamp.NewKey())}}, nil)
	r := record(stamp.Intact, w.Stamp)
	p.Judge(r)
	if level, _ := p.Rank(r); err != nil || level != trust.PeerTrusted {
		t.Errorf("it has the time %d and ranks %s: %v", r.Time, level, err)
	}
}

func TestTheCasesHaveALimit(t *testing.T) {
	if policy.MayHold(policy.MaxHeld) != nil || policy.MayHold(policy.MaxHeld+1) == nil {
		t.Error("the limit is not MaxHeld")
	}
}

func heap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestAHeldVersionTakesAtMost100Bytes(t *testing.T) {
	const versions = 100_000
	for _, members := range []int{0, 1, 99} {
		before := heap()
		var groups []stamp.Group
		for range versions / (1 + members) {
			r := written("peer", 1)
			r.ID = uuid.New()
			g := stamp.Group{Root: rules.RootOn(r, policy.ByID, policy.Past{}, 2)}
			for range members {
				g.Members = append(g.Members, stamp.Member{Version: stamp.NewKey(), At: stamp.NewKey()})
			}
			groups = append(groups, g)
		}
		cases := policy.NewCases(policytest.Home, groups)
		each := (heap() - before) / versions
		runtime.KeepAlive(cases)
		t.Logf("with %d records made from each root: %d bytes", members, each)
		if each < 16 || each > 100 {
			t.Errorf("with %d records made from each root, a version takes %d bytes", members, each)
		}
	}
}
