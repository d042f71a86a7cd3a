package admin

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/memgate/memgate/internal/identity"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/internal/table"
	"github.com/memgate/memgate/trust"
)

// Audit is a collection's records counted by trust, and what to do about them.
type Audit struct {
	Records     int                 `json:"records"`
	Levels      map[trust.Level]int `json:"levels"`
	Legacy      int                 `json:"legacy"`
	Unknown     int                 `json:"unknown"`
	Broken      int                 `json:"broken"`
	Unsealed    int                 `json:"unsealed"`
	Quarantined int                 `json:"quarantined"`
	Origins     []Count             `json:"origins"`
	Authors     []Count             `json:"authors"`
	// Approximate says that the origins' and authors' counts may be too low.
	Approximate bool `json:"approximate"`
	// Next is advice, in the words of the command.
	Next []string `json:"next"`
	// Unstamped counts, by label, the records that have one and no stamp.
	Unstamped   map[trust.Level]int `json:"unstamped"`
	Seals       SealAudit           `json:"seals"`
	Vectorless  int                 `json:"vectorless"`
	Quarantines []OpenQuarantine    `json:"quarantines"`
	// UnsealedLinks counts, where seals are required, the rows of links and cases that have no valid one.
	UnsealedLinks int `json:"unsealed_links"`
}

// Count is how many records have a name, such as an author's.
type Count struct {
	Name    string `json:"name"`
	Records int    `json:"records"`
}

// An auditor is one call of Audit.
type auditor struct {
	Audit
	table.Snapshot
	readsVectors     bool
	reasons          map[policy.Reason]int
	origins, authors tally
	held             map[stamp.Key]bool // the ids of the records in quarantine
	unclassified     int                // records by authors with no tier
	otherKey         int                // records sealed with a key that this process lacks
	// What verifies now, and would not if seals were required.
	recordsToSeal, authorsToSeal int
}

// Audit reads every record once, and changes nothing.
func (a *Admin) Audit(ctx context.Context) (Audit, error) {
	return a.AuditEach(ctx, func(table.Hit) {})
}

// AuditEach is Audit, and also shows each record to see.
func (a *Admin) AuditEach(ctx context.Context, see func(table.Hit)) (_ Audit, err error) {
	ctx, call := a.Begin(ctx, "count", trust.Untrusted)
	defer func() {
		call.End(ctx, err)
		err = a.Wrap("audit", err)
	}()
	if err := a.Usable(ctx); err != nil {
		return Audit{}, err
	}
	snap, err := a.Snapshot(ctx)
	if err != nil {
		return Audit{}, err
	}
	u := newAuditor(snap)
	err = snap.Gate(policy.View{}, table.Selection{Vectors: u.readsVectors}).Each(ctx, func(page []*stamp.Entry) error {
		for _, e := range page {
			h := snap.Hit(e)
			u.count(h)
			see(h)
		}
		call.Count(len(page))
		return nil
	})
	if err != nil {
		return Audit{}, err
	}
	if a.SealStage == table.SealsWritten {
		if err := a.Identities.Each(ctx, u.countAuthor); err != nil {
			return Audit{}, err
		}
	}
	if a.SealStage == table.SealsRequired {
		u.UnsealedLinks, err = u.countUnsealedFacts(ctx)
		if err != nil {
			return Audit{}, err
		}
	}
	u.Quarantines, err = u.openQuarantines(ctx)
	if err != nil {
		return Audit{}, err
	}
	return u.report(), nil
}

func newAuditor(snap table.Snapshot) *auditor {
	u := &auditor{Snapshot: snap, reasons: map[policy.Reason]int{}, origins: tally{}, authors: tally{}, held: map[stamp.Key]bool{}}
	u.readsVectors = snap.Info.Name != "chroma" // where every row has one
	u.Levels, u.Unstamped = map[trust.Level]int{}, map[trust.Level]int{}
	for _, l := range trust.Levels() {
		u.Levels[l] = 0
	}
	return u
}

// sealed returns the rules of the last seal stage.
func (u *auditor) sealed() policy.Rules {
	rules := u.Rules
	rules.Seals = true
	return rules
}

func (u *auditor) count(h table.Hit) {
	u.Records++
	u.Levels[h.Trust]++
	u.reasons[h.Reason]++
	forgotOrigin := u.origins.add(h.Origin)
	forgotAuthor := u.authors.add(h.StampedAuthor())
	u.Approximate = u.Approximate || forgotOrigin || forgotAuthor
	if u.readsVectors && len(h.Row.Vector) == 0 {
		u.Vectorless++
	}
	if h.Reason == policy.Quarantined {
		u.held[u.Rules.Home.At(stamp.Source{ID: h.ID})] = true
	}
	if u.LacksKeyOf(h.Entry) {
		u.otherKey++
	}
	if h.State == stamp.Labelled {
		u.Unstamped[trust.Level(h.Label)]++
	}
	if h.AuthorTier == trust.Unclassified {
		u.unclassified++
	}
	if u.Rules.WhyUnverified(&h.Stored) == "" && u.sealed().WhyUnverified(&h.Stored) != "" {
		u.recordsToSeal++
	}
}

func (u *auditor) countAuthor(c identity.Claim) error {
	if u.sealed().IdentityTier(c.Tier, c.Intact, c.Signer.Keyed()) != c.Tier {
		u.authorsToSeal++
	}
	return nil
}

func (u *auditor) report() Audit {
	r := u.Audit
	r.Legacy = u.reasons[policy.Legacy]
	r.Unknown = u.reasons[policy.UnknownLabel]
	r.Broken = u.reasons[policy.Broken]
	r.Unsealed = u.reasons[policy.Unsealed]
	r.Quarantined = u.reasons[policy.Quarantined]
	r.Origins, r.Authors = u.origins.top(), u.authors.top()
	r.Next, r.Seals = u.nextSteps(r), u.sealAudit(r)
	return r
}

// A tally counts names in bounded memory, by Misra and Gries's method.
type tally map[string]int

const maxTally = 10_000

// add reports whether it had to forget.
func (t tally) add(name string) (forgot bool) {
	if name != "" {
		t[name]++
	}
	if len(t) <= maxTally {
		return false
	}
	for name := range t {
		t[name]--
		if t[name] == 0 {
			delete(t, name)
		}
	}
	return true
}

func (t tally) top() []Count {
	names := slices.SortedFunc(maps.Keys(t), func(a, b string) int { return cmp.Or(t[b]-t[a], cmp.Compare(a, b)) })
	top := []Count{}
	for _, name := range names[:min(len(names), 5)] {
		top = append(top, Count{name, t[name]})
	}
	return top
}
