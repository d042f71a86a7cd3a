package core_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/admin"
	"github.com/memgate/memgate/internal/intent"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/sqlite"
	"github.com/memgate/memgate/trust"
)

const conversations = "memgate_identities_conversations"

// watchedStore tells before of each call on the conversations.
func watchedStore(t *testing.T, before func(call string) error) (*memgate.Store, driver.Driver) {
	d := sqlite.New(filepath.Join(t.TempDir(), "memory.db"))
	return open(t, &altered{Driver: d, before: func(collection, call string, _ *driver.Query) error {
		if collection != conversations || before == nil {
			return nil
		}
		return before(call)
	}}, nil), d
}

func join(t *testing.T, s *memgate.Store, name string) *memgate.Conversation {
	c, err := s.Join(t.Context(), name)
	must.Succeed(t, err)
	return c
}

func wantTrust(t *testing.T, c *memgate.Conversation, want trust.Level) {
	t.Helper()
	if level, _, err := c.Trust(t.Context()); level != want || err != nil {
		t.Fatalf("the conversation is %s, with the error %v, and should be %s", level, err, want)
	}
}

func TestANamedReadWritesOnceAndOnlyWhatIsNew(t *testing.T) {
	writes := 0
	s, _ := watchedStore(t, func(call string) error {
		if call == "Put" {
			writes++
		}
		return nil
	})
	write(t, s, "ann", "a", "")
	write(t, s, "", "b", trust.Owner)
	c := join(t, s, "chat")
	reads := func(want int, ids ...string) {
		t.Helper()
		writes = 0
		_, err := c.Get(t.Context(), memgate.Selection{}, ids...)
		if err != nil || writes != want {
			t.Errorf("reading %q made %d writes, with the error %v", ids, writes, err)
		}
	}
	reads(0, "missing")
	reads(1, "a", "b")
	reads(0, "b")
	write(t, c, "", "note", "")
	reads(0, "a", "note")
	write(t, s, "", "b", trust.Owner)
	reads(1, "b")
}

func TestNothingIsServedThatCannotBeRemembered(t *testing.T) {
	s, _ := watchedStore(t, func(call string) error {
		if call == "Put" {
			return driver.ErrDenied
		}
		return nil
	})
	write(t, s, "", "poison", trust.Untrusted)
	c, ctx := join(t, s, "chat"), t.Context()
	got, getErr := c.Get(ctx, memgate.Selection{}, "poison")
	found, searchErr := c.Search(ctx, memgate.Query{Vector: []float32{1, 0}})
	paged, _, pageErr := c.Page(ctx, memgate.Selection{}, memgate.PageOptions{})
	errs := []error{getErr, searchErr, pageErr, c.ObserveLevel(trust.External)}
	for h, err := range c.List(ctx, memgate.Selection{}) {
		if errs = append(errs, err); h.ID != "" {
			got = append(got, h)
		}
	}
	for _, err := range errs {
		if !errors.Is(err, memgate.ErrDenied) || len(got)+len(found)+len(paged) > 0 {
			t.Errorf("it served %v, %v and %v, with the error %v", got, found, paged, err)
		}
	}
	wantTrust(t, c, trust.External)
}

// A write that fails at any step must leave the conversation tied to what it has read.
func TestAWriteThatIsCutShortLosesNoSource(t *testing.T) {
	for steps := range 3 {
		left := -1
		s, _ := watchedStore(t, func(call string) error {
			if call == "Put" {
				if left--; left == -1 {
					return driver.ErrUnavailable
				}
			}
			return nil
		})
		write(t, s, "", "page", trust.Owner)
		get(t, join(t, s, "chat"), "page")
		left = steps
		if _, err := join(t, s, "chat").Put(t.Context(), memgate.Record{Text: "lost", Vector: []float32{1, 0}}); err == nil {
			t.Fatalf("step %d did not fail", steps)
		}
		write(t, join(t, s, "chat"), "", "note", "")
		_, err := s.Quarantine(t.Context(), memgate.ByID("page"))
		if level := get(t, s, "note").Trust; err != nil || level != trust.Untrusted {
			t.Errorf("after %d steps the note is %s, with the error %v", steps, level, err)
		}
	}
}

func TestANamedConversationRanksAsOneInMemoryDoes(t *testing.T) {
	authors, labels := []string{"ann", "bob", "agent"}, []trust.Level{trust.Owner, trust.Trusted, trust.External}
	for seed := range uint64(25) {
		var histories [2][]string
		for i := range histories {
			chance := rand.New(rand.NewPCG(seed, 0))
			s, _ := watchedStore(t, nil)
			ctx := t.Context()
			must.Succeed(t, s.SetTiers(ctx, map[string]trust.Level{"ann": trust.Owner, "bob": trust.Trusted, "agent": trust.Owner}))
			inMemory := s.Conversation()
			for step := range 40 {
				c, id := inMemory, fmt.Sprint(chance.IntN(8))
				if i == 1 {
					c = join(t, s, "chat")
				}
				author, label, record := authors[chance.IntN(3)], labels[chance.IntN(3)], memgate.Record{ID: id, Text: id, Vector: []float32{1, 0}}
				var err error
				switch chance.IntN(12) {
				case 0, 1, 2:
					_, err = s.Put(memgate.WithAuthor(ctx, author), record)
				case 3, 4, 5:
					_, err = c.Get(ctx, memgate.Selection{MinTrust: trust.External}, id)
				case 6, 7, 8:
					record.ID = fmt.Sprint("note ", step)
					_, err = c.Put(memgate.WithAuthor(ctx, "agent"), record)
				case 9:
					err = s.SetTier(ctx, author, label)
				case 10:
					_, err = s.Quarantine(ctx, memgate.ByID(id))
				case 11:
					_, err = s.Release(ctx, memgate.ByID(id))
				}
				level, _, failed := c.Trust(ctx)
				must.Succeed(t, failed)
				histories[i] = append(histories[i], fmt.Sprint(err == nil, level, levels(t, s)))
			}
		}
		for step, want := range histories[0] {
			if got := histories[1][step]; got != want {
				t.Fatalf("seed %d, step %d: named, it is\n%s\nand in memory\n%s", seed, step, got, want)
			}
		}
	}
}

// age makes every conversation look idle for this much longer, and returns how many rows they all have.
func age(t *testing.T, d driver.Driver, by time.Duration) int {
	c, _, err := d.Open(t.Context(), conversations)
	must.Succeed(t, err)
	page, err := c.Scan(t.Context(), driver.Query{Limit: 1000})
	must.Succeed(t, err)
	for _, row := range page.Rows {
		body, _ := row.Fields[stamp.KeyBody].(string)
		row.Fields[stamp.KeyBody] = regexp.MustCompile(`"used":\d+`).ReplaceAllString(body, fmt.Sprintf(`"used":%d`, time.Now().Add(-by).UnixMilli()))
	}
	must.Succeed(t, c.Put(t.Context(), page.Rows))
	return len(page.Rows)
}

func TestOnlyAnIdleConversationEnds(t *testing.T) {
	s, d := watchedStore(t, nil)
	ctx := t.Context()
	write(t, s, "", "poison", trust.Untrusted)
	brief, err := s.Join(intent.EndingWhenIdle(ctx, 8*time.Hour), "brief")
	must.Succeed(t, err)
	lasting := join(t, s, "lasting")
	get(t, brief, "poison")
	get(t, lasting, "poison")
	sweep := func() {
		_, err := s.Sweep(ctx)
		must.Succeed(t, err)
	}

	age(t, d, 8*time.Hour)
	sweep()
	wantTrust(t, brief, trust.Untrusted)
	age(t, d, 29*24*time.Hour)
	wantTrust(t, brief, trust.System)
	get(t, brief, "poison")
	sweep()
	wantTrust(t, brief, trust.Untrusted)
	wantTrust(t, lasting, trust.Untrusted)

	age(t, d, 31*24*time.Hour)
	sweep()
	heads, err := admin.Of(s).ListConversations(ctx)
	if left := age(t, d, 0); left != 2 || len(heads) > 0 || err != nil {
		t.Errorf("%d rows are left, where each conversation should keep one, and the list is %v, %v", left, heads, err)
	}
	wantTrust(t, lasting, trust.System)
}

func TestANamedConversationSavesAndResumes(t *testing.T) {
	s, _ := watchedStore(t, nil)
	write(t, s, "", "page", trust.External)
	first := s.Conversation()
	get(t, first, "page")
	write(t, first, "", "first", "")
	_, err := join(t, s, "chat").Resume(first.Save())
	must.Succeed(t, err)
	last, err := s.Resume(join(t, s, "chat").Save())
	must.Succeed(t, err)
	wantTrust(t, last, trust.External)
	write(t, last, "", "last", "")
	if n, err := s.Count(t.Context(), memgate.Selection{Where: memgate.MadeFrom("page")}); n != 2 || err != nil {
		t.Errorf("%d records are made from the page, with the error %v", n, err)
	}

	inner, err := first.Restrict(memgate.Scope{MaxTrust: trust.System})
	must.Succeed(t, err)
	if _, err := inner.Join(t.Context(), "fresh"); !errors.Is(err, memgate.ErrInvalid) {
		t.Errorf("a view left its conversation for another: %v", err)
	}
}
