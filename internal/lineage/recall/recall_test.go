package recall_test

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/memgate/memgate/internal/lineage/recall"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/policy/policytest"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/trust"
)

var rules = policy.Rules{Tiers: policytest.Tiers{"ann": trust.Owner, "bob": trust.Owner}}

func record(id string, label trust.Level, author string) stamp.Record {
	return stamp.Record{ID: id, Stamp: stamp.Stamp{Label: string(label), Author: author, Time: 1}}
}

func stored(r stamp.Record) *policy.Record { return &policy.Record{Record: r, State: stamp.Intact} }

func read(m *recall.Memory, id string, label trust.Level, author string) {
	m.Read(rules.Cite(stored(record(id, label, author))))
}

func write(m *recall.Memory, id string) {
	m.Wrote(rules, next(m), record(id, trust.Owner, "ann"))
}

// next returns the lineage of the conversation's next write.
func next(m *recall.Memory) *policy.Lineage {
	lineage, _ := m.Recall(1)
	return lineage
}

func wantRefs(t *testing.T, what string, refs []policy.Ref, want ...string) {
	t.Helper()
	var got []string
	for _, ref := range refs {
		got = append(got, strings.TrimPrefix(ref.Source.Collection+"/"+ref.Source.ID, "/"))
	}
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %q, want %q", what, got, want)
	}
}

func TestAWriteCitesWhatWasReadLatestFirst(t *testing.T) {
	m := recall.New("c")
	read(m, "a", trust.Owner, "ann")
	read(m, "b", trust.External, "bob")
	read(m, "c", trust.Owner, "")
	read(m, "a", trust.Owner, "ann")
	lineage := next(m)
	wantRefs(t, "sources", lineage.Refs, "a", "c", "b")
	if lineage.Level != trust.External || len(lineage.Authors) != 2 {
		t.Errorf("the level is %s and the authors are %v", lineage.Level, lineage.Authors)
	}
}

func TestOldIDsAreForgottenButNotTheirLevelOrAuthor(t *testing.T) {
	m := recall.New("c")
	read(m, "poison", trust.Untrusted, "eve")
	for i := range 2500 {
		read(m, strconv.Itoa(i), trust.Owner, "")
	}
	lineage := next(m)
	if len(lineage.Refs) != 1000 {
		t.Fatalf("it cites %d records, want 1000", len(lineage.Refs))
	}
	wantRefs(t, "the oldest source", lineage.Refs[999:], "1500")
	if lineage.Level != trust.Untrusted || !lineage.Authors["eve"] {
		t.Errorf("the level is %s and the authors are %v", lineage.Level, lineage.Authors)
	}
}

func TestEarlierWritesAreCitedAsOnePlace(t *testing.T) {
	m := recall.New("c")
	for _, id := range []string{"first", "second", "third"} {
		write(m, id)
	}
	read(m, "first", trust.Owner, "ann") // its own note, which needs no link

	lineage, more := m.Recall(2)
	if lineage.Place != (stamp.Place{Conversation: "c", N: 4}) || !more {
		t.Errorf("the place is %v, and more is %v", lineage.Place, more)
	}
	wantRefs(t, "sources", lineage.Refs, "third")
	wantRefs(t, "notes of two calls", lineage.Notes, "third", "second")

	lineage, more = m.Recall(3)
	wantRefs(t, "notes of all calls", lineage.Notes, "third", "second", "first")
	if more {
		t.Error("it reports notes before the first")
	}
}

func TestAnyUnchanged(t *testing.T) {
	m := recall.New("c")
	write(m, "note")
	for name, change := range map[string]func(*policy.Record){
		"rewritten": func(r *policy.Record) { r.Time++ },
		"endorsed":  func(r *policy.Record) { r.Endorsed = true },
		"broken":    func(r *policy.Record) { r.State = stamp.Broken },
	} {
		note := stored(record("note", trust.Owner, "ann"))
		if !recall.AnyUnchanged(next(m), policy.Records{"note": note}) {
			t.Fatal("a note that is as it was written counts as changed")
		}
		change(note)
		if recall.AnyUnchanged(next(m), policy.Records{"note": note}) {
			t.Errorf("a note that is %s counts as unchanged", name)
		}
	}
	if recall.AnyUnchanged(next(m), nil) {
		t.Error("a deleted note counts as unchanged")
	}
}

func TestCausesAreTheRecordsThatWereOrAreLowest(t *testing.T) {
	m := recall.New("c")
	read(m, "high", trust.Owner, "")
	read(m, "low", trust.External, "")
	read(m, "lowered since", trust.Owner, "")
	now := policy.Records{"lowered since": stored(record("lowered since", trust.Untrusted, ""))}

	causes := m.Causes(rules, trust.External, nil)
	if !slices.Equal(causes, []stamp.Source{{ID: "low"}}) {
		t.Errorf("the causes of external are %v", causes)
	}
	causes = m.Causes(rules, trust.Untrusted, now)
	if !slices.Equal(causes, []stamp.Source{{ID: "lowered since"}}) {
		t.Errorf("the causes of untrusted are %v", causes)
	}
}

func TestMergingCitesAnotherConversationsNotesByID(t *testing.T) {
	m, other := recall.New("c"), recall.New("other")
	write(m, "mine")
	read(other, "poison", trust.Untrusted, "")
	write(other, "theirs")
	for range 2 { // the second time changes nothing
		m.Merge(other)
		lineage := next(m)
		wantRefs(t, "sources", lineage.Refs, "mine", "theirs", "poison")
		if lineage.Level != trust.Untrusted || lineage.Place != (stamp.Place{Conversation: "c", N: 2}) {
			t.Errorf("the level is %s and the place is %v", lineage.Level, lineage.Place)
		}
	}
}

func save(by stamp.Signer) []byte {
	m := recall.New("c")
	read(m, "page", trust.External, "bob")
	write(m, "note")
	return m.Save("memories", by)
}

func TestLoadRestoresWhatWasSaved(t *testing.T) {
	saved := save(stamp.Signer{})
	m, err := recall.Load(saved, "memories", nil, rules)
	must.Succeed(t, err)
	wantRefs(t, "sources", next(m).Refs, "note", "page")
	again := m.Save("memories", stamp.Signer{})
	if !bytes.Equal(again, saved) {
		t.Errorf("saved again it is\n%s\nand it was\n%s", again, saved)
	}

	m, err = recall.Load(saved, "elsewhere", nil, rules)
	must.Succeed(t, err)
	lineage := next(m)
	wantRefs(t, "sources in another collection", lineage.Refs, "memories/note", "memories/page")
	if lineage.Level != trust.External || lineage.Place.Conversation == "c" {
		t.Errorf("in another collection the level is %s and the place is %v", lineage.Level, lineage.Place)
	}
}

func TestLoadRefusesWhatItCannotVerify(t *testing.T) {
	keys := stamp.NewKeyring([][]byte{bytes.Repeat([]byte("k"), 32)})
	otherKeys := stamp.NewKeyring([][]byte{bytes.Repeat([]byte("o"), 32)})
	sealed := string(save(keys.Current()))
	_, err := recall.Load([]byte(sealed), "memories", keys, policy.Rules{Seals: true})
	must.Succeed(t, err)

	for _, c := range []struct{ saved, want string }{
		{sealed[:20], "not what Save returned"},
		{strings.ReplaceAll(sealed, "external", "system"), "changed after Save"},
		{strings.Replace(sealed, `conversation":1`, `conversation":2`, 1), "version 2"},
		{string(save(stamp.Signer{})), "has no seal"},
		{string(save(otherKeys.Current())), "a key that this store lacks"},
	} {
		_, err := recall.Load([]byte(c.saved), "memories", keys, policy.Rules{Seals: true})
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want an error with %q", err, c.want)
		}
	}
}
