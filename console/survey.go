package console

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/memgate/memgate/internal/admin"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/table"
)

// A survey is one reading of every record, and of the ledger's latest entries. It never changes.
type survey struct {
	admin.Audit
	Time     time.Time
	Activity *activity

	byAuthor, byOrigin map[string]int
	unlinked           int // records of format 1, whose lineage the links may lack
	waiting            []waiting
	groups             map[string][]group // by what they have in common
}

// A waiting record is one to review.
type waiting struct {
	pick
	author, origin, digest, excerpt string
}

// A group is the waiting records that have an author, an origin or a text in common.
type group struct {
	// Key is that name, or the text's digest. Label is what to show for it.
	Key, Label string
	Members    []pick
}

// groupings are the ways to group, in the order of their tabs.
var groupings = []string{"author", "origin", "text"}

func (c *Console) survey(ctx context.Context, read *atomic.Int64) (*survey, error) {
	s := &survey{Time: time.Now(), byAuthor: map[string]int{}, byOrigin: map[string]int{}}
	s.Activity = newActivity(s.Time)
	var err error
	s.Audit, err = c.admin.AuditEach(ctx, func(h table.Hit) {
		read.Add(1)
		s.byAuthor[h.StampedAuthor()]++
		s.byOrigin[h.Origin]++
		if h.IsOld() {
			s.unlinked++
		}
		if c.opts.Ledger == nil {
			s.Activity.add(time.UnixMilli(h.Time), 1, 0)
		}
		if policy.NeedsReview(h.Trust) && h.Reason != policy.Quarantined {
			shown := pick{h.ID, string(c.admin.Rules.Home.Version(&h.Stored))}
			s.waiting = append(s.waiting, waiting{shown, h.StampedAuthor(), h.Origin, digestOf(h.Text), brief(160, h.Text)})
		}
	})
	if err != nil {
		return nil, err
	}
	snap, err := c.admin.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	if snap.Upgraded() {
		s.unlinked = 0
	}
	s.group()
	if c.opts.Ledger != nil {
		err = s.Activity.read(ctx, c.opts.Ledger, c.admin.Name)
	}
	return s, err
}

func digestOf(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

// group puts the largest groups first.
func (s *survey) group() {
	s.groups = map[string][]group{}
	for _, by := range groupings {
		all := map[string]group{}
		for _, w := range s.waiting {
			key := map[string]string{"author": w.author, "origin": w.origin, "text": w.digest}[by]
			g := group{key, key, append(all[key].Members, w.pick)}
			if by == "text" {
				g.Label = w.excerpt
			}
			all[key] = g
		}
		s.groups[by] = slices.SortedFunc(maps.Values(all), func(a, b group) int {
			return cmp.Or(len(b.Members)-len(a.Members), cmp.Compare(a.Label, b.Label), cmp.Compare(a.Key, b.Key))
		})
	}
}

// without returns a copy of s in which some versions no longer wait.
func (s survey) without(settled []pick) *survey {
	gone := map[pick]bool{}
	for _, p := range settled {
		gone[p] = true
	}
	s.waiting = slices.DeleteFunc(slices.Clone(s.waiting), func(w waiting) bool { return gone[w.pick] })
	s.group()
	return &s
}

// Waiting returns how many records wait for review.
func (s *survey) Waiting() int { return len(s.waiting) }

// largest returns counts by name, the largest first.
func largest(counts map[string]int) []admin.Count {
	all := make([]admin.Count, 0, len(counts))
	for name, n := range counts {
		all = append(all, admin.Count{Name: name, Records: n})
	}
	slices.SortFunc(all, func(a, b admin.Count) int { return cmp.Or(b.Records-a.Records, cmp.Compare(a.Name, b.Name)) })
	return all
}
