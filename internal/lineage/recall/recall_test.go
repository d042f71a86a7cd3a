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

var rules = policy.Rules{Home: policytest.Home, Tiers: policytest.Tiers{"ann": trust.Owner, "bob": trust.Owner}}

func record(id string, label trust.Level, author string) *policy.Record {
	s := stamp.Stamp{Label: string(label), Author: author, Time: 1}
	return &policy.Record{Record: stamp.Record{ID: id, Stamp: s}, State: stamp.Intact}
}

func read(m *recall.Memory, id string, label trust.Level, author string) {
	m.Read(rules.Cite(record(id, label, author), 1))
}

func wrote(m *recall.Memory, recalled recall.Recalled, id string) {
	m.Wrote(recalled, []policy.Citation{rules.Cite(record(id, trust.Owner, "ann"), 1)})
}

func write(m *recall.Memory, id string) { wrote(m, m.Recall(), id) }

// next returns the lineage of the conversation's next write.
func next(m *recall.Memory) *policy.Lineage { return m.Recall().Lineage }

func wantRefs(t *testing.T, what string, refs []stamp.Ref, want ...string) {
	t.Helper()
	var got []string
	for _, ref := range refs {
		got = append(got, ref.ID)
	}
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %q, want %q", what, got, want)
	}
}

func TestAWriteCitesWhatWasReadLatestFirst(t *testing.T) {
	m := recall.New()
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

func TestNothingIsForgottenUntilAWriteHasCitedIt(t *testing.T) {
	m := recall.New()
	read(m, "poison", trust.Untrusted, "eve")
	for i := range 5000 {
		read(m, strconv.Itoa(i%2500), trust.Owner, "")
	}
	recalled := m.Recall()
	if len(recalled.Lineage.Refs) != 2501 || len(recalled.Rereads) != 1000 {
		t.Fatalf("it cites %d records, and reads %d again", len(recalled.Lineage.Refs), len(recalled.Rereads))
	}
	wantRefs(t, "the oldest source", recalled.Lineage.Refs[2500:], "poison")

	write(m, "note")
	lineage := next(m)
	wantRefs(t, "sources afterwards", lineage.Refs, "note")
	if len(lineage.Earlier) != 1000 || lineage.Level != trust.Untrusted || !lineage.Authors["eve"] {
		t.Errorf("it keeps %d records, the level %s and the authors %v", len(lineage.Earlier), lineage.Level, lineage.Authors)
	}
}

func TestAWriteCitesOnlyWhatNoEarlierOneHas(t *testing.T) {
	m := recall.New()
	read(m, "page", trust.Owner, "")
	write(m, "first")
	write(m, "second")
	read(m, "first", trust.Owner, "ann") // its own note, which needs no link
	recalled := m.Recall()
	wantRefs(t, "sources", recalled.Lineage.Refs, "second")
	wantRefs(t, "what is read again", recalled.Rereads, "second", "page")
}

func TestWritesThatOverlapAreAllCited(t *testing.T) {
	m := recall.New()
	first, second := m.Recall(), m.Recall()
	read(m, "page", trust.Owner, "")
	wrote(m, first, "first")
	wrote(m, second, "second")
	wantRefs(t, "sources", next(m).Refs, "second", "first", "page")
}

func TestCausesAreTheRecordsThatWereOrAreLowest(t *testing.T) {
	m := recall.New()
	read(m, "high", trust.Owner, "")
	read(m, "low", trust.External, "")
	read(m, "lowered since", trust.Owner, "")
	now := policy.Records{"lowered since": record("lowered since", trust.Untrusted, "")}

	causes := m.Causes(rules, trust.External, nil)
	if !slices.Equal(causes, []stamp.Source{{Collection: "memories", ID: "low"}}) {
		t.Errorf("the causes of external are %v", causes)
	}
	causes = m.Causes(rules, trust.Untrusted, now)
	if !slices.Equal(causes, []stamp.Source{{Collection: "memories", ID: "lowered since"}}) {
		t.Errorf("the causes of untrusted are %v", causes)
	}
}

func save(by stamp.Signer) []byte {
	m := recall.New()
	read(m, "page", trust.External, "bob")
	write(m, "note")
	read(m, "later", trust.Owner, "")
	return m.Save(by)
}

func resume(m *recall.Memory, saved string, keys stamp.Keyring) (*recall.Memory, error) {
	p := rules
	p.Seals = len(keys) > 0
	return m.Resume([]byte(saved), keys, p, 1)
}

func TestResumeRestoresWhatWasSaved(t *testing.T) {
	saved := save(stamp.Signer{})
	m, err := resume(nil, string(saved), nil)
	must.Succeed(t, err)
	wantRefs(t, "sources", next(m).Refs, "note", "later")
	again := m.Save(stamp.Signer{})
	if !bytes.Equal(again, saved) {
		t.Errorf("saved again it is\n%s\nand it was\n%s", again, saved)
	}
}

func TestResumeAddsToAMemory(t *testing.T) {
	m := recall.New()
	write(m, "mine")
	for range 2 { // the second time changes nothing
		_, err := resume(m, string(save(stamp.Signer{})), nil)
		must.Succeed(t, err)
		lineage := next(m)
		wantRefs(t, "sources", lineage.Refs, "note", "mine", "later")
		if lineage.Level != trust.External {
			t.Errorf("the level is %s", lineage.Level)
		}
	}
}

func TestResumeRefusesWhatItCannotVerify(t *testing.T) {
	keys := stamp.NewKeyring([][]byte{bytes.Repeat([]byte("k"), 32)})
	otherKeys := stamp.NewKeyring([][]byte{bytes.Repeat([]byte("o"), 32)})
	sealed := string(save(keys.Current()))
	_, err := resume(nil, sealed, keys)
	must.Succeed(t, err)

	for _, c := range []struct{ saved, want string }{
		{sealed[:20], "not what Save returned"},
		{strings.ReplaceAll(sealed, "external", "system"), "changed after Save"},
		{strings.Replace(sealed, `conversation":2`, `conversation":3`, 1), "version 3"},
		{string(save(stamp.Signer{})), "has no seal"},
		{string(save(otherKeys.Current())), "a key that this store lacks"},
	} {
		_, err := resume(nil, c.saved, keys)
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want an error with %q", err, c.want)
		}
	}
}
